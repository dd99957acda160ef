//! The lock files that a git leaves when it is killed, and that stop every later one.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use walkdir::{DirEntry, WalkDir};

use super::{Checkout, Repo};
use crate::error::Result;
use crate::{files, process, wait};

/// A live git holds a lock on a ref or the config for far less than this.
const BRIEF: Duration = Duration::from_secs(2);

/// Removes the locks on refs and the config that were taken after `since` and are not let go.
pub async fn clear_shared(repo: &Repo, since: SystemTime) -> Result<()> {
    abandoned(shared(repo, since).await).await.iter().try_for_each(|path| files::remove(path))
}

/// The locks on refs and the config that were taken after `since` and are held now.
pub async fn shared(repo: &Repo, since: SystemTime) -> Vec<(SystemTime, PathBuf)> {
    let named = ["config.lock", "packed-refs.lock", "packed-refs.new", "shallow.lock"];
    let named = named.map(|name| repo.common.join(name));
    let directories = ["refs", "reftable"].map(|name| repo.common.join(name));
    wait::blocking(move || {
        let refs = directories.into_iter().flat_map(WalkDir::new).flatten();
        let refs = refs.map(DirEntry::into_path).filter(|path| is_lock(path));
        taken_after(named.into_iter().chain(refs), since)
    })
    .await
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
    let locks = abandoned(taken_after(locks, since)).await;
    let root = checkout.root.clone();
    if locks.is_empty() || wait::blocking(move || process::runs_in("git", &root)).await {
        return Ok(());
    }
    locks.iter().try_for_each(|path| files::remove(path))
}

fn is_lock(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "lock")
}

fn taken(lock: &Path) -> Option<SystemTime> {
    fs::metadata(lock).and_then(|metadata| metadata.modified()).ok()
}

/// Those of `locks` that are held and were taken after `since`, with when.
fn taken_after(
    locks: impl IntoIterator<Item = PathBuf>,
    since: SystemTime,
) -> Vec<(SystemTime, PathBuf)> {
    let held = locks.into_iter().filter_map(|path| Some((taken(&path)?, path)));
    held.filter(|(when, _)| *when >= since).collect()
}

/// Those of `locks` that are still held after [`BRIEF`].
async fn abandoned(locks: Vec<(SystemTime, PathBuf)>) -> Vec<PathBuf> {
    if let Some((newest, _)) = locks.iter().max() {
        tokio::time::sleep(BRIEF.saturating_sub(newest.elapsed().unwrap_or_default())).await;
    }
    locks.into_iter().filter(|(when, path)| taken(path) == Some(*when)).map(|it| it.1).collect()
}
