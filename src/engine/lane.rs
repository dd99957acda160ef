//! The nodes of one task: its stored state while the run holds it, and its report.

use std::cell::RefCell;

use super::event::Event;
use super::label::NodeKind;
use super::ledger::Ledger;
use super::report::TaskReport;
use super::run::Run;
use crate::error::{Error, Kind, Result};
use crate::state::{Ending, Record, TaskStatus};
use crate::tasks::TaskId;

pub struct Lane {
    pub id: TaskId,
    pub ledger: RefCell<Ledger>,
    pub report: RefCell<TaskReport>,
}

impl Lane {
    /// `record` holds for a task that has none stored.
    pub fn new(report: TaskReport, record: Record) -> Self {
        let id = report.id.clone();
        Self { ledger: Ledger::new(&id, record).into(), report: report.into(), id }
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

    /// Records how the task ended in `target`, and lets go of it. `again` repeats the command.
    pub fn end(&self, run: &Run, target: &str, again: String, error: Option<Error>) {
        let (mut report, mut ledger) = (self.report.borrow_mut(), self.ledger.borrow_mut());
        report.branch = Some(ledger.record.branch.clone());
        report.worktree = Some(ledger.record.worktree.clone());
        if let Some(error) = error {
            run.note_failure(Some(&self.id));
            let error = run.ending(error);
            report.status = match error.kind {
                Kind::Usage | Kind::Refused | Kind::Failed => TaskStatus::Failed,
                Kind::Blocked => TaskStatus::Blocked,
                Kind::Paused | Kind::Interrupted => TaskStatus::Paused,
            };
            report.reason = Some(error.to_string());
            report.next = Some(error.next.clone().unwrap_or(again));
            report.error = Some(error);
        }
        ledger.history.working = None;
        if !report.timeline.is_empty() {
            ledger.history.timeline.clone_from(&report.timeline);
        }
        ledger.history.ending = Some(Ending {
            target: target.into(),
            status: report.status,
            reason: report.error.as_ref().map(|error| error.message.clone()),
            next: report.next.clone(),
            head: report.head,
            pull_url: report.pr.as_ref().map(|pull| pull.url.clone()),
        });
        ledger.close(&run.project).unwrap_or_else(|error| run.warn(error.message));
        run.say(Event::TaskEnded(&report));
    }
}
