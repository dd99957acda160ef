//! Freeing what wade has kept of tasks that have landed.

use std::time::Duration;

use wade_cache::Freed;
use walkdir::WalkDir;

use super::{Lock, Record, State};
use crate::error::Result;
use crate::files;

/// Files that exist nowhere else, and the word that the task has landed.
const KEPT: [&str; 3] = ["set-aside", "record.json", "lock"];

impl State {
    /// Deletes the journal, history and logs of each task that landed more than `keep` ago.
    pub fn prune_landed(&self, keep: Duration) -> Result<Freed> {
        let mut freed = Freed::default();
        for id in self.task_ids() {
            let Ok(Some(record)) = Record::load(self, &id) else { continue };
            let written =
                self.task_file(&id, "record.json").metadata().and_then(|it| it.modified());
            let is_old = written.is_ok_and(|time| time.elapsed().is_ok_and(|age| age >= keep));
            if record.landed.is_none() || record.worktree.exists() || !is_old {
                continue;
            }
            let Some(_lock) = Lock::try_take(&self.task_lock(&id))? else { continue };
            for path in files::entries(&self.task_file(&id, "")) {
                if !KEPT.contains(&files::name(&path).as_str()) {
                    let inside =
                        WalkDir::new(&path).into_iter().flatten().flat_map(|it| it.metadata());
                    for file in inside.filter(|it| it.is_file()) {
                        freed = Freed { files: freed.files + 1, bytes: freed.bytes + file.len() };
                    }
                    files::remove_any(&path)?;
                }
            }
        }
        Ok(freed)
    }
}
