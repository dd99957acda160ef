//! Where the team's tasks stand: this clone's knowledge, corrected by the remote and the forge.

use std::collections::{BTreeSet, HashMap};

use futures_util::future::{try_join, try_join_all};
use futures_util::{join, try_join};
use indexmap::{IndexMap, IndexSet};
use wade_graph::CancellationToken;

use super::standing::{self, PullStanding, Standing, Status};
use crate::agents::Stop;
use crate::branches::Branches;
use crate::error::{Awaited, Error, Kind, Result};
use crate::forge::{self, Ci, Feedback, Pull, PullState, ReviewState};
use crate::project::Project;
use crate::services::Services;
use crate::state::TaskStatus::{Blocked, Done, Failed, Waiting};
use crate::steps::shared::question;
use crate::tasks::{Filter, IN_PROGRESS, Task, TaskId, TaskState, naming};
use crate::{claims, text};

/// The standing of each of `ids` or, with none, of every task that has run here.
pub fn offline(project: &Project, ids: &[TaskId]) -> Result<Vec<Standing>> {
    let ids = if ids.is_empty() { project.state.task_ids() } else { ids.to_vec() };
    ids.into_iter().map(|id| standing::of(project, id)).collect()
}

/// The same with teammates' tasks, as things are now. What cannot be reached is a warning.
pub async fn online(
    project: &Project,
    ids: &[TaskId],
    cancel: &CancellationToken,
    warn: &dyn Fn(&str),
) -> Result<Vec<Standing>> {
    let known = project.state.task_ids();
    match ask(project, ids, cancel, warn).await {
        // Nothing is known of an id that may be a slip of the hand.
        Err(error)
            if error.kind == Kind::Interrupted || ids.iter().any(|id| !known.contains(id)) =>
        {
            Err(error)
        }
        Err(error) => {
            warn(&format!("this is only what this clone knows, since {}", error.message));
            offline(project, ids)
        }
        standings => standings,
    }
}

async fn ask(
    project: &Project,
    ids: &[TaskId],
    cancel: &CancellationToken,
    warn: &dyn Fn(&str),
) -> Result<Vec<Standing>> {
    let services = Services::open(project, cancel).await?;
    let open_pulls = async {
        match &services.forge {
            Some(forge) => forge.open_pulls(None).await,
            None => Ok(Vec::new()),
        }
    };
    let (branches, pulls) = join!(fetch(project, cancel, warn), open_pulls);
    let prefix = &project.config.project.branch_prefix;
    let pulls =
        pulls?.into_iter().filter_map(|pull| Some((task_of(&pull, prefix)?, pull))).collect();
    let claims = claims::fetched(project)?.into_iter().collect();
    let world = World { project, services: &services, branches: branches?, pulls, claims };
    let tasks = world.tasks(ids).await?;
    try_join_all(tasks.into_iter().map(|(id, task)| world.standing(id, task))).await
}

async fn fetch(
    project: &Project,
    cancel: &CancellationToken,
    warn: &dyn Fn(&str),
) -> Result<Branches> {
    let fetch = async {
        let settings = project.repo.settings().await?;
        let branches = Branches::observe(project, settings, BTreeSet::new(), cancel).await?;
        let mut fetched = branches.fetched.clone().map(drop);
        if let (Some(remote), Ok(())) = (&branches.remote, &fetched) {
            fetched = claims::fetch(project, remote, cancel).await;
        }
        if let Err(error) = fetched {
            warn(&format!("the branches may be out of date, since {}", error.message));
        }
        Ok::<_, Error>(branches)
    };
    let branches = project.state.marked(&project.repo, cancel, fetch).await;
    project.pull_shared(false, cancel).await.unwrap_or_else(|error| warn(&error.message));
    branches
}

/// The task whose branch a pull request has, and which it names. An id may hold one dash.
fn task_of(pull: &Pull, prefix: &str) -> Option<TaskId> {
    let rest = pull.branch.strip_prefix(prefix)?.strip_prefix('/')?;
    let ends = rest.match_indices('-').map(|(at, _)| at).take(2).chain([rest.len()]);
    ends.filter_map(|end| rest[..end].parse().ok()).find(|id| naming::mentions(&pull.body, id))
}

struct World<'a> {
    project: &'a Project,
    services: &'a Services,
    branches: Branches,
    pulls: IndexMap<TaskId, Pull>,
    claims: HashMap<TaskId, String>,
}

