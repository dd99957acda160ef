//! The result of a run, real or dry. The table, the graph and the JSON all render this one value.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use wade_cache::{Digest, Receipt};

use super::label::{Label, NodeKind};
use crate::agents::{Finding, Usage};
use crate::error::{Awaited, Cause, Error, Kind};
use crate::git::CommitId;
use crate::journal::Work;
use crate::state::{Span, TaskStatus};
use crate::tasks::TaskId;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum NodeStatus {
    Ran,
    /// Nothing needed doing.
    Cached,
    Failed,
    Skipped,
    Planned,
}

/// Money, where some agents may not report theirs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Cost {
    pub usd: f64,
    /// Launches whose cost is not in `usd`.
    pub unknown_launches: u32,
}

impl Cost {
    pub fn add(&mut self, usage: &Usage) {
        match usage.usd {
            Some(usd) => self.usd += usd,
            None => self.unknown_launches += 1,
        }
    }
}

/// What reused receipts took when they were made.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Saved {
    pub duration_ms: u64,
    pub usd: f64,
}

impl Saved {
    pub fn add(&mut self, receipt: &Receipt) {
        self.duration_ms += receipt.duration_ms;
        self.usd += Work::of(receipt).and_then(|work| work.reply.usage.usd).unwrap_or(0.0);
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct NodeReport {
    pub id: String,
    pub task: Option<TaskId>,
    pub kind: NodeKind,
    pub name: Option<String>,
    pub status: NodeStatus,
    pub key: Option<Digest>,
    pub duration_ms: u64,
    /// Why it ran or would run, or why it failed or was skipped.
    pub reason: Option<String>,
    /// The ids of the nodes that it follows.
    pub needs: Vec<String>,
    #[serde(skip)]
    pub label: Label,
    #[serde(skip)]
    pub saved: Saved,
}

impl NodeReport {
    /// The report of a node that has not started.
    pub(super) fn new(label: Label, task: Option<&TaskId>) -> Self {
        Self {
            id: task.map_or_else(|| label.to_string(), |task| format!("{task}/{label}")),
            task: task.cloned(),
            kind: label.kind,
            name: label.name.clone(),
            status: NodeStatus::Skipped,
            key: None,
            duration_ms: 0,
            reason: None,
            needs: Vec::new(),
            label,
            saved: Saved::default(),
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct PullReport {
    pub number: u64,
    pub url: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct TaskReport {
    pub id: TaskId,
    pub title: String,
    pub status: TaskStatus,
    pub waits_for: Option<Awaited>,
    pub reason: Option<String>,
    pub branch: Option<String>,
    pub base: Option<String>,
    pub head: Option<CommitId>,
    pub worktree: Option<PathBuf>,
    pub pr: Option<PullReport>,
    pub duration_ms: u64,
    pub cost: Cost,
    /// What the reviewer asked for, if that is why it failed.
    pub findings: Vec<Finding>,
    /// What its agents were refused, each with the key that would allow it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refusals: Vec<String>,
    /// When each node that acted did so.
    #[serde(skip)]
    pub timeline: Vec<Span>,
    /// The command that takes the task further.
    pub next: Option<String>,
    /// How far a finished task got, such as "pushed".
    #[serde(skip)]
    pub result: &'static str,
    #[serde(skip)]
    pub error: Option<Error>,
}

impl TaskReport {
    pub fn new(id: &TaskId, title: &str) -> Self {
        Self {
            id: id.clone(),
            title: title.to_owned(),
            status: TaskStatus::Done,
            waits_for: None,
            reason: None,
            branch: None,
            base: None,
            head: None,
            worktree: None,
            pr: None,
            duration_ms: 0,
            cost: Cost::default(),
            findings: Vec::new(),
            refusals: Vec::new(),
            timeline: Vec::new(),
            next: None,
            result: "",
            error: None,
        }
    }

    /// Notes that `error` stopped the task. `again` is the command that repeats the run.
    pub fn stop(&mut self, error: Error, again: String) {
        self.status = match error.kind {
            Kind::Usage | Kind::Refused | Kind::Failed => TaskStatus::Failed,
            Kind::Blocked => TaskStatus::Blocked,
            Kind::Paused | Kind::Interrupted => TaskStatus::Paused,
            Kind::Waiting(_) => TaskStatus::Waiting,
        };
        self.waits_for = error.awaited();
        self.reason = Some(error.to_string());
        self.next = error.next.clone().or((!error.is(Cause::Protected)).then_some(again));
        self.error = Some(error);
    }

    /// The error that stopped the task, with the command that takes it further.
    pub fn failure(&self) -> Option<Error> {
        Some(Error { next: self.next.clone(), ..self.error.clone()? })
    }
}

/// Two finished tasks that will conflict with each other.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Conflict {
    pub tasks: [TaskId; 2],
    pub paths: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Summary {
    pub version: u32,
    pub tasks: Vec<TaskReport>,
    pub nodes: Vec<NodeReport>,
    pub conflicts: Vec<Conflict>,
    pub cost: Cost,
    pub saved: Saved,
    pub duration_ms: u64,
    /// Failures that belong to no task.
    #[serde(skip)]
    pub errors: Vec<Error>,
}

impl Summary {
    pub fn new(tasks: Vec<TaskReport>, nodes: Vec<NodeReport>) -> Self {
        let (mut cost, mut saved) = (Cost::default(), Saved::default());
        for task in &tasks {
            cost.usd += task.cost.usd;
            cost.unknown_launches += task.cost.unknown_launches;
        }
        for node in &nodes {
            saved.duration_ms += node.saved.duration_ms;
            saved.usd += node.saved.usd;
        }
        let (conflicts, errors) = Default::default();
        Self { version: 1, tasks, nodes, conflicts, cost, saved, duration_ms: 0, errors }
    }

    /// The summary of a run that `error` stopped before its graph was built.
    pub fn stopped(ids: &[TaskId], error: Error) -> Self {
        let status =
            if error.kind == Kind::Paused { TaskStatus::Paused } else { TaskStatus::Failed };
        let task = |id| TaskReport {
            status,
            reason: Some(error.to_string()),
            next: error.next.clone(),
            ..TaskReport::new(id, "")
        };
        let tasks = ids.iter().map(task).collect();
        Self { errors: vec![error], ..Self::new(tasks, Vec::new()) }
    }

    /// Whether the run pushed or merged anything.
    pub fn has_published(&self) -> bool {
        let mut ran = self.nodes.iter().filter(|node| node.status == NodeStatus::Ran);
        ran.any(|node| matches!(node.kind, NodeKind::Push | NodeKind::Merge))
    }

    /// A pause outranks a failure, since the run is not over until it has been resumed. A failure
    /// outranks a wait.
    pub fn exit_code(&self) -> u8 {
        let of_tasks = self.tasks.iter().filter_map(|task| task.error.as_ref());
        let rank = |kind: &Kind| match kind {
            Kind::Blocked => 0,
            Kind::Waiting(_) => 1,
            Kind::Usage | Kind::Failed => 2,
            Kind::Refused => 3,
            Kind::Paused => 4,
            Kind::Interrupted => 5,
        };
        match self.errors.iter().chain(of_tasks).map(|error| error.kind).max_by_key(rank) {
            None => 0,
            Some(Kind::Usage) => 1,
            Some(kind) => kind.exit_code(),
        }
    }
}
