//! The generated repositories.

use std::path::Path;
use std::process::Command;

use crate::support::World;

/// A published project with this many files of about a kilobyte, and tasks numbered from 1.
pub fn project(files: usize, tasks: usize) -> World {
    let (world, ids) = (World::new(), ids(tasks));
    let tasks = ids.split(' ').map(|id| (id, "feat: a task", "Work."));
    world.tasks(&tasks.collect::<Vec<_>>());
    for at in 0..files {
        let path = format!("src/{}/{}/{at}.txt", at / 500, at / 20);
        world.write(path, format!("line {at}\n").repeat(100));
    }
    // Housekeeping in the background would run into whatever is timed next.
    world.sh("git config --global gc.auto 0; git config --global maintenance.auto false");
    world.publish();
    world.sh("git repack -adq; git remote set-head origin main");
    world
}

/// `1 2 3`.
pub fn ids(count: usize) -> String {
    Vec::from_iter((1..=count).map(|id| id.to_string())).join(" ")
}

/// Until a checkout's files are a second older than its index, git reads every one of them again.
pub fn settle(world: &World) {
    world.sh("sleep 1; for tree in . ../.worktrees/repo/*; do [ ! -d $tree ] || git -C $tree status; done");
}

/// `program` in this world, with `arguments` split as a shell would.
pub fn run(world: &World, program: impl AsRef<Path>, arguments: &str) -> Command {
    let mut command = world.command(program.as_ref().to_str().unwrap());
    command.args(shlex::split(arguments).unwrap());
    command
}
