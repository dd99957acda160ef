//! What happened to a task on this machine, for `status` and `explain`. Nothing depends on it
//! being right, except that an unfinished run leads the next to repair the worktree.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use wade_cache::{Change, Manifest};

use super::State;
use crate::agents::Usage;
use crate::error::{Awaited, Result};
use crate::files;
use crate::git::{CommitId, TreeId};
use crate::tasks::TaskId;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    pub title: String,
    /// The node at work. It is still set after a run that was killed.
    pub working: Option<String>,
    pub ending: Option<Ending>,
    /// The last time that each step ran, whichever round it was in.
    pub nodes: IndexMap<String, NodeHistory>,
    pub spent: Vec<Spend>,
    /// Of the last run in which any node acted.
    pub timeline: Vec<Span>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum TaskStatus {
    Done,
    Failed,
    Blocked,
    Paused,
    Waiting,
    Planned,
}

/// How the last run left the task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ending {
    /// The target of that run, such as `implement`.
    pub target: String,
    pub status: TaskStatus,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waits_for: Option<Awaited>,
    pub reason: Option<String>,
    pub next: Option<String>,
    pub head: Option<CommitId>,
    pub pull_url: Option<String>,
}

/// When a node acted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub node: String,
    /// Since the Unix epoch.
    pub start_ms: u64,
    pub duration_ms: u64,
    pub failed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeHistory {
    pub manifest: Manifest,
    /// Why it ran, in words.
    pub why: String,
    /// How its manifest differed from the one before.
    pub changes: Vec<Change>,
    /// For a check, the tree that it ran on.
    pub tree: Option<TreeId>,
    pub failed: bool,
    /// Whether the last run found it cached.
    pub reused: bool,
}

/// One launch of an agent, finished or not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub node: String,
    pub tool: String,
    pub usage: Usage,
}

impl History {
    pub fn file(state: &State, id: &TaskId) -> PathBuf {
        state.task_file(id, "history.json")
    }

    pub fn load(state: &State, id: &TaskId) -> Result<Self> {
        Ok(files::read_json(&Self::file(state, id))?.unwrap_or_default())
    }

    pub fn save(&self, state: &State, id: &TaskId) -> Result<()> {
        files::write_json(&Self::file(state, id), self)
    }
}
