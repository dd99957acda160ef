//! The worktrees of a repository: which are wade's, what they hold, and which are no longer needed.

use std::collections::HashMap;
use std::path::PathBuf;

use futures_util::{StreamExt, stream};
use serde::Serialize;
use wade_graph::CancellationToken;

use crate::error::{Error, Result};
use crate::git::{Checkout, Git, Sha, worktrees};
use crate::lifecycle::{Limits, Options, Workplace, World, removal};
use crate::project::Project;
use crate::state::{History, Record};
use crate::tasks::{TaskId, TaskState, naming};
use crate::{services, text};

pub struct Worktree {
    pub root: PathBuf,
    pub branch: Option<String>,
    /// Set only for a worktree that wade or wade-cli made for a task.
    pub task: Option<TaskId>,
    record: Option<Record>,
}

/// The number in a branch name such as `feat/42-add-login`.
pub fn number_in(branch: &str) -> Option<TaskId> {
    let starts = || {
        branch.split('/').skip(1).filter_map(|part| {
            Some(part.split_at(part.find(|c: char| !c.is_ascii_digit()).unwrap_or(part.len())))
                .filter(|(digits, _)| !digits.is_empty())
        })
    };
    starts().find(|(_, rest)| rest.starts_with('-')).or_else(|| starts().next())?.0.parse().ok()
}

pub async fn all(project: &Project) -> Result<Vec<Worktree>> {
    let (home, prefix) = (project.worktrees_dir(), &project.config.project.branch_prefix);
    let records = project.state.task_ids().into_iter().filter_map(|id| {
        Record::load(&project.state, &id)
            .ok()
            .flatten()
            .map(|record| (record.worktree.clone(), (id, record)))
    });
    let mut records: HashMap<_, _> = records.collect();
    let listed = worktrees::list(&project.repo.git()).await?.into_iter().map(
        |worktrees::Listed { root, branch }| {
            let (recorded, record) = records.remove(&root).unzip();
            let by_name = branch.as_ref().and_then(|branch| {
                number_in(branch).filter(|id| {
                    root.starts_with(&home) && naming::is_branch_of(branch, prefix, id)
                })
            });
            Worktree { task: recorded.or(by_name), root, branch, record }
        },
    );
    Ok(listed.collect())
}

