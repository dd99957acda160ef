//! Whether a task has nothing left to do.

use crate::error::Result;
use crate::forge::PullState;
use crate::git::CommitId;
use crate::lifecycle::context::Cx;
use crate::lifecycle::nodes::launch;
use crate::lifecycle::task_run::Finish;
use crate::lifecycle::{NodeKind, Target};
use crate::tasks::{Closing, TaskState};

/// Fetches the commit that a pull request merged, if it was pushed from elsewhere. Its branch may
/// be gone, and only that commit can show whether all the work here has landed.
pub async fn fetch_merged(cx: &Cx<'_>) -> Result<()> {
    let merged = cx.task.pull.as_ref().filter(|pull| pull.state == PullState::Merged);
    let missing = merged.map(|pull| pull.head).filter(|&head| !cx.repo.has_commit(head));
    if let (Some(head), Some(remote)) = (missing, &cx.run.world.remote) {
        let _lock = cx.project.state.lock_repository(&cx.run.cancel).await?;
        // Without it the worktree stays, and the merge says why.
        remote.fetch_commit(&cx.git(), head).await.ok();
    }
    Ok(())
}

/// Why nothing is left to do, and the task's last commit if that is known.
pub fn landed(cx: &Cx<'_>, tip: Option<CommitId>) -> Result<Option<(Finish, Option<CommitId>)>> {
    let (repo, base, task, record) =
        (cx.repo, cx.task.base().commit, &cx.task.task, &cx.task.record);
    // The branch may have been deleted once it was merged.
    let tip = tip.or(record.landed).or(record.pushed).filter(|&tip| repo.has_commit(tip));
    let merged =
        cx.task.pull.as_ref().filter(|pull| pull.state == PullState::Merged).map(|pull| pull.head);
    let merged = merged.filter(|&head| {
        tip.is_none_or(|tip| {
            tip == head || !repo.has_commit(head) || repo.contains(head, tip).unwrap_or(false)
        })
    });
    let is_closed = task.state == TaskState::Closed;
    if merged.is_some() || tip.map_or(Ok(false), |tip| repo.has_landed(base, tip))? {
        let launch = tip.map_or(Ok(None), |tip| cx.task.journal.launch(repo, base, tip))?;
        // A branch that is merely still at its base has no launch, and has not landed.
        let is_work = launch.is_some()
            || merged.is_some()
            || tip.is_some_and(|tip| !repo.contains(base, tip).unwrap_or(true));
        let wants_more = cx.run.target == Target::Implement
            && launch.map_or(cx.run.options.redoes(NodeKind::Launch), |it| {
                launch::asked_again(cx, &it.manifest).is_some()
            });
        if is_work && (is_closed || !wants_more) {
            let last = merged.or(tip).filter(|&last| repo.has_commit(last));
            return Ok(Some((Finish::Landed, last)));
        }
    }
    Ok((is_closed && task.closing == Closing::Landed).then_some((Finish::Closed, tip)))
}
