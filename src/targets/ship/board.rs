//! Where each task of a `ship` run stands between passes, and which of them may go next.

use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use indexmap::IndexMap;
use jiff::Timestamp;
use petgraph::unionfind::UnionFind;
use wade_graph::CancellationToken;

use crate::engine::TaskReport;
use crate::error::{Cause, Error, Kind};
use crate::state::TaskStatus;
use crate::steps::values::Located;
use crate::tasks::{Task, TaskId, TaskState};

/// The longest that a task rests whose obstacle no poll shows.
const LONGEST_REST: Duration = Duration::from_secs(600);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// It is for the next pass to look at.
    Due,
    Tended,
    Ready,
    Landing,
    /// Until a poll shows a change, or else until then.
    Resting(Option<Timestamp>),
    /// It is closed, or has lost its label.
    Gone,
}

pub struct Entry {
    pub task: Rc<Task>,
    pub phase: Phase,
    /// It stays on the board whatever its labels.
    pub is_named: bool,
    /// Over all its passes.
    pub report: Option<TaskReport>,
    pub stopper: Option<CancellationToken>,
    pub has_landed: bool,
    /// It has changed since the pass that has it now may have looked.
    pub is_stale: bool,
    /// A pass could not even start with it among others.
    goes_alone: bool,
    parents: Vec<TaskId>,
    /// How often in a row it was stopped by something that may pass.
    setbacks: u32,
}

pub struct Board {
    pub entries: IndexMap<TaskId, Entry>,
    /// The first rest after a setback, which then doubles.
    pub poll: Duration,
}

impl Board {
    pub fn new(poll: Duration) -> Self {
        Self { entries: IndexMap::new(), poll }
    }

    /// Adds a task as due, or takes note of how it reads now.
    pub fn note(&mut self, task: Rc<Task>) -> &mut Entry {
        let entry = self.entries.entry(task.id.clone()).or_insert_with(|| Entry {
            task: task.clone(),
            phase: Phase::Due,
            is_named: false,
            report: None,
            stopper: None,
            has_landed: false,
            is_stale: false,
            goes_alone: false,
            parents: Vec::new(),
            setbacks: 0,
        });
        entry.parents = task.dependencies();
        entry.task = task;
        entry
    }

    pub fn begin(&mut self, located: Located, stopper: CancellationToken) -> &mut Entry {
        let entry = self.note(located.task);
        entry.stopper = Some(stopper);
        entry.goes_alone = false;
        if entry.phase != Phase::Landing {
            entry.phase = Phase::Tended;
        }
        entry
    }

    pub fn ready(&mut self, report: TaskReport) {
        let entry = &mut self.entries[&report.id];
        entry.phase = Phase::Ready;
        entry.add(report);
    }

    pub fn end(&mut self, report: TaskReport) {
        let (id, has_landed) = (report.id.clone(), report.status == TaskStatus::Done);
        let entry = &mut self.entries[&id];
        if entry.is_still_held(&report) {
            entry.phase = Phase::Resting(None);
            return;
        }
        let is_news = has_landed && !entry.has_landed;
        entry.has_landed = has_landed;
        entry.phase = match &report.error {
            Some(error)
                if error.is_outage()
                    || error.is(Cause::Login)
                    || (matches!(error.kind, Kind::Blocked | Kind::Paused)
                        && error.retry_at.is_none()) =>
            {
                let rest = self.poll.saturating_mul(1 << entry.setbacks.min(16));
                entry.setbacks += 1;
                Phase::Resting(Some(Timestamp::now() + rest.min(LONGEST_REST)))
            }
            error => {
                entry.setbacks = 0;
                Phase::Resting(error.as_ref().and_then(|error| error.retry_at))
            }
        };
        if entry.task.state == TaskState::Closed
            && !report.error.as_ref().is_some_and(Error::is_outage)
        {
            entry.phase = Phase::Gone;
        }
        if std::mem::take(&mut entry.is_stale) && !has_landed {
            entry.wake();
        }
        entry.add(report);
        if is_news {
            // It may have been all that held its children.
            let children = self.entries.values_mut().filter(|it| it.parents.contains(&id));
            children
                .filter(|it| it.report.as_ref().is_some_and(|it| it.status == TaskStatus::Blocked))
                .for_each(Entry::wake);
        }
    }

    /// Notes that a pass over `ids` could not start. One task may be the cause, so they part.
    pub fn refuse(&mut self, ids: &[TaskId], error: &Error) {
        let may_be_one = ids.len() > 1 && error.kind == Kind::Usage;
        for id in ids {
            let entry = &mut self.entries[id];
            if may_be_one {
                entry.goes_alone = true;
                entry.phase = Phase::Due;
            } else {
                let mut report = TaskReport::new(id, &entry.task.title);
                report.stop(error.clone(), format!("wade run ship {id}"));
                self.end(report);
            }
        }
    }

