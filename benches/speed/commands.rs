//! The commands that have no peer, on a small project and on a large one.

use crate::projects::{ids, project, run, settle};
use crate::support::World;
use crate::timing::{medians, shown, time};

const IN_MAIN: [&str; 15] = [
    "--version",
    "task list",
    "task read 2",
    "knowledge get",
    "knowledge get --search cache",
    "status --offline",
    "logs 1",
    "explain 1",
    "graph implement 1",
    "run implement 1",
    "worktree list",
    "cd 1",
    "skills list",
    "check-config",
    "verify origin/feat/1-feat-a-task",
];

const IN_WORKTREE: [&str; 3] =
    ["implementation-session check", "implementation-session sync", "session describe"];

/// A project with this many files, tasks and knowledge entries, and tasks that have run.
fn worked_on(files: usize, entries: usize, finished: usize) -> World {
    let world = project(files, entries);
    let key = world.sh("wade cache key");
    world.configure(
        "true",
        &format!("[knowledge]\nenabled = true\n[cache]\ntrusted_keys = ['{key}']"),
    );
    let entry = |at| {
        format!(
            "\n## {at:08x} | 2026-01-01 | plan\n\nThe cache of part {at} is cold at first.\n\n---\n"
        )
    };
    world.write(
        "KNOWLEDGE.md",
        format!("# Project Knowledge\n{}", String::from_iter((0..entries).map(entry))),
    );
    world.publish();
    world.implement(&ids(finished)).exits(0);
    world
}

pub fn small_and_large() {
    let worlds = [worked_on(300, 20, 2), worked_on(20_000, 5_000, 10)];
    let trees = worlds.each_ref().map(|world| world.inside(world.sh("wade cd 1")));
    worlds.iter().for_each(settle);
    println!("\n| `wade …` | Small | Large |\n|---|---|---|");
    for line in IN_MAIN.iter().chain(&IN_WORKTREE) {
        let call = |at: usize| {
            let directory = if IN_MAIN.contains(line) { &worlds[at].repo } else { &trees[at] };
            time(run(&worlds[at], "wade", line).current_dir(directory))
        };
        let [small, large] = medians(11, |_| [0, 1].map(call)).map(shown);
        println!("| `{line}` | {small} | {large} |");
    }
}
