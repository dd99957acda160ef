//! OS locks, which die with their process and so never need a person to clear them.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::sync::MutexGuard;
use tokio::time::sleep;
use wade_graph::CancellationToken;

use super::State;
use crate::error::{Context, Error, Result};
use crate::files;
use crate::tasks::TaskId;

const POLL: Duration = Duration::from_millis(10);

/// Held until it is dropped.
pub struct Lock(File);

impl Lock {
    fn is_held(path: &Path) -> bool {
        File::open(path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// A few tries, since whoever looks at a lock holds it for an instant.
    async fn take_unless_held(path: &Path) -> Result<Option<Self>> {
        for _ in 0..10 {
            if let Some(lock) = Self::try_take(path)? {
                return Ok(Some(lock));
            }
            sleep(POLL).await;
        }
        Ok(None)
    }

    pub fn try_take(path: &Path) -> Result<Option<Self>> {
        files::make_parent(path)?;
        let action = format!("lock `{}`", path.display());
        let file = File::options().create(true).append(true).open(path).could_not(&action)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).could_not(action),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while a child between fork and exec shares the file.
        self.0.unlock().ok();
    }
}

impl State {
    /// The lock that keeps two runs off one task, unless another run has it.
    pub async fn lock_task(&self, id: &TaskId) -> Result<Option<Lock>> {
        Lock::take_unless_held(&self.task_lock(id)).await
    }

    pub fn task_lock(&self, id: &TaskId) -> PathBuf {
        self.task_file(id, "lock")
    }

    pub fn is_running(&self, id: &TaskId) -> bool {
        Lock::is_held(&self.task_lock(id))
    }

    /// Keeps unattended runs off a worktree while a person's agent works in it. The session's own
    /// commands still take the task's lock, one at a time.
    pub async fn lock_session(&self, id: &TaskId) -> Result<Option<Lock>> {
        Lock::take_unless_held(&self.task_file(id, "session.lock")).await
    }

    pub fn has_session(&self, id: &TaskId) -> bool {
        Lock::is_held(&self.task_file(id, "session.lock"))
    }

    /// The short lock for what races inside git: adding worktrees, writing config, fetching.
    pub async fn lock_repository(
        &self,
        cancel: &CancellationToken,
    ) -> Result<(Lock, MutexGuard<'_, ()>)> {
        let turn = self.turn.lock().await;
        while !cancel.is_cancelled() {
            if let Some(lock) = Lock::try_take(&self.root.join("lock"))? {
                return Ok((lock, turn));
            }
            sleep(POLL).await;
        }
        Err(Error::interrupted())
    }
}
