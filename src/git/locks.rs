//! The lock files that a git leaves when it is killed, and that stop every later one.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use walkdir::{DirEntry, WalkDir};

use super::{Checkout, Repo};
use crate::error::Result;
use crate::{files, process};

/// A live git holds a lock on a ref or the config for far less than this.
const BRIEF: Duration = Duration::from_secs(2);

/// Removes the locks on refs and the config that were taken after `since` and are not let go.
pub async fn clear_shared(repo: &Repo, since: SystemTime) -> Result<()> {
    abandoned(shared(repo), since).await.iter().try_for_each(|path| files::remove(path))
}

/// The locks on refs and the config that are held now.
pub fn shared(repo: &Repo) -> Vec<PathBuf> {
    let named = ["config.lock", "packed-refs.lock", "packed-refs.new", "shallow.lock"];
    let named = named.map(|name| repo.common.join(name)).into_iter().filter(|path| path.exists());
    let refs =
        ["refs", "reftable"].into_iter().flat_map(|name| WalkDir::new(repo.common.join(name)));
    named.chain(refs.flatten().map(DirEntry::into_path).filter(|path| is_lock(path))).collect()
}

/// Removes the locks of a checkout and its branch that were taken after `since`, unless a git is
/// at work there: an index is locked for as long as a person types a commit message.
pub async fn clear_checkout(
    repo: &Repo,
    checkout: &Checkout,
    branch: Option<&str>,
    since: SystemTime,
) -> Result<()> {
    let mut locks = files::entries(&checkout.git_dir);
    locks.retain(|path| is_lock(path));
    locks.push(checkout.git_dir.join("reftable/tables.list.lock"));
    locks.extend(branch.map(|branch| repo.common.join(format!("refs/heads/{branch}.lock"))));
    let locks = abandoned(locks, since).await;
    if locks.is_empty() || process::runs_in("git", &checkout.root) {
        return Ok(());
    }
    locks.iter().try_for_each(|path| files::remove(path))
}

fn is_lock(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "lock")
}

/// Those of `locks` that were taken after `since`, and are still held after [`BRIEF`].
async fn abandoned(locks: Vec<PathBuf>, since: SystemTime) -> Vec<PathBuf> {
    let taken = |path: &Path| fs::metadata(path).and_then(|metadata| metadata.modified()).ok();
    let locks = locks.into_iter().filter_map(|path| Some((taken(&path)?, path)));
    let locks: Vec<_> = locks.filter(|(when, _)| *when >= since).collect();
    if let Some((newest, _)) = locks.iter().max() {
        tokio::time::sleep(BRIEF.saturating_sub(newest.elapsed().unwrap_or_default())).await;
    }
    locks.into_iter().filter(|(when, path)| taken(path) == Some(*when)).map(|it| it.1).collect()
}
