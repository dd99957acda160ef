//! Work that a peer, or git alone, does too.

use std::fs::File;

use serde_json::{Value, json};

use crate::peers::{self, TURBO, WADE_CLI, WORKTRUNK};
use crate::projects::{ids, project, run, settle};
use crate::support::World;
use crate::timing::{medians, peak_mib, row, time};

pub fn guard() {
    let (world, peer) = (project(10, 1), peers::wade_cli("wade-hook"));
    let tree = world.inside(world.sh("wade cd 1"));
    let line = "cargo test 2>&1 | tee test.log && git add -A && git commit -m 'fix: retry'";
    for (work, tool, input) in [
        ("Guard a file write", "Write", json!({"file_path": tree.join("src/app.rs")})),
        ("Guard a shell line", "Bash", json!({"command": line})),
    ] {
        let payload = json!({"cwd": tree, "tool_name": tool, "tool_input": input});
        world.write("../payload", payload.to_string());
        let call = |mut hook: std::process::Command| {
            let payload = File::open(world.root.join("payload")).unwrap();
            time(hook.args(["--tool", "claude", "--root"]).arg(&tree).stdin(payload))
        };
        let [ours, theirs] = medians(21, |_| {
            let theirs = call(run(&world, &peer, "pre_tool_use --guard worktree"));
            let [ours] = medians(5, |_| [call(run(&world, "wade", "hook pre-tool-use"))]);
            [ours, theirs]
        });
        let mut hook = run(&world, "wade", "hook pre-tool-use --tool claude --root");
        let peak = peak_mib(hook.arg(&tree).stdin(File::open(world.root.join("payload")).unwrap()));
        row(&format!("{work} ({peak} MiB)"), ours, WADE_CLI, theirs);
    }
}

/// Publishes `scripts` and `tasks` for Turborepo, beside wade's config.
fn admit_turbo(world: &World, scripts: Value, tasks: Value) {
    ["node", "npm"].into_iter().for_each(|program| world.admit(program));
    for switch in ["TURBO_TELEMETRY_DISABLED", "TURBO_NO_UPDATE_NOTIFIER"] {
        world.set_env(switch, "1");
    }
    world.set_env("npm_config_update_notifier", "false");
    let package = json!({"name": "bench", "packageManager": "npm@11.0.0", "scripts": scripts});
    world.write("package.json", package.to_string());
    world.write("package-lock.json", json!({"lockfileVersion": 3, "packages": {}}).to_string());
    world.write("turbo.json", json!({"tasks": tasks}).to_string());
    world.write(".gitignore", ".turbo\nnode_modules\ndist\n");
    world.publish();
}

/// The built files are deleted before each run.
pub fn restore_outputs() {
    let (world, peer) = (project(300, 1), peers::turbo());
    let build = "mkdir -p dist; for n in $(seq 2000); do seq $n $((n + 400)) > dist/$n.js; done";
    world.configure(build, "outputs = ['dist']");
    admit_turbo(&world, json!({"test": build}), json!({"test": {"outputs": ["dist/**"]}}));
    world.wade("run check --clean").exits(0);
    world.sh("wade run check; cp -R dist ../built");
    let [ours, theirs, copy] = medians(11, |_| {
        [
            ("wade".as_ref(), "run check"),
            (peer.as_path(), "run test"),
            ("cp".as_ref(), "-R ../built dist"),
        ]
        .map(|(program, words)| {
            world.sh("rm -rf dist");
            let took = time(&mut run(&world, program, words));
            assert!(world.repo.join("dist/2000.js").exists());
            took
        })
    });
    assert_eq!(world.checks_run(), 1, "a cached check ran");
    row("Restore 2,000 built files", ours, TURBO, theirs);
    row("Restore 2,000 built files", ours, "`cp -R`", copy);
}

