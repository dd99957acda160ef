//! The result of a run, real or dry. The table, the graph and the JSON all render this one value.

use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use wade_cache::{Digest, Receipt};
use wade_graph::{Dag, NodeId};

use super::conflicts::Conflict;
use crate::agents::{Finding, Usage};
use crate::error::{Error, Kind};
use crate::forge::Pull;
use crate::git::{Checkout, CommitId};
use crate::journal::Work;
use crate::lifecycle::Said;
use crate::lifecycle::node::{Node, NodeKind};
use crate::state::{Span, TaskStatus};
use crate::tasks::{Task, TaskId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NodeStatus {
    Ran,
    /// Nothing needed doing.
    Cached,
    Failed,
    Skipped,
    Planned,
}

impl NodeStatus {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// Money, where some agents may not report theirs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Cost {
    pub usd: f64,
    /// Launches whose cost is not in `usd`.
    pub unknown_launches: u32,
}

impl Cost {
    fn absorb(&mut self, other: Self) {
        self.usd += other.usd;
        self.unknown_launches += other.unknown_launches;
    }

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
    pub label: String,
    #[serde(skip)]
    pub saved: Saved,
}

impl NodeReport {
    /// The report of a node that never started.
    pub fn skipped(node: &Node, task: Option<&TaskId>) -> Self {
        Self {
            id: task.map_or_else(|| node.label(), |task| format!("{task}/{}", node.label())),
            task: task.cloned(),
            kind: node.kind,
            name: node.name.clone(),
            status: NodeStatus::Skipped,
            key: None,
            duration_ms: 0,
            reason: None,
            needs: Vec::new(),
            label: node.label(),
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
    #[serde(skip)]
    pub timeline: Vec<Span>,
    /// The command that takes the task further.
    pub next: Option<String>,
    /// How far a finished task got, such as "pushed".
    #[serde(skip)]
    pub result: String,
    #[serde(skip)]
    pub error: Option<Error>,
    #[serde(skip)]
    pub seen: Option<Box<Seen>>,
}

/// What an attended command needs in order to go on from where the graph ended.
#[derive(Clone, Debug)]
pub struct Seen {
    pub task: Task,
    pub checkout: Option<Checkout>,
    pub pull: Option<Pull>,
    pub has_landed: bool,
    pub behind: Option<String>,
    pub events: Vec<serde_json::Value>,
    pub said: Option<Said>,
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
    /// `reports` has one entry for each node of `dag`. Rounds that were not needed are left out.
    pub fn new(
        dag: &Dag<Node>,
        mut reports: Vec<NodeReport>,
        tasks: Vec<TaskReport>,
        took: Duration,
    ) -> Self {
        let is_shown = |id: NodeId, report: &NodeReport| {
            dag[id].round.is_none() || report.status != NodeStatus::Skipped
        };
        for id in dag.ids() {
            let nearest_shown = |input: NodeId| match &reports[input.index()] {
                report if is_shown(input, report) => vec![report.id.clone()],
                report => report.needs.clone(),
            };
            reports[id.index()].needs =
                dag.inputs(id).into_iter().flat_map(nearest_shown).collect();
        }
        let nodes: Vec<_> = dag
            .ids()
            .zip(reports)
            .filter(|(id, report)| is_shown(*id, report))
            .map(|(_, report)| report)
            .collect();
        let (mut cost, mut saved) = (Cost::default(), Saved::default());
        tasks.iter().for_each(|task| cost.absorb(task.cost));
        for node in &nodes {
            saved.duration_ms += node.saved.duration_ms;
            saved.usd += node.saved.usd;
        }
        let duration_ms = took.as_millis() as u64;
        Self {
            version: 1,
            tasks,
            nodes,
            conflicts: Vec::new(),
            cost,
            saved,
            duration_ms,
            errors: Vec::new(),
        }
    }

    /// The summary of a run that `error` stopped before its graph was built.
    pub fn stopped(ids: &[TaskId], error: Error) -> Self {
        let task = |id: &TaskId| TaskReport {
            id: id.clone(),
            title: String::new(),
            status: if error.kind == Kind::Paused {
                TaskStatus::Paused
            } else {
                TaskStatus::Failed
            },
            reason: Some(error.to_string()),
            branch: None,
            base: None,
            head: None,
            worktree: None,
            pr: None,
            duration_ms: 0,
            cost: Cost::default(),
            next: error.next.clone(),
            result: String::new(),
            findings: Vec::new(),
            timeline: Vec::new(),
            error: None,
            seen: None,
        };
        Self {
            errors: vec![error.clone()],
            ..Self::new(&Dag::new(), Vec::new(), ids.iter().map(task).collect(), Duration::ZERO)
        }
    }

    /// Takes in a later pass over some of the same tasks.
    pub fn absorb(&mut self, later: Self) {
        for mut task in later.tasks {
            let Some(earlier) = self.tasks.iter_mut().find(|earlier| earlier.id == task.id) else {
                continue;
            };
            task.cost.absorb(earlier.cost);
            task.duration_ms += earlier.duration_ms;
            *earlier = task;
        }
        for node in later.nodes {
            match self.nodes.iter_mut().find(|earlier| earlier.id == node.id) {
                Some(earlier)
                    if earlier.status == NodeStatus::Ran && node.status == NodeStatus::Cached => {}
                Some(earlier) => *earlier = node,
                None => self.nodes.push(node),
            }
        }
        self.cost.absorb(later.cost);
        self.duration_ms += later.duration_ms;
    }

    /// A pause outranks a failure, since the run is not over until it has been resumed.
    pub fn exit_code(&self) -> u8 {
        let errors =
            self.errors.iter().chain(self.tasks.iter().filter_map(|task| task.error.as_ref()));
        let code =
            |error: &Error| if error.kind == Kind::Usage { 1 } else { error.kind.exit_code() };
        errors.map(code).max().unwrap_or(0)
    }
}
