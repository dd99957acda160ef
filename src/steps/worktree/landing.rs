//! Whether a task has nothing left to do.

use crate::engine::{Look, NodeKind, Reported, TaskReport};
use crate::error::Result;
use crate::forge::PullState;
use crate::git::CommitId;
use crate::steps::launch;
use crate::steps::values::Head;
use crate::tasks::{Closing, TaskState};

/// Why nothing is left to do for a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finish {
    /// Its base had its work already.
    Landed,
    /// This run has merged it.
    Merged,
    /// Someone closed it as done.
    Closed,
}

#[derive(Clone)]
pub struct Finished {
    pub how: Finish,
    pub head: Head,
    /// The task's last commit, if this clone knows it.
    pub last: Option<CommitId>,
}

impl Reported for Finished {
    fn report(&self, report: &mut TaskReport) {
        self.head.report(report);
        report.head = self.last;
        report.result = match self.how {
            Finish::Landed => "landed",
            Finish::Merged => "merged",
            Finish::Closed => "closed",
        };
    }
}

fn merged_commit(head: &Head) -> Option<CommitId> {
    head.pull.as_ref().filter(|pull| pull.state == PullState::Merged).map(|pull| pull.head)
}

/// Fetches the commit that a pull request merged, if it was pushed from elsewhere. Its branch may
/// be gone, and only that commit can show whether all the work here has landed.
pub async fn fetch_merged(look: &Look, head: &Head) -> Result<()> {
    if let (Some(merged), Some(remote)) = (merged_commit(head), &head.batch.branches.remote)
        && !look.repo().has_commit(merged)
    {
        let _lock = look.project().state.lock_repository(look.cancel()).await?;
        // Without it the worktree stays, and the merge says why.
        remote.fetch_commit(&look.git(), merged).await.ok();
    }
    Ok(())
}

/// Why nothing is left to do, and the task's last commit if that is known.
///
/// With `may_relaunch`, an open task that asks for another launch is not finished.
pub fn landed(
    look: &Look,
    head: &Head,
    tip: Option<CommitId>,
    may_relaunch: bool,
) -> Result<Option<(Finish, Option<CommitId>)>> {
    let (repo, record, journal) = (look.repo(), look.record(), look.journal());
    let (base, task) = (head.base.commit, &head.task);
    // The branch may have been deleted once it was merged.
    let tip = tip.or(record.landed).or(record.pushed).filter(|&tip| repo.has_commit(tip));
    let merged = merged_commit(head).filter(|&merged| {
        tip.is_none_or(|tip| {
            !repo.has_commit(merged) || repo.contains(merged, tip).unwrap_or(false)
        })
    });
    let is_closed = task.state == TaskState::Closed;
    if merged.is_some() || tip.map_or(Ok(false), |tip| repo.has_landed(base, tip))? {
        let launch = tip.map_or(Ok(None), |tip| journal.launch(repo, base, tip))?;
        // A branch that is merely still at its base has no launch, and has not landed.
        let is_work = launch.is_some()
            || merged.is_some()
            || tip.is_some_and(|tip| !repo.contains(base, tip).unwrap_or(true));
        let is_asked_again = look.run.options.redoes(NodeKind::Launch)
            || launch.is_some_and(|it| launch::outdated(look, task, &it.manifest).is_some());
        if is_work && (is_closed || !(may_relaunch && is_asked_again)) {
            let last = merged.or(tip).filter(|&last| repo.has_commit(last));
            return Ok(Some((Finish::Landed, last)));
        }
    }
    Ok((is_closed && task.closing == Closing::Landed).then_some((Finish::Closed, tip)))
}
