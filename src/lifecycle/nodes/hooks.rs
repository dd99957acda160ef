//! `hooks`: the worktree's own git config, with the backstop, the project's hooks and what to ignore.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::files;
use crate::git::hooks::HookSet;
use crate::git::worktrees;
use crate::lifecycle::NodeStatus;
use crate::lifecycle::context::Cx;
use crate::manifest_kind::ManifestKind;
use crate::state::GeneratedFiles;

pub async fn run(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let hooks = hook_set(cx)?;
    cx.manifest = Some(ManifestKind::Hooks.manifest().with("scripts", hooks.digest()));
    if cx.task.checkout.is_some() && is_installed(cx, &hooks)? {
        return Ok(NodeStatus::Cached);
    }
    if cx.only_plans("the worktree does not have these hooks") {
        return Ok(NodeStatus::Planned);
    }
    cx.begin("")?;
    install(cx).await?;
    if cx.task.fresh_worktree && hooks.existing.contains("post-checkout") {
        // As `git worktree add` would have, had it made the checkout.
        let head = cx.task.head().to_string();
        let git = cx.workplace()?.git;
        let hook = git.command([
            "hook",
            "run",
            "post-checkout",
            "--",
            &"0".repeat(head.len()),
            &head,
            "1",
        ]);
        hook.run().await.unwrap_or_else(|error| {
            cx.warn(format!("the project's post-checkout hook failed: {error}"))
        });
        cx.task.seen_clean = false;
    }
    Ok(NodeStatus::Ran)
}

fn hook_set(cx: &Cx<'_>) -> Result<HookSet> {
    let own = crate::guard::git_hooks::enabled(cx.config);
    HookSet::new(&cx.run.hooks_dir.borrow(), &cx.repo.main.root, &cx.task.record.worktree, &own)
}

/// Where the hooks are, and the settings that make the worktree use them.
fn wanted(cx: &Cx<'_>, hooks: &HookSet) -> Result<(PathBuf, [(&'static str, String); 2])> {
    let text = |path: &Path| {
        path.to_str()
            .map(str::to_owned)
            .ok_or_else(|| Error::failed(format!("the path `{}` is not UTF-8", path.display())))
    };
    let directory = hooks.directory(&cx.project.state.root().join("hooks"));
    let settings =
        [("core.hooksPath", text(&directory)?), ("core.excludesFile", text(&excludes_file(cx))?)];
    Ok((directory, settings))
}

fn is_installed(cx: &Cx<'_>, hooks: &HookSet) -> Result<bool> {
    let (directory, settings) = wanted(cx, hooks)?;
    let enabled =
        cx.task.fresh_worktree || cx.run.world.settings.is_on("extensions.worktreeconfig");
    Ok(enabled
        && hooks.is_intact(&directory)
        && worktrees::is_configured(cx.task.checkout(), &settings)?)
}

/// Puts the hooks in place, or back: a setup script or an agent may have installed its own.
pub async fn install(cx: &Cx<'_>) -> Result<()> {
    let hooks = hook_set(cx)?;
    if is_installed(cx, &hooks)? {
        return Ok(());
    }
    let (directory, settings) = wanted(cx, &hooks)?;
    if !cx.task.fresh_worktree {
        let _lock = cx.project.state.lock_repository(&cx.run.cancel).await?;
        worktrees::allow_private_config(cx.repo)?;
    }
    if !hooks.is_intact(&directory) {
        hooks.write(&directory)?;
    }
    worktrees::configure(cx.task.checkout(), &settings)
}

fn excludes_file(cx: &Cx<'_>) -> PathBuf {
    cx.project.state.checkout_file(cx.task.checkout(), "exclude")
}

/// Makes git ignore, in this worktree alone, what must never be committed from it.
pub fn write_excludes(cx: &Cx<'_>) -> Result<()> {
    // This file takes the place of the user's own, so it starts with that one's patterns.
    let mut patterns = files::read(&cx.run.world.settings.excludes_file(cx.repo))
        .ok()
        .flatten()
        .unwrap_or_default();
    let generated = GeneratedFiles::load(&cx.project.state, cx.task.checkout())?;
    for path in cx.task.own_files.iter().map(PathBuf::as_path).chain(generated.paths()) {
        patterns.extend(b"\n/");
        for &byte in path.as_os_str().as_bytes() {
            match byte {
                b'\n' => patterns.push(b'?'),
                b'*' | b'?' | b'[' | b'\\' | b' ' => patterns.extend([b'\\', byte]),
                _ => patterns.push(byte),
            }
        }
    }
    patterns.push(b'\n');
    files::ensure(&excludes_file(cx), &patterns).map(drop)
}
