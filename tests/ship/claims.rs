//! Two clones and one task.

use serde_json::json;

use super::{calls, plain_world, second_clone, world};
use crate::github::fake::nodes;
use crate::support::{Outcome, World};

const SLOW: &str = r#"echo up > "$CTL/up"; await go; work"#;

fn claims(world: &World) -> String {
    world.sh_in(&world.origin, "git for-each-ref --format='%(refname)' refs/wade")
}

#[test]
fn a_claim_keeps_others_off_and_one_who_lost_it_publishes_nothing() {
    let world = plain_world(0, "");
    let second = second_clone(&world);
    world.script("implement", &[SLOW, "echo second > second.txt"]);
    let first = world.start("run ship 42 --json");
    world.signalled("up");
    assert_eq!(claims(&world), "refs/wade/claims/42");
    world
        .wade_in(&second, "run implement 42")
        .exits(1)
        .stderr_has("Test's clone")
        .stderr_has("--take-over");
    world.wade_in(&second, "status").exits(0).stdout_has("is at work on it");
    world.wade_in(&second, "run implement 42 --take-over").exits(0);

    world.write("../ctl/go", "");
    let first = Outcome::from(first).exits(1).stderr_has("taken the task over");
    assert!(world.inside(first.task("42", "worktree")).join("task-42.txt").exists());
    assert_eq!(
        [world.pushed_files(&first.task("42", "branch")), claims(&world)],
        ["second.txt", ""]
    );
}

#[test]
fn a_dead_run_s_claim_is_its_own_clone_s_at_once_and_another_s_when_it_has_run_out() {
    let world = plain_world(0, "");
    let second = second_clone(&world);
    world.script("implement", &[SLOW, SLOW, "work"]);
    for _ in 0..2 {
        let mut run = world.start("run implement 42");
        world.signalled("up");
        run.kill().unwrap();
        run.wait().unwrap();
        world.sh("rm ../ctl/up");
    }
    world.wade_in(&second, "run implement 42").exits(1).stderr_has("has claimed it");
    world.sh_in(&world.origin, r#"
        old=$(git log -1 --format=%B refs/wade/claims/42 | sed 's/"until":"[0-9]*/"until":"2020/')
        git update-ref refs/wade/claims/42 "$(git commit-tree -m "$old" 'refs/wade/claims/42^{tree}')""#);
    world.wade_in(&second, "run implement 42").exits(0);
    assert_eq!(claims(&world), "");
}

#[test]
fn a_task_that_another_clone_did_while_this_one_queued_is_not_paid_again() {
    let world = plain_world(0, "");
    world.script("42.implement", &[SLOW]);
    let first = world.start("run implement 42 43 -j 1 --json");
    world.signalled("up");
    world.wade_in(second_clone(&world), "run implement 43").exits(0);
    world.write("../ctl/go", "");
    assert_eq!(Outcome::from(first).exits(1).task("43", "status"), "blocked");
    assert_eq!(calls(&world, "43.implement"), 1);
}

#[test]
fn a_remote_that_refuses_claims_stops_nothing_and_safe_makes_none() {
    let world = plain_world(0, "");
    world.write(
        "../origin.git/hooks/update",
        "#!/bin/sh\necho \"$1\" >> ../ctl/pushed\ncase $1 in refs/wade/*) exit 1;; esac\n",
    );
    world.implement(&format!("43 --safe --writable {}", world.ctl.display())).exits(0);
    assert!(!world.ctl.join("pushed").exists());
    world.implement("42").exits(0).stderr_has("refuses wade's claims");
}

#[test]
fn an_issue_that_another_pull_request_closes_is_skipped() {
    let (world, github) = world(0, "");
    let theirs =
        json!({"state": "OPEN", "number": 77, "headRefName": "login", "repository": {"id": "R"}});
    github.with(|it| it.item(42)["closedByPullRequestsReferences"] = nodes([theirs]));
    world.implement("42").exits(1).stderr_has("#77");
    assert_eq!(world.calls(), "");
    world.implement("42 --take-over").exits(0);
}
