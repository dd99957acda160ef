//! A node of a run's graph.

use clap::ValueEnum;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum NodeKind {
    Fetch,
    Task,
    Worktree,
    Hooks,
    Setup,
    Launch,
    Sync,
    Check,
    Review,
    Fix,
    Gate,
    Push,
    Pr,
    Trigger,
    Merge,
}

impl NodeKind {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// Whether the node changes the world, and so probes it instead of trusting a receipt.
    pub fn is_effect(self) -> bool {
        matches!(
            self,
            Self::Worktree
                | Self::Hooks
                | Self::Setup
                | Self::Sync
                | Self::Push
                | Self::Pr
                | Self::Trigger
                | Self::Merge
        )
    }
}

#[derive(Clone, Debug)]
pub struct Node {
    /// The task's position in the run. `None` for a node that serves them all.
    pub task: Option<usize>,
    pub kind: NodeKind,
    /// The name of a check, or what a fix or a pr node is about.
    pub name: Option<String>,
    /// Set for a node that runs only if it turns out to be needed: the fix round that it belongs
    /// to, where round 0 finishes what an earlier run left.
    pub round: Option<u32>,
}

impl Node {
    pub fn new(task: Option<usize>, kind: NodeKind) -> Self {
        Self { task, kind, name: None, round: None }
    }

    /// Such as `check:test`: the same in every round.
    pub fn step(&self) -> String {
        self.name
            .as_ref()
            .map_or_else(|| self.kind.name(), |name| format!("{}:{name}", self.kind.name()))
    }

    /// Such as `check:test@1`: unique within a task.
    pub fn label(&self) -> String {
        self.round.map_or_else(|| self.step(), |round| format!("{}@{round}", self.step()))
    }
}
