//! `wade status` as the morning's report.

use serde_json::json;

use super::{ASK, second_clone, world};
use crate::github::fake::{Ci, Github};

#[test]
fn what_needs_a_person_comes_first_in_every_clone() {
    let (world, github) = world(1, "");
    for _ in 45..49 {
        github.with(|it| it.add_issue("feat: more", "Work."));
    }
    github.with(|it| it.ci = Ci::On);
    world.script("44.implement", &["touch broken-44"]);
    world.script("48.implement", &[ASK]);
    world.implement("--label feature-plan").exits(75);
    github.with(|it| {
        let [merged, closed, refused] = [42, 43, 46].map(|task| Github::pull_of(it, task).unwrap());
        it.squash(merged);
        it.item(closed)["state"] = json!("CLOSED");
        it.add_review(refused, "alice", "CHANGES_REQUESTED", "");
        for (name, count) in [("additions", 12), ("deletions", 3), ("changedFiles", 2)] {
            it.item(refused)[name] = json!(count);
        }
    });
    world.teammate("main", "echo theirs > task-45.txt");

    let listed = |json: serde_json::Value| {
        let line = |task: &serde_json::Value| {
            format!("{} {}", task["id"], task["status"]).replace('"', "")
        };
        json["tasks"].as_array().unwrap().iter().map(line).collect::<Vec<_>>().join(", ")
    };
    let open = "48 waiting, 44 failed, 46 waiting, 47 done, 45 blocked";
    assert_eq!(
        listed(world.wade("status --json").exits(0).json()),
        format!("{open}, 42 merged, 43 closed")
    );
    let theirs = world.wade_in(second_clone(&world), "status --json").exits(0).json();
    let sorted = |list: &str| {
        let mut all = Vec::from_iter(list.split(", ").map(str::to_owned));
        all.sort();
        all
    };
    assert_eq!(sorted(&listed(theirs)), sorted(open));
    let shown = world.wade("status").exits(0);
    for words in [
        "CSV or JSON?",
        "`e2e` failed",
        "1 objection",
        "+12 -3",
        "`task-45.txt`",
        "feat: add login",
    ] {
        assert!(shown.out.contains(words), "no {words:?} in\n{}", shown.out);
    }

    github.requests();
    world.wade("status --offline").exits(0).stdout_has("CSV or JSON?");
    assert_eq!(github.requests(), [""; 0]);
    world.set_env("GH_TOKEN", "expired");
    world
        .wade("status")
        .exits(0)
        .stdout_has("CSV or JSON?")
        .stderr_has("only what this clone knows");
}
