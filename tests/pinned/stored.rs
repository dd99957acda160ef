//! State that each release wrote. `fixtures/` is never regenerated: every version opens it.

use super::SHARING;
use crate::support::World;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");

/// The same story, as versions 0.1.0 and 0.2.0 stored it.
const RELEASES: [&str; 2] = ["v1-gated", "0.2.0-gated"];

/// The clone of someone whose task 42 was launched, rejected, fixed and approved.
fn without_a_worktree() -> World {
    let world = World::new();
    world.set_env("WADE_SIGNING_KEY", super::SECRET_KEY);
    world.set_env("FIXTURE", &format!("{FIXTURES}/v1"));
    world.sh("mkdir .git/wade; cp -R \"$FIXTURE\" .git/wade/v1; git switch -qc feat/42-old-title
              for line in implement fix; do echo $line >> task-42.txt; git add task-42.txt; git commit -qm $line; done
              git switch -q main");
    let record = ".git/wade/v1/tasks/42/record.json";
    let worktree = world.root.join("old-place");
    world.write(record, world.read(record).replace("/project/tree", worktree.to_str().unwrap()));
    world
}

/// The remote, clone and worktrees of someone who shares receipts. Task 42 passed the gate and is
/// pushed. Task 43 was rejected before and after its one fix round.
fn gated_and_rejected(fixture: &str) -> World {
    let world = super::world(&format!("[run]\nfix_rounds = 1\n{SHARING}"));
    world.set_env("FIXTURE", &format!("{FIXTURES}/{fixture}"));
    world.sh(r#"
        git -C ../origin.git fetch -q "$FIXTURE/origin.bundle" '+refs/*:refs/*'
        git fetch -q origin && git reset -q --hard origin/main
        # Task 43 has the same commit in each, and only the first release shared it unsealed.
        git fetch -q "$FIXTURE/../v1-gated/origin.bundle" refs/wade/v1/work/43/1d624939dc2b9125422edaeaf24630548a9ddf24
        trees=../.worktrees/repo
        git worktree add -q -b feat/43-feat-add-logout $trees/feat-43-feat-add-logout FETCH_HEAD
        git worktree add -q $trees/feat-42-feat-add-login feat/42-feat-add-login
        mkdir .git/wade && cp -R "$FIXTURE/state" .git/wade/v1"#);
    for file in world.sh("grep -rl '\"/project/' .git/wade/v1").lines() {
        world.write(file, world.read(file).replace("/project", world.root.to_str().unwrap()));
    }
    world
}

#[test]
fn format_v1_opens_whole() {
    let world = without_a_worktree();
    world.wade("cache verify").exits(0).stdout_has("8 receipts, 1 blob, 1 journal");
    world.wade("status").exits(0).stdout_has("$1.00");
    world.wade("status --json").exits(0).stdout_has("feat/42-old-title");
    world.wade("explain 42 launch").exits(0).stdout_has("no agent has finished this task");
}

#[test]
fn format_v1_resumes_without_a_second_launch() {
    let world = without_a_worktree();
    let run = world.implement("42").exits(0);
    assert_eq!(run.statuses("launch"), "cached");
    assert!(run.task("42", "worktree").ends_with("old-place"));
    assert_eq!(world.calls(), "42.review");
}

fn gated_commit(world: &World) -> String {
    world.sh("git rev-parse origin/feat/42-feat-add-login").trim().to_owned()
}

#[test]
fn a_stored_launch_and_review_are_hits() {
    for world in RELEASES.map(gated_and_rejected) {
        let gated = gated_commit(&world);
        world.wade("cache verify").exits(0);
        let run = world.implement("42").exits(0);
        for kind in ["launch", "review", "push"] {
            assert_eq!(run.statuses(kind), "cached", "{kind}");
        }
        assert_eq!(run.task("42", "head"), gated);
        assert_eq!(world.calls(), "");
    }
}

#[test]
fn a_check_that_ran_in_the_worktree_satisfies_no_clean_one() {
    let world = gated_and_rejected("v1-gated");
    assert_eq!(world.implement("42").exits(0).statuses("check"), "ran");
}

#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn a_stored_clean_check_is_a_hit_on_its_platform() {
    let world = gated_and_rejected("0.2.0-gated");
    assert_eq!(world.implement("42").exits(0).statuses("check"), "cached");
}

#[test]
fn a_stored_rejection_stands() {
    for world in RELEASES.map(gated_and_rejected) {
        world.implement("43").exits(1).stderr_has("Name the cookie.");
        world.wade("run review 43").exits(1).stderr_has("Name the cookie.");
        assert_eq!(world.calls(), "");
        assert_eq!(world.remote_branches(), "feat/42-feat-add-login main");
    }
}

#[test]
fn a_shared_gate_verifies_and_spares_a_new_clone_every_agent() {
    for world in RELEASES.map(gated_and_rejected) {
        world.sh("git clone -q \"file://$(dirname \"$PWD\")/origin.git\" ../second");
        let (clone, gated) = (world.root.join("second"), gated_commit(&world));
        world.wade_in(&clone, &format!("verify {gated}")).exits(0).stdout_has("check:test");
        world.wade_in(&clone, "run implement 42").exits(0);
        world.wade_in(&clone, "run implement 43").exits(1).stderr_has("Name the cookie.");
        assert_eq!(world.calls(), "");
    }
}
