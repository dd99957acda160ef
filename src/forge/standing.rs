//! Whether the forge will merge a pull request.

use super::PullState;
use crate::git::CommitId;

/// A pull request's prospects at one moment.
pub struct Standing {
    pub state: PullState,
    pub head: CommitId,
    /// Where its base branch stands.
    pub base: Option<CommitId>,
    pub uses_queue: bool,
    pub is_queued: bool,
    pub prospect: Prospect,
    pub ci: Ci,
}

/// The checks of the head, whether or not the forge requires them. Each counts by its latest run.
#[derive(Debug, Default)]
pub struct Ci {
    pub passed: Vec<String>,
    pub running: Vec<String>,
    pub failed: Vec<String>,
    /// Whether the tip of the base has any.
    pub runs_on_base: bool,
}

impl Ci {
    pub fn is_empty(&self) -> bool {
        self.passed.is_empty() && self.running.is_empty() && self.failed.is_empty()
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Prospect {
    Ready,
    /// For this, which will come by itself.
    Waiting(String),
    /// By a rule that the forge does not name. Checks that have not registered yet look the same.
    Held,
    /// For this reason, until a person acts.
    Blocked(String),
    /// A required check failed.
    Failed(String),
}
