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
