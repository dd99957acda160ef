//! One task on its way through a run: what each of its nodes leaves for the next.

use std::path::{Path, PathBuf};
use std::time::Duration;

use wade_cache::Digest;
use wade_graph::{Slot, Ticket};

use super::forge::pulls::no_open_pull;
use super::forge::threads::Remark;
use super::report::summary::{Cost, PullReport, Seen, TaskReport};
use super::run::Run;
use super::stack::Base;
use super::{Said, Target};
use crate::agents::Finding;
use crate::error::{Error, Kind, Result};
use crate::forge::Pull;
use crate::git::{Checkout, CommitId};
use crate::journal::Journal;
use crate::policy::Waiver;
use crate::project::Project;
use crate::state::{History, Lock, Record, Span, TaskStatus, Trouble};
use crate::tasks::{Task, TaskId};

/// The files that wade and its agents keep in a worktree, unless the project tracks its own.
pub const SESSION_FILES: [&str; 5] =
    ["PLAN.md", SUMMARY_FILE, ".commit-msg", ".wade", ".wade-managed"];
pub const SUMMARY_FILE: &str = "PR-SUMMARY.md";

/// What has been shown of the present head. Each fix round starts afresh.
#[derive(Default)]
pub struct Proof {
    /// The keys of the receipts that passed, by step.
    pub passed: Vec<(String, Digest)>,
    /// The tool that approved the change.
    pub reviewer: Option<String>,
    pub waiver: Option<Waiver>,
    /// What the reviewer asked for, if it refused the change.
    pub findings: Vec<Finding>,
    pub troubles: Vec<Trouble>,
    /// The checks that did not pass.
    pub unpassed_checks: Vec<String>,
    /// A check changed tracked files, so the worktree no longer shows the head.
    pub modified_by_check: bool,
    /// The worktree has a person's unfinished edits or merge, so nothing can be checked in it.
    pub is_unsettled: bool,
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

/// A task's record and history as they are on disk.
#[derive(Default)]
pub struct Stored {
    pub record: Option<Record>,
    pub history: History,
}

/// Why nothing is left to do for a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Finish {
    /// Its base had its work already.
    Landed,
    /// This run has merged it.
    Merged,
    /// Someone closed it as done.
    Closed,
}

impl Finish {
    fn word(self) -> &'static str {
        match self {
            Self::Landed => "landed",
            Self::Merged => "merged",
            Self::Closed => "closed",
        }
    }
}

pub struct TaskRun {
    pub task: Task,
    /// The tasks that it depends on.
    pub parents: Vec<TaskId>,
    /// Settled by the worktree node, once the parents have got far enough.
    pub base: Option<Base>,
    /// The branch's open pull request or, with none, its latest.
    pub pull: Option<Pull>,
    /// The review threads that are open.
    pub remarks: Vec<Remark>,
    pub record: Record,
    pub journal: Journal,
    pub history: History,
    pub stored: Stored,
    pub lock: Option<Lock>,
    /// A place in the queue for agents, taken before the worktree is made so that order holds.
    pub ticket: Option<Ticket>,
    /// Its turn to merge.
    pub turn: Option<Slot>,
    pub checkout: Option<Checkout>,
    /// The commit that nodes work on. Only wade's own steps move it.
    pub head: Option<CommitId>,
    /// Paths that are never committed: session files and copied files.
    pub own_files: Vec<PathBuf>,
    /// The fix round in progress.
    pub round: u32,
    pub proof: Proof,
    pub forecast: Forecast,
    pub landed: Option<Finish>,
    /// This run has pushed the head.
    pub pushed_now: bool,
    /// The worktree was made in this run.
    pub fresh_worktree: bool,
    /// The worktree was seen to be clean in this run.
    pub seen_clean: bool,
    /// For a session: why the branch could not catch up.
    pub behind: Option<String>,
    /// For a session: the steps of its sync, as wade-cli's JSON events.
    pub events: Vec<serde_json::Value>,
    /// For a session: what came of its review.
    pub said: Option<Said>,
    /// For a session: the head had a docs decision before any sync.
    pub had_docs: bool,
    pub cost: Cost,
    pub busy: Duration,
    /// When each node that acted did so.
    pub timeline: Vec<Span>,
    pub result: &'static str,
    pub error: Option<Error>,
    pub ended: bool,
}

