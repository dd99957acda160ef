//! How many requests GitLab and Gitea get for a task, and for an idle poll of 50.

use std::process::Stdio;
use std::time::Duration;

use crate::forges::host::Host;
use crate::forges::{gitea, gitlab};
use crate::support::World;

const PULLS: usize = 50;
const WINDOW: Duration = Duration::from_secs(20);
/// On GitLab each merge request is read again 65 seconds after its last change, and on Gitea it is
/// asked for a first status for two minutes.
const SETTLING: Duration = Duration::from_secs(150);
const MOST_WINDOWS: usize = 15;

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
    std::thread::sleep(SETTLING);
    let cost = idle_poll(host);
    watch.kill().and_then(|()| watch.wait()).unwrap();
    println!("| {name} | {of_task} | {:.1} |", cost.expect("the watch never became idle"));
}

/// How many requests a poll makes, in the first window in which none is about a single task.
fn idle_poll(host: &dyn Host) -> Option<f64> {
    let is_of_one =
        |request: &String| request.split('/').any(|it| it.trim().parse::<u64>().is_ok());
    // Each poll lists the pull requests once.
    let is_poll = |it: &&String| it.ends_with("/pulls ") || it.ends_with("/merge_requests ");
    for _ in 0..MOST_WINDOWS {
        host.requests();
        std::thread::sleep(WINDOW);
        let window = host.requests();
        let polls = window.iter().filter(is_poll).count();
        if polls > 0 && !window.iter().any(is_of_one) {
            return Some(window.len() as f64 / polls as f64);
        }
    }
    None
}
