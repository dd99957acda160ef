//! What a node is called.

use std::fmt;

use serde::Serialize;
use strum::{Display, EnumMessage, IntoStaticStr, VariantArray};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Display, EnumMessage, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum NodeKind {
    Fetch,
    Task,
    Worktree,
    Hooks,
    Setup,
    Launch,
    Sync,
    Check,
    Commit,
    Review,
    Fix,
    Gate,
    Push,
    Pr,
    Trigger,
    Merge,
}

impl NodeKind {
    pub fn named(self, name: impl ToString) -> Label {
        Label { name: Some(name.to_string()), ..self.into() }
    }
}

/// Such as `check:test@1`.
#[derive(Clone, Debug)]
pub struct Label {
    pub kind: NodeKind,
    /// What tells it from other steps of its kind, such as the name of a check.
    pub name: Option<String>,
    /// Set for a node that is listed only if it turns out to be needed: its fix round, where
    /// round 0 finishes what an earlier run left.
    pub round: Option<u32>,
}

impl From<NodeKind> for Label {
    fn from(kind: NodeKind) -> Self {
        Self { kind, name: None, round: None }
    }
}

impl Label {
    /// Such as `check:test`: the same in every round.
    pub fn step(&self) -> String {
        match &self.name {
            Some(name) => format!("{}:{name}", self.kind),
            None => self.kind.to_string(),
        }
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.round {
            Some(round) => write!(f, "{}@{round}", self.step()),
            None => f.write_str(&self.step()),
        }
    }
}
