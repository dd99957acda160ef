//! No agent is paid for a failure that is not its task's.

use super::{with_setup, world};

const EXCUSE: &str = r#"echo '{"summary": "The database is down."}'"#;

#[test]
fn what_a_check_rewrites_is_committed_once() {
    let world = world("sed 's/ *$//' src/app.txt > tidy; mv tidy src/app.txt", "", "");
    world.script("implement", &["echo 'four  ' >> src/app.txt"]);
    let head = world.implement("42").exits(0).task("42", "head");
    assert!(!world.sh(&format!("git show {head}:src/app.txt; echo end")).contains("four "));
    assert_eq!(world.calls(), "42.implement 42.review");

    world.configure("echo again >> src/app.txt", "[run]\nfix_rounds = 0");
    assert!(world.implement("43").exits(1).task("43", "reason").contains("changed tracked files"));
}

#[test]
fn a_flake_is_learnt_and_named() {
    let once =
        r#"seen="$CTL/seen-$(echo task-*)"; [ -e "$seen" ] || { touch "$seen"; [ ! -e task-* ]; }"#;
    let world = world(once, "", "");
    world.script("fix", &["true"]);
    world.implement("42").exits(0).stderr_has("flaky");
    world.implement("43").exits(0).stderr_has("flaky");
    assert_eq!(world.calls(), "42.implement 42.fix 42.review 43.implement 43.review");
    world.configure(once, "retries = 0\n[run]\nfix_rounds = 0");
    world.implement("44").exits(1);
}

#[test]
fn a_red_base_gets_one_fixer_and_is_checked_once() {
    let world = world("ls task-* || echo x >> \"$CTL/base\"; false", "", "");
    world.script("fix", &[EXCUSE]);
    let run = world.implement("42 43 44").exits(1);
    let mut statuses = ["42", "43", "44"].map(|id| run.task(id, "status"));
    statuses.sort();
    assert_eq!(statuses, ["blocked", "blocked", "failed"]);
    for id in ["42", "43", "44"] {
        let reason = run.task(id, "reason");
        assert!(
            reason.contains("the base `main`") && reason.contains("database is down"),
            "{reason}"
        );
    }
    assert_eq!((world.calls().matches("fix").count(), super::lines(&world, "base").len()), (1, 1));
}

#[test]
fn a_task_may_mend_a_red_base() {
    let world = world("ls mended", "", "");
    world.script("fix", &["touch mended"]);
    world.implement("42").exits(0);
    assert!(world.prompt("42.fix.0").contains("`main` fails in the same way"));
}

#[test]
fn a_fixer_s_reason_shows_on_every_run() {
    let world = world("test ! -e task-42.txt", "", "");
    world.script("fix", &[EXCUSE]);
    for _ in 0..2 {
        assert!(world.implement("42").exits(1).task("42", "reason").contains("database is down"));
    }
    assert_eq!(world.calls(), "42.implement 42.fix");
}

#[test]
fn a_setup_that_the_agent_broke_goes_to_a_fixer_even_after_a_stop() {
    let world = with_setup("true", super::NO_FIXES, "", "! grep bad package.json");
    world.script("implement", &["echo bad > package.json"]);
    assert!(
        world.implement("42").exits(1).task("42", "reason").contains("the setup script exited")
    );
    world.configure("true", "[hooks]\npost_worktree_create = 'bin/setup'");
    world.script("fix", &["echo good > package.json"]);
    world.implement("42").exits(0);
}
