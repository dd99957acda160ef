//! Making a worktree, in steps that a later run can take up after a kill.

use std::fs;
use std::path::Path;

use crate::engine::Act;
use crate::error::{Error, Result};
use crate::files;
use crate::git::{Checkout, worktrees};
use crate::state::Record;
use crate::steps::shared::repair;
use crate::steps::values::Head;

/// Writes down where the task's worktree is, and what it stands on.
pub fn note(record: &mut Record, head: &Head, root: &Path) {
    record.worktree = root.to_owned();
    record.branch.clone_from(&head.branch);
    record.withdrawn.clone_from(&head.base.withdrawn);
    record.base_commit = Some(head.base.commit);
    record.stacked.clone_from(&head.base.parent);
}

/// Has git register the worktree, and make the branch if there is none.
pub async fn register(act: &Act, head: &Head, root: &Path, has_branch: bool) -> Result<Checkout> {
    let (repo, earlier) = (act.repo(), act.record());
    let half_made = if earlier.filling { worktrees::registered(repo, root) } else { None };
    let is_in_the_way = |entry: fs::DirEntry| !(earlier.filling && entry.file_name() == ".git");
    if half_made.is_none()
        && fs::read_dir(root).is_ok_and(|entries| entries.flatten().any(is_in_the_way))
    {
        let root = root.display();
        return Err(Error::failed(format!(
            "`{root}` exists and is not this repository's worktree"
        ))
        .hint("move it away or, if the repository has moved, run `git worktree repair` in it"));
    }
    let has_work = !repo.contains(head.base.commit, head.commit)?;
    act.update(|record| {
        note(record, head, root);
        record.filling = true;
        record.setup = None;
        record.untrusted |= has_work;
        if head.commit == head.base.commit {
            record.base.clone_from(&head.base.root);
        }
        if !has_branch {
            record.attempt = None;
            record.merge = None;
            (record.replaces, record.refused) = (None, Vec::new());
        }
    })?;
    if let Some(checkout) = half_made {
        return Ok(checkout);
    }
    let _lock = act.project().state.lock_repository(act.cancel()).await?;
    if earlier.filling {
        files::remove(&root.join(".git"))?;
        files::remove(&repo.common.join(format!("refs/heads/{}.lock", head.branch))).ok();
    }
    if earlier.base_commit.is_some() || has_branch {
        worktrees::forget(repo, root)?;
    }
    let start = if has_branch {
        worktrees::Head::Branch(&head.branch)
    } else {
        worktrees::Head::NewBranch(&head.branch, head.commit)
    };
    worktrees::add(repo, root, start).await
}

/// Writes its files.
pub async fn fill(act: &Act, head: &mut Head, was_killed: bool) -> Result<()> {
    if was_killed {
        repair::clear_locks(act, head).await?;
    }
    let workspace = head.workspace.as_mut().expect("it has just been registered");
    workspace.generated_files()?.clear()?;
    worktrees::fill(&workspace.git()?, &workspace.checkout, &head.batch.branches.settings).await?;
    workspace.is_fresh = true;
    workspace.set_clean(true);
    act.update(|record| record.filling = false)
}
