//! Where tasks stand between runs, from this clone's state and what it has pulled.

use std::path::PathBuf;

use serde::Serialize;
use wade_graph::CancellationToken;

use crate::engine::Cost;
use crate::error::Result;
use crate::git::CommitId;
use crate::project::Project;
use crate::services;
use crate::state::{Record, Span, Spend, TaskStatus};
use crate::tasks::{Task, TaskId};

#[derive(Serialize)]
pub struct Standing {
    pub id: TaskId,
    pub title: String,
    /// A task status, or `new`, `started`, `attended`, `running`, `interrupted`, `reviewed`, `merged` or `changed`.
    pub status: String,
    /// The node that is running, or was when the run was killed.
    pub node: Option<String>,
    pub reason: Option<String>,
    pub next: Option<String>,
    pub branch: Option<String>,
    pub head: Option<CommitId>,
    pub worktree: Option<PathBuf>,
    pub pull_url: Option<String>,
    pub timeline: Vec<Span>,
    /// Over all runs.
    pub cost: Cost,
    pub spent: Vec<Spend>,
}

/// The standing of each of `ids` or, with none, of every task that has run here.
pub async fn of(
    project: &Project,
    ids: Vec<TaskId>,
    cancel: &CancellationToken,
) -> Result<Vec<Standing>> {
    let known = project.state.task_ids();
    let unseen: Vec<_> = ids.iter().filter(|id| !known.contains(id)).cloned().collect();
    let new: Vec<Task> = if unseen.is_empty() {
        Vec::new()
    } else {
        services::provider(project, cancel).await?.read(&unseen).await?
    };
    let standing = |id: TaskId| {
        let mut standing = standing(project, id)?;
        if let Some(task) = new.iter().find(|task| task.id == standing.id) {
            standing.title.clone_from(&task.title);
        }
        Ok(standing)
    };
    if ids.is_empty() { known } else { ids }.into_iter().map(standing).collect()
}

fn standing(project: &Project, id: TaskId) -> Result<Standing> {
    let history = project.history(&id)?;
    let (record, damage) = match Record::load(&project.state, &id) {
        Ok(record) => (record, None),
        Err(error) => (None, Some(error)),
    };
    let head = record.as_ref().map_or(Ok(None), |record| project.repo.branch(&record.branch))?;
    let again = Some(format!("wade run implement {id}"));
    let pull_url = history.ending.as_ref().and_then(|last| last.pull_url.clone());
    let (status, reason, next) = match history.ending {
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
        Some(last) if last.target == "merge" => ("merged".into(), None, None),
        Some(last) if last.target == "review" => ("reviewed".into(), None, again),
        Some(last) => (last.status.to_string(), None, None),
    };
    let mut cost = Cost::default();
    history.spent.iter().for_each(|spend| cost.add(&spend.usage));
    let (branch, worktree) = record.map(|record| (record.branch, record.worktree)).unzip();
    Ok(Standing {
        id,
        title: history.title,
        status,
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
