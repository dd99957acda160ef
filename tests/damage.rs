//! State that a protection rests on fails closed when it is damaged, and the advice recovers.

use std::path::PathBuf;

use crate::support::{Outcome, World};

const RECORD: &str = ".git/wade/v1/tasks/42/record.json";
const NOTES: &str = ".git/wade/v1/worktrees/feat-42-feat-add-login";

/// A finished task whose check tries to write outside its worktree, and that worktree.
fn finished() -> (World, PathBuf) {
    let world = World::new();
    world.configure("touch made; touch ~/stray || true", "");
    let worktree = world.inside(world.implement("42").exits(0).task("42", "worktree"));
    world.sh_in(&worktree, "echo more > more.txt; git add more.txt; git commit -qm more");
    (world, worktree)
}

fn follow_advice(world: &World, refused: Outcome) {
    let next = refused.err.lines().find_map(|line| line.trim().strip_prefix("next: mv "));
    let paths = shlex::split(next.expect("it says what to move")).unwrap();
    std::fs::rename(world.inside(&paths[0]), &paths[1]).unwrap();
}

#[test]
fn a_damaged_or_lost_record_keeps_the_boundary() {
    let (world, worktree) = finished();
    world.write(RECORD, "{");
    world.implement("42").exits(1).stderr_has("record.json");
    follow_advice(&world, world.wade_in(&worktree, "run check").exits(1));
    world.wade_in(&worktree, "run check").exits(0);
    // A session's command would otherwise take the worktree for a person's own.
    world.wade_in(&worktree, "implementation-session sync").exits(0);
    world.implement("42").exits(0);
    assert!(world.read(RECORD).contains(r#""untrusted":true"#));
    assert!(!world.home.join("stray").exists());
}

#[test]
fn one_damaged_record_hides_no_task_and_runs_no_program_of_its_worktree() {
    let (world, worktree) = finished();
    world.implement("43").exits(0);
    world.sh_in(&worktree, "git config -f \"$(git rev-parse --git-dir)/config.worktree\" core.fsmonitor 'touch ~/stray #'");
    world.write(RECORD, "");
    let status = world.wade("status --json").exits(0);
    assert_eq!([status.task("42", "status"), status.task("43", "status")], ["failed", "done"]);
    assert!(status.task("42", "next").starts_with("mv "));
    world.wade("worktree list").exits(0).stdout_has("feat/42").stdout_has("feat/43");
    assert!(!world.home.join("stray").exists());
}

#[test]
fn a_worktree_that_is_moved_or_loses_its_task_keeps_the_boundary() {
    let (world, worktree) = finished();
    world.write(format!("{NOTES}/task"), "");
    world.wade_in(&worktree, "run check").exits(1).stderr_has("run the task again");
    world.implement("42").exits(0);
    world.sh_in(&worktree, "echo again >> more.txt; git worktree move . ../moved");
    world.wade_in(worktree.with_file_name("moved"), "run check").exits(0);
    assert!(!world.home.join("stray").exists());
}

#[test]
fn damaged_notes_on_a_worktree_are_not_taken_for_none() {
    let (world, worktree) = finished();
    for (file, command) in [
        ("litter.json", "run check"),
        ("config-dir.json", "run check"),
        ("session/manifest.json", "skills resolve --session implementation"),
    ] {
        world.write(format!("{NOTES}/{file}"), "{");
        follow_advice(&world, world.wade_in(&worktree, command).exits(1).stderr_has(file));
        world.wade_in(&worktree, command).exits(0);
    }
}