/// The task worktree that `target` names. A number is only ever a task's id.
pub fn find<'a>(worktrees: &'a [Worktree], target: &str) -> Result<Option<&'a Worktree>> {
    let (ours, id) =
        (worktrees.iter().filter(|it| it.task.is_some()), target.parse::<TaskId>().ok());
    let by_id = ours.clone().find(|it| it.task == id);
    if by_id.is_some() || id.is_some_and(|id| id.as_str().bytes().all(|byte| byte.is_ascii_digit()))
    {
        return Ok(by_id);
    }
    let name =
        |it: &Worktree| it.root.file_name().unwrap_or_default().to_string_lossy().into_owned();
    match ours.filter(|it| !target.is_empty() && name(it).contains(target)).collect::<Vec<_>>()[..]
    {
        [] => Ok(None),
        [one] => Ok(Some(one)),
        ref several => Err(Error::failed(format!(
            "`{target}` matches {}",
            text::list(several.iter().map(|it| name(it)))
        ))),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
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
    fn tip(&self, project: &Project) -> Result<Option<Sha>> {
        self.branch.as_ref().map_or(Ok(None), |branch| project.repo.branch(branch))
    }

    fn base(&self, project: &Project, world: &World) -> Option<Sha> {
        let name = self
            .record
            .as_ref()
            .and_then(|record| record.base.as_ref())
            .unwrap_or(&world.main_branch);
        world.base(&project.repo, name).ok()
    }

    /// git here is confined if an agent has been.
    fn workplace<'a>(
        &self,
        project: &'a Project,
        world: &World,
        limits: &Limits<'_>,
        checkout: Checkout,
    ) -> Result<Workplace<'a>> {
        let untrusted = self.record.as_ref().is_some_and(|record| record.untrusted);
        let confinement = limits
            .unattended(&world.settings, untrusted && crate::sandbox::Boundary::probe().is_ok())?;
        let confinement = confinement.granting(worktrees::git_grants(
            &project.repo,
            &checkout,
            self.branch.as_deref().unwrap_or("wade/none"),
        ));
        let mut place =
            Workplace::new(project, checkout, confinement, untrusted, &CancellationToken::new());
        place.own_files.clone_from(&project.config.hooks.copy_to_worktree);
        Ok(place)
    }

    fn staleness(&self, project: &Project, world: &World) -> Result<Staleness> {
        let (repo, Some(tip), Some(base)) =
            (&project.repo, self.tip(project)?, self.base(project, world))
        else {
            return Ok(Staleness::Active);
        };
        let pushed = self.record.as_ref().and_then(|record| record.pushed);
        Ok(match repo.change_since(base, tip)?.is_empty() {
            true if pushed != Some(tip) || !repo.contains(base, tip)? => Staleness::StaleEmpty,
            _ if repo.has_landed(base, tip)? => Staleness::StaleMerged,
            _ if pushed.is_some()
                && self
                    .branch
                    .as_ref()
                    .map_or(Ok(None), |branch| world.remote_tip(repo, branch))?
                    .is_none() =>
            {
                Staleness::StaleRemoteGone
            }
            _ => Staleness::Active,
        })
    }

    /// Removes the worktree and its branch. Unless told to `discard`, it refuses if anything would be lost.
    pub async fn remove(
        &self,
        project: &Project,
        world: &World,
        discard: bool,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let (repo, options, id) = (
            &project.repo,
            Options::default(),
            self.task.as_ref().expect("only a task's worktree is removed"),
        );
        let lock = project.state.lock_task(id).await?.filter(|_| !project.state.has_session(id));
        let _lock = lock.ok_or_else(|| Error::blocked(format!("task {id} is being worked on")))?;
        let (limits, tip) = (Limits::new(project, &options), self.tip(project)?);
        let place = worktrees::open(repo, &self.root)
            .map(|checkout| self.workplace(project, world, &limits, checkout))
            .transpose()?;
        let status = match &place {
            Some(place) => Some(place.status().await?),
            None => None,
        };
        let mut lost =
            if let Some(place) = &place { removal::loose_work(place).await? } else { Vec::new() };
        let (head, pushed) = (
            status.as_ref().and_then(|status| status.head).or(tip),
            self.branch.as_ref().map_or(Ok(None), |branch| world.remote_tip(repo, branch))?,
        );
        if let Some((head, base)) = head.zip(self.base(project, world))
            && !repo.change_since(base, head)?.is_empty()
            && !repo.has_landed(base, head)?
        {
            let alone = repo.commits_between(pushed.unwrap_or(base), head)?.len();
            lost.extend(
                (alone > 0).then(|| format!("{} on no remote", text::count(alone, "commit"))),
            );
        }
        if !lost.is_empty() && !discard {
            return Err(Error::failed(format!(
                "removing the worktree of task {id} would lose {}",
                lost.join(", and ")
            ))
            .hint("save that first, or give it up with `--discard-dirty`"));
        }
        if let Some(head) = head.filter(|_| !lost.is_empty()) {
            let tree = if let Some((place, status)) = place.as_ref().zip(status.as_ref()) {
                place.tree(status).await?
            } else {
                repo.tree_of(head)?
            };
            repo.git()
                .snapshot(
                    repo,
                    &format!("refs/wade/wip/{id}"),
                    tree,
                    Some(head),
                    "before its worktree was removed",
                )
                .await?;
        }
        match &place {
            Some(place) => removal::remove_worktree(project, &place.checkout, cancel).await?,
            None if self.root.exists() => {
                return Err(Error::failed(format!(
                    "`{}` is no longer a worktree of this repository",
                    self.root.display()
                )));
            }
            None => worktrees::forget(repo, &self.root)?,
        }
        match self.branch.as_ref().zip(tip) {
            Some((branch, tip)) => removal::delete_branch(project, branch, tip).await,
            None => Ok(()),
        }
    }
}

/// The worktree of a task that is open, or that cannot be looked up, is never stale.
pub async fn describe(
    project: &Project,
    world: &World,
    worktrees: &[&Worktree],
    cancel: &CancellationToken,
) -> Result<Vec<Listing>> {
    let (options, ids): (_, Vec<_>) =
        (Options::default(), worktrees.iter().filter_map(|it| it.task.clone()).collect());
    let limits = Limits::new(project, &options);
    let tasks = async {
        if ids.is_empty() {
            None
        } else {
            services::provider(project, cancel).await.ok()?.find(&ids).await.ok()
        }
    };
    let count = async |it: &&Worktree| {
        let status = match worktrees::open(&project.repo, &it.root) {
            Some(checkout) => it.workplace(project, world, &limits, checkout).ok()?.status().await,
            None => Git::new(&it.root).status().await,
        };
        Some(status.ok()?.paths().count())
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
        let history = it
            .task
            .as_ref()
            .map(|id| History::load(&project.state, id))
            .transpose()?
            .unwrap_or_default();
        let ahead = it
            .tip(project)?
            .zip(it.base(project, world))
            .map(|(tip, base)| project.repo.commits_between(base, tip))
            .transpose()?;
        Ok(Listing {
            path: it.root.clone(),
            branch: it.branch.clone(),
            issue: it.task.clone(),
            issue_state: task.map(|task| task.state.name()),
            issue_title: task.map(|task| task.title.clone()),
            staleness: if task.is_some_and(|task| task.state == TaskState::Closed) {
                it.staleness(project, world)?
            } else {
                Staleness::Active
            },
            commits_ahead: ahead.map_or(0, |commits| commits.len()),
            changes,
            pr: history.ending.and_then(|ending| ending.pull_url),
            node: history
                .working
                .filter(|_| it.task.as_ref().is_some_and(|id| project.state.is_running(id))),
        })
    };
    worktrees.iter().zip(changes).map(listing).collect()
}
