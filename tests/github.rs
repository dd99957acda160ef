//! GitHub as the forge, played by a fake on loopback.

pub mod fake;
mod machines;
mod merging;
mod pulls;
mod reviews;

use fake::Github;
use serde_json::Value;

use crate::server::Server;
use crate::support::World;

const ONE_BOT: &str =
    "[bot_review]\nauto_trigger = true\nbots = [{ name = 'codex', trigger = '@codex review' }]";

/// The number of the first pull request, after issues 42 to 44.
const PULL: u64 = 45;

fn world(config: &str) -> (World, Server<Github>) {
    let world = World::new();
    world.configure("true", config);
    let github = Github::serve(&world);
    (world, github)
}

fn item(github: &Server<Github>, number: u64) -> Value {
    github.with(|it| {
        it.pulls();
        it.item(number).clone()
    })
}

/// A field of each pull request, joined by spaces.
fn of_pulls(github: &Server<Github>, field: &str) -> String {
    let pulls = github.with(Github::pulls);
    pulls.iter().map(|pull| fake::text(&pull[field])).collect::<Vec<_>>().join(" ")
}