impl World<'_> {
    /// The tasks to show. One that has landed here is not read again.
    async fn tasks(&self, named: &[TaskId]) -> Result<IndexMap<TaskId, Option<Task>>> {
        let (provider, known) = (&self.services.provider, self.project.state.task_ids());
        let mut ids = IndexSet::<TaskId>::from_iter(named.iter().cloned());
        if named.is_empty() {
            ids.extend(known.iter().chain(self.pulls.keys()).chain(self.claims.keys()).cloned());
            let own = Filter {
                or_unlabelled: true,
                ..Filter::open_with(&self.project.config.project.issue_label)
            };
            let (started, own) =
                try_join(provider.list(&Filter::open_with(IN_PROGRESS)), provider.list(&own))
                    .await?;
            ids.extend(started.into_iter().map(|task| task.id));
            let has_run =
                |task: &Task| self.project.history(&task.id).is_ok_and(|it| it.ending.is_some());
            ids.extend(own.into_iter().filter(has_run).map(|task| task.id));
        }
        let has_landed = |id: &TaskId| {
            standing::of(self.project, id.clone())
                .is_ok_and(|it| it.status == Status::Merged && !it.title.is_empty())
        };
        let wanted: Vec<_> = ids.iter().filter(|id| !has_landed(id)).cloned().collect();
        let mut tasks: IndexMap<_, _> = ids.into_iter().map(|id| (id, None)).collect();
        if wanted.is_empty() {
            return Ok(tasks);
        }
        for (id, found) in wanted.iter().zip(provider.find(&wanted).await?) {
            match found {
                Ok(task) if task.id == *id => tasks[id] = Some(task),
                // It was named in another way than it goes by.
                Ok(task) => {
                    let at = tasks.get_index_of(id).expect("it is listed");
                    tasks.shift_remove(id);
                    tasks.insert_before(at, task.id.clone(), Some(task));
                }
                Err(error) if named.contains(id) && !known.contains(id) => return Err(error),
                Err(_) if !known.contains(id) => drop(tasks.shift_remove(id)),
                Err(_) => {}
            }
        }
        Ok(tasks)
    }

    async fn standing(&self, id: TaskId, task: Option<Task>) -> Result<Standing> {
        let mut it = standing::of(self.project, id)?;
        let Some(task) = task else { return Ok(it) };
        it.title.clone_from(&task.title);
        it.claimed_by = self.claims.get(&it.id).cloned();
        let pull = match (self.pulls.get(&it.id), &self.services.forge, &it.branch) {
            (Some(pull), ..) => Some(pull.clone()),
            (None, Some(forge), Some(branch)) => forge.pull_of(branch).await?,
            _ => None,
        };
        let (details, ()) =
            try_join!(self.details(pull.as_ref()), self.read_comments(&mut it, &task))?;
        if let Some(pull) = &pull {
            it.pull_url = Some(pull.url.clone());
            it.branch.get_or_insert_with(|| pull.branch.clone());
            it.pr = Some(summarise(pull, details.as_ref()));
        }
        let state = pull.as_ref().map(|pull| pull.state);
        let is_at_rest = match it.status {
            Status::Running | Status::Attended => return Ok(it),
            Status::Ended(Waiting) => it.waits_for != Some(Awaited::Answer),
            status => matches!(status, Status::Ended(Done) | Status::New),
        };
        if let Some(holder) = it.claimed_by.clone() {
            it.set(Status::Running, Some(format!("{holder} is at work on it")), None);
        } else if state == Some(PullState::Merged)
            && (is_at_rest || task.state == TaskState::Closed)
        {
            it.set(Status::Merged, None, None);
        } else if task.state == TaskState::Closed {
            it.set(Status::Closed, None, None);
        } else if state == Some(PullState::Closed) && is_at_rest {
            it.set(
                Status::Closed,
                Some("its pull request was closed without merging".into()),
                None,
            );
        } else if is_at_rest && let (Some(pull), Some((forge, _))) = (&pull, &details) {
            self.judge(&mut it, pull, &forge.ci).await?;
        } else if it.status == Status::New && task.is_marked_in_progress() {
            it.set(Status::Started, None, None);
        }
        Ok(it)
    }

    async fn details(&self, pull: Option<&Pull>) -> Result<Option<(forge::Standing, Feedback)>> {
        let (Some(forge), Some(pull)) = (&self.services.forge, pull.filter(|it| it.is_open()))
        else {
            return Ok(None);
        };
        try_join(forge.standing(pull.number), forge.feedback(pull.number)).await.map(Some)
    }

    /// Without shared receipts, a teammate's question or failure is known by its comment.
    async fn read_comments(&self, it: &mut Standing, task: &Task) -> Result<()> {
        if it.status != Status::New || !task.is_marked_in_progress() {
            return Ok(());
        }
        let comments = self.services.provider.comments(task).await?;
        let failure =
            comments.last().filter(|it| it.marker().is_some_and(|it| it.starts_with("failure:")));
        match (question::posted(task, &comments), failure) {
            (Some(Stop::Question(words)), _) => {
                it.wait(Awaited::Answer, format!("the agent asks: {words}"))
            }
            (Some(Stop::Declined(words)), _) => {
                it.set(Status::Ended(Failed), Some(format!("the agent declined: {words}")), None)
            }
            (None, Some(failure)) => {
                let reason = failure.words().lines().next().map(|it| it.replace("**", ""));
                it.set(Status::Ended(Failed), reason, None)
            }
            (None, None) => {}
        }
        Ok(())
    }

    /// What has become of an open pull request since its last run.
    async fn judge(&self, it: &mut Standing, pull: &Pull, ci: &Ci) -> Result<()> {
        let repo = &self.project.repo;
        let ship = Some(format!("wade run ship {}", it.id));
        let tips = [&pull.branch, &pull.base]
            .map(|branch| self.branches.remote_tip(repo, branch).ok().flatten());
        let conflicts =
            repo.git().conflicts_of(repo, tips[0].zip(tips[1]).as_slice()).await?.concat();
        let pr = it.pr.as_ref().expect("it has a pull request");
        let (threads, objections, approvals) =
            (pr.open_threads, pr.changes_requested, pr.approvals);
        let still_waits = match it.waits_for {
            Some(Awaited::Approval) => {
                approvals < self.project.config.ship.approvals.max(1) as usize
            }
            Some(Awaited::Ci) => ci.is_empty(),
            _ => false,
        };
        if pull.is_draft {
            it.wait(Awaited::Draft, "its pull request is a draft".into());
        } else if !ci.failed.is_empty() {
            it.set(
                Status::Ended(Failed),
                Some(format!("{} failed in CI", text::list(&ci.failed))),
                ship,
            );
        } else if !conflicts.is_empty() {
            let reason =
                format!("it conflicts with `{}` in {}", pull.base, text::paths(&conflicts));
            it.set(Status::Ended(Blocked), Some(reason), ship);
        } else if !ci.running.is_empty() {
            it.wait(Awaited::Ci, format!("{} has not ended", text::list(&ci.running)));
        } else if !ci.stalled.is_empty() {
            it.wait(Awaited::Ci, ci.stalled.join(", and "));
        } else if threads > 0 {
            it.wait(Awaited::Threads, format!("it has {}", text::count(threads, "open thread")));
        } else if objections > 0 {
            it.wait(Awaited::Approval, "a reviewer has asked for changes".into());
        } else if it.status == Status::New {
            it.set(Status::Ended(Done), None, None);
        } else if it.status == Status::Ended(Waiting) && !still_waits {
            it.set(
                Status::Ended(Done),
                Some("things have moved on since its last pass".into()),
                ship,
            );
        }
        Ok(())
    }
}

