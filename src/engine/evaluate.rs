//! The cache protocol, once for every step: inspect, look up, explain a miss, stop there in a dry
//! run, take the claims, act, keep the receipt, report.

use futures_util::FutureExt;
use tokio::sync::OwnedMutexGuard;
use wade_cache::{Manifest, Receipt};
use wade_graph::{Priority, Slot};

use super::context::Act;
use super::event::Event;
use super::report::{NodeReport, NodeStatus};
use super::run::Claim;
use super::step::{Done, Need, Next, Prior, Reported, Step, Todo};
use crate::error::{Cause, Error, Kind, Result};
use crate::git::TreeId;
use crate::globs::Inputs;
use crate::state::{NodeHistory, Span, TaskStatus};
use crate::text;

/// One node on its way.
pub struct Evaluation {
    act: Act,
    priority: Priority,
    manifest: Option<Manifest>,
    tree: Option<TreeId>,
    /// Why it has work to do.
    why: Option<String>,
    /// Held to the node's end, so that the run hears of a failure before the next agent starts.
    slots: Vec<Slot>,
    turn: Option<OwnedMutexGuard<()>>,
}

/// The step's output, or `None` where a dry run cannot know it.
pub async fn evaluate<S: Step>(
    step: &S,
    input: S::In,
    act: Act,
    priority: Priority,
    report: &mut NodeReport,
) -> Result<Option<S::Out>> {
    let mut node = Evaluation {
        act,
        priority,
        manifest: None,
        tree: None,
        why: None,
        slots: Vec::new(),
        turn: None,
    };
    let done = node.conclude(step, input).await.unwrap_or_else(Done::error);
    let result = match done.next {
        Next::Out(out) => Ok(Some(out)),
        Next::Error(error)
            if node.act.has_paid() && error.kind == Kind::Failed && error.cause.is_none() =>
        {
            Err(error.cause(Cause::Agent))
        }
        Next::Error(error) => Err(error),
        Next::Undecided => Ok(None),
        Next::Again(_) => unreachable!("`conclude` goes on until the step has ended"),
    };
    if let (Ok(Some(out)), Some(lane)) = (&result, &node.act.lane) {
        out.report(&mut lane.report.borrow_mut());
    }
    report.status = done.status;
    report.reason = done.reason;
    report.saved = done.saved;
    report.duration_ms = done.took.unwrap_or(node.act.took()).as_millis() as u64;
    node.end(report, result.as_ref().err());
    result
}

impl Evaluation {
    async fn conclude<S: Step>(&mut self, step: &S, mut input: S::In) -> Result<Done<S>> {
        let mut done = loop {
            let done = match step.inspect(&self.act, &input).await? {
                Need::Nothing(done) => done,
                Need::Work(todo) => self.satisfy(step, &input, todo).await?,
            };
            let Next::Again(changed) = done.next else { break done };
            input = changed;
            self.slots.clear();
            self.turn = None;
        };
        if done.manifest.is_some() {
            self.manifest = done.manifest.take();
        }
        if self.act.has_begun() && matches!(done.status, NodeStatus::Cached | NodeStatus::Skipped) {
            done.status = NodeStatus::Ran;
        }
        if self.act.run.options.dry_run {
            return Ok(done);
        }
        if let (Some((output, blobs)), Some(manifest)) = (done.receipt.take(), &self.manifest) {
            let receipt = Receipt { blobs, ..Receipt::new(manifest.clone(), output) };
            // A store that cannot be written, as inside a sandbox, costs only the reuse.
            let kept = self.act.project().keep(&receipt.took(self.act.took()));
            kept.or_else(|error| self.spare(error))?;
        }
        if let Next::Out(out) = &mut done.next {
            step.finish(&mut self.act, &input, out).await?;
        }
        Ok(done)
    }

    /// A task's receipts are its evidence. Those of other nodes only save time.
    fn spare(&self, error: Error) -> Result<()> {
        if self.act.lane.is_some() {
            return Err(error);
        }
        self.act.warn(error.message);
        Ok(())
    }

    async fn satisfy<S: Step>(
        &mut self,
        step: &S,
        input: &S::In,
        todo: Todo<S>,
    ) -> Result<Done<S>> {
        let Todo { manifest, alternative, work, prior, claims, tool, detail, assumed, files } =
            todo;
        self.manifest = Some(manifest.clone());
        self.tree = files.as_ref().map(|(tree, _)| *tree);
        let rests_on_receipt = matches!(prior, Prior::Receipt(_));
        self.why = match prior {
            Prior::Missing(Some(why)) => Some(why),
            _ if self.act.is_redo => Some(format!("`--redo {}` asks for it", self.act.label.kind)),
            Prior::Present(done) => return Ok(*done),
            Prior::Missing(None) => self.explain_miss(&manifest, files),
            Prior::Receipt(reuse) => {
                self.turn = Some(self.act.run.turn_for(manifest.key()).await);
                for key in alternative.iter().chain([&manifest]) {
                    if let Some(receipt) = self.act.project().receipt(key)?
                        && let Some(out) = reuse(&receipt)
                    {
                        return Ok(Done::cached(out).saving([&receipt]).keyed(receipt.manifest));
                    }
                }
                let refused =
                    alternative.as_ref().and_then(|it| self.act.project().refused_receipt(it));
                refused
                    .inspect(|why| self.act.warn(why))
                    .or_else(|| self.explain_miss(&manifest, files))
            }
        };
        if self.act.run.options.dry_run {
            return Ok(assumed.map_or_else(Done::undecided, Done::planned));
        }
        self.admit(&claims, tool.as_deref(), &detail).await?;
        let done = step.act(&mut self.act, input, work).await?;
        if done.status == NodeStatus::Failed && rests_on_receipt {
            // A pass from before `--redo` is no longer believed.
            for key in alternative.iter().chain([&manifest]) {
                self.act.project().forget(key).or_else(|error| self.spare(error))?;
            }
        }
        Ok(done)
    }

