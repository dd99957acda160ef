//! Whose config the gate goes by, and a gate for a commit that is no task's.

use super::{NO_FIXES, world};
use crate::support::reject;

const ADD_LINT: &str = r#"printf '[checks.lint]\nrun = "test ! -e task-42.txt"\n' >> wade.toml"#;

#[test]
fn the_policy_is_the_main_branch_s_as_just_fetched() {
    let world = world("true", NO_FIXES, "");
    world.implement("42").exits(0);
    world.teammate("main", ADD_LINT);
    world.wade("run merge 42").exits(1).stderr_has("check `lint`");
    let worktree = world.implement("42").exits(1).task("42", "worktree");
    world.wade_in(worktree, "run check").exits(1).stderr_has("check `lint`");
}

#[test]
fn no_task_s_branch_supplies_it_even_in_the_main_checkout() {
    let world = world("test ! -e task-42.txt", NO_FIXES, "");
    world.script("implement", &["sed 's/test ! -e/echo/' wade.toml > new; mv new wade.toml; work"]);
    let branch = world.implement("42").exits(1).task("42", "branch");
    world.sh(&format!("git switch -qf --detach {branch}"));
    world.implement("42").exits(1);
}

#[test]
fn a_person_can_try_a_config_and_cannot_land_on_it() {
    for keep in ["true", "git commit -qm 'chore: try' wade.toml"] {
        let world = world("test ! -e task-42.txt", NO_FIXES, "");
        world.configure("true", NO_FIXES);
        world.sh(keep);
        world.implement("42").exits(0);
        world.wade("run merge 42").exits(1).stderr_has("as the main branch has it, check `test`");
    }
}

#[test]
fn a_person_s_own_commit_gets_a_gate_that_verifies() {
    let world = world("test ! -e broken", "", "");
    let key = world.wade("cache key").exits(0).out;
    world.configure(
        "test ! -e broken",
        &format!("[cache]\nremote = 'origin'\ntrusted_keys = ['{}']", key.trim()),
    );
    world.publish();
    world.wade("run gate").exits(2).stderr_has("does not differ");
    world.sh(
        "git switch -qc mine; touch broken; git add broken; git commit -qm 'fix: one'; rm broken",
    );
    world.wade("run gate").exits(1).stderr_has("check `test`");

    world.sh("echo more >> docs/guide.txt; git commit -qam 'fix: two'");
    world.script("review", &[&reject("No."), crate::support::APPROVE]);
    world.wade("run gate").exits(1).stderr_has("No.");
    world.sh("git commit -q --amend -m 'fix: reworded'; git branch -m other");
    world.wade("run gate").exits(1);
    world.sh("echo better >> docs/guide.txt; git commit -qam 'fix: three'");
    world.wade("run gate").exits(0);
    assert_eq!(
        (world.calls(), world.remote_branches()),
        ("gate.review gate.review".into(), "main".into())
    );

    world.sh("git push -q origin other; git clone -q -b other ../origin.git ../ci");
    world.wade_in(world.root.join("ci"), "verify").exits(0);
    assert!(!world.wade("status").exits(0).out.contains("gate"));
    world.teammate("main", "touch theirs");
    world.wade("run gate").exits(1).stderr_has("git merge origin/main");
}