fn summarise(pull: &Pull, details: Option<&(forge::Standing, Feedback)>) -> PullStanding {
    let verdicts = details.map(|(_, feedback)| feedback.verdicts()).unwrap_or_default();
    let count =
        |state| verdicts.iter().filter(|it| it.state == state && it.text.is_by_member).count();
    PullStanding {
        number: pull.number,
        is_open: pull.is_open(),
        ci: match details.map(|(standing, _)| &standing.ci) {
            Some(ci) if !ci.failed.is_empty() => "failed",
            Some(ci) if !ci.running.is_empty() => "running",
            Some(ci) if !ci.stalled.is_empty() => "stalled",
            Some(ci) if !ci.passed.is_empty() => "passed",
            _ => "none",
        },
        approvals: count(ReviewState::Approved),
        changes_requested: count(ReviewState::ChangesRequested),
        open_threads: details.map_or(0, |(_, feedback)| feedback.unresolved().count()),
        size: details.and_then(|(standing, _)| standing.size),
    }
}

impl Standing {
    fn set(&mut self, status: Status, reason: Option<String>, next: Option<String>) {
        self.status = status;
        self.waits_for = None;
        self.node = None;
        self.reason = reason;
        self.next = next;
    }

    fn wait(&mut self, awaited: Awaited, reason: String) {
        self.set(Status::Ended(Waiting), Some(reason), None);
        self.waits_for = Some(awaited);
    }
}
