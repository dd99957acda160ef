//! A task's base: a plain branch or, for a stacked task, its parent's gated commit.

use super::upstream::{Progress, Upstream};
use super::withdrawn;
use crate::branches::Branches;
use crate::engine::Look;
use crate::error::{Error, Result};
use crate::git::CommitId;
use crate::state::Stacked;
use crate::steps::values::{Base, Head, Located};
use crate::text;

/// What a task asks of the tasks that it depends on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stacking {
    AsTheyStand,
    /// Each has landed or passed the gate.
    OnGated,
    OnLanded,
}

/// The tasks that one task follows.
#[derive(Clone, Default)]
pub struct Parents {
    pub all: Vec<Upstream>,
    /// In a dry run: the roots that earlier merges would move.
    pub moving_roots: Vec<Option<String>>,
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
            let footings = || withdrawn::footings(look, &branches.main_branch, task.open_pull());
            self.all.iter().any(|it| it.branch.as_ref() == Some(branch))
                || (*branch != branches.main_branch
                    && footings().iter().any(|it| it.is_parent && it.branch == *branch))
        };
        // A pull request is the only record of the base that other machines have.
        let of_pull = task.open_pull().map(|pull| &pull.base).filter(|base| !is_parent_s(base));
        let of_parents = self.all.iter().find_map(|it| it.root.as_ref());
        let chosen = look.run.options.base.as_ref().or(of_pull).or(record.base.as_ref());
        let name = chosen.or(of_parents).unwrap_or(&branches.main_branch).clone();
        let root = (name != branches.main_branch).then(|| name.clone());
        let commit = branches.base(look.repo(), &name)?;
        Ok(Base {
            would_move: self.moving_roots.contains(&root),
            root,
            is_required: look.config().done.require_sync || !self.all.is_empty(),
            ..Base::plain(name, commit)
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
        head.base.withdrawn = withdrawn::find(look, head, tip, &self.all)?;
        // A parent that is no longer named may have landed all the same.
        if let Some(earlier) = &record.stacked
            && self.all.iter().all(|parent| parent.id != earlier.task)
            && repo.has_commit(earlier.commit)
        {
            landed.push(earlier.commit);
        }
        if !head.base.withdrawn.is_empty() {
            return Ok(());
        }
        for parent in landed {
            head.base.squashed.extend(repo.squashed_part(parent, head.base.commit, tip)?);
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
            Some((parent, why))
                if matches!(parent.progress, Progress::Abandoned | Progress::Reverted) =>
            {
                Err(Error::blocked(why)
                    .hint("reopen that task and land it, or remove the dependency"))
            }
            Some((_, why)) => Err(Error::blocked(why).hint("correct or remove the dependency")),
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
