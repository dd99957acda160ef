//! Taking over a worktree that wade-cli left, whose hooks call a program that may be gone.

use std::fs;
use std::path::{Path, PathBuf};

use wade_cache::atomic::Survives;

use crate::engine::Act;
use crate::error::Result;
use crate::files;
use crate::markdown::markers::{IGNORES, Markers, POINTER};
use crate::steps::values::Head;

const HOOK_FILES: [&str; 5] = [
    ".claude/settings.json",
    ".codex/hooks.json",
    ".cursor/hooks.json",
    ".github/hooks/hooks.json",
    ".agents/hooks.json",
];

/// The base that wade-cli noted in a worktree.
pub fn base_in(worktree: &Path) -> Option<String> {
    let base = fs::read_to_string(worktree.join(".wade/base_branch")).ok()?.trim().to_owned();
    git2::Branch::name_is_valid(&base).ok()?.then_some(base)
}

/// Removes exactly what wade-cli wrote into tracked files, and shows the edits that it hid.
pub async fn from_wade_cli(act: &Act, head: &mut Head) -> Result<()> {
    let root = head.workspace().root().to_owned();
    if !root.join(".wade").is_dir() {
        return Ok(());
    }
    let ignore_block = remove_block(head, ".gitignore", &IGNORES).await?;
    for name in ["AGENTS.md", "CLAUDE.md"] {
        remove_block(head, name, &POINTER).await?;
    }
    let is_untracked = |path: &Path| act.repo().entry(head.commit, path).map(|it| it.is_none());
    for name in HOOK_FILES {
        let path = root.join(name);
        if let Ok(text) = fs::read_to_string(&path)
            && text.contains("wade-hook")
            && is_untracked(Path::new(name))?
        {
            // Aside and not away, in case a person added settings of their own.
            let aside = act.project().state.task_file(head.id(), "set-aside").join(name);
            files::write(&aside, text.as_bytes(), Survives::Crash)?;
            files::remove(&path)?;
        }
    }
    let alias = root.join("CLAUDE.md");
    if alias.is_symlink() && !alias.exists() && is_untracked(Path::new("CLAUDE.md"))? {
        files::remove(&alias)?;
    }

    // What wade-cli made git ignore stays out of commits.
    let lines = ignore_block.lines().map(|line| line.trim().trim_matches('/'));
    let mut ignored: Vec<_> = lines
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(PathBuf::from)
        .collect();
    ignored.retain(|path| {
        root.join(path).symlink_metadata().is_ok() && is_untracked(path).unwrap_or(false)
    });
    head.own(act, ignored)
}

/// Takes the text between two markers out of the file `name`, and returns it.
async fn remove_block(head: &Head, name: &str, markers: &Markers) -> Result<String> {
    let path = head.workspace().root().join(name);
    if path.is_symlink() {
        return Ok(String::new());
    }
    let mut rest = fs::read_to_string(&path).unwrap_or_default();
    let block = markers.take_from(&mut rest);
    if block.is_empty() {
        return Ok(block);
    }
    // wade-cli puts a blank line before its block.
    let rest = format!("{}\n", rest.trim_end());
    let committed = head.workspace().git()?.committed(Path::new(name)).await?;
    match &committed {
        None if rest.trim().is_empty() => files::remove(&path)?,
        Some(bytes) if bytes.trim_ascii() == rest.trim().as_bytes() => {
            files::write(&path, bytes, Survives::Crash)?
        }
        _ => files::write(&path, rest.as_bytes(), Survives::Crash)?,
    }
    if committed.is_some() {
        let git = head.workspace().git()?;
        git.command(["update-index", "--no-skip-worktree", "--", name]).run().await?;
    }
    Ok(block)
}
