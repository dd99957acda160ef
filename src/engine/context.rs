//! What a step is given: a view of the run to inspect with, and the means to act.

use std::cell::Cell;
use std::ops::Deref;
use std::path::PathBuf;
use std::rc::Rc;
use std::time::{Duration, Instant};

use wade_cache::Receipt;
use wade_graph::CancellationToken;

use super::event::Event;
use super::label::Label;
use super::lane::Lane;
use super::report::TaskReport;
use super::run::Run;
use crate::agents::Usage;
use crate::config::{Config, Profile};
use crate::error::Result;
use crate::git::{Git, Repo};
use crate::journal::Journal;
use crate::process::Log;
use crate::project::Project;
use crate::state::{History, Record, Spend, logs};

/// Reads the task's state, and has no way to change it.
#[derive(Clone)]
pub struct Look {
    pub run: Rc<Run>,
    pub label: Label,
    pub(super) lane: Option<Rc<Lane>>,
    pub(super) speculation: Option<CancellationToken>,
}

/// Also changes the task's state, and writes the node's log.
pub struct Act {
    look: Look,
    pub log: Log,
    /// Whether `--redo` asks for this node.
    pub is_redo: bool,
    /// When it began to act, after any wait for a slot.
    began: Option<Instant>,
    has_paid: Cell<bool>,
}

impl Look {
    pub fn project(&self) -> &Project {
        &self.run.project
    }

    pub fn repo(&self) -> &Repo {
        &self.run.project.repo
    }

    pub fn config(&self) -> &'static Config {
        self.run.project.config.get()
    }

    pub fn cancel(&self) -> &CancellationToken {
        let of_lane = self.lane.as_ref().map(|lane| &lane.cancel);
        self.speculation.as_ref().or(of_lane).unwrap_or(&self.run.cancel)
    }

    /// git in the main checkout, whose hooks and config are the user's own.
    pub fn git(&self) -> Git {
        self.repo().git().cancelled_by(self.cancel())
    }

    pub(super) fn lane(&self) -> &Lane {
        self.lane.as_ref().expect("a step that uses a task's state is wired into that task's lane")
    }

    pub fn record(&self) -> Rc<Record> {
        self.lane().ledger.borrow().record.clone()
    }

    pub fn journal(&self) -> Rc<Journal> {
        self.lane().ledger.borrow().journal.clone()
    }

    pub fn history(&self) -> History {
        self.lane().ledger.borrow().history.clone()
    }

    /// Reads the task's report, or adds to it.
    pub fn report<T>(&self, with: impl FnOnce(&mut TaskReport) -> T) -> T {
        with(&mut self.lane().report.borrow_mut())
    }

    pub fn logs_dir(&self) -> PathBuf {
        match &self.lane {
            Some(lane) => self.project().state.task_file(&lane.id, "logs"),
            None => self.project().state.checkout_file(&self.repo().here, "logs"),
        }
    }

    /// Where the node's events are shown. Empty for a node that serves the whole run.
    pub(super) fn row(&self) -> &str {
        match &self.lane {
            Some(lane) => lane.id.as_str(),
            None => self.label.name.as_deref().unwrap_or_default(),
        }
    }

    pub fn warn(&self, warning: impl AsRef<str>) {
        match &self.lane {
            Some(lane) => self.run.warn(format!("task {}: {}", lane.id, warning.as_ref())),
            None => self.run.warn(warning),
        }
    }

    pub fn tell(&self, words: &str) {
        self.run.say(Event::Note(words));
    }

    /// Says what the node's agent is doing.
    pub fn does(&self, what: &str) {
        self.run.say(Event::Action { row: self.row(), what });
    }

    /// Says that the node waits for something outside the run.
    pub fn waits_for(&self, what: &str) {
        self.run.say(Event::Waiting { row: self.row(), what });
    }
}

impl Deref for Act {
    type Target = Look;

    fn deref(&self) -> &Look {
        &self.look
    }
}

impl Act {
    pub(super) fn new(look: Look, is_redo: bool) -> Self {
        Self {
            log: logs::open(look.logs_dir(), &look.label.to_string()),
            look,
            is_redo,
            began: None,
            has_paid: Cell::new(false),
        }
    }

    pub fn has_begun(&self) -> bool {
        self.began.is_some()
    }

    pub(super) fn has_paid(&self) -> bool {
        self.has_paid.get()
    }

    pub fn took(&self) -> Duration {
        self.began.map(|began| began.elapsed()).unwrap_or_default()
    }

    /// Changes the task's record, and writes it.
    pub fn update(&self, change: impl FnOnce(&mut Record)) -> Result<()> {
        let mut ledger = self.lane().ledger.borrow_mut();
        change(Rc::make_mut(&mut ledger.record));
        ledger.save(self.project())
    }

    /// Adds an entry to the task's journal.
    pub fn append(&self, entry: Receipt) -> Result<()> {
        self.lane().ledger.borrow_mut().append(self.project(), entry)
    }

    /// Gives the task all its fix rounds again.
    pub fn reset_rounds(&self, why: &str) -> Result<()> {
        self.lane().ledger.borrow_mut().reset_rounds(self.project(), why)
    }

    /// Books what one launch of an agent used, whether or not it succeeded.
    pub fn book(&self, tool: &str, usage: &Usage) {
        self.has_paid.set(true);
        if let Some(lane) = &self.lane {
            lane.report.borrow_mut().cost.add(usage);
            let spend = Spend { node: self.label.step(), tool: tool.into(), usage: usage.clone() };
            lane.ledger.borrow_mut().history.spent.push(spend);
        }
        if let Some(usd) = usage.usd {
            self.run.budget.spend(usd).unwrap_or_else(|error| self.warn(error.message));
            self.run.say(Event::Spent { row: self.row(), usd });
        }
    }

    /// Keeps something that an agent was refused, for the run's summary.
    pub fn note_refusal(&self, refusal: String) {
        let refusals = &mut self.lane().report.borrow_mut().refusals;
        if !refusals.contains(&refusal) {
            refusals.push(refusal);
        }
    }

    /// Lets one more agent start in a node that is at work, if the budget allows it.
    pub fn start(&mut self, agent: &Profile) -> Result<()> {
        self.run.budget.admit(&agent.tool)?;
        self.begin(&agent.to_string())
    }

    /// Says that the node starts to act, and notes that for a run that finds it killed.
    pub(super) fn begin(&mut self, detail: &str) -> Result<()> {
        self.began.get_or_insert_with(Instant::now);
        let node = self.label.to_string();
        self.run.say(Event::Working { row: self.row(), node: &node, detail });
        let Some(lane) = &self.lane else { return Ok(()) };
        let mut ledger = lane.ledger.borrow_mut();
        ledger.history.working = Some(node);
        ledger.save(self.project())
    }
}
