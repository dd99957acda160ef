//! Dependencies, and the stacks that they make.

use super::{launched, statuses, world};

#[test]
fn a_child_is_reviewed_alone_and_follows_its_parent_by_sync() {
    let world = world(&["", "Depends on #1"]);
    let run = world.implement("2 1").exits(0);
    assert_eq!(run.task("2", "base"), run.task("1", "branch"));
    assert!(!world.prompt("2.review.0").contains("task-1.txt"));
    world.sh_in(
        run.task("1", "worktree"),
        "echo more > more.txt && git add more.txt && git commit -qm 'feat: more'",
    );
    world.implement("1 2").exits(0);
    assert_eq!(world.pushed_files(&run.task("2", "branch")), "more.txt task-1.txt task-2.txt");
    assert_eq!(world.calls(), "1.implement 1.review 2.implement 2.review 1.review");
}

#[test]
fn the_longest_chain_starts_first() {
    let world = world(&["", "", "Depends on #2", "", "Depends on #4", "Depends on #5"]);
    world.implement("1 2 3 4 5 6 -j 1").exits(0);
    assert!(launched(&world).starts_with("4 "), "{}", launched(&world));
}

#[test]
fn a_cycle_is_a_path_and_a_missing_or_unfinished_parent_blocks_one_task() {
    let world =
        world(&["Depends on #2", "Depends on #1", "Depends on #99", "Depends on #5", "", ""]);
    let refusal = world.implement("1 2 6").exits(2).err;
    assert!(refusal.contains("1 -> 2 -> 1") || refusal.contains("2 -> 1 -> 2"), "{refusal}");
    let run = world
        .implement("3 4 6")
        .exits(1)
        .stderr_has("99, which does not exist")
        .stderr_has("wade run implement 5 4");
    assert_eq!([statuses(&run), launched(&world)], ["3:blocked 4:blocked 6:done", "6"]);

    let parent = world.implement("5").exits(0).task("5", "branch");
    assert_eq!(world.implement("4").exits(0).task("4", "base"), parent);
}

#[test]
fn a_diamond_waits_until_one_branch_holds_all_its_parents() {
    let world = world(&["", "Depends on #1", "Depends on #1", "Depends on #2 and #3"]);
    let run = world.implement("1 2 3 4").exits(1).stderr_has("wade run merge 2 3");
    assert_eq!(statuses(&run), "1:done 2:done 3:done 4:blocked");
    world.wade("run merge 1 2").exits(0);
    world.implement("4").exits(1).stderr_has("wade run implement 3 4");
    world.script("4.implement", &["ls task-1.txt task-2.txt task-3.txt && work"]);
    let run = world.implement("3 4").exits(0);
    assert_eq!(run.task("4", "base"), run.task("3", "branch"));
}

#[test]
fn a_dry_run_shows_the_stack_and_starts_nothing() {
    let world = world(&["", "Depends on #1"]);
    let run = world.implement("1 2 --dry-run").exits(0);
    assert_eq!(
        [statuses(&run), run.task("2", "base")],
        ["1:planned 2:planned", "feat/1-feat-work"]
    );
    world
        .wade("run implement 1 2 --dry-run")
        .exits(0)
        .stdout_has("2 agent runs, 2 checks, 2 reviews");
    let graph = world.wade("graph implement 1 2 --format json").exits(0).json();
    let node = graph["nodes"].as_array().unwrap().iter().find(|node| node["id"] == "2/worktree");
    assert!(node.unwrap()["needs"].to_string().contains("1/gate"));
    assert_eq!([world.calls(), world.remote_branches()], ["", "main"]);
}
