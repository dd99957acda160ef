//! Every kind of manifest, and so of receipt and journal entry.

use strum::{Display, EnumString};
use wade_cache::Manifest;

/// A manifest with this field is true of one checkout alone.
pub const LOCAL_FIELD: &str = "checkout";

/// A kind's lowercase name is part of every key that is stored, so no variant can be renamed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum ManifestKind {
    Fetch,
    Task,
    Worktree,
    Hooks,
    Setup,
    /// An implementer's work.
    Launch,
    /// A fixer's work.
    Fix,
    /// An agent's work on review threads.
    Address,
    /// A merge of the base. In a journal, a resolver's work.
    Sync,
    /// That an agent's unpushed commits were replaced by one.
    Fold,
    /// The journal entry from which fix rounds are counted afresh.
    Reset,
    Check,
    /// That a check has failed on some inputs, to tell a flake by.
    Failed,
    /// That a check has lately failed and passed on the same inputs.
    Flake,
    /// The commit of what a check rewrote.
    Rewrite,
    /// An approval. In a journal, a rejection.
    Review,
    /// What a commit must pass, part by part.
    Policy,
    Gate,
    /// Finds the policy that a commit last passed.
    Gated,
    Push,
    Pr,
    /// That wade has resolved a review thread.
    Reply,
    Trigger,
    Merge,
    /// Where two branches conflict.
    Conflicts,
    /// How a task's last run ended.
    Ending,
    /// An agent's work up to a question, or up to declining the task.
    Question,
    /// An agent's failure, which `ship` does not pay to repeat.
    Failure,
    /// That the notify hook has heard of an event.
    Notified,
    /// What `ship` has paid agents in the last day.
    Spending,
    /// What a session must have done before `done`.
    Session,
    /// That a session has seen to the documentation.
    Docs,
    /// What a session knows of the review of one change.
    Reviewed,
}

impl ManifestKind {
    /// A manifest of this kind, with no fields yet.
    pub fn manifest(self) -> Manifest {
        Manifest::new(self.to_string())
    }

    /// `None` for a kind that only another version of wade knows.
    pub fn of(manifest: &Manifest) -> Option<Self> {
        manifest.kind().parse().ok()
    }

    pub fn is_kind_of(self, manifest: &Manifest) -> bool {
        Self::of(manifest) == Some(self)
    }

    /// Whether a receipt for `manifest` means something on another machine.
    pub fn is_shared(manifest: &Manifest) -> bool {
        use ManifestKind::{Check, Ending, Gate, Gated, Review, Spending};
        matches!(Self::of(manifest), Some(Check | Review | Gate | Gated | Ending | Spending))
            && manifest.get(LOCAL_FIELD).is_none()
    }
}