    /// Why there is no receipt, going by the last time that the step ran here.
    fn explain_miss(
        &self,
        manifest: &Manifest,
        files: Option<(TreeId, Vec<String>)>,
    ) -> Option<String> {
        let refused = self.act.project().refused_receipt(manifest);
        if let Some(why) = &refused {
            self.act.warn(why);
        }
        let Some(lane) = &self.act.lane else { return refused };
        let ledger = lane.ledger.borrow();
        let Some(last) = ledger.history.nodes.get(&self.act.label.step()) else {
            return refused.or(Some("it has not run before".into()));
        };
        if let (Some(old), Some((new, inputs))) = (last.tree, files)
            && let (Ok(changes), Ok(inputs)) =
                (self.act.repo().changes(old, new), Inputs::new(&inputs))
        {
            let mut paths: Vec<_> = changes.into_iter().map(|change| change.path).collect();
            paths.retain(|path| inputs.covers(path));
            if !paths.is_empty() {
                return Some(format!("{} changed", text::paths(&paths)));
            }
        }
        let changes = manifest.diff(&last.manifest);
        refused.or(Some(if !changes.is_empty() {
            format!("{} changed", text::list(changes.iter().map(|change| &change.field)))
        } else if last.failed {
            "it did not pass last time".into()
        } else {
            "its receipt is gone".into()
        }))
    }

    /// Waits for the claims, and begins unless the run has been stopped or its budget spent.
    async fn admit(&mut self, claims: &[Claim], tool: Option<&str>, detail: &str) -> Result<()> {
        let run = self.act.run.clone();
        let mut taking = std::pin::pin!(run.take(claims, self.priority));
        let mut slots = taking.as_mut().now_or_never();
        if slots.is_none() {
            run.say(Event::Queued { row: self.act.row(), node: &self.act.label.to_string() });
            slots = self.act.cancel().run_until_cancelled(taking).await;
        }
        self.slots = slots.unwrap_or_default();
        if self.act.cancel().is_cancelled() {
            return Err(Error::interrupted());
        }
        if let Some(tool) = tool {
            run.budget.admit(tool)?;
        }
        self.act.begin(detail)
    }

    fn end(mut self, report: &mut NodeReport, error: Option<&Error>) {
        let has_acted = self.act.has_begun();
        if let (Some(error), Some(_)) = (error, &self.act.speculation) {
            report.status = NodeStatus::Skipped;
            report.reason = Some(error.message.clone());
            return;
        }
        if let Some(error) = error {
            report.reason = Some(error.message.clone());
            if error.kind != Kind::Failed && !has_acted {
                report.status = NodeStatus::Skipped;
            } else if error.awaited().is_some() {
                report.status = NodeStatus::Ran;
            }
        }
        report.key = self.manifest.as_ref().map(Manifest::key);
        report.reason = report.reason.take().or(self.why.clone());
        let is_held = self.act.lane.as_ref().is_some_and(|lane| lane.ledger.borrow().is_held());
        if is_held && let Some(error) = error {
            self.act.log.line(format!("wade: {error}"));
        } else if is_held && has_acted && report.status == NodeStatus::Failed {
            self.act.log.line(format!("wade: {}", report.reason.as_deref().unwrap_or_default()));
        }
        self.remember(report);
        let run = &self.act.run;
        if error.is_some_and(|error| !error.may_pass() && error.awaited().is_none()) {
            run.note_failure(report.task.as_ref());
        }
        if !self.act.row().is_empty() {
            run.say(Event::NodeEnded { row: self.act.row(), report });
        }
    }

    /// Notes the node in its task's report and history, for `status`, `explain` and the next miss.
    fn remember(&mut self, report: &NodeReport) {
        let Some(lane) = &self.act.lane else { return };
        let (mut task, failed) = (lane.report.borrow_mut(), report.status == NodeStatus::Failed);
        if report.status == NodeStatus::Planned {
            task.status = TaskStatus::Planned;
        }
        let (nodes, step) = (&mut lane.ledger.borrow_mut().history.nodes, report.label.step());
        if !self.act.has_begun() {
            if let (Some(last), Some(_), None) =
                (nodes.get_mut(&step), report.key, report.label.round)
            {
                last.reused = report.status == NodeStatus::Cached;
            }
            return;
        }
        let duration_ms = report.duration_ms;
        let start_ms = (jiff::Timestamp::now().as_millisecond() as u64).saturating_sub(duration_ms);
        task.duration_ms += duration_ms;
        task.timeline.push(Span { node: report.label.to_string(), start_ms, duration_ms, failed });
        if let Some(manifest) = self.manifest.take() {
            let changes = nodes.get(&step).map(|last| manifest.diff(&last.manifest));
            let (changes, why) = (changes.unwrap_or_default(), self.why.take().unwrap_or_default());
            let last =
                NodeHistory { manifest, why, changes, tree: self.tree, failed, reused: false };
            nodes.insert(step, last);
        }
    }
}
