//! Receipts and journals that travel between machines, `wade verify`, and GitHub Actions.

mod actions;
mod exchange;
mod hostile;
mod resume;
mod verify;

use std::path::PathBuf;
use std::process::Child;

use crate::support::{Outcome, World};

const BRANCH: &str = "feat/42-feat-add-login";

fn secret(seed: u8) -> String {
    format!("ed25519-secret:{}", format!("{seed:02x}").repeat(32))
}

fn public(seed: u8) -> String {
    secret(seed).parse::<wade_cache::SecretKey>().unwrap().public().to_string()
}

/// The remote's ref for the key with this seed.
fn shared_ref(seed: u8) -> String {
    format!("refs/wade/v1/receipts/{}", public(seed).replace(':', "-"))
}

/// Config that shares through `origin`, and trusts the keys with the seeds 1 to 8.
fn cache_table() -> String {
    format!(
        "[cache]\nremote = 'origin'\ntrusted_keys = {:?}\n",
        Vec::from_iter((1..=8).map(public))
    )
}

/// A world that shares, whose own clone signs with the seed 1.
fn sharing(check: &str, extra: &str) -> World {
    let world = World::new();
    world.set_env("WADE_SIGNING_KEY", &secret(1));
    world.configure(check, &format!("{extra}\n{}", cache_table()));
    world.publish();
    world
}

/// The names of the remote's refs under `refs/wade/v1/<start>`.
fn remote_refs(world: &World, start: &str) -> String {
    world.sh_in(
        &world.origin,
        &format!("git for-each-ref --format='%(refname)' refs/wade/v1/{start}"),
    )
}

/// Another clone with a key of its own, which has only what git's transport gave it.
struct Machine<'a> {
    world: &'a World,
    clone: PathBuf,
    seed: u8,
}

impl<'a> Machine<'a> {
    fn new(world: &'a World, seed: u8) -> Self {
        Self::cloned(world, seed, "")
    }

    fn cloned(world: &'a World, seed: u8, flags: &str) -> Self {
        let clone = tempfile::tempdir_in(&world.root).unwrap().keep().join("repo");
        world.sh(&format!(
            "git clone -q {flags} 'file://{}' '{}'",
            world.origin.display(),
            clone.display()
        ));
        Self { world, clone, seed }
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        self.world.sh_in(&self.clone, script)
    }

    fn start(&self, args: &str) -> Child {
        let mut wade = self.world.command("wade");
        wade.args(shlex::split(args).unwrap()).env("WADE_SIGNING_KEY", secret(self.seed));
        wade.current_dir(&self.clone).spawn().unwrap()
    }

    fn wade(&self, args: &str) -> Outcome {
        Outcome::from(self.start(args))
    }
}

#[track_caller]
fn quiet(outcome: Outcome) -> Outcome {
    outcome.exits(0).warns_of_nothing()
}
