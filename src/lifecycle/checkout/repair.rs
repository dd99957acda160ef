//! Putting a task's worktree right after something was cut short in it.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use wade_graph::CancellationToken;

use super::commit;
use crate::error::{Context, Result};
use crate::git::locks;
use crate::lifecycle::context::Cx;
use crate::process::reaper;
use crate::state::History;
use crate::text;

/// A time of change by the file system's own clock, which no program can set.
type Changed = (i64, i64);

pub async fn after_kill(cx: &Cx<'_>) -> Result<()> {
    clear_locks(cx).await?;
    match cx.task.stored.history.working.as_ref().filter(|_| cx.began.is_none()) {
        Some(node) => take_back(cx, node, changed(&cx.project.state.task_lock(cx.id()))).await,
        None => Ok(()),
    }
}

/// For a node that has ended with an error.
pub async fn after_error(cx: &Cx<'_>) -> Result<()> {
    take_back(cx, &cx.node.label(), Some((i64::MAX, 0))).await
}

/// Removes the locks that a killed git left in the worktree, whoever started it.
pub async fn clear_locks(cx: &Cx<'_>) -> Result<()> {
    let branch = Some(cx.task.record.branch.as_str());
    locks::clear_checkout(cx.repo, cx.task.checkout(), branch, SystemTime::UNIX_EPOCH).await
}

/// Has the moment of wade's death noted, which tells a check's edits from a person's later ones.
pub fn watch_for_death(cx: &Cx<'_>) -> Result<()> {
    reaper::touch_at_death(&cx.project.state.task_lock(cx.id())).could_not("watch the check")
}

/// Takes back what a check or setup did before it was cut short at `ended`. Nobody saw it make
/// those changes, so they are kept.
async fn take_back(cx: &Cx<'_>, node: &str, ended: Option<Changed>) -> Result<()> {
    let is_check = node.starts_with("check");
    if !(is_check || node.starts_with("setup")) || cx.run.target.is_attended() {
        return Ok(());
    }
    let (status, root) = (cx.status().await?, &cx.task.checkout().root);
    let began = changed(&History::file(&cx.project.state, cx.id()));
    // A deletion shows in the time of its directory.
    let when = |path: &PathBuf| root.join(path).ancestors().find_map(changed);
    let is_its_edit = |path| is_check && (began..ended).contains(&when(path));
    // Any other edit shows that a person has been at work since.
    if !status.changed.iter().all(is_its_edit) || cx.task.checkout().is_merging() {
        return Ok(());
    }
    // Children take a moment to die. After a power cut nobody knows when they did.
    let gone = ended.filter(|_| ended >= began).map_or(i64::MAX, |(at, _)| at.saturating_add(2));
    let mut left = status.untracked.clone();
    left.retain(|path| root.join(path).is_file() && (began..Some((gone, 0))).contains(&when(path)));
    if !status.changed.is_empty() {
        cx.snapshot(&format!("after {node} stopped")).await?;
        // The run may be ending for Ctrl-C, which must not stop this too.
        let git = cx.workplace()?.git.cancelled_by(&CancellationToken::new());
        git.restore(&status.changed).await?;
        cx.warn(format!(
            "`{node}` was cut short, so its edits to {} went to `refs/wade/wip/{}`",
            text::paths(&status.changed),
            cx.id()
        ));
    }
    if !left.is_empty() {
        left.iter().try_for_each(|path| commit::set_aside(cx, path))?;
        let (left, aside) = (text::paths(&left), commit::aside(cx));
        cx.warn(format!("`{node}` was cut short, so {left} went to `{}`", aside.display()));
    }
    Ok(())
}

fn changed(path: &Path) -> Option<Changed> {
    fs::symlink_metadata(path).ok().map(|it| (it.ctime(), it.ctime_nsec()))
}
