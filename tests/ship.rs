//! `wade run ship`, and how people and agents talk to each other.

mod ci;
mod claims;
mod github;
mod landing;
mod night;
mod status;
mod talk;
mod watch;

use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};

use crate::github::fake::{Github, text};
use crate::server::Server;
use crate::support::{Outcome, World};

/// The number of the first pull request, after issues 42 to 44.
const PULL: u64 = 45;
const ASK: &str = r#"echo '{"question": "CSV or JSON?"}'"#;

/// A world on GitHub whose `[ship]` table ends with `extra`.
fn world(approvals: u32, extra: &str) -> (World, Server<Github>) {
    let world = plain_world(approvals, extra);
    let github = Github::serve(&world);
    (world, github)
}

/// The same with Markdown tasks and no forge.
fn plain_world(approvals: u32, extra: &str) -> World {
    World::with(&format!("[ship]\npoll = 0.3\napprovals = {approvals}\n{extra}"))
}

fn ship(world: &World, args: &str) -> Outcome {
    world.wade(&format!("run ship {args} --json"))
}

/// What task 42 waits for after a pass.
#[track_caller]
fn awaited(world: &World) -> String {
    ship(world, "42").exits(75).task("42", "waits_for")
}

fn states(github: &Server<Github>) -> String {
    let pulls = github.with(Github::pulls);
    pulls.iter().map(|pull| text(&pull["state"])).collect::<Vec<_>>().join(" ")
}

fn calls(world: &World, role: &str) -> usize {
    world.calls().matches(role).count()
}

/// A second clone, with the same home.
fn second_clone(world: &World) -> std::path::PathBuf {
    world.sh("git clone -q ../origin.git ../second/repo");
    world.root.join("second/repo")
}

fn interrupt(child: Child) -> Outcome {
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    child.into()
}
