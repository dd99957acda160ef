//! Which tasks the main branch shows to have landed. Only the clone that merged one has closed it
//! in its file, and the others learn it from the squash.

use std::collections::HashMap;
use std::path::Path;

use super::document::Document;
use crate::error::Result;
use crate::files::TextFile;
use crate::git::{Commit, CommitId, ObjectId, Repo};
use crate::tasks::{IN_PROGRESS, Task, TaskState, naming};

/// How many of the main branch's latest commits are read.
const DEPTH: usize = 2000;
const LARGEST_FILE: usize = 64 << 20;

/// The trailer of a squash that finishes a task, and of one that leaves it open.
pub const FINISHES: &str = "Task";
pub const LEAVES_OPEN: &str = "Part-of";

/// Closes each of `tasks` whose squash is in the history of `main`. `path` is their file.
pub fn close(repo: &Repo, main: CommitId, path: &Path, tasks: Vec<&mut Task>) -> Result<()> {
    if tasks.is_empty() || repo.entry(main, path)?.is_none() {
        return Ok(());
    }
    // Newest first, so what stands before a commit has happened since.
    let history: Vec<_> = repo.first_parents(main).take(DEPTH).collect();
    let (mut by_id, mut by_subject) = (HashMap::new(), HashMap::new());
    for (at, commit) in history.iter().enumerate().rev() {
        by_id.extend(commit.trailers(FINISHES).map(|id| (id, at)));
        // A merge by hand has no trailer, and the number of its pull request after the title.
        if let Some((title, number)) = commit.subject().rsplit_once(" (#")
            && number.trim_end_matches(')').parse::<u64>().is_ok()
            && commit.trailers(FINISHES).chain(commit.trailers(LEAVES_OPEN)).next().is_none()
        {
            by_subject.insert(title, at);
        }
    }
    let mut versions = Versions { repo, path, read: HashMap::new() };
    for task in tasks {
        let subject = naming::subject(task);
        let found = by_id.get(task.id.as_str()).or(by_subject.get(subject.as_str()));
        if let Some(&at) = found
            && still_holds(&mut versions, &history[..=at], task)?
        {
            task.state = TaskState::Closed;
            task.is_closed_by_history = true;
            task.labels.retain(|label| label != IN_PROGRESS);
        }
    }
    Ok(())
}

/// Whether nobody has changed the task, reopened it or reverted its squash, the last of `since`.
fn still_holds(versions: &mut Versions<'_>, since: &[Commit], task: &Task) -> Result<bool> {
    let (repo, squash) = (versions.repo, &since[since.len() - 1]);
    let then = versions.task(squash.id, task)?;
    if then.is_some_and(|then| then.digest() != task.digest()) {
        return Ok(false);
    }
    if then.is_none() && !squash.subject().contains(naming::tidy(&task.title).as_str()) {
        return Ok(false);
    }
    for commit in since {
        if versions.task(commit.id, task)?.is_some_and(|it| it.state == TaskState::Closed) {
            return Ok(false);
        }
    }
    let Some(&before) = squash.parents.first() else { return Ok(true) };
    Ok(!repo.was_taken_back(&repo.changes(before, squash.id)?, squash.id, since[0].id)?)
}

/// The tasks of each committed version of the file, read once.
struct Versions<'a> {
    repo: &'a Repo,
    path: &'a Path,
    read: HashMap<Option<ObjectId>, Vec<Task>>,
}

impl Versions<'_> {
    fn task(&mut self, commit: CommitId, task: &Task) -> Result<Option<&Task>> {
        let version = self.repo.entry(commit, self.path)?.map(|entry| entry.id);
        let tasks = self.read.entry(version).or_insert_with(|| {
            let bytes = self.repo.read_bounded(commit, &self.path.to_string_lossy(), LARGEST_FILE);
            let file = TextFile::decode(&bytes.ok().flatten().unwrap_or_default(), self.path);
            Document::parse(self.path, &file.unwrap_or_default().text).tasks().collect()
        });
        Ok(tasks.iter().find(|it| it.id == task.id))
    }
}
