//! Whether the forge will merge a pull request.

use jiff::Timestamp;
use serde::Serialize;

use super::{Ci, PullState};
use crate::git::CommitId;
use crate::text;

/// A pull request's prospects at one moment.
#[derive(Debug)]
pub struct Standing {
    pub state: PullState,
    pub head: CommitId,
    /// Where its base branch stands.
    pub base: Option<CommitId>,
    pub uses_queue: bool,
    pub is_queued: bool,
    pub prospect: Prospect,
    /// The forge's own rules ask for an approval that it lacks.
    pub needs_approval: bool,
    pub ci: Ci,
    /// When it last changed, which is no earlier than its head was pushed.
    pub updated_at: Timestamp,
    /// `None` where the forge does not tell.
    pub size: Option<Size>,
}

/// How much a pull request changes.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Size {
    pub files: u64,
    pub added: u64,
    pub removed: u64,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Prospect {
    Ready,
    /// For this, which will come by itself.
    Waiting(String),
    /// Until its branch contains its base, for a rule or for a conflict.
    Behind,
    /// By a rule that the forge does not name. Checks that have not registered yet look the same.
    Held,
    /// For this reason, until a person acts.
    Blocked(String),
    /// A required check failed.
    Failed(String),
}

impl Prospect {
    /// The failure among the checks that a base requires, if there is one.
    pub(super) fn of_required_failure(required: &Ci) -> Option<Self> {
        let why = match (&required.failed[..], &required.stalled[..]) {
            ([], []) => return None,
            ([], stalled) => stalled.join(", and "),
            (failed, _) => format!("{} failed", text::list(failed)),
        };
        Some(Self::Failed(format!("the required check {why}")))
    }
}
