//! Putting a task's worktree right after something was cut short in it.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use wade_graph::CancellationToken;

use super::commit;
use crate::engine::Act;
use crate::error::{Context, Result};
use crate::git::locks;
use crate::process::reaper;
use crate::state::History;
use crate::steps::values::Head;
use crate::text;

/// A time of change by the file system's own clock, which no program can set.
type Changed = (i64, i64);

pub async fn after_kill(act: &Act, head: &Head, is_attended: bool) -> Result<()> {
    clear_locks(act, head).await?;
    match act.history().working {
        Some(node) if !is_attended => {
            take_back(act, head, &node, changed(&act.project().state.task_lock(head.id()))).await
        }
        _ => Ok(()),
    }
}

/// For a node that has ended with an error, which is the one to report.
pub async fn after_error(act: &Act, head: &Head) {
    take_back(act, head, &act.label.to_string(), Some((i64::MAX, 0))).await.ok();
}

/// Removes the locks that a killed git left in the worktree, whoever started it.
pub async fn clear_locks(act: &Act, head: &Head) -> Result<()> {
    let checkout = &head.workspace().checkout;
    locks::clear_checkout(act.repo(), checkout, Some(&head.branch), SystemTime::UNIX_EPOCH).await
}

/// Has the moment of wade's death noted, which tells a check's edits from a person's later ones.
pub fn watch_for_death(act: &Act, head: &Head) -> Result<()> {
    reaper::touch_at_death(&act.project().state.task_lock(head.id())).could_not("watch the check")
}

/// Takes back what a check or setup did before it was cut short at `ended`. Nobody saw it make
/// those changes, so they are kept.
async fn take_back(act: &Act, head: &Head, node: &str, ended: Option<Changed>) -> Result<()> {
    let is_check = node.starts_with("check");
    if !is_check && !node.starts_with("setup") {
        return Ok(());
    }
    let workspace = head.workspace();
    let (status, root) = (workspace.status().await?, workspace.root());
    let began = changed(&History::file(&act.project().state, head.id()));
    // A deletion shows in the time of its directory.
    let when = |path: &PathBuf| root.join(path).ancestors().find_map(changed);
    let is_its_edit = |path| is_check && (began..ended).contains(&when(path));
    // Any other edit shows that a person has been at work since.
    if !status.changed.iter().all(is_its_edit) || workspace.checkout.is_merging() {
        return Ok(());
    }
    // Children take a moment to die. After a power cut nobody knows when they did.
    let gone = match ended {
        Some((at, _)) if ended >= began => at.saturating_add(2),
        _ => i64::MAX,
    };
    let mut left = status.untracked.clone();
    left.retain(|path| root.join(path).is_file() && (began..Some((gone, 0))).contains(&when(path)));
    if !status.changed.is_empty() {
        head.snapshot(&format!("after {node} stopped")).await?;
        // The run may be ending for Ctrl-C, which must not stop this too.
        workspace.git()?.cancelled_by(&CancellationToken::new()).restore(&status.changed).await?;
        let (edits, id) = (text::paths(&status.changed), head.id());
        act.warn(format!(
            "`{node}` was cut short, so its edits to {edits} went to `refs/wade/wip/{id}`"
        ));
    }
    if !left.is_empty() {
        left.iter().try_for_each(|path| commit::set_aside(act, head, path))?;
        let (left, aside) = (text::paths(&left), commit::aside(act, head));
        act.warn(format!("`{node}` was cut short, so {left} went to `{}`", aside.display()));
    }
    Ok(())
}

fn changed(path: &Path) -> Option<Changed> {
    fs::symlink_metadata(path).ok().map(|it| (it.ctime(), it.ctime_nsec()))
}
