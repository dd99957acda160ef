//! How many requests GitLab and Gitea get for a task, and for an idle poll of 50.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::time::Duration;

use crate::forges::host::Host;
use crate::forges::{gitea, gitlab};
use crate::support::World;

const PULLS: usize = 50;

pub fn on_each_forge() {
    println!(
        "\n| Requests | A task, to a ready pull request | An idle poll of {PULLS} |\n|---|---|---|"
    );
    let worlds = [World::new(), World::new()];
    if let Some(host) = gitlab::start(&worlds[0]) {
        count("GitLab", &worlds[0], &host);
    }
    if let Some(host) = gitea::start(&worlds[1]) {
        count("Gitea", &worlds[1], &host);
    }
}

fn count(name: &str, world: &World, host: &dyn Host) {
    world.write("wade.toml", world.read("wade.toml") + "[ship]\npoll = 1\n");
    let tasks = Vec::from_iter((0..PULLS).map(|_| host.add_issue("feat: a task", "Work.")));
    // The first also makes the repository's labels.
    world.implement(&tasks[0]).exits(0);
    host.requests();
    world.implement(&tasks[1]).exits(0);
    let of_task = host.requests().len();

    world.implement("--label feature-plan").exits(0);
    let mut command = world.command("wade");
    command.args(["run", "ship", "--label", "feature-plan", "--watch"]);
    let mut watch = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    // A pass asks about single tasks, so a window with only a few kinds of request holds only polls.
    let window = loop {
        host.requests();
        std::thread::sleep(Duration::from_secs(20));
        let window = host.requests();
        if (1..10).contains(&BTreeSet::from_iter(&window).len()) {
            break window;
        }
    };
    watch.kill().and_then(|()| watch.wait()).unwrap();
    let polls = window.iter().filter(|request| request.ends_with("/issues ")).count();
    println!("| {name} | {of_task} | {:.1} |", window.len() as f64 / polls as f64);
}
