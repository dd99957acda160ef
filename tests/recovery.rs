//! Failures, Ctrl-C and `kill -9`: nothing is lost, and the same command finishes the job.

use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{HANG, Outcome, World, is_alive, wait_until};

/// Signals wade once a script has started its child, and waits for both to be gone.
fn stop(world: &World, run: Child, signal: Signal) -> Outcome {
    let child = world.signalled("child");
    kill_process(Pid::from_child(&run), signal).unwrap();
    let outcome = run.into();
    wait_until("the child is gone", || !is_alive(&child));
    outcome
}

#[test]
fn a_failed_agent_keeps_its_work_and_its_log() {
    let world = World::new();
    world.script(
        "43.implement",
        &["echo half > half; echo 'fell over' >&2; exit 3", "test -e half && work"],
    );
    let run = world.implement("42 43").exits(1).stderr_has("next: wade run implement 43");
    assert_eq!([run.task("42", "status"), run.task("43", "status")], ["done", "failed"]);
    assert_eq!(world.sh("git show refs/wade/wip/43:half"), "half");
    world.wade("logs 43").exits(0).stdout_has("fell over");
    let branch = world.implement("42 43").exits(0).task("43", "branch");
    assert_eq!(world.pushed_files(&branch), "half task-43.txt");
    assert!(world.prompt("43.implement.1").contains("An earlier attempt stopped"));
}

#[test]
fn ctrl_c_ends_the_children_and_saves_their_work() {
    let world = World::new();
    world.script("implement", &[&format!("touch half; {HANG}"), "test -e half && work"]);
    stop(&world, world.start("run implement 42"), Signal::INT).exits(130);
    world.sh("git cat-file -e refs/wade/wip/42:half");
    world.implement("42").exits(0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_child_in_a_session_of_its_own_dies_with_wade() {
    use crate::support::APPROVE;

    let world = World::new();
    world.script(
        "review",
        &[r#"trap '' TERM; setsid sleep 600 & echo $! > "$CTL/child"; wait"#, APPROVE],
    );
    stop(&world, world.start("run implement 42"), Signal::KILL);
    world.wade("status").exits(0).stdout_has("interrupted review");
    world.implement("42").exits(0);
    assert_eq!(
        (world.calls().as_str(), world.checks_run()),
        ("42.implement 42.review 42.review", 1)
    );
}

#[test]
fn an_agent_that_finished_is_not_paid_again_for_a_lost_commit() {
    let world = World::new();
    world.write(".git/hooks/pre-commit", format!("#!/bin/sh\n{HANG}\n"));
    world.script("implement", &["touch new"]);
    stop(&world, world.start("run implement 42"), Signal::KILL);
    world.sh("rm .git/hooks/pre-commit; touch .git/worktrees/feat-42-feat-add-login/index.lock");
    let branch = world.implement("42").exits(0).task("42", "branch");
    assert_eq!(
        (world.calls().as_str(), world.pushed_files(&branch).as_str()),
        ("42.implement 42.review", "new")
    );
}

#[test]
fn a_fix_that_was_cut_short_is_finished_before_any_review() {
    let world = World::new();
    world.configure("test -e fixed || { echo broken; exit 1; }", "[run]\nfix_rounds = 1");
    world.script("fix", &[&format!("touch half; {HANG}"), "mv half fixed"]);
    stop(&world, world.start("run implement 42"), Signal::KILL);
    world.implement("42").exits(0);
    assert_eq!(world.calls(), "42.implement 42.fix 42.fix 42.review");
    assert!(world.prompt("42.fix.1").contains("\nbroken\n"));
}

#[test]
fn a_half_made_worktree_is_not_a_change() {
    let world = World::new();
    world.write(".gitattributes", "src/app.txt filter=slow\n");
    world.publish();
    world.sh(&format!("git config filter.slow.smudge '{HANG}'"));
    stop(&world, world.start("run implement 42"), Signal::KILL);
    world.sh("git config filter.slow.smudge cat");
    let branch = world.implement("42").exits(0).task("42", "branch");
    assert_eq!(world.pushed_files(&branch), "task-42.txt");
}

#[test]
fn an_agent_past_its_timeout_is_ended() {
    let world = World::new();
    world.configure("true", "[ai.implement]\ntimeout = 2");
    world.script("implement", &[HANG]);
    world.implement("42").exits(1).stderr_has("timed out after 2 s");
    let child = world.signalled("child");
    wait_until("the child is gone", || !is_alive(&child));
}

#[test]
fn what_an_agent_leaves_running_holds_nothing_up() {
    let world = World::new();
    world.script("implement", &[r#"sleep 600 & echo $! > "$CTL/child"; work"#]);
    world.implement("42").exits(0);
    assert!(!is_alive(&world.signalled("child")));
}

#[test]
fn two_runs_never_share_a_task() {
    let world = World::new();
    world.script("42.implement", &[r#"echo up > "$CTL/up"; await go; work"#]);
    let mut first = world.start("run implement 42");
    world.signalled("up");
    let second = world.implement("42 43").exits(1);
    assert_eq!([second.task("42", "status"), second.task("43", "status")], ["blocked", "done"]);
    world.write(world.ctl.join("go"), "");
    assert!(first.wait().unwrap().success());
}

#[test]
fn a_deleted_worktree_or_record_costs_no_agent() {
    let world = World::new();
    let worktree = world.inside(world.implement("42").exits(0).task("42", "worktree"));
    std::fs::remove_dir_all(&worktree).unwrap();
    assert_eq!(world.implement("42").exits(0).statuses("worktree"), "ran");
    world.sh("rm .git/wade/v1/tasks/42/record.json");
    world.implement("42").exits(0);
    assert!(world.calls() == "42.implement 42.review" && worktree.join("task-42.txt").exists());
}

#[test]
fn a_damaged_journal_is_an_error_that_names_redo() {
    let world = World::new();
    world.implement("42").exits(0);
    let journal = ".git/wade/v1/tasks/42/journal";
    world.write(journal, world.read(journal).replace("scripted", "imposter"));
    world.implement("42").exits(1).stderr_has("--redo launch");
    world.wade("cache verify").exits(1);
    assert_eq!(world.calls(), "42.implement 42.review");
    world.implement("42 --redo launch").exits(0);
}

#[test]
fn a_missing_identity_is_named_before_an_agent_is_paid() {
    let world = World::new();
    world.write("../home/.gitconfig", "[user]\nuseConfigOnly = true\n");
    world.implement("42").exits(1).stderr_has("user.email");
    assert_eq!(world.calls(), "");
}
