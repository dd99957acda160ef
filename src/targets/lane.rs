//! One task's lane in a graph: how it starts, how it follows its parents, and how it ends.

use std::rc::Rc;

use wade_cache::Digest;
use wade_graph::{Inputs, Outcome};

use crate::engine::{Halt, NodeKind, Output, Plan, TaskReport};
use crate::error::{Cause, Error, Kind};
use crate::manifest_kind::ManifestKind;
use crate::steps::answer::AwaitAnswer;
use crate::steps::hint::Hint;
use crate::steps::history::Follow;
use crate::steps::hooks::Hooks;
use crate::steps::push::Pushed;
use crate::steps::ship::{Clear, Tell};
use crate::steps::values::{Batch, Head, Located};
use crate::steps::vet::Vet;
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
    /// `--take-over` holds for this graph.
    pub takes_over: bool,
    /// Hears how the task has ended, as soon as it has.
    pub on_end: Option<Rc<dyn Fn(TaskReport)>>,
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
        let located = self.plan.map((self.fetch.clone(), opened), |_| Ok(located));
        if self.is_attended {
            return located;
        }
        if !run.options.dry_run && !run.options.safe {
            self.batch.claims.require(self.id(), self.takes_over);
        }
        self.plan.if_needed().step(AwaitAnswer(self.batch.clone()), located)
    }

    /// Like [`Lane::open`], where an implementer may start. `labels` are those that chose the task.
    pub fn open_to_start(&self, labels: &[String]) -> Output<Located> {
        let vet = Vet { batch: self.batch.clone(), labels: labels.to_vec() };
        self.plan.if_needed().step(vet, self.open())
    }

    /// `head`, once an agent has had the run's hint.
    pub fn hinted(&self, head: Output<Head>) -> Output<Head> {
        if self.plan.run.options.hint.is_some() { self.plan.step(Hint, head) } else { head }
    }

    /// `pushed`, if it may land. Outside `ship`, the person who asks for the merge has said so.
    pub fn cleared(&self, pushed: Output<Pushed>) -> Output<Pushed> {
        if self.plan.run.options.is_shipping { self.plan.step(Clear, pushed) } else { pushed }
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
                    Kind::Waiting(awaited) => Error::waiting(awaited, why("waits")),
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
        self.end_after(last, self.plan.value(None));
    }

    /// Like [`Lane::end`], where `words` is what people had said when the task's work began.
    pub fn end_after(&self, last: impl Inputs<Halt>, words: Output<Option<Digest>>) {
        let (plan, options, is_merge) =
            (&self.plan, &self.plan.run.options, self.target == "merge");
        let mut last = plan.map(last, |_| Ok(()));
        let has_audience = options.is_shipping || plan.run.project.config.hooks.notify.is_some();
        if has_audience && !self.is_attended && !options.dry_run && !options.safe {
            let ending = plan.map((Outcome(last.clone()), words), |(result, words)| match result {
                Err(Halt::Failed(error)) => Ok((Some(error), words)),
                _ => Ok((None, words)),
            });
            let (batch, located) = (self.batch.clone(), self.located.clone());
            let told =
                plan.if_needed().step(Tell { batch, located, posts: options.is_shipping }, ending);
            last = plan.map((last, Outcome(told)), |_| Ok(()));
        }
        let last = plan.map(Outcome(last), move |result| match result {
            // Whoever asks for a merge wants it now.
            Err(Halt::Failed(error)) if is_merge && error.awaited().is_some() => {
                Err(Error { kind: Kind::Blocked, ..error }.into())
            }
            other => other,
        });
        let (batch, on_end) = (self.batch.clone(), self.on_end.clone());
        plan.map(plan.end(last, self.target, self.again()), move |report| {
            batch.claims.end(&report.id);
            on_end.inspect(|on_end| on_end(report));
            Ok(())
        });
    }

    /// Ends the lane of a task that a later graph of the run takes further.
    pub fn hand_over(&self) -> TaskReport {
        self.batch.claims.end(self.id());
        self.plan.hand_over()
    }
}
