//! "Landed" means that the work is on the base.

use serde_json::json;

use super::*;
use crate::github::fake::Github;

#[test]
fn a_child_merged_into_its_parent_s_branch_has_not_landed() {
    let world = World::new();
    let github = Github::serve(&world);
    github.with(|it| it.item(43)["body"] = json!("Depends on #42"));
    world.implement("42 43").exits(0);
    github.with(|it| [45, 46].map(|number| (it.pulls(), it.squash(number))));
    world.wade("run merge 42 43").exits(0);
    assert_eq!(world.sh_in(&world.origin, "git show main:task-43.txt"), "implement 0");
    assert_eq!(implementers(&world), 2);
}

#[test]
fn a_child_merged_before_its_parent_lands_with_it() {
    let world = World::new();
    let github = Github::serve(&world);
    github.with(|it| it.item(43)["body"] = json!("Depends on #42"));
    world.implement("42 43").exits(0);
    github.with(|it| (it.pulls(), it.squash(46)));
    world.implement("42 43").exits(1).stderr_has("which has not landed");
    world.wade("run merge 42 43").exits(0);
    assert_eq!(world.sh_in(&world.origin, "git show main:task-43.txt"), "implement 0");
}

#[test]
fn a_reverted_task_is_not_done_and_holds_its_child() {
    let world = World::new();
    let github = Github::serve(&world);
    github.with(|it| it.item(43)["body"] = json!("Depends on #42"));
    finish(&world);
    world.wade("run merge 42").exits(0);
    world.teammate("main", "git revert -n HEAD");
    world.implement("43").exits(1).stderr_has("task 42, which was reverted");
    github.with(|it| it.item(42)["state"] = json!("OPEN"));
    world.implement("42").exits(1).stderr_has("has been reverted");
    world.implement("42 --redo launch").exits(0);
    world.wade("run merge 42").exits(0);
    world.implement("43").exits(0);
}

#[test]
fn a_reopened_task_is_not_closed_again() {
    let world = World::new();
    let github = Github::serve(&world);
    finish(&world);
    world.wade("run merge 42").exits(0);
    github.with(|it| it.item(42)["state"] = json!("OPEN"));
    world.wade("run merge 42").exits(1).stderr_has("reopened");
    assert_eq!(github.with(|it| it.item(42)["state"].clone()), "OPEN");
}

#[test]
fn a_parent_that_was_closed_holds_its_child_only_if_it_has_unlanded_work() {
    for has_work in [true, false] {
        let world = World::new();
        stack(&world);
        if has_work {
            finish(&world);
        }
        world.wade("task close 42").exits(0);
        for ids in ["43", "42 43"] {
            let run = world.implement(ids).exits(has_work.into());
            assert_eq!(run.task("43", "reason").contains("work that has not landed"), has_work);
        }
    }
}

#[test]
fn a_markdown_task_that_has_landed_is_closed_in_every_clone_until_that_is_undone() {
    let world = World::new();
    finish(&world);
    world.wade("run merge 42").exits(0);
    let second = second_clone(&world);
    let state = || world.wade_in(&second, "task read 42 --json").exits(0).json()["state"].clone();
    assert_eq!(state(), "closed");
    assert!(!world.wade_in(&second, "task list").exits(0).out.contains("add login"));
    world.sh_in(&second, "sed -i.bak 's/Work on 42/More on 42/' ISSUES.md");
    assert_eq!(state(), "open");
    world.teammate("main", "git revert -n HEAD");
    world.sh_in(&second, "git checkout -q ISSUES.md; git fetch -q");
    assert_eq!(state(), "open");
}
