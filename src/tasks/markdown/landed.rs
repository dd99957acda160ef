//! Which tasks the main branch shows to have landed. Only the clone that merged one has closed it
//! in its file, and the others learn it from the squash.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::path::{Path, PathBuf};

use super::document::Document;
use crate::error::Result;
use crate::files::TextFile;
use crate::git::{Commit, CommitId, Entry, ObjectId, Repo};
use crate::tasks::{Task, TaskState, naming};

/// How many of the main branch's latest commits are read.
const DEPTH: usize = 2000;

/// The trailer of a squash that finishes a task, and of one that leaves it open.
pub const FINISHES: &str = "Task";
pub const LEAVES_OPEN: &str = "Part-of";

/// The main branch's commits, each read once however often a run asks.
pub struct History {
    /// The task file, from the root of the repository.
    path: PathBuf,
    /// Oldest first, each with its version of the file once that was needed.
    commits: Vec<(Commit, OnceCell<Option<Entry>>)>,
    /// The place of the latest squash that names each task, or that has each title.
    by_id: HashMap<String, usize>,
    by_subject: HashMap<String, usize>,
    versions: HashMap<ObjectId, Document>,
}

impl History {
    pub fn of(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            commits: Vec::new(),
            by_id: HashMap::new(),
            by_subject: HashMap::new(),
            versions: HashMap::new(),
        }
    }

    /// Brings it up to `main`. Where that does not hold the file, it has nothing to tell.
    pub fn follow(&mut self, repo: &Repo, main: CommitId) -> Result<()> {
        let known = self.commits.last().map(|(commit, _)| commit.id);
        if known == Some(main) {
            return Ok(());
        }
        let file = repo.entry(main, &self.path)?;
        let mut new = Vec::new();
        if file.is_some() {
            new.extend(repo.first_parents(main).take(DEPTH).take_while(|it| Some(it.id) != known));
        }
        if new.last().and_then(|oldest| oldest.parents.first()) != known.as_ref() {
            *self = Self::of(&self.path);
        }
        self.versions.retain(|id, _| file.is_some_and(|file| file.id == *id));
        new.into_iter().rev().for_each(|commit| self.push(commit));
        Ok(())
    }

    fn push(&mut self, commit: Commit) {
        let at = self.commits.len();
        self.by_id.extend(commit.trailers(FINISHES).map(|id| (id.to_owned(), at)));
        // A merge by hand has no trailer, and the number of its pull request after the title.
        if let Some((title, number)) = commit.subject().rsplit_once(" (#")
            && number.trim_end_matches(')').parse::<u64>().is_ok()
            && commit.trailers(FINISHES).chain(commit.trailers(LEAVES_OPEN)).next().is_none()
        {
            self.by_subject.insert(title.to_owned(), at);
        }
        self.commits.push((commit, OnceCell::new()));
    }

    /// The place of the task's squash.
    pub fn squash_of(&self, task: &Task) -> Option<usize> {
        match self.by_id.get(task.id.as_str()) {
            Some(&at) => Some(at),
            None if self.by_subject.is_empty() => None,
            None => self.by_subject.get(&naming::subject(task)).copied(),
        }
    }

    /// Whether nobody has changed the task, reopened it or reverted its squash.
    pub fn still_holds(&mut self, repo: &Repo, squash: usize, task: &Task) -> Result<bool> {
        let file = self.file_at(repo, squash)?;
        let is_same_task = match self.task_in(repo, file, task)? {
            Some(then) => then.digest() == task.digest(),
            None => self.commits[squash].0.subject().contains(&naming::tidy(&task.title)),
        };
        if !is_same_task {
            return Ok(false);
        }
        let mut seen = None;
        for at in (squash..self.commits.len()).rev() {
            let file = self.file_at(repo, at)?;
            if file != seen
                && self.task_in(repo, file, task)?.is_some_and(|it| it.state == TaskState::Closed)
            {
                return Ok(false);
            }
            seen = file;
        }
        let (squash, _) = &self.commits[squash];
        let (tip, _) = &self.commits[self.commits.len() - 1];
        let Some(&before) = squash.parents.first() else { return Ok(true) };
        Ok(!repo.was_taken_back(&repo.changes(before, squash.id)?, squash.id, tip.id)?)
    }

    fn file_at(&self, repo: &Repo, at: usize) -> Result<Option<Entry>> {
        let (commit, known) = &self.commits[at];
        if let Some(file) = known.get() {
            return Ok(*file);
        }
        let file = repo.entry(commit.id, &self.path)?.filter(Entry::is_file);
        Ok(*known.get_or_init(|| file))
    }

    /// `task` as a committed version of its file has it.
    fn task_in(&mut self, repo: &Repo, file: Option<Entry>, task: &Task) -> Result<Option<Task>> {
        let Some(file) = file else { return Ok(None) };
        let document = match self.versions.entry(file.id) {
            Occupied(known) => known.into_mut(),
            Vacant(new) => {
                let text = TextFile::decode(&repo.content(file)?, &self.path).unwrap_or_default();
                new.insert(Document::parse(&self.path, text))
            }
        };
        Ok(document.first(&task.id).map(|section| document.task(section)))
    }
}
