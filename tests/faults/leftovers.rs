//! What a killed check or git leaves behind needs no person, and what is a person's stays.

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{HANG, World, is_alive, wait_until};

const BRANCH: &str = "feat/42-feat-add-login";

/// Ends a run with `signal` once its check has done `deed`.
fn stop_in_check(world: &World, deed: &str, signal: Signal) {
    world.configure(&format!("test -e \"$CTL/child\" || {{ {deed}; {HANG}; }}"), "");
    let mut run = world.start("run implement 42");
    let child = world.signalled("child");
    kill_process(Pid::from_child(&run), signal).unwrap();
    run.wait().unwrap();
    wait_until("the check is gone", || !is_alive(&child));
}

fn locks(world: &World) -> String {
    world.sh("find .git -name '*.lock' | sort")
}

#[test]
fn what_a_stopped_check_did_holds_nothing_up() {
    for signal in [Signal::KILL, Signal::INT] {
        let world = World::new();
        stop_in_check(&world, "touch report; echo half > src/app.txt; rm -r docs", signal);
        world.implement("42").exits(0);
        assert_eq!(world.pushed_files(BRANCH), "task-42.txt");
    }
}

#[test]
fn only_the_locks_of_a_dead_run_are_cleared() {
    let world = World::new();
    world.sh("touch -t 202001010000 .git/refs/heads/theirs.lock");
    stop_in_check(&world, "true", Signal::KILL);
    world.teammate("main", "touch other");
    world.sh("touch .git/refs/remotes/origin/main.lock .git/config.lock .git/index.lock");
    world.implement("42").exits(0);
    assert_eq!(locks(&world), ".git/index.lock\n.git/refs/heads/theirs.lock");
}

#[test]
fn a_git_that_is_killed_alone_leaves_no_lock_for_a_person() {
    let world = World::new();
    world.teammate("main", "touch other");
    let hook = "#!/bin/sh\ncat > /dev/null; [ $1 != prepared ] || { rm \"$0\"; kill -9 $PPID; }\n";
    world.write(".git/hooks/reference-transaction", hook);
    world.implement("42").exits(1);
    assert!(locks(&world).starts_with(".git/refs/remotes/origin/"));
    world.implement("42").exits(0);
    assert_eq!(locks(&world), "");
}

#[test]
fn a_lock_that_outlasts_a_run_that_went_well_is_cleared_too() {
    let world = World::new();
    let hook = "#!/bin/sh\ntouch ../repo/.git/refs/remotes/origin/main.lock\n";
    world.write("../origin.git/hooks/post-receive", hook);
    world.implement("42").exits(0);
    world.sh("rm ../origin.git/hooks/post-receive");
    world.teammate("main", "touch other");
    world.implement("42").exits(0);
    assert_eq!(locks(&world), "");
}

#[test]
fn the_lock_of_an_agent_s_killed_git_does_not_stop_its_commit() {
    let world = World::new();
    world.script(
        "implement",
        &["touch new; touch -t 202001010000 \"$(git rev-parse --git-dir)/index.lock\""],
    );
    world.implement("42").exits(0);
    assert_eq!(world.pushed_files(BRANCH), "new");
}

#[test]
fn the_lock_of_a_person_who_is_writing_a_message_stays() {
    let world = World::new();
    let worktree = world.inside(world.implement("42").exits(0).task("42", "worktree"));
    world.sh_in(&worktree, "echo mine >> src/app.txt");
    let editor =
        "echo > \"$CTL/editing\"; until [ -e \"$CTL/go\" ]; do sleep 0.05; done; echo mine >";
    let mut commit = world.command("git");
    commit.args(["commit", "-qa"]).env("GIT_EDITOR", editor).current_dir(&worktree);
    let mut commit = commit.spawn().unwrap();
    world.signalled("editing");
    world.implement("42");
    world.write("../ctl/go", "");
    assert!(commit.wait().unwrap().success());
}

#[test]
fn the_main_index_is_unlocked_where_a_run_may_have_committed_in_it() {
    let world = World::new();
    world.configure("true", "[provider.settings]\nauto_commit = true");
    world.script("implement", &["exit 1", "work"]);
    world.implement("42").exits(1);
    world.sh("touch .git/index.lock");
    world.implement("42").exits(0);
    assert_eq!(locks(&world), "");
}

#[test]
fn after_a_failure_no_command_waits_for_a_lock_that_it_does_not_need() {
    let world = World::new();
    world.wade("task close 99").exits(1);
    let other_run = std::fs::File::create(world.repo.join(".git/wade/v1/lock")).unwrap();
    other_run.lock().unwrap();
    world.wade("task update 42 --comment hello").exits(0);

    world.wade("task close 99").exits(1);
    world.sh("touch .git/config.lock");
    for command in ["task list", "task read 42", "worktree list"] {
        world.wade(command).exits(0);
    }
    assert_eq!(locks(&world), ".git/config.lock");
}

#[test]
fn someone_else_s_old_lock_leaves_nothing_to_clear_up() {
    let world = World::new();
    world.sh("touch -t 202001010000 .git/refs/heads/theirs.lock");
    world.implement("42").exits(0);
    assert_eq!(world.sh("ls -A .git/wade/v1/runs"), "");
}