impl TaskRun {
    pub fn new(task: Task, record: Record, pull: Option<Pull>, parents: Vec<TaskId>) -> Self {
        Self {
            task,
            parents,
            base: None,
            pull,
            remarks: Vec::new(),
            turn: None,
            pushed_now: false,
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
            landed: None,
            fresh_worktree: false,
            seen_clean: false,
            behind: None,
            events: Vec::new(),
            said: None,
            had_docs: false,
            cost: Cost::default(),
            busy: Duration::ZERO,
            timeline: Vec::new(),
            result: "",
            error: None,
            ended: false,
        }
    }

    pub fn base(&self) -> &Base {
        self.base.as_ref().expect("nodes that need the base follow the worktree")
    }

    pub fn head(&self) -> CommitId {
        self.head.expect("nodes that need the head follow the worktree")
    }

    pub fn checkout(&self) -> &Checkout {
        self.checkout.as_ref().expect("nodes act only once there is a worktree")
    }

    pub fn open_pull(&self) -> Option<&Pull> {
        self.pull.as_ref().filter(|pull| pull.is_open())
    }

    pub fn require_open_pull(&self) -> Result<&Pull> {
        self.open_pull().ok_or_else(|| no_open_pull(&self.task.id))
    }

    pub fn owns(&self, path: &Path) -> bool {
        self.own_files.iter().any(|own| path.starts_with(own))
    }

    /// Writes the record and the history, if this run holds the task and they have changed.
    pub fn save(&mut self, project: &Project) -> Result<()> {
        if self.lock.is_none() {
            return Ok(());
        }
        // Until there is a worktree the record is only a proposal.
        if self.record.base_commit.is_some() && self.stored.record.as_ref() != Some(&self.record) {
            self.record.save(&project.state, &self.task.id)?;
            self.stored.record = Some(self.record.clone());
        }
        if self.stored.history != self.history {
            self.history.save(&project.state, &self.task.id)?;
            self.stored.history = self.history.clone();
        }
        Ok(())
    }

    /// The command that continues this task.
    pub fn again(&self, run: &Run<'_>) -> String {
        let (id, commands) = (&self.task.id, run.options.attended.phase().commands());
        match run.target {
            Target::Enter => format!("wade implement {id}"),
            Target::SessionReview => "wade review implementation".into(),
            Target::Sync | Target::Done => format!("{commands} {}", run.target.name()),
            target => format!("wade run {} {id}{}", target.name(), run.options.repeated_flags()),
        }
    }

    pub fn report(&self, run: &Run<'_>) -> TaskReport {
        let status = match self.error.as_ref().map(|error| error.kind) {
            None if self.forecast != Forecast::Known => TaskStatus::Planned,
            None => TaskStatus::Done,
            Some(Kind::Usage | Kind::Refused | Kind::Failed) => TaskStatus::Failed,
            Some(Kind::Blocked) => TaskStatus::Blocked,
            Some(Kind::Paused | Kind::Interrupted) => TaskStatus::Paused,
        };
        TaskReport {
            id: self.task.id.clone(),
            title: self.task.title.clone(),
            status,
            reason: self.error.as_ref().map(Error::to_string),
            branch: Some(self.record.branch.clone()),
            base: Some(
                self.base.as_ref().map_or(&run.world.main_branch, |base| &base.name).clone(),
            ),
            head: self.head,
            worktree: Some(self.record.worktree.clone()),
            pr: self
                .pull
                .as_ref()
                .map(|pull| PullReport { number: pull.number, url: pull.url.clone() }),
            duration_ms: self.busy.as_millis() as u64,
            cost: self.cost,
            findings: self.proof.findings.clone(),
            timeline: self.timeline.clone(),
            next: self
                .error
                .as_ref()
                .map(|error| error.next.clone().unwrap_or_else(|| self.again(run))),
            result: self.landed.map_or(self.result, Finish::word).to_owned(),
            error: self.error.clone(),
            seen: run.target.is_attended().then(|| {
                Box::new(Seen {
                    task: self.task.clone(),
                    checkout: self.checkout.clone(),
                    pull: self.pull.clone(),
                    has_landed: self.landed.is_some(),
                    behind: self.behind.clone(),
                    events: self.events.clone(),
                    said: self.said.clone(),
                })
            }),
        }
    }
}
