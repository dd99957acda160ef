//! What people do to branches, pull requests, tasks and worktrees outranks wade.

mod history;
mod landing;
mod pulls;
mod secrets;
mod worktrees;

use std::path::PathBuf;

use crate::support::World;

const BRANCH: &str = "feat/42-feat-add-login";
/// An implementer's two commits, the second of which should not have been made.
const LEAK: &str = "work; echo dummy > leak.txt; git add leak.txt; git commit -qm 'feat: leak'";

/// Implements task 42, and returns its worktree.
#[track_caller]
fn finish(world: &World) -> PathBuf {
    world.inside(world.implement("42").exits(0).task("42", "worktree"))
}

/// Someone runs `script` on `branch` in a clone of their own, and force-pushes the result.
#[track_caller]
fn rewrite(world: &World, branch: &str, script: &str) {
    let clone = format!("rm -rf mate; git clone -q -b '{branch}' origin.git mate; cd mate");
    world.sh_in(&world.root, &format!("{clone}\n{script}\ngit push -qf"));
}

/// The subjects of a remote branch's own commits, oldest first and without merges.
fn subjects(world: &World, branch: &str) -> String {
    let log = format!("git log --reverse --topo-order --no-merges --format=%s 'main..{branch}'");
    world.sh_in(&world.origin, &log).replace('\n', ", ")
}

/// Whether any branch of the remote has had `path`.
fn is_in_history(world: &World, path: &str) -> bool {
    !world
        .sh_in(&world.origin, &format!("git log --branches --full-history --oneline -- '{path}'"))
        .is_empty()
}

fn implementers(world: &World) -> usize {
    world.calls().matches(".implement").count()
}

/// Another clone, with the same config and key.
fn second_clone(world: &World) -> PathBuf {
    world.sh("git clone -q ../origin.git ../second && cp wade.toml ../second");
    world.root.join("second")
}

fn stack(world: &World) {
    world
        .tasks(&[("42", "feat: add login", "Work."), ("43", "feat: add logout", "Depends on #42")]);
    world.publish();
}