    /// For each entry, the first of those that dependencies join it to. They share branches, so
    /// only one pass at a time has any of them.
    fn families(&self) -> Vec<usize> {
        let mut joined = UnionFind::new(self.entries.len());
        for (at, entry) in
            self.entries.values().enumerate().filter(|(_, it)| it.phase != Phase::Gone)
        {
            for parent in entry.parents.iter().filter_map(|id| self.entries.get_index_of(id)) {
                joined.union(at, parent);
            }
        }
        joined.into_labeling()
    }

    fn families_in(&self, families: &[usize], phases: &[Phase]) -> HashSet<usize> {
        let members = self.entries.values().zip(families);
        members
            .filter(|(entry, _)| phases.contains(&entry.phase))
            .map(|(_, &family)| family)
            .collect()
    }

    pub fn has(&self, phase: Phase) -> bool {
        self.entries.values().any(|entry| entry.phase == phase)
    }

    /// The tasks to land together, which count as landing from now on.
    pub fn take_ready(&mut self) -> Vec<TaskId> {
        let families = self.families();
        let busy = self.families_in(&families, &[Phase::Tended]);
        let mut ids = Vec::new();
        for (entry, family) in self.entries.values_mut().zip(families) {
            if entry.phase == Phase::Ready && !busy.contains(&family) {
                entry.phase = Phase::Landing;
                ids.push(entry.task.id.clone());
            }
        }
        ids
    }

    /// The tasks to tend, for each pass to start, which count as tended from now on.
    pub fn take_due(&mut self) -> Vec<Vec<TaskId>> {
        let families = self.families();
        let busy = self.families_in(&families, &[Phase::Tended, Phase::Ready, Phase::Landing]);
        let due = self.families_in(&families, &[Phase::Due]);
        let (mut together, mut passes) = (Vec::new(), Vec::new());
        for (entry, family) in self.entries.values_mut().zip(families) {
            let is_along = matches!(entry.phase, Phase::Resting(_)) && !entry.has_landed;
            if due.contains(&family)
                && !busy.contains(&family)
                && (entry.phase == Phase::Due || is_along)
            {
                entry.phase = Phase::Tended;
                let id = entry.task.id.clone();
                if entry.goes_alone { passes.push(vec![id]) } else { together.push(id) }
            }
        }
        passes.push(together);
        passes.retain(|ids| !ids.is_empty());
        passes
    }

    pub fn wake_rested(&mut self, now: Timestamp) {
        let has_rested =
            |it: &&mut Entry| matches!(it.phase, Phase::Resting(Some(until)) if until <= now);
        self.entries.values_mut().filter(has_rested).for_each(Entry::wake);
    }

    /// Whether each task has landed or failed, or stands on one that has failed.
    pub fn is_settled(&self, is_budget_spent: bool) -> bool {
        self.entries.values().all(|entry| {
            match (entry.phase, entry.report.as_ref().and_then(|it| it.error.as_ref())) {
                (Phase::Gone, _) | (Phase::Resting(_), None) => true,
                (Phase::Resting(_), Some(error)) if error.is(Cause::Parent) => true,
                (Phase::Resting(_), Some(error)) => match error.kind {
                    Kind::Paused => is_budget_spent,
                    Kind::Waiting(_) | Kind::Blocked => false,
                    _ => !error.is_outage(),
                },
                _ => false,
            }
        })
    }
}

impl Entry {
    pub fn wake(&mut self) {
        if matches!(self.phase, Phase::Resting(_) | Phase::Gone) {
            self.phase = Phase::Due;
        }
    }

    /// Stops its agent or its checks. A landing is left to end, since it closes the task itself.
    pub fn stop(&self) {
        if let (Phase::Tended, Some(stopper)) = (self.phase, &self.stopper) {
            stopper.cancel();
        }
    }

    /// Whether `report` is of a second look that was interrupted, and so says less than the first.
    fn is_still_held(&self, report: &TaskReport) -> bool {
        let was_held = self.report.as_ref().is_some_and(|earlier| earlier.error.is_some());
        let is_interrupted = report.error.as_ref().is_some_and(|it| it.kind == Kind::Interrupted);
        was_held && is_interrupted && report.timeline.is_empty()
    }

    /// Takes `report` as the task's, with what its earlier passes took.
    fn add(&mut self, mut report: TaskReport) {
        self.stopper = None;
        if let Some(mut earlier) = self.report.take() {
            report.cost.usd += earlier.cost.usd;
            report.cost.unknown_launches += earlier.cost.unknown_launches;
            report.duration_ms += earlier.duration_ms;
            earlier.timeline.append(&mut report.timeline);
            report.timeline = earlier.timeline;
            report.pr = report.pr.or(earlier.pr);
            report.head = report.head.or(earlier.head);
        }
        self.report = Some(report);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_interrupted_second_look_leaves_a_task_blocked() {
        let id: TaskId = "42".parse().unwrap();
        let mut board = Board::new(Duration::from_secs(1));
        board.note(Task::new(id.clone()).into());
        for error in [Error::blocked("it is claimed"), Error::interrupted()] {
            board.refuse(std::slice::from_ref(&id), &error);
        }
        assert_eq!(board.entries[&id].report.as_ref().unwrap().status, TaskStatus::Blocked);
    }
}
