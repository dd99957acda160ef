//! Which task a worktree belongs to, and which config it is under.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Record, State};
use crate::error::{Error, Result};
use crate::files;
use crate::git::Checkout;
use crate::tasks::TaskId;

const OWNER: &str = "task";
const CONFIG_DIR: &str = "config-dir.json";

impl State {
    /// The subdirectory whose config a task's worktree was made under, and stays under.
    pub fn config_dir(&self, checkout: &Checkout) -> Result<Option<PathBuf>> {
        let without_it = "then run the task again from the directory that holds its config";
        files::read_vital_json(&self.checkout_file(checkout, CONFIG_DIR), without_it)
    }

    /// Notes whose worktree `checkout` is, and the subdirectory of its config.
    pub fn note_worktree(&self, checkout: &Checkout, id: &TaskId, config_dir: &Path) -> Result<()> {
        files::ensure(&self.checkout_file(checkout, OWNER), id.as_str().as_bytes())?;
        if !self.config_dir(checkout).is_ok_and(|noted| noted.unwrap_or_default() == config_dir) {
            files::write_json(&self.checkout_file(checkout, CONFIG_DIR), &config_dir)?;
        }
        Ok(())
    }

    pub(super) fn has_worktree(&self, id: &TaskId) -> bool {
        let is_its = |notes: &PathBuf| {
            fs::read_to_string(notes.join(OWNER)).is_ok_and(|owner| owner == id.as_str())
        };
        files::entries(&self.root.join("worktrees")).iter().any(is_its)
    }

    /// The task whose worktree `checkout` is. If its record is gone, the worktree is untrusted.
    pub fn task_at(&self, checkout: &Checkout) -> Result<Option<(TaskId, Record)>> {
        let path = self.checkout_file(checkout, OWNER);
        let Some(owner) = files::read(&path)? else { return Ok(None) };
        let id: TaskId = String::from_utf8_lossy(&owner).parse().map_err(|_| {
            Error::failed(format!("`{}` no longer names this worktree's task", path.display()))
                .hint("in the main checkout, run the task again")
                .next("wade worktree list")
        })?;
        let record = Record::load(self, &id)?
            .unwrap_or_else(|| Record::new(self, &id, String::new(), checkout.root.clone()));
        // The task's worktree may have been moved here, or this one may only have its old name.
        let is_elsewhere = record.worktree != checkout.root && record.worktree.exists();
        Ok((!is_elsewhere).then_some((id, record)))
    }

    /// Whether an agent may have been in `checkout`, which it is taken to have if wade cannot tell.
    pub fn is_untrusted(&self, checkout: &Checkout) -> bool {
        self.task_at(checkout).map_or(true, |task| task.is_some_and(|(_, record)| record.untrusted))
    }
}
