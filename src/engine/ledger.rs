//! A task's record, journal and history, as one run holds them.

use std::rc::Rc;

use wade_cache::Receipt;

use crate::error::Result;
use crate::journal::Journal;
use crate::project::Project;
use crate::state::{History, Lock, Record};
use crate::tasks::TaskId;

/// Nothing is written unless the task's lock is held.
pub struct Ledger {
    id: TaskId,
    lock: Option<Lock>,
    pub record: Rc<Record>,
    pub journal: Rc<Journal>,
    pub history: History,
    /// The record and the history as they are on disk.
    stored: (Option<Rc<Record>>, History),
}

impl Ledger {
    /// `record` holds for a task that has none stored.
    pub fn new(id: &TaskId, record: Record) -> Self {
        Self {
            id: id.clone(),
            lock: None,
            record: record.into(),
            journal: Rc::default(),
            history: History::default(),
            stored: Default::default(),
        }
    }

    /// Sets the journal's damaged entries aside, which are otherwise an error.
    pub fn salvage(&self, project: &Project) -> Result<()> {
        Journal::load(project, &self.id, true).map(drop)
    }

    pub fn load(&mut self, project: &Project, lock: Option<Lock>) -> Result<()> {
        let record = Record::load(&project.state, &self.id)?.map(Rc::new);
        if let Some(record) = &record {
            self.record = record.clone();
        }
        self.history = History::load(&project.state, &self.id)?;
        self.stored = (record, self.history.clone());
        self.lock = lock;
        self.journal = Journal::load(project, &self.id, false)?.into();
        Ok(())
    }

    pub fn is_held(&self) -> bool {
        self.lock.is_some()
    }

    /// Writes the record and the history, where they have changed.
    pub fn save(&mut self, project: &Project) -> Result<()> {
        if !self.is_held() {
            return Ok(());
        }
        // Until there is a worktree the record is only a proposal.
        if self.record.base_commit.is_some() && self.stored.0.as_ref() != Some(&self.record) {
            self.record.save(&project.state, &self.id)?;
            self.stored.0 = Some(self.record.clone());
        }
        if self.stored.1 != self.history {
            self.history.save(&project.state, &self.id)?;
            self.stored.1 = self.history.clone();
        }
        Ok(())
    }

    pub fn append(&mut self, project: &Project, entry: Receipt) -> Result<()> {
        Rc::make_mut(&mut self.journal).append(project, &self.id, entry)
    }

    pub fn reset_rounds(&mut self, project: &Project, why: &str) -> Result<()> {
        Rc::make_mut(&mut self.journal).reset_rounds(project, &self.id, why)
    }

    /// Saves, and lets go of the task.
    pub fn close(&mut self, project: &Project) -> Result<()> {
        let saved = self.save(project);
        self.lock = None;
        saved
    }
}
