//! Making a worktree, in steps that a later run can take up after a kill.

use std::fs;

use crate::error::{Error, Result};
use crate::files;
use crate::git::worktrees::Head;
use crate::git::{CommitId, worktrees};
use crate::lifecycle::checkout::repair;
use crate::lifecycle::context::Cx;

/// Makes the worktree, and with `start` the branch too.
pub async fn create(cx: &mut Cx<'_>, start: Option<CommitId>) -> Result<()> {
    let (repo, root) = (cx.repo, cx.task.record.worktree.clone());
    let half_made = cx.task.record.filling.then(|| worktrees::registered(repo, &root)).flatten();
    let is_in_the_way =
        |entry: fs::DirEntry| !(cx.task.record.filling && entry.file_name() == ".git");
    if half_made.is_none()
        && fs::read_dir(&root).is_ok_and(|entries| entries.flatten().any(is_in_the_way))
    {
        return Err(Error::failed(format!(
            "`{}` exists and is not this repository's worktree",
            root.display()
        ))
        .hint("move it away or, if the repository has moved, run `git worktree repair` in it"));
    }
    cx.enter(cx.run.pools.disk.ticket(cx.priority)).await?;
    let (was_killed, is_known) =
        (cx.task.record.filling, cx.task.stored.record.is_some() || start.is_none());
    (cx.task.record.filling, cx.task.record.setup) = (true, None);
    if start.is_some() {
        (cx.task.record.attempt, cx.task.record.merge) = (None, None);
    }
    cx.task.record.untrusted |= !repo.contains(cx.task.base().commit, cx.task.head())?;
    cx.begin("")?;

    let checkout = match half_made {
        Some(checkout) => checkout,
        None => {
            let _lock = cx.project.state.lock_repository(&cx.run.cancel).await?;
            if was_killed {
                files::remove(&root.join(".git"))?;
                files::remove(
                    &repo.common.join(format!("refs/heads/{}.lock", cx.task.record.branch)),
                )
                .ok();
            }
            if is_known {
                worktrees::forget(repo, &root)?;
            }
            let branch = &cx.task.record.branch;
            let head = start.map_or(Head::Branch(branch), |start| Head::NewBranch(branch, start));
            worktrees::add(repo, &root, head).await?
        }
    };
    cx.task.checkout = Some(checkout);
    if was_killed {
        repair::clear_locks(cx).await?;
    }
    let place = cx.workplace()?;
    place.generated_files()?.clear()?;
    worktrees::fill(&place.git, &place.checkout, &cx.run.world.settings).await?;
    (cx.task.record.filling, cx.task.seen_clean, cx.task.fresh_worktree) = (false, true, true);
    cx.save()
}
