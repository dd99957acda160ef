//! Whether a task has nothing left to do.

use wade_cache::Receipt;

use super::upstream::{Progress, fate, reached};
use crate::engine::{Look, NodeKind, Reported, TaskReport};
use crate::error::{Error, Result};
use crate::forge::PullState;
use crate::git::CommitId;
use crate::journal::Work;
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

impl Finished {
    /// Where it stands for the tasks that depend on it.
    pub fn progress(&self) -> Result<Progress> {
        let Head { batch, task, pull, base, .. } = &self.head;
        match self.how {
            Finish::Merged => Ok(Progress::Landed),
            how => {
                let (repo, is_merged) = (&batch.run.project.repo, how == Finish::Landed);
                fate(repo, task, pull.as_deref(), base.commit, self.last, is_merged)
            }
        }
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
    let is_merged =
        head.pull.as_ref().is_some_and(|pull| reached(look.project(), pull, &head.base.name));
    // What wade pushed is settled by the merge, even if someone rewrote the branch before it.
    let merged = merged_commit(head).filter(|&merged| {
        is_merged
            && tip.is_none_or(|tip| {
                !repo.has_commit(merged)
                    || repo.contains(merged, tip).unwrap_or(false)
                    || (record.pushed == Some(tip) && head.pushed().is_ok_and(|it| it != Some(tip)))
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
            if !is_closed {
                refuse_reopened(look, head, last, launch)?;
            }
            return Ok(Some((Finish::Landed, last)));
        }
    }
    Ok((is_closed && task.closing == Closing::Landed).then_some((Finish::Closed, tip)))
}

/// An open task whose work was reverted, or that someone reopened, is not done. But only a person
/// knows what has to be different this time.
fn refuse_reopened(
    look: &Look,
    head: &Head,
    last: Option<CommitId>,
    launch: Option<&Receipt>,
) -> Result<()> {
    let (repo, base) = (look.repo(), head.base.commit);
    let mut is_reverted = false;
    if let Some(last) = last {
        let start =
            launch.and_then(Work::of).map(|work| work.from).filter(|&it| repo.has_commit(it));
        let fork = repo.merge_base(base, last)?;
        // After a plain merge the base contains all of it, and only the journal has its start.
        let fork = if fork == last { start.unwrap_or(fork) } else { fork };
        is_reverted = repo.was_reverted(base, fork, last)?;
    }
    let why = if is_reverted {
        format!("its work landed on `{}`, and has been reverted", head.base.name)
    } else if look.record().closed {
        "its work has landed, and the task has been reopened since".into()
    } else {
        return Ok(());
    };
    Err(Error::blocked(why)
        .hint("say in the task what is still to do, or have it implemented again as it is")
        .next(format!("wade run implement {} --redo launch", head.id())))
}

/// A task that was merged into its parent's branch lands with that, and has nothing to propose.
pub fn refuse_merged_into_parent(look: &Look, head: &Head) -> Result<()> {
    let (Some(merged), Some(parent)) = (merged_commit(head), &head.base.parent) else {
        return Ok(());
    };
    let (repo, is_stacked) = (look.repo(), parent.branch == head.base.name);
    if is_stacked
        && repo.contains(merged, head.commit).unwrap_or(false)
        && repo.has_landed(parent.commit, merged)?
    {
        let (branch, id) = (&parent.branch, &parent.task);
        return Err(Error::blocked(format!("it was merged into `{branch}`, which has not landed"))
            .next(format!("wade run merge {id} {}", head.id())));
    }
    Ok(())
}
