//! Noticing that an earlier run died, and clearing what its git left in the shared directory.
//!
//! git removes its locks when it is asked to stop. Only a power cut or a kill of the whole process
//! tree leaves them, and then every later fetch fails.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tempfile::NamedTempFile;
use wade_graph::CancellationToken;

use super::{Record, State};
use crate::error::Result;
use crate::files;
use crate::git::{Repo, worktrees};

/// A live git holds a lock on a ref or the config for far less than this.
const STALE: Duration = Duration::from_secs(2);

/// A locked file that a run removes when it ends. One that nobody holds is a dead run's.
pub struct Presence {
    _file: NamedTempFile,
}

impl State {
    /// Notes that a run has begun. A state that cannot be written is for later steps to report.
    pub fn announce(&self) -> Option<Presence> {
        let directory = self.root.join("runs");
        fs::create_dir_all(&directory).ok()?;
        let file = NamedTempFile::new_in(directory).ok()?;
        file.as_file().lock().ok().map(|()| Presence { _file: file })
    }

    /// Removes the locks and half-registered worktrees of runs that died.
    pub async fn clear_up(&self, repo: &Repo, cancel: &CancellationToken) -> Result<()> {
        let is_dead =
            |path: &PathBuf| File::open(path).is_ok_and(|it| it.try_lock_shared().is_ok());
        let dead: Vec<_> = entries(&self.root.join("runs")).filter(is_dead).collect();
        let Some(since) = dead.iter().filter_map(|path| modified(path)).min() else {
            return Ok(());
        };
        let _lock = self.lock_repository(cancel).await?;
        let locks = shared_locks(&repo.common).into_iter();
        let locks = locks.filter_map(|path| Some((modified(&path)?, path)));
        // A lock from before the run began is somebody else's.
        let locks: Vec<_> = locks.filter(|(made, _)| *made >= since).collect();
        if let Some((newest, _)) = locks.iter().max() {
            tokio::time::sleep(STALE.saturating_sub(newest.elapsed().unwrap_or_default())).await;
        }
        for (_, path) in locks.iter().filter(|(made, path)| modified(path) == Some(*made)) {
            files::remove(path)?;
        }
        for id in self.task_ids().into_iter().filter(|id| !self.is_running(id)) {
            if let Some(record) = Record::load(self, &id)?.filter(|record| record.filling)
                && worktrees::registered(repo, &record.worktree).is_none()
            {
                worktrees::forget(repo, &record.worktree)?;
            }
        }
        dead.iter().try_for_each(|path| files::remove(path))
    }
}

fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn modified(path: &Path) -> Option<SystemTime> {
    fs::metadata(path).and_then(|metadata| metadata.modified()).ok()
}

/// The places of git's brief locks. An index is locked for as long as a person types a message.
fn shared_locks(common: &Path) -> Vec<PathBuf> {
    let named = ["config.lock", "packed-refs.lock", "packed-refs.new", "shallow.lock"];
    let mut locks = Vec::from(named.map(|name| common.join(name)));
    let mut pending = vec![common.join("refs"), common.join("reftable")];
    while let Some(path) = pending.pop() {
        match path.extension() {
            Some(extension) if extension == "lock" => locks.push(path),
            _ => pending.extend(entries(&path)),
        }
    }
    locks
}
