//! Where tasks stand between runs, from this clone's state and what it has pulled.

use std::path::PathBuf;

use serde::Serialize;

use crate::engine::Cost;
use crate::error::{Awaited, Result};
use crate::forge::Size;
use crate::git::CommitId;
use crate::project::Project;
use crate::state::TaskStatus::{Blocked, Done, Failed, Paused, Waiting};
use crate::state::{Record, Span, Spend, TaskStatus};
use crate::tasks::TaskId;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Status {
    New,
    Started,
    Attended,
    Running,
    Interrupted,
    Reviewed,
    /// Its branch has moved since its last run.
    Changed,
    Merged,
    Closed,
    /// As its last run ended, or as the forge shows that the next one would.
    #[serde(untagged)]
    #[strum(transparent)]
    Ended(TaskStatus),
}

#[derive(Serialize)]
pub struct Standing {
    pub id: TaskId,
    pub title: String,
    pub status: Status,
    pub waits_for: Option<Awaited>,
    /// The node that is running, or was when the run was killed.
    pub node: Option<String>,
    pub reason: Option<String>,
    pub next: Option<String>,
    pub branch: Option<String>,
    pub head: Option<CommitId>,
    pub worktree: Option<PathBuf>,
    pub pull_url: Option<String>,
    /// As the forge has it now.
    pub pr: Option<PullStanding>,
    /// The other clone that is at work on it.
    pub claimed_by: Option<String>,
    pub timeline: Vec<Span>,
    /// Over all runs.
    pub cost: Cost,
    pub spent: Vec<Spend>,
}

#[derive(Serialize)]
pub struct PullStanding {
    pub number: u64,
    /// The rest is known only of one that is open.
    pub is_open: bool,
    /// `passed`, `running`, `failed`, `stalled` or `none`.
    pub ci: &'static str,
    pub approvals: usize,
    pub changes_requested: usize,
    pub open_threads: usize,
    pub size: Option<Size>,
}

impl Standing {
    /// Lower for what needs a person sooner.
    pub fn urgency(&self) -> u8 {
        let lacks_review = self.pr.as_ref().is_some_and(|pull| pull.is_open && pull.approvals == 0);
        match (self.status, self.waits_for) {
            (_, Some(Awaited::Answer)) => 0,
            (Status::Ended(Failed), _) => 1,
            (_, Some(Awaited::Ci)) => 4,
            (_, Some(_)) => 2,
            (Status::Ended(Done), _) if lacks_review => 2,
            (Status::Ended(Blocked | Paused) | Status::Interrupted, _) => 3,
            (Status::Merged | Status::Closed, _) => 5,
            _ => 4,
        }
    }
}

/// What this clone knows of a task, and has pulled from others.
pub fn of(project: &Project, id: TaskId) -> Result<Standing> {
    let history = project.history(&id)?;
    let (record, damage) = match Record::load(&project.state, &id) {
        Ok(record) => (record, None),
        Err(error) => (None, Some(error)),
    };
    let head = record.as_ref().map_or(Ok(None), |record| project.repo.branch(&record.branch))?;
    let again = Some(format!("wade run implement {id}"));
    let pull_url = history.ending.as_ref().and_then(|last| last.pull_url.clone());
    let waits_for = history.ending.as_ref().and_then(|last| last.waits_for);
    let (status, reason, next) = match history.ending {
        _ if let Some(error) = damage => (Status::Ended(Failed), Some(error.message), error.next),
        _ if project.state.is_running(&id) => (Status::Running, None, None),
        _ if project.state.has_session(&id) => (Status::Attended, None, None),
        _ if history.working.is_some() => {
            (Status::Interrupted, Some("wade was killed".into()), again)
        }
        None => (Status::New, None, again),
        Some(last) if last.status != Done => (Status::Ended(last.status), last.reason, last.next),
        Some(last) if ["enter", "sync", "session-review"].contains(&last.target.as_str()) => {
            match record.as_ref().and_then(|record| record.pushed) {
                Some(pushed) if head == Some(pushed) && project.has_passed(pushed)? => {
                    (Status::Ended(Done), None, None)
                }
                _ => (Status::Started, None, Some(format!("wade implement {id}"))),
            }
        }
        Some(last) if head.is_some() && head != last.head => {
            (Status::Changed, Some("the branch has moved since its last run".into()), again)
        }
        Some(last) if ["merge", "ship"].contains(&last.target.as_str()) => {
            (Status::Merged, None, None)
        }
        Some(last) if last.target == "review" => (Status::Reviewed, None, again),
        Some(last) => (Status::Ended(last.status), None, None),
    };
    let mut cost = Cost::default();
    history.spent.iter().for_each(|spend| cost.add(&spend.usage));
    let (branch, worktree) = record.map(|record| (record.branch, record.worktree)).unzip();
    Ok(Standing {
        id,
        title: history.title,
        waits_for: if status == Status::Ended(Waiting) { waits_for } else { None },
        status,
        pr: None,
        claimed_by: None,
        node: history.working,
        reason,
        next,
        branch,
        head,
        worktree,
        cost,
        spent: history.spent,
        pull_url,
        timeline: history.timeline,
    })
}
