//! What this machine knows of a task's branch and worktree, and of steps that were cut short.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use wade_cache::{Digest, Manifest};

use super::State;
use crate::agents::{Reply, Usage};
use crate::error::Result;
use crate::files;
use crate::git::CommitId;
use crate::tasks::TaskId;

const FILE: &str = "record.json";

/// A record that is lost is made again from git, as for a branch that wade has never seen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub branch: String,
    /// The base at the bottom of its stack. Without one the task follows the main branch.
    pub base: Option<String>,
    /// Where the base stood in the last run.
    pub base_commit: Option<CommitId>,
    pub worktree: PathBuf,
    /// wade is making the worktree, so what it lacks is not a change.
    pub filling: bool,
    /// The first of the task's ten ports.
    pub port: Option<u16>,
    /// The branch holds an agent's work, so its hooks and scripts run confined.
    pub untrusted: bool,
    /// The setup that this worktree has had.
    pub setup: Option<Manifest>,
    /// An agent whose work is not in the journal yet.
    pub attempt: Option<Attempt>,
    /// A merge that is not committed yet.
    pub merge: Option<Merge>,
    /// What wade last pushed.
    pub pushed: Option<CommitId>,
    /// The commit whose work wade merged.
    pub landed: Option<CommitId>,
    /// The parent that the branch was last built on.
    pub stacked: Option<Stacked>,
    /// A commit was made without the project's hook.
    pub skipped_hook: bool,
    /// Untracked files of sessions, which are never committed.
    pub session_files: Vec<PathBuf>,
    /// The last attended conversation.
    pub session: Option<Conversation>,
    /// The changes that a session has had reviewed since one was last approved.
    pub review_passes: Vec<Digest>,
    /// The change that `done` let through without an approval, and how.
    pub waived: Option<(Digest, Waiver)>,
    /// Merging does not close the task.
    pub leaves_task_open: bool,
    /// The last commit of someone else's that was merged from the remote branch.
    pub theirs: Option<CommitId>,
    /// What the branch was built on, and has since been taken from under it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub withdrawn: Vec<Footing>,
    /// The tip of the remote branch that the branch was rebuilt from, and that the next push replaces.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replaces: Option<CommitId>,
    /// The unpushed commits that a check or the reviewer has refused.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<CommitId>,
    /// The title that wade last gave the pull request. Any other is a person's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_title: Option<String>,
    /// wade has closed the task, so if it is open, someone has reopened it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub closed: bool,
}

/// A commit that work was built on, and the branch that had it then.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Footing {
    pub branch: String,
    pub commit: CommitId,
    /// The branch is that of a task which this one depended on.
    pub is_parent: bool,
}

impl Footing {
    /// As a hidden line of a pull request, for the clones that have no record of it.
    pub fn marker(&self) -> String {
        let kind = if self.is_parent { "parent" } else { "base" };
        format!("<!-- wade:{kind} {} {} -->", self.commit, self.branch.replace('>', " "))
    }

    pub fn in_text(text: &str) -> Option<Self> {
        text.lines().find_map(|line| {
            let words = line.trim().strip_prefix("<!-- wade:")?.strip_suffix(" -->")?;
            let [kind @ ("parent" | "base"), commit, branch] =
                words.splitn(3, ' ').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            let (commit, branch) = (commit.parse().ok()?, branch.replace(' ', ">"));
            Some(Self { branch, commit, is_parent: kind == "parent" })
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub manifest: Manifest,
    pub from: CommitId,
    /// For a fix, what it was asked to fix.
    pub troubles: Vec<Trouble>,
    /// Set once the agent has succeeded, so that only committing is left and it is not paid again.
    pub reply: Option<Reply>,
    pub duration_ms: u64,
    /// The conversation of an agent that stopped short, for the next one to continue.
    #[serde(default)]
    pub conversation: Option<Conversation>,
    /// What people had said that it takes in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub heard: Vec<Digest>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub tool: String,
    pub session: String,
    /// What it has used so far, which some tools count again after a resume.
    pub usage: Usage,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stacked {
    pub task: TaskId,
    pub branch: String,
    pub commit: CommitId,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Merge {
    pub commit: CommitId,
    /// What is being merged, in words.
    pub name: String,
    pub conflicts: Vec<PathBuf>,
}

/// A reason for which work goes back to its agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trouble {
    /// Such as "check `test` exited with status 1".
    pub headline: String,
    /// The findings, or the end of the output.
    pub evidence: String,
}

impl Record {
    /// For a task that has none. If it has a worktree all the same, an agent may have been there.
    pub fn new(state: &State, id: &TaskId, branch: String, worktree: PathBuf) -> Self {
        Self { branch, worktree, untrusted: state.has_worktree(id), ..Self::default() }
    }

    pub fn load(state: &State, id: &TaskId) -> Result<Option<Self>> {
        let without_it = "without it, the next run finds the task's branch again and confines its \
            worktree; repeat any `--base` or `--no-close`";
        let record = files::read_vital_json::<Self>(&state.task_file(id, FILE), without_it)?;
        Ok(record.filter(|record| !record.branch.is_empty()))
    }

    /// What agents, checks and scripts are told of the task.
    pub fn variables(&self, id: &TaskId, base: Option<&str>) -> Vec<(&'static str, String)> {
        let mut variables = vec![("WADE_TASK", id.to_string())];
        variables.extend(base.map(|base| ("WADE_BASE", base.to_owned())));
        variables.extend(self.port.map(|port| ("WADE_PORT", port.to_string())));
        variables
    }

    pub fn save(&self, state: &State, id: &TaskId) -> Result<()> {
        files::write_json(&state.task_file(id, FILE), self)
    }
}

/// A way through the gate other than the review that the policy asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Waiver {
    Skipped,
    SelfReview,
    /// So many commits were reviewed, and the last was not approved.
    Capped(u32),
    /// A flag chose another reviewer than the config's.
    OtherReviewer,
}

impl fmt::Display for Waiver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Skipped => f.write_str("the review was skipped with `--skip-review`"),
            Self::SelfReview => f.write_str("it had only a self-review by its implementer"),
            Self::Capped(passes) => write!(
                f,
                "the review cap was reached after {}",
                crate::text::count(*passes as usize, "commit")
            ),
            Self::OtherReviewer => f.write_str("its reviewer was not the configured one"),
        }
    }
}
