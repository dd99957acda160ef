//! Noticing that an earlier run did not end well, and clearing what its git left behind.
//!
//! git removes its locks when it is asked to stop. A power cut or a kill leaves them, and then
//! every later fetch fails.

use std::fs::{self, File};
use std::path::PathBuf;

use tempfile::NamedTempFile;
use wade_graph::CancellationToken;

use super::{Record, State};
use crate::error::Result;
use crate::files;
use crate::git::{Repo, locks, worktrees};

/// A locked file that stands for work with git. One that nobody holds is of work that went wrong.
pub struct RunMarker(Option<(File, PathBuf)>);

impl RunMarker {
    /// Notes that the work may lock the main checkout's index, which is otherwise left alone.
    pub fn may_commit_in_main(&self) {
        if let Some((file, _)) = &self.0 {
            file.set_len(1).ok();
        }
    }

    /// Says that the work has ended well. Even so, a git that it could do without may have died.
    pub async fn withdraw(self, repo: &Repo) {
        if let Some((file, path)) = self.0
            && let Ok(began) = file.metadata().and_then(|metadata| metadata.modified())
            && locks::shared(repo, began).await.is_empty()
        {
            fs::remove_file(path).ok();
        }
    }
}

impl State {
    /// Clears up after earlier work, and marks the start of new work.
    ///
    /// A state that cannot be written, or a lock that stays, is for later steps to report.
    pub async fn mark_run(&self, repo: &Repo, cancel: &CancellationToken) -> RunMarker {
        self.clear_up(repo, cancel).await.ok();
        let marker = || {
            fs::create_dir_all(self.markers()).ok()?;
            let file = NamedTempFile::new_in(self.markers()).ok()?;
            file.as_file().lock().ok()?;
            file.keep().ok()
        };
        RunMarker(marker())
    }

    /// Does `work` under a [`RunMarker`].
    pub async fn marked<T>(
        &self,
        repo: &Repo,
        cancel: &CancellationToken,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let marker = self.mark_run(repo, cancel).await;
        let done = work.await?;
        marker.withdraw(repo).await;
        Ok(done)
    }

    fn markers(&self) -> PathBuf {
        self.root.join("runs")
    }

    /// Removes the locks and half-registered worktrees of work that went wrong.
    pub async fn clear_up(&self, repo: &Repo, cancel: &CancellationToken) -> Result<()> {
        let mut left = files::entries(&self.markers());
        left.retain(|path| File::open(path).is_ok_and(|file| file.try_lock_shared().is_ok()));
        let markers: Vec<_> = left.iter().flat_map(fs::metadata).collect();
        // A lock from before the work began is somebody else's.
        let Some(since) = markers.iter().flat_map(fs::Metadata::modified).min() else {
            return Ok(());
        };
        if markers.iter().any(|marker| marker.len() > 0) {
            locks::clear_checkout(repo, &repo.main, None, since).await?;
        }
        // Most failures leave nothing behind, and then nobody need wait for another run's lock.
        if !locks::shared(repo, since).await.is_empty() || !self.half_made(repo).is_empty() {
            let _lock = self.lock_repository(cancel).await?;
            locks::clear_shared(repo, since).await?;
            self.half_made(repo).iter().try_for_each(|root| worktrees::forget(repo, root))?;
        }
        left.iter().try_for_each(|path| files::remove(path))
    }

    /// The worktrees whose making was cut short before git had registered them.
    fn half_made(&self, repo: &Repo) -> Vec<PathBuf> {
        let idle = self.task_ids().into_iter().filter(|id| !self.is_running(id));
        let filling = idle.filter_map(|id| Record::load(self, &id).ok()?).filter(|it| it.filling);
        let roots = filling.map(|record| record.worktree);
        roots.filter(|root| worktrees::registered(repo, root).is_none()).collect()
    }
}
