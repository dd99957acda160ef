//! Work that another machine did, with no receipts shared.

use serde_json::json;

use super::{of_pulls, world};

#[test]
fn a_ready_pull_request_is_checked_and_not_implemented_again() {
    let (world, github) = world("");
    world.implement("42").exits(0);
    world.sh("git clone -q ../origin.git ../second && cp wade.toml ../second");
    let second =
        || world.wade_in(world.root.join("second"), "run implement 42 --ai scripted").exits(0);
    second();
    second();
    assert_eq!(world.calls(), "42.implement 42.review 42.review");
    github.with(|it| it.item(42)["body"] = json!("Other work."));
    second();
    assert_eq!(world.calls().matches("implement").count(), 2);
}

#[test]
fn a_worktree_goes_once_commits_from_elsewhere_have_landed_with_its_own() {
    let (world, github) = world("");
    let run = world.implement("42").exits(0);
    world.teammate(&run.task("42", "branch"), "echo more >> task-42.txt");
    world.sh("git clone -q ../origin.git ../second && cp wade.toml ../second");
    world.wade_in(world.root.join("second"), "run merge 42").exits(0);
    assert_eq!([of_pulls(&github, "state"), world.remote_branches()], ["MERGED", "main"]);
    world.wade("run merge 42").exits(0);
    assert!(!world.inside(run.task("42", "worktree")).exists());
}

#[test]
fn a_label_that_no_task_has_is_named() {
    let (world, _github) = world("");
    world.implement("--label featur").exits(0).stderr_has("no open task has the label `featur`");
}
