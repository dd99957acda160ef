//! A task's base: a plain branch or, for a stacked task, its parent's gated commit.

use crate::branches::Branches;
use crate::engine::Look;
use crate::error::{Error, Result};
use crate::forge::PullState;
use crate::git::CommitId;
use crate::journal::Journal;
use crate::project::Project;
use crate::state::{Record, Stacked};
use crate::steps::values::{Base, Head, Located};
use crate::tasks::{Closing, TaskId, TaskState};
use crate::text;

/// What a task asks of the tasks that it depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stacking {
    AsTheyStand,
    /// Each has landed or passed the gate.
    OnGated,
    OnLanded,
}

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
    Missing,
}

/// The tasks that one task follows.
#[derive(Clone, Default)]
pub struct Parents {
    pub all: Vec<Upstream>,
    /// In a dry run: the roots that earlier merges would move.
    pub moving_roots: Vec<Option<String>>,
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
        let is_merged = pull.as_ref().is_some_and(|pull| pull.state == PullState::Merged);
        let progress = match tip {
            _ if is_closed && task.closing == Closing::NotPlanned => Progress::NotPlanned,
            _ if is_closed || is_merged => Progress::Landed,
            Some(tip) if was_gated(tip)? => match base {
                Some(base) if repo.has_landed(base, tip)? => Progress::Landed,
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
            Progress::Unfinished => "is not finished",
            Progress::Landed | Progress::Gated | Progress::Moving => return None,
        };
        Some(format!("it depends on task {}, which {why}", self.id))
    }
}

impl Parents {
    /// The base that the task has if it is not stacked, which is also where it will land.
    pub(super) fn plain_base(
        &self,
        look: &Look,
        branches: &Branches,
        task: &Located,
    ) -> Result<Base> {
        let record = look.record();
        let is_parent_s = |branch: &String| {
            self.all.iter().any(|it| it.branch.as_ref() == Some(branch))
                || record.stacked.as_ref().is_some_and(|it| it.branch == *branch)
        };
        // A pull request is the only record of the base that other machines have.
        let of_pull = task.open_pull().map(|pull| &pull.base).filter(|base| !is_parent_s(base));
        let of_parents = self.all.iter().find_map(|it| it.root.as_ref());
        let chosen = look.run.options.base.as_ref().or(of_pull).or(record.base.as_ref());
        let name = chosen.or(of_parents).unwrap_or(&branches.main_branch).clone();
        let root = (name != branches.main_branch).then(|| name.clone());
        Ok(Base {
            commit: branches.base(look.repo(), &name)?,
            name,
            would_move: self.moving_roots.contains(&root),
            root,
            parent: None,
            squashed: Vec::new(),
            is_required: look.config().done.require_sync || !self.all.is_empty(),
        })
    }

    /// Puts the task on its one unlanded parent, or says what it has to wait for.
    pub(super) fn settle(
        &self,
        look: &Look,
        head: &mut Head,
        tip: Option<CommitId>,
        stacking: Stacking,
    ) -> Result<()> {
        if stacking != Stacking::AsTheyStand {
            self.refuse_obstacles(head)?;
        }
        let (repo, record) = (look.repo(), look.record());
        let (mut open, mut landed) = (Vec::new(), Vec::new());
        for parent in &self.all {
            if parent.progress == Progress::Landed {
                let built_on = record.stacked.as_ref().filter(|it| it.task == parent.id);
                landed.extend(built_on.map(|it| it.commit).or(parent.tip));
            } else if let (Some(branch), Some(commit)) = (parent.branch.clone(), parent.tip) {
                open.push((Stacked { task: parent.id.clone(), branch, commit }, parent.progress));
            }
        }
        landed.retain(|&commit| repo.has_commit(commit));
        // A grandparent that is also named as a parent comes with the parent.
        let tips: Vec<_> = open.iter().map(|(it, _)| it.commit).collect();
        open.retain(|(it, _)| {
            !tips
                .iter()
                .any(|&tip| tip != it.commit && repo.contains(tip, it.commit).unwrap_or(false))
        });
        // A provider's link and a line of text may name one task in two ways.
        open.dedup_by_key(|(it, _)| it.branch.clone());
        match &open[..] {
            [] => {}
            [(parent, progress)] if stacking != Stacking::OnLanded => {
                head.base.would_move = *progress == Progress::Moving;
                if tip.is_none() && !head.base.would_move {
                    check_up_to_date(look, head, parent, &landed)?;
                }
                head.base.name.clone_from(&parent.branch);
                head.base.commit = parent.commit;
                head.base.parent = Some(parent.clone());
            }
            _ => {
                let ids = text::join(open.iter().map(|(it, _)| &it.task), " ");
                let which = if open.len() == 1 { "task" } else { "tasks" };
                let listed = ids.replace(' ', ", ");
                return Err(Error::blocked(format!(
                    "it depends on {which} {listed}, which must land first"
                ))
                .next(format!("wade run merge {ids}")));
            }
        }
        let Some(tip) = tip else { return Ok(()) };
        let fork = repo.merge_base(head.base.commit, tip)?;
        for held in landed.into_iter().filter_map(|it| repo.merge_base(it, tip).ok()) {
            // Once the branch has merged a base with the squash in it, the fork is past the parent.
            if held != fork && repo.contains(held, fork)? {
                head.base.squashed.push(held);
            }
        }
        if head.base.parent.is_none() && !head.base.squashed.is_empty() {
            head.base.parent.clone_from(&record.stacked);
        }
        Ok(())
    }

    fn refuse_obstacles(&self, head: &Head) -> Result<()> {
        if !head.task.blocked_elsewhere.is_empty() {
            let blockers = text::list(&head.task.blocked_elsewhere);
            return Err(Error::blocked(format!("it is blocked by {blockers}")));
        }
        match self.all.iter().find_map(|parent| Some((parent, parent.obstacle()?))) {
            Some((parent, why)) if parent.progress == Progress::Unfinished => Err(Error::blocked(
                format!("{why} and not in this run"),
            )
            .next(format!("wade run implement {} {}", parent.id, head.id()))),
            Some((_, why)) => Err(Error::blocked(why)),
            None => Ok(()),
        }
    }
}

/// Refuses to start on a `parent` that lacks the work of the task's `landed` parents.
fn check_up_to_date(look: &Look, head: &Head, parent: &Stacked, landed: &[CommitId]) -> Result<()> {
    let (repo, base, id) = (look.repo(), head.base.commit, &parent.task);
    if repo.contains(parent.commit, base)? {
        return Ok(());
    }
    for &work in landed {
        if repo.has_landed(base, work)? && !repo.has_landed(parent.commit, work)? {
            return Err(Error::blocked(format!(
                "it depends on task {id}, whose branch lacks another parent that has landed since"
            ))
            .next(format!("wade run implement {id} {}", head.id())));
        }
    }
    Ok(())
}
