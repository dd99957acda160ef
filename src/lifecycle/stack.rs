//! A task's base: a plain branch or, for a stacked task, its parent's gated commit.

use super::Target;
use super::context::Cx;
use super::world::World;
use crate::error::{Error, Result};
use crate::forge::{Pull, PullState};
use crate::git::CommitId;
use crate::project::Project;
use crate::state::{Record, Stacked};
use crate::tasks::{Closing, Task, TaskId, TaskState};
use crate::text;

/// The branch that a task starts from and will merge into, as it stands in this run.
#[derive(Clone, Debug)]
pub struct Base {
    pub name: String,
    pub commit: CommitId,
    /// Parents' commits that the branch has, and that the base has only as a squash.
    pub squashed: Vec<CommitId>,
    /// In a dry run: a parent or an earlier merge would change it first.
    pub would_move: bool,
}

/// Where a task that others depend on stands.
#[derive(Clone, Debug)]
pub struct Upstream {
    pub branch: Option<String>,
    pub tip: Option<CommitId>,
    /// The base at the bottom of its stack, unless that is the main branch.
    pub root: Option<String>,
    pub progress: Progress,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    Landed,
    /// In a dry run: it would land.
    Landing,
    /// Its tip has passed the gate.
    Gated,
    /// In a dry run: it would get to the gate with a tip that is not known yet.
    Moving,
    /// Nothing can be built on it.
    Unfit(Unfit),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unfit {
    Missing,
    NotPlanned,
    Unfinished,
}

impl Unfit {
    /// What this means for a task that depends on `parent`.
    pub fn describe(self, parent: &TaskId) -> String {
        let why = match self {
            Self::Missing => "does not exist",
            Self::NotPlanned => "was closed as not planned",
            Self::Unfinished => "is not finished",
        };
        format!("it depends on task {parent}, which {why}")
    }
}

impl Upstream {
    pub fn missing() -> Self {
        Self { branch: None, tip: None, root: None, progress: Progress::Unfit(Unfit::Missing) }
    }

