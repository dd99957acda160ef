//! `wade run merge` on a plain remote.

use super::{statuses, world};
use crate::support::World;

/// Three finished tasks, each of which rewrites its parent's line.
fn stack() -> World {
    let world = world(&["", "Depends on #1", "Depends on #2"]);
    world.script("implement", &["printf 'one\\n%s\\nthree\\n' $WADE_TASK > src/app.txt"]);
    world.implement("1 2 3").exits(0);
    world
}

#[test]
fn a_stack_lands_in_order_with_no_false_conflict_and_no_agent() {
    let world = stack();
    world.wade("run merge 3 2 1").exits(0);
    assert_eq!(world.sh_in(&world.origin, "git show main:src/app.txt"), "one\n3\nthree");
    assert_eq!(world.sh_in(&world.origin, "git rev-list --count main"), "5");
    assert_eq!(world.sh("git for-each-ref --format='%(refname:short)' refs/heads"), "main");
    assert_eq!(world.read("ISSUES.md").matches("state: closed").count(), 3);
    assert_eq!(statuses(&world.implement("1 2 3").exits(0)), "1:done 2:done 3:done");
    assert_eq!(world.calls().split(' ').count(), 6);
}

#[test]
fn a_parent_squashed_by_hand_counts_as_landed() {
    let world = stack();
    world.teammate("main", "git merge -q --squash origin/feat/1-feat-work");
    assert_eq!(world.implement("2 3").exits(0).task("2", "base"), "main");
    world.wade("run merge 2 3").exits(0);
    assert_eq!(world.sh_in(&world.origin, "git show main:src/app.txt"), "one\n3\nthree");
    assert_eq!(world.calls().split(' ').count(), 6);
}

#[test]
fn tasks_that_fail_together_do_not_both_land() {
    let world = world(&["", "", ""]);
    world.configure("! ls task-1.txt task-2.txt", "[run]\nfix_rounds = 0");
    world.implement("1 2 3").exits(0);
    assert_eq!(statuses(&world.wade("run merge 1 2 3 --json").exits(1)), "1:done 2:failed 3:done");
    assert_eq!(
        world.sh_in(&world.origin, "git ls-tree --name-only main | grep task-"),
        "task-1.txt\ntask-3.txt"
    );
}

#[test]
fn a_dry_run_foresees_that_each_merge_moves_the_base() {
    let world = world(&["", ""]);
    world.implement("1 2").exits(0);
    let main = world.sh_in(&world.origin, "git rev-parse main");
    let run = world.wade("run merge 1 2 --dry-run --json").exits(0);
    assert_eq!([run.statuses("check"), run.statuses("merge")], ["cached planned", "planned"]);
    assert_eq!(world.sh_in(&world.origin, "git rev-parse main"), main);
}

#[test]
fn only_a_worktree_or_branch_with_nothing_to_lose_is_removed() {
    let world = world(&["", ""]);
    let run = world.implement("1 2").exits(0);
    let [kept, gone] = ["1", "2"].map(|id| world.inside(run.task(id, "worktree")));
    for worktree in [&kept, &gone] {
        world.write(worktree.join("notes.txt"), "mine");
    }
    world.teammate("main", "git merge -q --squash origin/feat/1-feat-work");
    world.teammate("main", "git merge -q --squash origin/feat/2-feat-work");
    world.sh(&format!("git worktree remove --force '{}'", gone.display()));
    world.wade("run merge 1 2").exits(0).stderr_has("notes.txt");
    assert_eq!(world.read(kept.join("notes.txt")), "mine");
    assert_eq!(
        world.sh("git for-each-ref --format='%(refname:short)' refs/heads/feat"),
        "feat/1-feat-work"
    );
}
