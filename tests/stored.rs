//! State that an earlier version wrote. `fixtures/v1` is never regenerated: every version opens it.

use crate::support::World;

/// The clone of someone whose task 42 was launched, rejected, fixed and approved.
fn world() -> World {
    let world = World::new();
    world.set_env("WADE_SIGNING_KEY", &format!("ed25519-secret:{}", "01".repeat(32)));
    world.set_env("FIXTURE", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v1"));
    world.sh("mkdir .git/wade; cp -R \"$FIXTURE\" .git/wade/v1; git switch -qc feat/42-old-title
              for line in implement fix; do echo $line >> task-42.txt; git add task-42.txt; git commit -qm $line; done
              git switch -q main");
    let record = ".git/wade/v1/tasks/42/record.json";
    let worktree = world.root.join("old-place");
    world.write(record, world.read(record).replace("/project/tree", worktree.to_str().unwrap()));
    world
}

#[test]
fn format_v1_opens_whole() {
    let world = world();
    world.wade("cache verify").exits(0).says("8 receipts, 1 blob, 1 journal");
    world.wade("status").exits(0).says("$1.00").says("feat/42-old-title");
    world.wade("explain 42 launch").exits(0).says("no agent has finished this task");
}

#[test]
fn format_v1_resumes_without_a_second_launch() {
    let world = world();
    let run = world.implement("42").exits(0);
    assert_eq!(run.statuses("launch"), "cached");
    assert!(run.task("42", "worktree").ends_with("old-place"));
    assert!(world.prompt("42.review.0").contains("Name the cookie."));
}
