//! How votes travel: from throwaway worktrees to the main checkout, and from there into a task.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use git2::{ErrorCode, Repository, Status};
use wade_cache::atomic::Survives;

use super::store::read_log;
use super::{Store, THROWAWAY_MARKER};
use crate::config::Knowledge;
use crate::error::Result;
use crate::git::Repo;
use crate::{files, wait};

/// What has not reached a commit yet.
pub struct Pending {
    /// From the root of the checkout.
    pub uncommitted: Vec<PathBuf>,
    pub awaits_migration: bool,
    /// Throwaway worktrees, each with the number of its votes.
    pub staged: Vec<(PathBuf, usize)>,
}

pub fn pending(repo: &Repo, config: &Knowledge) -> Result<Pending> {
    let root = &repo.here.root;
    let repository = Repository::open(root)?;
    let mut uncommitted = Vec::new();
    for path in [config.file(), config.ratings_file(), config.legacy_ratings_file()] {
        if !status(&repository, &path)?.difference(Status::IGNORED).is_empty() {
            uncommitted.push(path);
        }
    }
    let mut staged = Vec::new();
    for worktree in throwaways(repo)? {
        let votes = lines(&read_log(&Store::new(&worktree, config)?.staged)?).len();
        if votes > 0 {
            staged.push((worktree, votes));
        }
    }
    let awaits_migration = Store::new(root, config)?.awaits_migration();
    Ok(Pending { uncommitted, awaits_migration, staged })
}

/// Moves the staged votes of `worktree` to the main checkout's log, and counts them.
///
/// It can be repeated. After an error the votes are still staged, so the worktree must stay.
pub async fn hand_over(repo: &Repo, config: &Knowledge, worktree: &Path) -> Result<usize> {
    let staged = Store::new(worktree, config)?.staged;
    if !staged.exists() {
        return Ok(0);
    }
    let main = Store::new(&repo.main.root, config)?;
    wait::blocking(move || {
        let _lock = files::lock(&staged)?;
        let moved = main.extend_log(&lines(&read_log(&staged)?))?;
        files::remove(&staged).map(|()| moved)
    })
    .await
}

/// Hands over the votes that earlier sessions left behind.
pub async fn recover(repo: &Repo, config: &Knowledge) -> Result<()> {
    for worktree in throwaways(repo)? {
        hand_over(repo, config, &worktree).await?;
    }
    Ok(())
}

/// Moves the main checkout's uncommitted votes to a task's log, uncommitted, and counts them.
///
/// Left in both places, they would stop the main checkout from pulling the task once it lands.
pub async fn take_over(repo: &Repo, config: &Knowledge, worktree: &Path) -> Result<usize> {
    let root = repo.main.root.clone();
    if !config.enabled {
        return Ok(0);
    }
    let (main, task) = (Store::new(&root, config)?, Store::new(worktree, config)?);
    if main.log == task.log || !main.log.exists() {
        return Ok(0);
    }
    let path = config.ratings_file();
    wait::blocking(move || move_uncommitted(&root, &path, &main, &task)).await
}

/// `path` is that of the log of `main`, from its `root`.
fn move_uncommitted(root: &Path, path: &Path, main: &Store, task: &Store) -> Result<usize> {
    let _lock = files::lock(&main.log)?;
    let repository = Repository::open(root)?;
    // A log that is ignored, or that someone has begun to commit, stays where it is.
    if ![Status::WT_NEW, Status::WT_MODIFIED].contains(&status(&repository, path)?) {
        return Ok(0);
    }
    let entry = repository.index()?.get_path(path, 0);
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

fn throwaways(repo: &Repo) -> Result<Vec<PathBuf>> {
    let repository = Repository::open(&repo.common)?;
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

    #[tokio::test]
    async fn a_vote_travels_from_planning_to_a_task_and_counts_once() {
        let directory = tempfile::tempdir().unwrap();
        let [main, plan, task] = ["main", "plan", "task"].map(|name| directory.path().join(name));
        let config = Knowledge { enabled: true, path: None };
        let log = |root: &Path| read_log(&root.join(config.ratings_file())).unwrap();
        let repository = Repository::init(&main).unwrap();
        let mut index = repository.index().unwrap();
        for root in [&main, &task] {
            files::ensure(&root.join(config.ratings_file()), b"{}\n").unwrap();
        }
        index.add_path(&config.ratings_file()).and_then(|()| index.write()).unwrap();
        let tree = repository.find_tree(index.write_tree().unwrap()).unwrap();
        let author = git2::Signature::now("Test", "test@example.com").unwrap();
        repository.commit(Some("HEAD"), &author, &author, "start", &tree, &[]).unwrap();
        let repo = Repo::discover(&main).unwrap();

        files::ensure(&plan.join("KNOWLEDGE.md"), b"## a | 2026-01-01 | plan\n").unwrap();
        files::ensure(&plan.join(THROWAWAY_MARKER), b"").unwrap();
        let store = Store::new(&plan, &config).unwrap();
        store.rate("a", Direction::Up).unwrap();
        let vote = read_log(&store.staged).unwrap();
        assert_eq!(hand_over(&repo, &config, &plan).await.unwrap(), 1);
        // As if wade had died before it removed the staged file.
        files::ensure(&store.staged, vote.as_bytes()).unwrap();
        assert_eq!(hand_over(&repo, &config, &plan).await.unwrap(), 0);

        assert_eq!(take_over(&repo, &config, &task).await.unwrap(), 1);
        assert_eq!((log(&main), log(&task)), ("{}\n".into(), format!("{{}}\n{vote}")));
    }
}
