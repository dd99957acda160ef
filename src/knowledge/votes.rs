//! How votes travel: from throwaway worktrees to the main checkout, and from there into a task.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use git2::{ErrorCode, Repository, Status};
use wade_cache::atomic::Survives;

use super::store::{lock, read_log};
use super::{Store, THROWAWAY_MARKER};
use crate::error::Result;
use crate::files;
use crate::project::Project;

/// What has not reached a commit yet.
pub struct Pending {
    /// From the root of the checkout.
    pub uncommitted: Vec<PathBuf>,
    pub awaits_migration: bool,
    /// Throwaway worktrees, each with the number of its votes.
    pub staged: Vec<(PathBuf, usize)>,
}

pub fn pending(project: &Project) -> Result<Pending> {
    let (config, root) = (&project.config.knowledge, &project.repo.here.root);
    let repository = Repository::open(root)?;
    let mut uncommitted = Vec::new();
    for path in [config.file(), config.ratings_file(), config.legacy_ratings_file()] {
        let status = status(&repository, &path)?;
        uncommitted.extend((!status.difference(Status::IGNORED).is_empty()).then_some(path));
    }
    let mut staged = Vec::new();
    for worktree in throwaways(project)? {
        let votes = lines(&read_log(&Store::new(&worktree, config)?.staged)?).len();
        staged.extend((votes > 0).then_some((worktree, votes)));
    }
    let awaits_migration = Store::new(root, config)?.awaits_migration();
    Ok(Pending { uncommitted, awaits_migration, staged })
}

/// Moves the staged votes of `worktree` to the main checkout's log, and counts them.
///
/// It can be repeated. After an error the votes are still staged, so the worktree must stay.
pub fn hand_over(project: &Project, worktree: &Path) -> Result<usize> {
    let config = &project.config.knowledge;
    let staged = Store::new(worktree, config)?.staged;
    if !staged.exists() {
        return Ok(0);
    }
    let _lock = lock(&staged)?;
    let main = Store::new(&project.repo.main.root, config)?;
    let moved = main.extend_log(&lines(&read_log(&staged)?))?;
    files::remove(&staged).map(|()| moved)
}

/// Hands over the votes that earlier sessions left behind.
pub fn recover(project: &Project) -> Result<usize> {
    throwaways(project)?.iter().map(|worktree| hand_over(project, worktree)).sum()
}

/// Moves the main checkout's uncommitted votes to a task's log, uncommitted, and counts them.
///
/// Left in both places, they would stop the main checkout from pulling the task once it lands.
pub fn take_over(project: &Project, worktree: &Path) -> Result<usize> {
    let (config, root) = (&project.config.knowledge, &project.repo.main.root);
    if !config.enabled {
        return Ok(0);
    }
    let (main, task) = (Store::new(root, config)?, Store::new(worktree, config)?);
    if main.log == task.log || !main.log.exists() {
        return Ok(0);
    }
    let _lock = lock(&main.log)?;
    let (repository, path) = (Repository::open(root)?, config.ratings_file());
    // A log that is ignored, or that someone has begun to commit, stays where it is.
    if ![Status::WT_NEW, Status::WT_MODIFIED].contains(&status(&repository, &path)?) {
        return Ok(0);
    }
    let entry = repository.index()?.get_path(&path, 0);
    let blob = entry.map(|entry| repository.find_blob(entry.id)).transpose()?;
    let committed = blob.as_ref().map(|blob| String::from_utf8_lossy(blob.content()));
    let known: HashSet<_> = committed.iter().flat_map(|text| text.lines()).collect();
    let bytes = files::read(&main.log)?.unwrap_or_default();
    let Ok(log) = String::from_utf8(bytes) else { return Ok(0) };
    let (kept, moved): (Vec<_>, Vec<_>) = log
        .split_inclusive('\n')
        .partition(|line| known.contains(line.trim_end_matches(['\r', '\n'])));
    let count = task.extend_log(&lines(moved.concat().trim_start_matches('\u{feff}')))?;
    match committed {
        Some(_) => files::write(&main.log, kept.concat().as_bytes(), Survives::PowerLoss)?,
        None => files::remove(&main.log)?,
    }
    Ok(count)
}

fn lines(log: &str) -> Vec<&str> {
    log.lines().filter(|line| !line.trim().is_empty()).collect()
}

fn status(repository: &Repository, path: &Path) -> Result<Status> {
    match repository.status_file(path) {
        Err(error) if error.code() == ErrorCode::NotFound => Ok(Status::CURRENT),
        status => Ok(status?),
    }
}

fn throwaways(project: &Project) -> Result<Vec<PathBuf>> {
    let repository = Repository::open(&project.repo.common)?;
    let names = repository.worktrees()?;
    let roots = names
        .iter()
        .filter_map(|name| Some(repository.find_worktree(name.ok()?).ok()?.path().to_owned()));
    Ok(roots.filter(|root| root.join(THROWAWAY_MARKER).exists()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::knowledge::Direction;

    #[test]
    fn a_repeated_handover_adds_each_vote_once() {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path();
        files::ensure(&root.join("plan/KNOWLEDGE.md"), b"## a | 2026-01-01 | plan\n").unwrap();
        files::ensure(&root.join("plan").join(THROWAWAY_MARKER), b"").unwrap();
        let [plan, main] =
            ["plan", "main"].map(|name| Store::new(&root.join(name), &Default::default()).unwrap());
        plan.rate("a", Direction::Up).unwrap();
        let staged = read_log(&plan.staged).unwrap();
        assert_eq!([(); 2].map(|()| main.extend_log(&lines(&staged)).unwrap()), [1, 0]);
        assert_eq!(read_log(&main.log).unwrap(), staged);
    }
}
