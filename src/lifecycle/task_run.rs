//! One task on its way through a run: what each of its nodes leaves for the next.

use std::path::{Path, PathBuf};
use std::time::Duration;

use wade_cache::Digest;
use wade_graph::Ticket;

use super::run::Run;
use super::summary::{Cost, TaskReport};
use super::world::Base;
use crate::error::{Error, Kind};
use crate::git::{Checkout, Sha};
use crate::state::{History, Journal, Lock, Record, TaskStatus, Trouble};
use crate::tasks::Task;

/// The files that wade and its agents keep in a worktree, unless the project tracks its own.
pub const SESSION_FILES: [&str; 5] =
    ["PLAN.md", SUMMARY_FILE, ".commit-msg", ".wade", ".wade-managed"];
pub const SUMMARY_FILE: &str = "PR-SUMMARY.md";

/// What has been shown of the present head. Each fix round starts afresh.
#[derive(Default)]
pub struct Proof {
    /// The keys of the receipts that passed, by step.
    pub passed: Vec<(String, Digest)>,
    pub troubles: Vec<Trouble>,
    /// The checks that did not pass.
    pub unpassed_checks: Vec<String>,
    /// A check changed tracked files, so the worktree no longer shows the head.
    pub modified_by_check: bool,
}

/// What a dry run cannot know without running.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Forecast {
    #[default]
    Known,
    /// A check or the review would run, so its result is open.
    Unproved,
    /// The node named here would change the branch.
    HeadMoves(String),
}

pub struct TaskRun {
    pub task: Task,
    /// `None` only if the fetch failed, and then no node that needs it starts.
    base: Option<Base>,
    pub record: Record,
    pub journal: Journal,
    pub history: History,
    /// The record and history as they are on disk.
    pub stored: (Option<Record>, History),
    pub lock: Option<Lock>,
    /// A place in the queue for agents, taken before the worktree is made so that order holds.
    pub ticket: Option<Ticket>,
    pub checkout: Option<Checkout>,
    /// The commit that nodes work on. Only wade's own steps move it.
    pub head: Option<Sha>,
    /// Paths that are never committed: session files and copied files.
    pub own_files: Vec<PathBuf>,
    /// The fix round in progress.
    pub round: u32,
    pub proof: Proof,
    pub forecast: Forecast,
    /// Its work is in the base, so nothing is left to do.
    pub landed: bool,
    /// The worktree was made in this run.
    pub fresh_worktree: bool,
    /// The worktree was seen to be clean in this run.
    pub seen_clean: bool,
    pub cost: Cost,
    pub busy: Duration,
    pub result: &'static str,
    pub error: Option<Error>,
    pub ended: bool,
}

impl TaskRun {
    pub fn new(task: Task, record: Record, base: Option<Base>) -> Self {
        Self {
            task,
            base,
            record,
            journal: Journal::default(),
            history: History::default(),
            stored: Default::default(),
            lock: None,
            ticket: None,
            checkout: None,
            head: None,
            own_files: Vec::new(),
            round: 0,
            proof: Proof::default(),
            forecast: Forecast::Known,
            landed: false,
            fresh_worktree: false,
            seen_clean: false,
            cost: Cost::default(),
            busy: Duration::ZERO,
            result: "",
            error: None,
            ended: false,
        }
    }

    pub fn base(&self) -> &Base {
        self.base.as_ref().expect("nodes that need the base follow the fetch")
    }

    pub fn head(&self) -> Sha {
        self.head.expect("nodes that need the head follow the worktree")
    }

    pub fn checkout(&self) -> &Checkout {
        self.checkout.as_ref().expect("nodes act only once there is a worktree")
    }

    pub fn owns(&self, path: &Path) -> bool {
        self.own_files.iter().any(|own| path.starts_with(own))
    }

    /// The command that continues this task.
    pub fn again(&self, run: &Run<'_>) -> String {
        format!("wade run {} {}{}", run.target.name(), self.task.id, run.options.repeated_flags())
    }

    pub fn report(&self, run: &Run<'_>) -> TaskReport {
        let status = match self.error.as_ref().map(|error| error.kind) {
            None if self.forecast != Forecast::Known => TaskStatus::Planned,
            None => TaskStatus::Done,
            Some(Kind::Usage | Kind::Failed) => TaskStatus::Failed,
            Some(Kind::Blocked) => TaskStatus::Blocked,
            Some(Kind::Paused | Kind::Interrupted) => TaskStatus::Paused,
        };
        TaskReport {
            id: self.task.id.clone(),
            title: self.task.title.clone(),
            status,
            reason: self.error.as_ref().map(Error::to_string),
            branch: self.record.branch.clone(),
            base: self.base.as_ref().map_or(&run.world.main_branch, |base| &base.name).clone(),
            head: self.head,
            worktree: self.record.worktree.clone(),
            pr: None,
            duration_ms: self.busy.as_millis() as u64,
            cost: self.cost,
            next: self
                .error
                .as_ref()
                .map(|error| error.next.clone().unwrap_or_else(|| self.again(run))),
            result: if self.landed { "landed" } else { self.result }.to_owned(),
            error: self.error.clone(),
        }
    }
}
