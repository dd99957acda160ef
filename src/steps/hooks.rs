//! `hooks`: the worktree's own git config, with the backstop, the project's hooks and what to ignore.

use std::path::{Path, PathBuf};

use super::values::Head;
use crate::engine::{Act, Done, Label, Look, Need, NodeKind, Step, Todo};
use crate::error::{Error, Result};
use crate::git::hooks::HookSet;
use crate::git::{Wait, private_config};
use crate::guard::git_hooks;
use crate::manifest_kind::ManifestKind;

pub struct Hooks;

impl Step for Hooks {
    type In = Head;
    type Out = Head;
    type Work = HookSet;

    fn label(&self) -> Label {
        NodeKind::Hooks.into()
    }

    async fn inspect(&self, look: &Look, head: &Head) -> Result<Need<Self>> {
        let hooks = hook_set(look, head)?;
        let is_there = head.workspace.is_some() && is_installed(look, head, &hooks)?;
        let manifest = ManifestKind::Hooks.manifest().with("scripts", hooks.digest());
        let todo = Todo::new(manifest, hooks).assuming(head.clone());
        if is_there {
            return Ok(todo.unless(Done::cached(head.clone())).into());
        }
        Ok(todo.because("the worktree does not have these hooks").into())
    }

    async fn act(&self, act: &mut Act, head: &Head, hooks: HookSet) -> Result<Done<Self>> {
        install(act, head, &hooks).await?;
        let workspace = head.workspace();
        if workspace.is_fresh && hooks.existing.contains("post-checkout") {
            // As `git worktree add` would have, had it made the checkout.
            let (git, commit) = (workspace.git()?, head.commit.to_string());
            let hook =
                ["hook", "run", "post-checkout", "--", &"0".repeat(commit.len()), &commit, "1"];
            if let Err(error) = git.command(hook).waiting_for(Wait::Hook).run().await {
                act.warn(format!("the project's post-checkout hook failed: {error}"));
            }
            workspace.set_clean(false);
        }
        Ok(Done::ran(head.clone()).keeping(()))
    }
}

/// Puts the hooks back, in case a setup script or an agent has installed its own.
pub async fn restore(act: &Act, head: &Head) -> Result<()> {
    let hooks = hook_set(act, head)?;
    if is_installed(act, head, &hooks)? { Ok(()) } else { install(act, head, &hooks).await }
}

fn hook_set(look: &Look, head: &Head) -> Result<HookSet> {
    let (main, worktree) = (&look.repo().main.root, &look.record().worktree);
    HookSet::new(&head.batch.hooks_dir.borrow(), main, worktree, &git_hooks::enabled(look.config()))
}

/// Where the hooks are, and the settings that make the worktree use them.
fn wanted(
    look: &Look,
    head: &Head,
    hooks: &HookSet,
) -> Result<(PathBuf, [(&'static str, String); 2])> {
    let text = |path: &Path| {
        let not_text = || Error::failed(format!("the path `{}` is not UTF-8", path.display()));
        path.to_str().map(str::to_owned).ok_or_else(not_text)
    };
    let directory = hooks.directory(&look.project().state.root().join("hooks"));
    let excludes = text(&head.workspace().excludes_file())?;
    let settings = [("core.hooksPath", text(&directory)?), ("core.excludesFile", excludes)];
    Ok((directory, settings))
}

fn is_installed(look: &Look, head: &Head, hooks: &HookSet) -> Result<bool> {
    let (directory, settings) = wanted(look, head, hooks)?;
    let checkout = &head.workspace().checkout;
    Ok(private_config::is_enabled(look.repo(), checkout)?
        && hooks.is_intact(&directory)
        && private_config::has(checkout, &settings)?)
}

async fn install(act: &Act, head: &Head, hooks: &HookSet) -> Result<()> {
    let (directory, settings) = wanted(act, head, hooks)?;
    if !head.workspace().is_fresh {
        let _lock = act.project().state.lock_repository(act.cancel()).await?;
        private_config::enable(act.repo())?;
    }
    if act.is_redo || !hooks.is_intact(&directory) {
        hooks.write(&directory)?;
    }
    private_config::set(&head.workspace().checkout, &settings)
}
