//! What a person, or the agent that they watch, asks of the graph beyond a plain run.

use serde::{Deserialize, Serialize};
use wade_cache::{Digest, Manifest};

use crate::agents::hooks::Phase;
use crate::config::{Config, Mode};
use crate::git::CommitId;
use crate::manifest_kind::ManifestKind;
use crate::policy;
use crate::skills::{SessionKind, SkillFlags};
use crate::tasks::TaskId;

#[derive(Clone, Debug, Default)]
pub struct Attended {
    /// The task's branch, where the command was typed on one that wade may not know.
    pub branch: Option<String>,
    /// The session deals with a pull request's comments, and not with the task as a whole.
    pub on_comments: bool,
    pub skills: SkillFlags,
    /// A person has agreed to move work that is under way to another base.
    pub may_retarget: bool,
    /// A person chose to merge, so what `done` let through stays through.
    pub merges: bool,
    pub review: ReviewRequest,
    pub sync: SyncRequest,
    pub done: DoneRequest,
}

impl Attended {
    pub fn session(&self) -> SessionKind {
        if self.on_comments { SessionKind::ReviewPrComments } else { SessionKind::Implementation }
    }

    pub fn phase(&self) -> Phase {
        if self.on_comments { Phase::Review } else { Phase::Implement }
    }
}

#[derive(Clone, Debug, Default)]
pub struct ReviewRequest {
    pub mode: Option<Mode>,
    pub staged: bool,
    /// The caller has answered the prompt itself.
    pub acknowledges: bool,
}

#[derive(Clone, Debug, Default)]
pub struct SyncRequest {
    /// Give up on a conflict instead of leaving it to be resolved.
    pub aborts: bool,
    pub no_stash: bool,
}

#[derive(Clone, Debug, Default)]
pub struct DoneRequest {
    pub skip_review: bool,
    pub draft: bool,
    pub no_close: bool,
}

/// The decision that a commit's docs are up to date, or need no change.
pub fn docs_manifest(id: &TaskId, session: SessionKind, commit: CommitId) -> Manifest {
    ManifestKind::Docs
        .manifest()
        .with("task", id)
        .with("session", session.name())
        .with("commit", commit)
}

/// What a session knows of the review of one change, whoever the reviewer was.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reviewed {
    /// The prompt was printed, so a self-review can be acknowledged.
    Prompted,
    Acknowledged,
    Approved {
        tool: String,
        receipt: Digest,
        by_other_reviewer: bool,
    },
}

impl Reviewed {
    /// It holds only for the reviewer that `config` asks for, since a gate vouches for that one.
    pub fn manifest(
        config: &Config,
        task: Digest,
        change: Digest,
        skills: Option<String>,
    ) -> Manifest {
        ManifestKind::Reviewed
            .manifest()
            .with_all(policy::parts(config).get("review").map(|digest| ("policy", digest)))
            .with("task", task)
            .with("change", change)
            .with_all(skills.map(|skills| ("skills", skills)))
    }
}