    /// Where a task stands that this run does not take further.
    pub fn observe(
        project: &Project,
        world: &World,
        task: &Task,
        record: &Record,
        pull: Option<&Pull>,
    ) -> Result<Self> {
        let repo = &project.repo;
        let pushed = world.remote_tip(repo, &record.branch)?;
        let tip = pushed
            .or(repo.branch(&record.branch)?)
            .or(record.pushed)
            .or(pull.map(|pull| pull.head))
            .filter(|&tip| repo.has_commit(tip));
        let base = world.base(repo, record.base.as_ref().unwrap_or(&world.main_branch)).ok();
        let was_gated = |tip| {
            // A ready pull request says as much for work that was gated on another machine.
            let is_ready =
                pull.is_some_and(|pull| pull.is_open() && !pull.is_draft && pull.head == tip);
            Ok::<_, Error>(is_ready || record.pushed == Some(tip) || project.has_passed(tip)?)
        };
        let progress = match (tip, base) {
            _ if task.state == TaskState::Closed && task.closing == Closing::NotPlanned => {
                Progress::Unfit(Unfit::NotPlanned)
            }
            _ if task.state == TaskState::Closed
                || pull.is_some_and(|pull| pull.state == PullState::Merged) =>
            {
                Progress::Landed
            }
            (Some(tip), Some(base)) if was_gated(tip)? && repo.has_landed(base, tip)? => {
                Progress::Landed
            }
            (Some(tip), _) if was_gated(tip)? && (pushed.is_some() || world.remote.is_none()) => {
                Progress::Gated
            }
            _ => Progress::Unfit(Unfit::Unfinished),
        };
        Ok(Self { branch: Some(record.branch.clone()), tip, root: record.base.clone(), progress })
    }
}

/// Tells this task's children where it stands.
pub fn publish(cx: &Cx<'_>, progress: Progress) {
    let record = &cx.task.record;
    let progress = match progress {
        Progress::Landed if cx.run.options.dry_run && cx.task.landed.is_none() => Progress::Landing,
        progress => progress,
    };
    let upstream = Upstream {
        branch: Some(record.branch.clone()),
        tip: cx.task.head,
        root: record.base.clone(),
        progress,
    };
    cx.run.upstream.borrow_mut().insert(cx.id().clone(), upstream);
}

/// The base that the task has if it is not stacked, which is also where it will land.
pub fn plain_base(cx: &mut Cx<'_>) -> Result<Base> {
    let (world, upstream, record) = (&cx.run.world, cx.run.upstream.borrow(), &mut cx.task.record);
    let parents: Vec<_> = cx.task.parents.iter().filter_map(|id| upstream.get(id)).collect();
    let is_parent_s = |branch: &String| {
        parents.iter().any(|it| it.branch.as_ref() == Some(branch))
            || record.stacked.as_ref().is_some_and(|it| it.branch == *branch)
    };
    // A pull request is the only record of the base that other machines have.
    let of_pull = cx
        .task
        .pull
        .as_ref()
        .filter(|pull| pull.is_open())
        .map(|pull| &pull.base)
        .filter(|base| !is_parent_s(base));
    let chosen = cx
        .run
        .options
        .base
        .as_ref()
        .or(of_pull)
        .or(record.base.as_ref())
        .or(parents.iter().find_map(|it| it.root.as_ref()));
    let name = chosen.unwrap_or(&world.main_branch).clone();
    record.base = Some(name.clone()).filter(|name| *name != world.main_branch);
    let would_move = cx.run.options.dry_run
        && upstream.values().any(|it| it.progress == Progress::Landing && it.root == record.base);
    Ok(Base { commit: world.base(cx.repo, &name)?, name, squashed: Vec::new(), would_move })
}

/// Refuses to start on a `parent` that lacks the work of the task's `landed` parents.
fn check_up_to_date(cx: &Cx<'_>, parent: &Stacked, landed: &[CommitId]) -> Result<()> {
    let (repo, base) = (cx.repo, cx.task.base());
    if repo.contains(parent.commit, base.commit)? {
        return Ok(());
    }
    for &work in landed.iter().filter(|&&work| repo.has_commit(work)) {
        if repo.has_landed(base.commit, work)? && !repo.has_landed(parent.commit, work)? {
            let id = &parent.task;
            return Err(Error::blocked(format!(
                "it depends on task {id}, whose branch lacks another parent that has landed since"
            ))
            .next(format!("wade run implement {id} {}", cx.id())));
        }
    }
    Ok(())
}

/// Puts the task on its one unlanded parent, or says what it has to wait for.
pub fn settle(cx: &mut Cx<'_>, tip: Option<CommitId>) -> Result<()> {
    let (repo, target, upstream) = (cx.repo, cx.run.target, cx.run.upstream.borrow());
    let builds = matches!(target, Target::Implement | Target::Merge);
    if builds && !cx.task.task.blocked_elsewhere.is_empty() {
        return Err(Error::blocked(format!(
            "it is blocked by {}",
            text::list(&cx.task.task.blocked_elsewhere)
        )));
    }
    let (mut open, mut landed) = (Vec::new(), Vec::new());
    for id in &cx.task.parents {
        let parent = &upstream[id];
        match (&parent.progress, parent.branch.as_ref().zip(parent.tip)) {
            (Progress::Landed | Progress::Landing, _) => landed.extend(
                cx.task
                    .record
                    .stacked
                    .as_ref()
                    .filter(|it| it.task == *id)
                    .map(|it| it.commit)
                    .or(parent.tip),
            ),
            (Progress::Unfit(why @ Unfit::Unfinished), _) if builds => {
                return Err(Error::blocked(format!("{} and not in this run", why.describe(id)))
                    .next(format!("wade run implement {id} {}", cx.id())));
            }
            (Progress::Unfit(why), _) if builds => return Err(Error::blocked(why.describe(id))),
            (_, Some((branch, commit))) => {
                open.push(Stacked { task: id.clone(), branch: branch.clone(), commit })
            }
            (_, None) => {}
        }
    }
    // A grandparent that is also named as a parent comes with the parent.
    let below = |it: &Stacked| {
        open.iter().any(|other| {
            other.commit != it.commit && repo.contains(other.commit, it.commit).unwrap_or(false)
        })
    };
    let mut open: Vec<_> = open.iter().filter(|it| !below(it)).collect();
    // A provider's link and a line of text may name one task in two ways.
    open.dedup_by_key(|it| &it.branch);
    let ids = text::join(open.iter().map(|it| &it.task), " ");
    let mut base = cx.task.base().clone();
    match open[..] {
        [] => {}
        [parent] if target != Target::Merge => {
            if tip.is_none() && !cx.run.options.dry_run {
                check_up_to_date(cx, parent, &landed)?;
            }
            base = Base {
                name: parent.branch.clone(),
                commit: parent.commit,
                squashed: Vec::new(),
                would_move: upstream[&parent.task].progress == Progress::Moving,
            }
        }
        _ => {
            let which = if open.len() == 1 { "task" } else { "tasks" };
            return Err(Error::blocked(format!(
                "it depends on {which} {}, which must land first",
                ids.replace(' ', ", ")
            ))
            .next(format!("wade run merge {ids}")));
        }
    }
    if let Some(tip) = tip {
        let fork = repo.merge_base(base.commit, tip)?;
        for held in landed
            .into_iter()
            .filter(|&it| repo.has_commit(it))
            .filter_map(|it| repo.merge_base(it, tip).ok())
        {
            // Once the branch has merged a base with the squash in it, the fork is past the parent.
            base.squashed.extend((held != fork && repo.contains(held, fork)?).then_some(held));
        }
    }
    let stacked = open.first().map(|&parent| parent.clone());
    drop(upstream);
    // A parent that has landed stays on record until the branch has been synced past it.
    if stacked.is_some() || base.squashed.is_empty() {
        cx.task.record.untrusted |= stacked.is_some();
        cx.task.record.stacked = stacked;
    }
    cx.task.base = Some(base);
    Ok(())
}
