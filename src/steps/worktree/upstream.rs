//! Where a task stands for those that depend on it.

use crate::branches::Branches;
use crate::error::Result;
use crate::forge::{Pull, PullState};
use crate::git::{CommitId, Repo};
use crate::journal::Journal;
use crate::project::Project;
use crate::state::Record;
use crate::steps::values::{Head, Located};
use crate::tasks::{Closing, Task, TaskId, TaskState};

/// Where a task that others depend on stands.
#[derive(Clone, Debug)]
pub struct Upstream {
    pub id: TaskId,
    pub branch: Option<String>,
    pub tip: Option<CommitId>,
    /// The base at the bottom of its stack, unless that is the main branch.
    pub root: Option<String>,
    pub progress: Progress,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Landed,
    /// Its tip has passed the gate.
    Gated,
    /// In a dry run: it would get to the gate with a tip that is not known yet.
    Moving,
    Unfinished,
    NotPlanned,
    /// It was closed with work that its base never got.
    Abandoned,
    Reverted,
    Missing,
}

impl Upstream {
    pub fn missing(id: TaskId) -> Self {
        Self { id, branch: None, tip: None, root: None, progress: Progress::Missing }
    }

    /// A task that this run has taken to `progress`.
    pub fn at(head: &Head, tip: Option<CommitId>, progress: Progress) -> Self {
        let (id, branch) = (head.id().clone(), Some(head.branch.clone()));
        Self { id, branch, tip, root: head.base.root.clone(), progress }
    }

    /// Where a task stands that this run does not take further.
    pub fn observe(
        project: &Project,
        branches: &Branches,
        located: &Located,
        record: &Record,
    ) -> Result<Self> {
        let (repo, Located { task, branch, pull }) = (&project.repo, located);
        let pushed = branches.remote_tip(repo, branch)?;
        let tip = pushed
            .or(repo.branch(branch)?)
            .or(record.pushed)
            .or(pull.as_ref().map(|pull| pull.head))
            .filter(|&tip| repo.has_commit(tip));
        let base = branches.base(repo, record.base.as_ref().unwrap_or(&branches.main_branch)).ok();
        let was_gated = |tip| {
            // A ready pull request says as much for work that was gated on another machine.
            if located.open_pull().is_some_and(|pull| !pull.is_draft && pull.head == tip) {
                return Ok(true);
            }
            // What wade pushes has passed the gate, but for a scaffold, which holds no launch.
            if record.pushed == Some(tip)
                && let (Some(base), Ok(journal)) = (base, Journal::load(project, &task.id, false))
                && journal.launch(repo, base, tip)?.is_some()
            {
                return Ok(true);
            }
            project.has_passed(tip)
        };
        let is_closed = task.state == TaskState::Closed;
        let root = record.base.as_ref().unwrap_or(&branches.main_branch);
        let is_merged = pull.as_deref().is_some_and(|pull| reached(project, pull, root));
        let fate = |base| fate(repo, task, pull.as_deref(), base, tip, is_merged);
        let progress = match tip {
            _ if is_closed && task.closing == Closing::NotPlanned => Progress::NotPlanned,
            _ if is_closed || is_merged => base.map_or(Ok(Progress::Landed), fate)?,
            Some(tip) if was_gated(tip)? => match base {
                Some(base) if repo.has_landed(base, tip)? => fate(base)?,
                _ if pushed.is_some() || branches.remote.is_none() => Progress::Gated,
                _ => Progress::Unfinished,
            },
            _ => Progress::Unfinished,
        };
        let (id, branch) = (task.id.clone(), Some(branch.clone()));
        Ok(Self { id, branch, tip, root: record.base.clone(), progress })
    }

    /// Why nothing can be built on it.
    pub fn obstacle(&self) -> Option<String> {
        let why = match self.progress {
            Progress::Missing => "does not exist",
            Progress::NotPlanned => "was closed as not planned",
            Progress::Abandoned => "was closed with work that has not landed",
            Progress::Reverted => "was reverted",
            Progress::Unfinished => "is not finished",
            Progress::Landed | Progress::Gated | Progress::Moving => return None,
        };
        Some(format!("it depends on task {}, which {why}", self.id))
    }
}

/// What became of the work, at `tip`, of a task that is closed or merged.
pub fn fate(
    repo: &Repo,
    task: &Task,
    pull: Option<&Pull>,
    base: CommitId,
    tip: Option<CommitId>,
    is_merged: bool,
) -> Result<Progress> {
    let is_vouched_for = is_merged || task.is_closed_by_merge || task.is_closed_by_history;
    let Some(tip) = tip.filter(|&tip| repo.has_commit(tip)) else {
        let is_abandoned = pull.is_some() && !is_vouched_for;
        return Ok(if is_abandoned { Progress::Abandoned } else { Progress::Landed });
    };
    let fork = repo.merge_base(base, tip)?;
    if repo.was_reverted(base, fork, tip)? {
        return Ok(Progress::Reverted);
    }
    // GitHub also counts a merge into a parent's branch.
    let went_astray = !is_merged && pull.is_some_and(|pull| pull.state == PullState::Merged);
    if (is_vouched_for && !went_astray)
        || repo.changes(fork, tip)?.is_empty()
        || repo.has_landed(base, tip)?
    {
        return Ok(Progress::Landed);
    }
    Ok(Progress::Abandoned)
}

/// Whether `pull` was merged into `base` or wherever else a person sent it, and not merely into
/// another task's branch.
pub fn reached(project: &Project, pull: &Pull, base: &str) -> bool {
    let is_a_task_s = pull.base.starts_with(&format!("{}/", project.config.project.branch_prefix));
    pull.state == PullState::Merged && (pull.base == base || !is_a_task_s)
}
