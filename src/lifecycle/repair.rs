//! Putting a task's worktree right after a run that was cut short in it.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use super::commit;
use super::context::Cx;
use crate::error::Result;
use crate::git::worktrees;
use crate::state::History;
use crate::text;

pub async fn after_kill(cx: &Cx<'_>) -> Result<()> {
    let Some(node) = cx.task.stored.1.working.as_ref().filter(|_| cx.began.is_none()) else {
        return Ok(());
    };
    let (checkout, branch) = (cx.task.checkout(), &cx.task.record.branch);
    if !worktrees::locks(cx.repo, checkout, branch).is_empty() {
        // The run's children may still be on their way out.
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    worktrees::remove_stale_locks(cx.repo, checkout, branch)?;
    set_aside_leftovers(cx, node).await
}

/// Moves away the untracked files that appeared once a check or setup had begun. They are most
/// likely its own, but nobody saw it make them, so they are kept.
pub async fn set_aside_leftovers(cx: &Cx<'_>, node: &str) -> Result<()> {
    if !(node.starts_with("check") || node.starts_with("setup")) || cx.run.target.is_attended() {
        return Ok(());
    }
    let (status, root) = (cx.status().await?, &cx.task.checkout().root);
    let changed_at = |path| fs::symlink_metadata(path).ok().map(|it| (it.ctime(), it.ctime_nsec()));
    let began = changed_at(History::file(&cx.project.state, cx.id()));
    let mut left = status.untracked;
    left.retain(|path| root.join(path).is_file() && changed_at(root.join(path)) >= began);
    // Anything else that has changed shows that a person has been at work since.
    if left.is_empty() || !status.changed.is_empty() {
        return Ok(());
    }
    left.iter().try_for_each(|path| commit::set_aside(cx, path))?;
    cx.warn(format!(
        "`{node}` was cut short, so {} went to `{}`",
        text::paths(&left),
        commit::aside(cx).display()
    ));
    Ok(())
}
