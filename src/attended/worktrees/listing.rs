//! What each worktree holds, and whether it is still needed.

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

use futures_util::{StreamExt, stream};
use serde::Serialize;
use wade_graph::CancellationToken;

use super::Worktree;
use crate::branches::Branches;
use crate::error::Result;
use crate::git::{Git, worktrees};
use crate::project::Project;
use crate::services;
use crate::state::History;
use crate::tasks::{TaskId, TaskState};
use crate::workspace::Limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Staleness {
    Active,
    StaleEmpty,
    StaleMerged,
    StaleRemoteGone,
}

/// A worktree as `wade worktree list` shows it.
#[derive(Serialize)]
pub struct Listing {
    pub path: PathBuf,
    pub branch: Option<String>,
    pub issue: Option<TaskId>,
    pub issue_state: Option<&'static str>,
    pub issue_title: Option<String>,
    pub staleness: Staleness,
    pub commits_ahead: usize,
    /// How many paths are uncommitted. `None` if the directory is gone.
    pub changes: Option<usize>,
    pub pr: Option<String>,
    /// The node that is running in it.
    pub node: Option<String>,
}

impl Worktree {
    fn staleness(&self, project: &Project, branches: &Branches) -> Result<Staleness> {
        let repo = &project.repo;
        let (Some(tip), Some(base)) = (self.tip(project)?, self.base(project, branches)) else {
            return Ok(Staleness::Active);
        };
        let pushed = self.record.as_ref().and_then(|record| record.pushed);
        let is_empty = repo.change_since(base, tip)?.is_empty();
        Ok(if is_empty && (pushed != Some(tip) || !repo.contains(base, tip)?) {
            Staleness::StaleEmpty
        } else if repo.has_landed(base, tip)? {
            Staleness::StaleMerged
        } else if pushed.is_some() && self.pushed_tip(project, branches)?.is_none() {
            Staleness::StaleRemoteGone
        } else {
            Staleness::Active
        })
    }
}

/// The worktree of a task that is open, or that cannot be looked up, is never stale.
pub async fn describe(
    project: &Rc<Project>,
    branches: &Branches,
    worktrees: &[&Worktree],
    cancel: &CancellationToken,
) -> Result<Vec<Listing>> {
    let ids: Vec<_> = worktrees.iter().filter_map(|it| it.task.clone()).collect();
    let limits = Limits::new(project);
    let tasks = async {
        if ids.is_empty() {
            None
        } else {
            services::provider(project, cancel).await.ok()?.find(&ids).await.ok()
        }
    };
    let count = async |it: &&Worktree| {
        let Some(checkout) = worktrees::open(&project.repo, &it.root) else {
            // An agent may have pointed its `.git` at a config that names a program.
            if it.task.is_some() {
                return None;
            }
            return Some(Git::new(&it.root).status().await.ok()?.paths().count());
        };
        let workspace = it.workspace(&limits, branches, checkout);
        // Writing the index takes a lock that an agent's git could run into.
        let is_idle = |id| !project.state.is_running(id) && !project.state.has_session(id);
        if workspace.checkout.is_unsettled() && it.task.as_ref().is_some_and(is_idle) {
            workspace.git().ok()?.settle_index().await.ok();
        }
        match it.tip(project).ok()? {
            Some(tip) => Some(workspace.uncommitted(tip).await.ok()?.len()),
            None => Some(workspace.status().await.ok()?.paths().count()),
        }
    };
    let at_once = std::thread::available_parallelism().map_or(4, |cores| 2 * cores.get());
    let (tasks, changes) = futures_util::join!(
        tasks,
        stream::iter(worktrees).map(count).buffered(at_once).collect::<Vec<_>>()
    );
    let tasks: HashMap<_, _> = ids
        .iter()
        .zip(tasks.into_iter().flatten())
        .filter_map(|(id, task)| Some((id, task.ok()?)))
        .collect();

    let listing = |(it, changes): (&&Worktree, Option<usize>)| {
        let task = it.task.as_ref().and_then(|id| tasks.get(id));
        let history = match &it.task {
            Some(id) => History::load(&project.state, id)?,
            None => History::default(),
        };
        let commits_ahead = match (it.tip(project)?, it.base(project, branches)) {
            (Some(tip), Some(base)) => project.repo.commits_between(base, tip)?.len(),
            _ => 0,
        };
        let is_running = it.task.as_ref().is_some_and(|id| project.state.is_running(id));
        Ok(Listing {
            path: it.root.clone(),
            branch: it.branch.clone(),
            issue: it.task.clone(),
            issue_state: task.map(|task| task.state.name()),
            issue_title: task.map(|task| task.title.clone()),
            staleness: if task.is_some_and(|task| task.state == TaskState::Closed) {
                it.staleness(project, branches)?
            } else {
                Staleness::Active
            },
            commits_ahead,
            changes,
            pr: history.ending.and_then(|ending| ending.pull_url),
            node: if is_running { history.working } else { None },
        })
    };
    worktrees.iter().zip(changes).map(listing).collect()
}
