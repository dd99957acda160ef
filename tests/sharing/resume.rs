//! A batch that one machine began and another finishes.

use super::*;
use crate::support::{APPROVE, HANG, reject};

/// Stops a task with these scripts, and finishes it elsewhere in each of three situations.
fn resumes(reviews: &[&str], fixes: &[&str], calls: &str) {
    for situation in ["fresh", "moved base", "stale branch"] {
        let world = sharing("true", "");
        world.script("review", reviews);
        world.script("fix", fixes);
        world.implement("42").exits(1);
        assert_eq!(world.remote_branches(), "main");
        if situation == "moved base" {
            world.teammate("main", "echo more >> docs/guide.txt");
        }
        let runner = Machine::new(&world, 1);
        if situation == "stale branch" {
            runner.sh(&format!("git branch {BRANCH} main~1"));
        }
        quiet(runner.wade("run implement 42"));
        assert_eq!(world.calls(), calls, "{situation}");
        assert_eq!(world.pushed_files(BRANCH), "task-42.txt");
        assert_eq!(remote_refs(&world, "work"), "", "{situation}");

        // The first machine is now the stale one.
        quiet(world.implement("42"));
        assert_eq!(world.calls(), calls, "{situation}");
    }
}

#[test]
fn after_the_launch() {
    resumes(&["exit 1", APPROVE], &["work"], "42.implement 42.review 42.review");
}

#[test]
fn after_a_rejection() {
    let calls = "42.implement 42.review 42.fix 42.fix 42.review";
    resumes(&[&reject("no"), APPROVE], &["exit 1", "work"], calls);
}

#[test]
fn after_a_fix_round() {
    let calls = "42.implement 42.review 42.fix 42.review 42.review";
    resumes(&[&reject("no"), "exit 1", APPROVE], &["work"], calls);
}

#[test]
fn after_a_cancelled_job_and_in_a_shallow_clone() {
    let world = sharing("true", "");
    world.script("review", &[HANG, APPROVE]);
    let wade = world.start("run implement 42");
    world.signalled("child");
    world.sh(&format!("kill -TERM {}", wade.id()));
    Outcome::from(wade).exits(130);
    quiet(Machine::cloned(&world, 1, "--depth 1").wade("run implement 42"));
    assert_eq!(world.calls(), "42.implement 42.review 42.review");
}

#[test]
fn a_stack_resumes_with_its_parent_finished() {
    let world = sharing("true", "");
    world.tasks(&[("42", "feat: add login", "A."), ("43", "feat: add logout", "Depends on #42")]);
    world.publish();
    world.script("43.review", &["exit 1", APPROVE]);
    world.implement("42 43").exits(1);
    let before = world.calls();
    quiet(Machine::new(&world, 1).wade("run implement 42 43"));
    assert_eq!(world.calls(), format!("{before} 43.review"));
}

#[test]
fn used_fix_rounds_stay_used() {
    let world = sharing("true", "[run]\nfix_rounds = 1");
    world.script("review", &[&reject("no")]);
    world.implement("42").exits(1);
    Machine::new(&world, 1)
        .wade("run implement 42")
        .exits(1)
        .stderr_has("1 fix round did not settle");
    assert_eq!(world.calls(), "42.implement 42.review 42.fix 42.review");
}

#[test]
fn another_key_cannot_take_up_work_that_has_not_passed_the_gate() {
    let world = sharing("true", "");
    world.script("review", &["exit 1", APPROVE]);
    world.implement("42").exits(1);
    Machine::new(&world, 2).wade("run implement 42").exits(0);
    assert_eq!(world.calls(), "42.implement 42.review 42.implement 42.review");
}

#[test]
fn a_commit_with_a_copied_file_never_travels() {
    let world = sharing("true", "[hooks]\ncopy_to_worktree = ['.env']");
    world.write(".env", "TOKEN=hunter2\n");
    let leak = "git add -f .env; git commit -qnm 'feat: oops'; git rm -q --cached .env; work";
    world.script("implement", &[leak]);
    world.implement("42").exits(1).stderr_has("must never be pushed");
    world.wade("cache push").exits(0);
    let count = "git cat-file --batch-all-objects --batch | grep -ac hunter2 || true";
    assert_eq!(world.sh_in(&world.origin, count), "0");
}

#[test]
fn a_push_that_races_is_rejected_and_then_synced() {
    let world = sharing("true", "");
    world.script("review", &[&format!("echo > \"$CTL/reviewing\"; await go; {APPROVE}"), APPROVE]);
    let slow = world.start("run implement 42");
    world.signalled("reviewing");
    world.sh_in(&world.origin, &format!("git branch {BRANCH} main"));
    world.teammate(BRANCH, "echo theirs > theirs.txt");
    world.write("../ctl/go", "");
    Outcome::from(slow).exits(1).stderr_has("refused the push");
    assert_eq!(world.pushed_files(BRANCH), "theirs.txt");

    world.implement("42").exits(0);
    assert_eq!(world.pushed_files(BRANCH), "task-42.txt theirs.txt");
    assert_eq!(world.calls().matches("implement").count(), 1);
}

#[test]
fn status_shows_what_other_machines_did() {
    let world = sharing("true", "");
    world.script("43.implement", &["exit 1"]);
    world.implement("42 43").exits(1);
    let reader = Machine::new(&world, 9);
    let status = || {
        reader.wade("cache pull").exits(0);
        reader.wade("status 42 43 44 --format markdown").exits(0)
    };
    status()
        .stdout_has("login | done")
        .stdout_has("logout | failed")
        .stdout_has("sessions | new")
        .stdout_has("section Task 42");

    world.script("43.implement", &["work"]);
    Machine::new(&world, 2).wade("run implement 43").exits(0);
    world.wade("cache push").exits(0).stdout_has("0 new files");
    status().stdout_has("logout | done");
}
