//! The key and the fields of every kind of manifest, and the policy digest in a gate's.

use std::collections::BTreeSet;
use std::env::consts::{ARCH, OS};

use serde_json::json;
use wade_cache::{Manifest, Receipt};
use walkdir::WalkDir;

use super::{ONE_BOT, SETUP, SHARING, assert_snapshot, worktree, world};
use crate::github::fake::Github;
use crate::support::{APPROVE, Outcome, World, reject};

/// Its key covers the path of the binary, and it is never shared.
const LOCAL_KIND: &str = "hooks";

/// Every manifest in the store and the journals.
fn stored(world: &World) -> String {
    let mut manifests = BTreeSet::new();
    for entry in WalkDir::new(world.repo.join(".git/wade/v1")) {
        let path = entry.unwrap().into_path();
        if path.ends_with("journal") || path.ancestors().nth(2).unwrap().ends_with("v1/receipts") {
            for line in world.read(path).split_inclusive('\n') {
                let manifest = Receipt::unseal(line.as_bytes()).unwrap().0.manifest;
                if manifest.kind() != LOCAL_KIND {
                    manifests.insert(render(manifest));
                }
            }
        }
    }
    manifests.into_iter().collect()
}

/// As on x86-64 Linux, since a check's key holds the platform.
fn render(mut manifest: Manifest) -> String {
    if let Some(platform) = manifest.get("platform") {
        assert_eq!(platform, format!("{OS}-{ARCH}"));
        manifest = manifest.with("platform", "linux-x86_64");
    }
    let fields = manifest.fields().iter().map(|(name, value)| format!("  {name} = {value:?}\n"));
    format!("{} {}\n{}", manifest.kind(), manifest.key(), fields.collect::<String>())
}

/// The key of each node of a run but for the checks, which [`stored`] covers on every platform.
fn reported(run: &Outcome) -> String {
    let json = run.json();
    let nodes = json["nodes"].as_array().unwrap().iter();
    let nodes = nodes.filter(|node| node["kind"] != "check" && node["kind"] != LOCAL_KIND);
    nodes.map(|node| format!("{} {}\n", node["id"], node["key"]).replace('"', "")).collect()
}

#[test]
fn of_a_task_from_launch_to_merge() {
    let world = world(&format!("{SETUP}\n{ONE_BOT}\n{SHARING}"));
    let github = Github::serve(&world);
    world.script("implement", &["echo mine > src/app.txt; touch broken"]);
    world.script("fix", &["rm broken", "work"]);
    world.script("review", &[&reject("Name the cookie."), APPROVE]);
    let implement = world.implement("42").exits(0);

    github.with(|it| {
        it.add_thread(45, "T1", "colleague", "Rename this.");
        it.thread("T1").unwrap()["comments"]["nodes"][0]["id"] = json!("C1");
    });
    let answer = json!({"threads": [{"id": "T1", "reply": "Done.", "resolved": true}]});
    world.script("address", &[&format!("work; echo '{answer}'")]);
    let address = world.wade("run address 42 --json").exits(0);

    world.teammate("main", "echo theirs > src/app.txt");
    world.script("resolve", &["echo both > src/app.txt"]);
    world.implement("42").exits(0);
    let manifests = stored(&world);
    let merge = world.wade("run merge 42 --json").exits(0);
    let nodes = [implement, address, merge].map(|run| reported(&run));
    assert_snapshot("keys-task", &format!("{manifests}\n{}", nodes.join("\n")));
}

#[test]
fn of_checks_and_a_policy_with_every_setting() {
    let world = world(
        "inputs = ['src/**']\nenv = ['MODE']\npass_env = ['EXTRA']\nfingerprint = 'echo 1.2.3'
         needs = ['lint']\ntimeout = 600\n[checks.lint]\nrun = 'true'
         [ai.review_implementation]\nmodel = 'careful'\neffort = 'high'
         [done]\nrequire_pr_summary = false\n[hooks]\ncopy_to_worktree = ['.env']",
    );
    world.set_env("MODE", "fast");
    world.set_env("EXTRA", "anything");
    world.write(".git/info/exclude", ".env\n");
    world.write(".env", "PORT=1\n");
    world.implement("42").exits(0);
    assert_snapshot("keys-settings", &stored(&world));
}

#[test]
fn of_a_session() {
    let world = world("");
    world.wade("implement 42").exits(0);
    world.sh_in(
        worktree(&world, "42"),
        "echo 'It works now.' > PR-SUMMARY.md
         wade review implementation || test $? = 2
         wade review implementation --ack-self-review
         wade implementation-session docs --updated
         wade implementation-session done",
    );
    assert_snapshot("keys-session", &stored(&world));
}

#[test]
fn of_a_batch() {
    let world = world("");
    world.write(
        "ISSUES.md",
        world.read("ISSUES.md") + "\n## #50 Tracking: all\n\n- [ ] #42\n- [ ] #43\n",
    );
    world.implement("42 43").exits(0);
    world.wade("review batch 50").exits(0);
    assert_snapshot("keys-batch", &stored(&world));
}
