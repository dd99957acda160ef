//! One task's lane in a graph: how it starts, how it follows its parents, and how it ends.

use std::rc::Rc;

use wade_graph::{Inputs, Outcome};

use crate::engine::{Halt, NodeKind, Output, Plan};
use crate::error::{Cause, Error, Kind};
use crate::manifest_kind::ManifestKind;
use crate::steps::history::Follow;
use crate::steps::hooks::Hooks;
use crate::steps::values::{Batch, Head, Located};
use crate::steps::worktree::{Parents, Progress, Stacking, Start, Upstream, Worktree};
use crate::tasks::TaskId;

#[derive(Clone)]
pub struct Lane {
    pub plan: Plan,
    pub batch: Rc<Batch>,
    pub located: Located,
    /// The positions of the parents that the run takes further.
    pub followed: Vec<usize>,
    /// The other parents.
    pub observed: Vec<Upstream>,
    pub fetch: Output<()>,
    pub is_attended: bool,
    /// A person named the task, where others come by a label or a tracking issue.
    pub is_named: bool,
    pub target: &'static str,
}

impl Lane {
    pub fn id(&self) -> &TaskId {
        &self.located.task.id
    }

    /// Takes the task from other runs.
    pub fn open(&self) -> Output<Located> {
        let (run, located) = (&self.plan.run, self.located.clone());
        let is_occupied =
            !self.is_attended && !run.options.dry_run && run.project.state.has_session(self.id());
        let is_free = self.plan.map((), move |()| match is_occupied {
            true => {
                Err(Error::blocked("someone is working on this task in a session of their own")
                    .into())
            }
            false => Ok(()),
        });
        let manifest = ManifestKind::Task.manifest().with("text", located.task.digest());
        let opened = self.plan.open(manifest, is_free);
        self.plan.map((self.fetch.clone(), opened), |_| Ok(located))
    }

    /// The step for a task that has a branch, and takes its parents as they stand.
    pub fn worktree(&self) -> Worktree {
        Worktree {
            batch: self.batch.clone(),
            is_attended: self.is_attended,
            may_start: false,
            needs_pull: !self.plan.run.options.redoes(NodeKind::Pr),
            stacking: Stacking::AsTheyStand,
            must_sync: false,
            may_move_work: true,
            adopts: true,
        }
    }

    /// Each followed parent's entry in `outputs`, which has one for each task that is wired so far.
    /// A parent that has stopped stops this task too.
    pub fn after_parents<T: Clone + 'static>(
        &self,
        outputs: &[Option<Output<T>>],
    ) -> Vec<Output<T>> {
        let follow = |&parent: &usize| {
            let output = outputs[parent].clone().expect("parents are wired first");
            let child = self.id().clone();
            self.plan.map(Outcome(output), move |result| match result {
                Err(Halt::Failed(mut error)) if error.is(Cause::Parent) => {
                    error.next = error.next.map(|next| format!("{next} {child}"));
                    Err(error.into())
                }
                other => other,
            })
        };
        self.followed.iter().map(follow).collect()
    }

    pub fn parents(&self, followed: Vec<Output<Upstream>>) -> Output<Parents> {
        let observed = self.observed.clone();
        self.plan.map(followed, |followed| {
            Ok(Parents { all: [followed, observed].concat(), moving_roots: Vec::new() })
        })
    }

    /// The head with its hooks in place, and past any rewritten history.
    pub fn head(&self, start: &Output<Start>) -> Output<Head> {
        self.plan.if_needed().step(Follow, self.plan.step(Hooks, self.bare_head(start)))
    }

    /// The head as it was found. For a finished task, the lane ends here.
    pub fn bare_head(&self, start: &Output<Start>) -> Output<Head> {
        self.plan.map(start.clone(), |start| match start {
            Start::At(head) => Ok(head),
            Start::Finished(_) => Err(Halt::Finished),
        })
    }

    /// What the task's children are told of `output`: its value, or none where the task has
    /// finished or a dry run cannot know it.
    pub fn for_children<I: Inputs<Halt>>(&self, output: I) -> Output<Option<I::Values>> {
        let (id, again) = (self.id().clone(), self.again());
        self.plan.map(Outcome(output), move |result| match result {
            Ok(value) => Ok(Some(value)),
            Err(Halt::Finished | Halt::Undecided(_)) => Ok(None),
            Err(Halt::Failed(error)) if error.is(Cause::Parent) => Err(error.into()),
            Err(Halt::Failed(error)) => {
                let why = |state| format!("it depends on task {id}, which {state}");
                let error = match error.kind {
                    Kind::Interrupted => return Err(error.into()),
                    Kind::Paused => Error::paused(why("is paused")),
                    Kind::Blocked => Error::blocked(why("is blocked")),
                    _ => Error::blocked(why("failed")),
                };
                Err(error.next(again).cause(Cause::Parent).into())
            }
        })
    }

    /// Where the task stands for its children once `reached` has a head, which means `progress`.
    pub fn upstream(
        &self,
        start: &Output<Start>,
        reached: Output<Head>,
        [progress, in_dry_run]: [Progress; 2],
    ) -> Output<Upstream> {
        let known = (self.for_children(start.clone()), self.for_children(reached));
        self.plan.map(known, move |known| match known {
            (Some(Start::Finished(it)), _) => Ok(Upstream::at(&it.head, it.last, it.progress()?)),
            (_, Some(head)) => Ok(Upstream::at(&head, Some(head.commit), progress)),
            (Some(Start::At(head)), None) => Ok(Upstream::at(&head, Some(head.commit), in_dry_run)),
            (None, None) => unreachable!("even a dry run knows where a task starts"),
        })
    }

    /// The command that continues the task in an unattended run.
    fn again(&self) -> String {
        let flags = self.plan.run.options.repeated_flags();
        format!("wade run {} {}{flags}", self.target, self.id())
    }

    pub fn end(&self, last: impl Inputs<Halt>) {
        self.plan.end(last, self.target, self.again());
    }
}
