//! The attended workflow: a person, their agent, and the commands that the agent runs.

mod adoption;
mod batches;
mod done;
mod entry;
mod menus;
mod planning;
mod reviews;
mod sessions;
mod settings;
mod sync;
mod terminal;
mod worktrees;

use std::path::PathBuf;

use serde_json::Value;

use crate::github::fake::Github;
use crate::server::Server;
use crate::support::{Outcome, World, wait_until};

const BRANCH: &str = "feat/42-feat-add-login";

/// The number of the first pull request, after issues 42 to 44.
const PULL: u64 = 45;

const PLAN: &str = "# feat: add search\n\n## Complexity\neasy\n\n## Context\nThings get lost.\n\n\
                    ## Tasks\n- Index them.\n";

/// What an agent runs to take its task through the gate.
const FINISH: &str = "work && echo 'It works now.' > PR-SUMMARY.md &&
    wade review implementation --mode headless &&
    wade implementation-session docs --updated && wade implementation-session done";

fn world(config: &str) -> World {
    if config.is_empty() { World::new() } else { World::with(config) }
}

fn on_github(config: &str) -> (World, Server<Github>) {
    let world = world(config);
    let github = Github::serve(&world);
    (world, github)
}

/// A field of an issue or pull request, as text.
fn field(github: &Server<Github>, number: u64, name: &str) -> String {
    github.with(|it| {
        it.pulls();
        match &it.item(number)[name] {
            Value::String(text) => text.clone(),
            other => other.to_string(),
        }
    })
}

#[track_caller]
fn holds(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in\n{text}");
    }
}

/// Installs a `claude` that appends its arguments to `$CTL/claude`, one launch to a line.
fn install_claude(world: &World, then: &str) {
    let script = format!(
        "#!/bin/sh\necho \"$*\" | tr '\\n' ' ' >> \"$CTL/claude\"; echo >> \"$CTL/claude\"\n{then}\n"
    );
    world.write(world.bin.join("claude"), script);
}

fn last_claude(world: &World) -> String {
    world.read(world.ctl.join("claude")).lines().last().unwrap().to_owned()
}

/// A task's worktree, in which the test plays the agent.
struct Tree<'a> {
    world: &'a World,
    root: PathBuf,
}

impl<'a> Tree<'a> {
    #[track_caller]
    fn enter(world: &'a World, id: &str) -> Self {
        Self { world, root: world.inside(world.wade(&format!("cd {id}")).exits(0).out.trim()) }
    }

    /// Task 42 with a commit, a summary and a docs decision, and no review.
    #[track_caller]
    fn with_work(world: &'a World) -> Self {
        let tree = Self::enter(world, "42");
        tree.sh("echo 'It works now.' > PR-SUMMARY.md");
        tree.commit("login.txt");
        tree
    }

    /// Commits one more line in `file`, and records the docs decision.
    #[track_caller]
    fn commit(&self, file: &str) {
        self.sh(&format!("echo more >> {file} && git add {file} && git commit -qm 'feat: more'"));
        self.session("docs --updated").exits(0);
    }

    #[track_caller]
    fn sh(&self, script: &str) -> String {
        self.world.sh_in(&self.root, script)
    }

    fn wade(&self, args: &str) -> Outcome {
        self.world.wade_in(&self.root, args)
    }

    fn session(&self, args: &str) -> Outcome {
        self.wade(&format!("implementation-session {args}"))
    }
}