/// One check is keyed on the whole tree, and two on a glob each.
pub fn cached_checks(files: usize) {
    let (world, peer) = (project(files, 1), peers::turbo());
    let others = "[checks.lint]\nrun = 'true'\ninputs = ['src/**/*.txt']\n\
                  [checks.docs]\nrun = 'true'\ninputs = ['docs/**']";
    world.configure("true", others);
    let tasks =
        json!({"test": {}, "lint": {"inputs": ["src/**/*.txt"]}, "docs": {"inputs": ["docs/**"]}});
    admit_turbo(&world, json!({"test": "true", "lint": "true", "docs": "true"}), tasks);

    for (state, edit) in [("", ":"), (", one edited", "echo more >> src/app.txt")] {
        world.sh(edit);
        settle(&world);
        let before = world.checks_run();
        let [ours, theirs, status] = medians(21, |_| {
            [
                ("wade".as_ref(), "run check"),
                (peer.as_path(), "run test lint docs"),
                ("git".as_ref(), "status --porcelain"),
            ]
            .map(|(program, arguments)| time(&mut run(&world, program, arguments)))
        });
        assert_eq!(world.checks_run(), before + 1, "a cached check ran");
        let work = format!("Three cached checks, {files} files{state}");
        row(&work, ours, TURBO, theirs);
        row(&work, ours, "`git status`", status);
    }
}

pub fn list_worktrees() {
    let (world, peer) = (project(300, 24), peers::worktrunk());
    world.sh(&format!(
        "for id in {}; do (cd \"$(wade cd $id)\"; echo $id > new.txt; git add new.txt
         git commit -qm 'feat: work'; echo more >> src/app.txt); done",
        ids(24)
    ));
    settle(&world);
    let [ours, theirs] = medians(21, |_| {
        [time(&mut run(&world, "wade", "worktree list")), time(&mut run(&world, &peer, "list"))]
    });
    row("List 24 worktrees with their changes", ours, WORKTRUNK, theirs);

    let world = project(300, 24);
    world.sh(&format!("for id in {}; do wade cd $id; done; sleep 2", ids(24)));
    let [ours, theirs] = medians(21, |_| {
        [time(&mut run(&world, "wade", "worktree list")), time(&mut run(&world, &peer, "list"))]
    });
    row("List 24 untouched worktrees", ours, WORKTRUNK, theirs);
}

pub fn create_worktree(files: usize) {
    let (world, peer) = (project(files, 30), peers::worktrunk());
    let [ours, theirs] = medians(if files < 1000 { 21 } else { 11 }, |round| {
        let switch = format!("switch --create other-{round} --base origin/main --no-cd");
        [
            time(&mut run(&world, "wade", &format!("cd {}", round + 1))),
            time(&mut run(&world, "git", "fetch --quiet")) + time(&mut run(&world, &peer, &switch)),
        ]
    });
    row(&format!("Fetch and create a worktree, {files} files"), ours, WORKTRUNK, theirs);
}

pub fn parallel_tasks() {
    let implement = |tasks| {
        let world = project(300, tasks);
        world.script("implement", &["sleep 4; work"]);
        time(&mut run(&world, "wade", &format!("run implement {} -j 12", ids(tasks))))
    };
    let [twelve, one] = medians(3, |_| [12, 1].map(implement));
    row("12 tasks with a 4 s agent", twelve, "1 task", one);
}

pub fn rerun(tasks: usize) {
    let (world, implement) = (project(300, tasks), format!("run implement {} -j 4", ids(tasks)));
    world.wade(&implement).exits(0);
    settle(&world);
    world.write(".git/hooks/pre-push", "#!/bin/sh\ntouch \"$CTL/pushed\"\n");

    let before = (world.calls(), world.checks_run());
    let by_hand =
        "git fetch -q; for tree in ../.worktrees/repo/*; do git -C $tree status --porcelain; done";
    let [ours, theirs] = medians(if tasks > 100 { 3 } else { 11 }, |_| {
        [
            time(&mut run(&world, "wade", &implement)),
            time(world.command("sh").args(["-c", by_hand])),
        ]
    });
    assert_eq!((world.calls(), world.checks_run()), before, "a rerun started an agent or a check");
    assert!(!world.ctl.join("pushed").exists(), "a rerun pushed");
    let memory = peak_mib(&mut run(&world, "wade", &implement));
    row(
        &format!("Rerun {tasks} finished tasks ({memory} MiB)"),
        ours,
        "a fetch, and `git status` in each",
        theirs,
    );
}
