//! The nodes of one task: its stored state while the run holds it, and its report.

use std::cell::RefCell;

use wade_graph::CancellationToken;

use super::event::Event;
use super::label::NodeKind;
use super::ledger::Ledger;
use super::report::TaskReport;
use super::run::Run;
use crate::error::{Error, Kind, Result};
use crate::state::{Ending, Record};
use crate::tasks::TaskId;

pub struct Lane {
    pub id: TaskId,
    pub ledger: RefCell<Ledger>,
    pub report: RefCell<TaskReport>,
    /// Cancelled with the run, or alone.
    pub cancel: CancellationToken,
}

impl Lane {
    /// `record` holds for a task that has none stored.
    pub fn new(run: &Run, report: TaskReport, record: Record) -> Self {
        let id = report.id.clone();
        Self {
            ledger: Ledger::new(&id, record).into(),
            report: report.into(),
            id,
            cancel: run.cancel.child_token(),
        }
    }

    /// Takes the task's lock, and reads its state now that nobody else can change it.
    pub async fn open(&self, run: &Run) -> Result<()> {
        let (project, options, id) = (&run.project, &run.options, &self.id);
        if options.dry_run {
            return self.ledger.borrow_mut().load(project, None);
        }
        let Some(lock) = project.state.lock_task(id).await? else {
            return Err(Error::blocked("another wade is working on this task")
                .next(format!("wade logs {id} --follow")));
        };
        let mut ledger = self.ledger.borrow_mut();
        if options.redoes(NodeKind::Launch) || options.redoes(NodeKind::Fix) {
            ledger.salvage(project)?;
        }
        ledger.load(project, Some(lock))?;
        ledger.history.title.clone_from(&self.report.borrow().title);
        if options.redoes(NodeKind::Fix) {
            ledger.reset_rounds(project, "--redo fix")?;
        }
        Ok(())
    }

    /// Lets go of a task that a later graph of the run takes further.
    pub fn hand_over(&self, run: &Run) {
        let mut ledger = self.ledger.borrow_mut();
        ledger.history.working = None;
        ledger.close(&run.project).unwrap_or_else(|error| run.warn(error.message));
    }

    /// Records how the task ended in `target`, and lets go of it. `again` repeats the command.
    pub fn end(&self, run: &Run, target: &str, again: String, error: Option<Error>) {
        let (mut report, mut ledger) = (self.report.borrow_mut(), self.ledger.borrow_mut());
        report.branch = Some(ledger.record.branch.clone());
        report.worktree = Some(ledger.record.worktree.clone());
        if let Some(mut error) = error {
            if error.kind == Kind::Interrupted && !run.cancel.is_cancelled() {
                error =
                    Error::blocked("it was stopped, since its task was closed or lost its label");
            }
            if error.awaited().is_none() {
                run.note_failure(Some(&self.id));
            }
            report.stop(run.ending(error), again);
        }
        ledger.history.working = None;
        if !report.timeline.is_empty() {
            ledger.history.timeline.clone_from(&report.timeline);
        }
        ledger.history.ending = Some(Ending {
            target: target.into(),
            status: report.status,
            waits_for: report.waits_for,
            reason: report.error.as_ref().map(|error| error.message.clone()),
            next: report.next.clone(),
            head: report.head,
            pull_url: report.pr.as_ref().map(|pull| pull.url.clone()),
        });
        ledger.close(&run.project).unwrap_or_else(|error| run.warn(error.message));
        run.say(Event::TaskEnded(&report));
    }
}
