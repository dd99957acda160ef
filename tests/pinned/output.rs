//! The exit code, stdout, stderr and JSON of each target, real and dry.

use serde_json::json;

use super::transcript::{Transcript, snapshot};
use super::{ONE_BOT, SETUP, worktree};
use crate::github::fake::Github;
use crate::support::{APPROVE, reject};

/// The number of the first pull request, after issues 42 to 44.
const PULL: u64 = 45;

const COMMIT: &str = "echo more >> more.txt && git add more.txt && git commit -qm 'feat: more'";

#[test]
fn implement() {
    snapshot("implement", "", |it| {
        it.world.script("implement", &[r#"work; echo '{"summary": "Done.", "cost_usd": 0.5}'"#]);
        it.plan_and_run("run implement 42");
        it.plan_and_run("run implement 42");
        it.note("The base moves.");
        it.world.teammate("main", "echo more >> docs/guide.txt");
        it.run("run implement 42");
        it.plan_and_run("run implement 42 --redo review");
        it.plain("explain 42");
    });
}

#[test]
fn fix_round() {
    snapshot("fix-round", "", |it| {
        it.world.script("implement", &["work; touch broken"]);
        it.world.script("fix", &["rm broken", "work"]);
        it.world.script("review", &[&reject("Name the cookie."), APPROVE]);
        it.run("run implement 42");
        it.run("run implement 42");
    });
}

#[test]
fn rejection() {
    snapshot("rejection", "[run]\nfix_rounds = 1", |it| {
        it.world.script("review", &[&reject("Name the cookie.")]);
        it.run("run implement 42");
        it.plan_and_run("run implement 42");
        it.run("run review 42");
    });
}

#[test]
fn failing_agent() {
    snapshot("failing-agent", "", |it| {
        it.world.script("implement", &["touch half; echo 'Out of ideas.' >&2; exit 3", "work"]);
        it.run("run implement 42");
        it.run("run implement 42");
    });
}

#[test]
fn conflict() {
    snapshot("conflict", "", |it| {
        it.world.script("implement", &["echo mine > src/app.txt"]);
        it.world.script("resolve", &["echo both > src/app.txt"]);
        it.world.implement("42").exits(0);
        it.note("The base changes the same line as task 42.");
        it.world.teammate("main", "echo theirs > src/app.txt");
        it.world.sh("git fetch -q");
        it.plan_and_run("run implement 42");
    });
}

#[test]
fn stack() {
    snapshot("stack", "", |it| {
        it.plan_and_run("run implement 42 44");
        it.run("run implement 42 44");
        it.plan_and_run("run merge 42 44");
    });
}

#[test]
fn blocked_child() {
    snapshot("blocked-child", "[run]\nfix_rounds = 0", |it| {
        it.plan_and_run("run implement 44");
        it.world.script("implement", &["touch broken"]);
        it.run("run implement 42 44");
    });
}

#[test]
fn setup() {
    snapshot("setup", SETUP, |it| {
        it.world.script("implement", &["echo 1 > Cargo.lock"]);
        it.plan_and_run("run implement 42");
        it.run("run implement 42");
        it.note("The script now fails.");
        it.world.write("setup.sh", "#!/bin/sh\necho 'No database.' >&2; exit 1\n");
        it.run("run implement 43");
    });
}

#[test]
fn review() {
    snapshot("review", "", |it| {
        it.run("run review 42");
        it.world.wade("cd 42").exits(0);
        it.world.sh_in(worktree(&it.world, "42"), COMMIT);
        it.note("A person commits on the task's branch.");
        it.plan_and_run("run review 42");
        it.run("run review 42");
    });
}

#[test]
fn merge() {
    snapshot("merge", "", |it| {
        it.run("run merge 42");
        it.world.implement("42").exits(0);
        it.note("Task 42 is implemented, and the base moves.");
        it.world.teammate("main", "echo more >> docs/guide.txt");
        it.plan_and_run("run merge 42");
        it.run("run merge 42");
        it.run("run implement 42");
    });
}

#[test]
fn check() {
    let config = "needs = ['lint']\n[checks.lint]\nrun = 'true'\ninputs = ['src/**']";
    snapshot("check", config, |it| {
        it.plan_and_run("run check");
        it.plan_and_run("run check");
        it.note("A new file fails `test`.");
        it.world.write("broken", "");
        it.plan_and_run("run check");
        it.run("run check lint");
        it.run("run check nothing");
    });
}

#[test]
fn graph() {
    snapshot("graph", SETUP, |it| {
        for format in ["text", "mermaid", "dot"] {
            it.plain(&format!("graph implement 42 44 --format {format}"));
        }
        it.plain("graph implement 42 --format json");
        it.world.implement("42").exits(0);
        it.note("Task 42 is implemented.");
        for target in ["implement 42", "review 42", "merge 42", "check"] {
            it.plain(&format!("graph {target}"));
        }
    });
}

#[test]
fn on_github() {
    snapshot("github", ONE_BOT, |it| {
        let _github = Github::serve(&it.world);
        it.plan_and_run("run implement 42");
        it.run("run implement 42");
        it.plan_and_run("run merge 42");
        it.run("run merge 42");
    });
}

#[test]
fn stack_on_github() {
    snapshot("github-stack", "", |it| {
        let github = Github::serve(&it.world);
        github.with(|it| it.item(44)["body"] = json!("Depends on #42"));
        it.run("run implement 42 44");
        it.run("run merge 44");
        it.run("run merge 42 44");
    });
}

#[test]
fn address() {
    snapshot("address", "", |it| {
        it.run("run address 42");
        it.note("The project moves to GitHub.");
        let github = Github::serve(&it.world);
        it.world.implement("42").exits(0);
        it.run("run address 42");
        it.note("A colleague opens a thread.");
        github.with(|it| it.add_thread(PULL, "T1", "colleague", "Rename this."));
        let answer = json!({"threads": [{"id": "T1", "reply": "Done.", "resolved": true}]});
        it.world.script("address", &[&format!("work; echo '{answer}'")]);
        it.plain("graph address 42");
        it.plan_and_run("run address 42");
        it.run("run address 42");
    });
}

/// A person plays the agent, from entering the worktree to `done`.
fn session(it: &Transcript) {
    it.plain("cd 42");
    it.plain("cd 42");
    let tree = worktree(&it.world, "42");
    it.plain_in(&tree, "implementation-session check");
    it.plain_in(&tree, "implementation-session done");
    it.note("Work is committed, and the base moves.");
    it.world.sh_in(&tree, COMMIT);
    it.world.teammate("main", "echo more >> docs/guide.txt");
    it.run_in(&tree, "implementation-session sync --dry-run");
    it.run_in(&tree, "implementation-session sync");
    it.run_in(&tree, "implementation-session catchup");
    it.world.script("review", &[&reject("Name the cookie."), APPROVE]);
    it.plain_in(&tree, "review implementation --mode headless");
    it.plain_in(&tree, "review implementation --mode headless");
    it.note("The finding is dealt with, and a summary is written.");
    it.world.sh_in(&tree, &format!("{COMMIT}; echo 'It works now.' > PR-SUMMARY.md"));
    it.plain_in(&tree, "review implementation --mode headless");
    it.plain_in(&tree, "implementation-session docs --updated");
    it.plain_in(&tree, "implementation-session done");
    it.plain_in(&tree, "implementation-session done");
    it.run("run implement 42");
}

#[test]
fn attended() {
    snapshot("attended", SETUP, session);
}

#[test]
fn attended_on_github() {
    snapshot("attended-github", "", |it| {
        let _github = Github::serve(&it.world);
        session(it);
    });
}

#[test]
fn attended_launch() {
    snapshot("attended-launch", "", |it| {
        it.plain("implement 42");
        let tree = worktree(&it.world, "42");
        it.world.sh_in(&tree, "echo 'It works now.' > PR-SUMMARY.md");
        it.plain_in(&tree, "implementation-session docs --updated");
        it.plain_in(&tree, "implementation-session done --skip-review");
        it.note("The base adds the same file.");
        it.world.teammate("main", "echo theirs > task-42.txt");
        it.run_in(&tree, "implementation-session catchup");
        it.plain("implement 44");
    });
}
