//! What users and other machines rely on, byte for byte: keys, stored state and output.
//!
//! `UPDATE_EXPECT=1 cargo test pinned` rewrites `snapshots/`. A changed key makes every user pay
//! for that step again, so read the diff.

mod keys;
mod output;
mod stored;
mod transcript;

use std::path::PathBuf;

use crate::support::World;

const SECRET_KEY: &str =
    "ed25519-secret:0101010101010101010101010101010101010101010101010101010101010101";

/// Shares receipts through the remote, and trusts [`SECRET_KEY`].
const SHARING: &str = "[cache]\nremote = 'origin'
trusted_keys = ['ed25519:8a88e3dd7409f195fd52db2d3cba5d72ca6709bf1d94121bf3748801b40f6f5c']";

const SETUP: &str = "[hooks]\npost_worktree_create = 'setup.sh'";

const ONE_BOT: &str =
    "[bot_review]\nauto_trigger = true\nbots = [{ name = 'codex', trigger = '@codex review' }]";

/// A world whose commits and keys are the same on every machine: dates and the signing key are
/// fixed, and no file holds a path. Its check fails on a file named `broken`, and task 44 depends
/// on task 42.
fn world(extra: &str) -> World {
    let world = World::new();
    world.set_env("WADE_SIGNING_KEY", SECRET_KEY);
    world.set_env("GIT_AUTHOR_DATE", "2026-01-01T00:00:00Z");
    world.set_env("GIT_COMMITTER_DATE", "2026-01-01T00:00:00Z");
    let (root, ctl) = (world.root.display(), world.ctl.display());
    world.write(world.bin.join("agent"), format!("#!/bin/sh\nexec sh '{root}/agent.sh' '{ctl}'\n"));
    world.write("setup.sh", "#!/bin/sh\necho installed\n");
    world.write(
        "wade.toml",
        format!(
            "[ai]\ndefault_tool = 'scripted'\n\n[tools.scripted]\ncommand = ['agent']\n\n\
             [sandbox]\nwritable = ['~/../ctl']\n\n\
             [checks.test]\nrun = 'test ! -e broken'\n{extra}\n"
        ),
    );
    world.tasks(&[
        ("42", "feat: add login", "Work on 42."),
        ("43", "feat: add logout", "Work on 43."),
        ("44", "fix: expire sessions", "Depends on #42"),
    ]);
    world.sh("git add -A && git commit -q --amend --reset-author -m 'chore: start'
              git push -qf origin main");
    world
}

/// The worktree of a task that has one.
#[track_caller]
fn worktree(world: &World, id: &str) -> PathBuf {
    let list = world.sh("git worktree list --porcelain");
    let entry = list.split("\n\n").find(|entry| entry.contains(&format!("refs/heads/feat/{id}-")));
    let first_line = entry.expect("the task has a worktree").lines().next().unwrap();
    world.inside(first_line.strip_prefix("worktree ").unwrap())
}

#[track_caller]
fn assert_snapshot(name: &str, text: &str) {
    let path = format!("{}/tests/pinned/snapshots/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    expect_test::expect_file![path].assert_eq(text);
}
