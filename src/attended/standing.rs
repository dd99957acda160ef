//! Where tasks stand between runs, from this clone's state and what it has pulled.

use std::path::PathBuf;

use serde::Serialize;

use crate::engine::Cost;
use crate::error::{Awaited, Result};
use crate::forge::Size;
use crate::git::CommitId;
use crate::project::Project;
use crate::state::{Record, Span, Spend, TaskStatus};
use crate::tasks::TaskId;

#[derive(Serialize)]
pub struct Standing {
    pub id: TaskId,
    pub title: String,
    /// A task status, or `new`, `started`, `attended`, `running`, `interrupted`, `reviewed`, `merged`, `closed` or `changed`.
    pub status: String,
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
        match (self.status.as_str(), self.waits_for) {
            (_, Some(Awaited::Answer)) => 0,
            ("failed", _) => 1,
            (_, Some(Awaited::Ci)) => 4,
            (_, Some(_)) => 2,
            ("done", _) if lacks_review => 2,
            ("blocked" | "paused" | "interrupted", _) => 3,
            ("merged" | "closed", _) => 5,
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
    let (status, reason, next): (String, _, _) = match history.ending {
        _ if let Some(error) = damage => ("failed".into(), Some(error.message), error.next),
        _ if project.state.is_running(&id) => ("running".into(), None, None),
        _ if project.state.has_session(&id) => ("attended".into(), None, None),
        _ if history.working.is_some() => {
            ("interrupted".into(), Some("wade was killed".into()), again)
        }
        None => ("new".into(), None, again),
        Some(last) if last.status != TaskStatus::Done => {
            (last.status.to_string(), last.reason, last.next)
        }
        Some(last) if ["enter", "sync", "session-review"].contains(&last.target.as_str()) => {
            match head.filter(|_| head == record.as_ref().and_then(|it| it.pushed)) {
                Some(pushed) if project.has_passed(pushed)? => ("done".into(), None, None),
                _ => ("started".into(), None, Some(format!("wade implement {id}"))),
            }
        }
        Some(last) if head.is_some() && head != last.head => {
            ("changed".into(), Some("the branch has moved since its last run".into()), again)
        }
        Some(last) if ["merge", "ship"].contains(&last.target.as_str()) => {
            ("merged".into(), None, None)
        }
        Some(last) if last.target == "review" => ("reviewed".into(), None, again),
        Some(last) => (last.status.to_string(), None, None),
    };
    let mut cost = Cost::default();
    history.spent.iter().for_each(|spend| cost.add(&spend.usage));
    let (branch, worktree) = record.map(|record| (record.branch, record.worktree)).unzip();
    Ok(Standing {
        id,
        title: history.title,
        waits_for: waits_for.filter(|_| status == "waiting"),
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
