//! wade's own files under `<git common dir>/wade/v1/`, which all worktrees share.

mod generated_files;
mod history;
mod landed;
mod last_status;
mod lock;
pub mod logs;
pub mod mirror;
mod ports;
mod record;
mod run_marker;
mod setup_runs;
mod unwatched;
mod withdrawal;
mod worktree_notes;

use std::path::{Path, PathBuf};

pub use generated_files::{GeneratedFiles, Maker};
pub use history::{Ending, History, NodeHistory, Span, Spend, TaskStatus};
pub use last_status::LastStatus;
pub use lock::Lock;
pub use mirror::Mirror;
pub use record::{Attempt, Conversation, Footing, Merge, Record, Stacked, Trouble, Waiver};
pub use run_marker::RunMarker;
pub use setup_runs::SetupRuns;
pub use withdrawal::{is_withdrawal, withdrawal};

use crate::files;
use crate::git::Checkout;
use crate::tasks::TaskId;

/// Stands for a task in `wade run gate`, which has none, and keeps its rejections.
pub const GATE_LANE: &str = "gate";

pub struct State {
    root: PathBuf,
    /// Keeps this process's tasks apart, so that only one at a time waits for the file lock.
    turn: tokio::sync::Mutex<()>,
}

impl State {
    pub fn new(common: &Path) -> Self {
        Self { root: common.join("wade/v1"), turn: tokio::sync::Mutex::new(()) }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The file `name` of a task.
    pub fn task_file(&self, id: &TaskId, name: &str) -> PathBuf {
        self.root.join("tasks").join(id.as_str()).join(name)
    }

    /// The file `name` of a checkout, whether or not it is a task's.
    pub fn checkout_file(&self, checkout: &Checkout, name: &str) -> PathBuf {
        match checkout.git_dir.file_name() {
            Some(linked) if !self.root.starts_with(&checkout.git_dir) => {
                self.root.join("worktrees").join(linked).join(name)
            }
            _ => self.root.join("main").join(name),
        }
    }

    /// The tasks that have state, numbers in their natural order.
    pub fn task_ids(&self) -> Vec<TaskId> {
        let entries = files::entries(&self.root.join("tasks"));
        let mut ids: Vec<TaskId> =
            entries.iter().filter_map(|path| files::name(path).parse().ok()).collect();
        ids.retain(|id| id.as_str() != GATE_LANE);
        ids.sort_by_key(|id| (id.as_str().len(), id.clone()));
        ids
    }
}
