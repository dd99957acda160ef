//! Putting a task's worktree right after something was cut short in it.

use std::path::Path;
use std::time::SystemTime;

use super::commit;
use crate::engine::Act;
use crate::error::Result;
use crate::files::Changed;
use crate::git::locks;
use crate::state::History;
use crate::steps::values::Head;
use crate::text;

pub async fn after_kill(act: &Act, head: &Head, is_attended: bool) -> Result<()> {
    clear_locks(act, head).await?;
    if act.history().working.is_some_and(|node| node.starts_with("setup")) && !is_attended {
        set_aside_half_a_setup(act, head).await?;
    }
    Ok(())
}

/// Removes the locks that a killed git left in the worktree, whoever started it.
pub async fn clear_locks(act: &Act, head: &Head) -> Result<()> {
    let checkout = &head.workspace().checkout;
    locks::clear_checkout(act.repo(), checkout, Some(&head.branch), SystemTime::UNIX_EPOCH).await
}

/// Moves away what a setup made before it was cut short, which would otherwise count as work.
async fn set_aside_half_a_setup(act: &Act, head: &Head) -> Result<()> {
    let workspace = head.workspace();
    let (mut status, root) = (workspace.status().await?, workspace.root());
    // An edit shows that a person has been at work since.
    if !status.changed.is_empty() || workspace.checkout.is_merging() {
        return Ok(());
    }
    let began = Changed::at(&History::file(&act.project().state, head.id()));
    let is_its = |path: &Path| path.is_file() && Changed::at(path) >= began;
    status.untracked.retain(|path| is_its(&root.join(path)));
    if !status.untracked.is_empty() {
        status.untracked.iter().try_for_each(|path| commit::set_aside(act, head, path))?;
        let (left, aside) = (text::paths(&status.untracked), commit::aside(act, head));
        act.warn(format!("`setup` was cut short, so {left} went to `{}`", aside.display()));
    }
    Ok(())
}
