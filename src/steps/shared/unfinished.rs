//! Conflicts that nobody has resolved, and git commands that were left halfway.

use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::git::{Conflict, Status};
use crate::state::Trouble;
use crate::workspace::Workspace;
use crate::{files, text};

/// Why a commit of the worktree as it stands would not be of finished work.
pub async fn trouble(workspace: &Workspace, status: &Status) -> Result<Option<Trouble>> {
    let command = workspace.checkout.unfinished_command();
    let mut open = untouched(workspace, status).await?;
    let is_halfway = command.is_some() || workspace.checkout.is_merging();
    let suspects = if is_halfway { status.changed.clone() } else { status.conflicted_paths() };
    for path in suspects {
        if has_new_markers(workspace, status, &path)? && !open.contains(&path) {
            open.push(path);
        }
    }
    // A commit finishes a merge, a cherry-pick or a revert, but not the rest of a series.
    let is_series = matches!(command, Some("rebase" | "am"));
    if open.is_empty() && !is_series {
        return Ok(None);
    }
    let command = command.unwrap_or("merge");
    let mut headline = format!("a `git {command}` was left unfinished");
    if !open.is_empty() {
        headline += &format!(", with conflicts in {}", text::paths(&open));
    }
    let evidence = format!(
        "Resolve each conflict, `git add` or `git rm` the file, and finish the {command}; or abort it."
    );
    Ok(Some(Trouble { headline, evidence }))
}

/// The conflicts that git cannot mark, as between an edit and a deletion, and that are as it left them.
pub async fn untouched(workspace: &Workspace, status: &Status) -> Result<Vec<PathBuf>> {
    let mut untouched = Vec::new();
    for Conflict { path, ours, theirs } in &status.conflicted {
        let file = workspace.root().join(path);
        let Ok(kind) = file.symlink_metadata() else { continue };
        let is_untouched = if kind.is_file() {
            let is_binary = files::read(&file)?.unwrap_or_default().contains(&0);
            let id = workspace.git()?.query(["hash-object", "--"]).args([path]).text().await?;
            (ours.is_none() || theirs.is_none() || is_binary)
                && ours.as_ref().or(theirs.as_ref()) == Some(&id)
        } else {
            true
        };
        if is_untouched {
            untouched.push(path.clone());
        }
    }
    Ok(untouched)
}

/// Whether the file has more conflicts marked than its committed version, which may document some.
fn has_new_markers(workspace: &Workspace, status: &Status, path: &Path) -> Result<bool> {
    let (repo, file) = (&workspace.project.repo, workspace.root().join(path));
    if !file.symlink_metadata().is_ok_and(|it| it.is_file()) {
        return Ok(false);
    }
    let count = |content: &[u8]| {
        let lines = content.split(|&byte| byte == b'\n');
        lines
            .filter(|line| OURS.iter().any(|marker| line.trim_ascii_end() == marker.as_bytes()))
            .count()
    };
    let mut known = 0;
    for commit in status.head.into_iter().chain(workspace.checkout.merging()) {
        known += count(&repo.read_file(commit, path)?.unwrap_or_default());
    }
    Ok(count(&files::read(&file)?.unwrap_or_default()) > known)
}

/// How git opens a conflict.
const OURS: [&str; 3] = ["<<<<<<< HEAD", "<<<<<<< ours", "<<<<<<< Updated upstream"];
