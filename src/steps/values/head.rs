//! A task's branch at one commit. A step that commits returns a new one.

use std::path::PathBuf;
use std::rc::Rc;

use super::batch::Batch;
use crate::engine::{Act, Reported, TaskReport};
use crate::error::{Error, Result};
use crate::forge::Pull;
use crate::git::{Commit, CommitId, FileChange, Repo, Status, TreeId};
use crate::state::{Footing, Stacked};
use crate::tasks::{Task, TaskId, naming};
use crate::text;
use crate::workspace::Workspace;

#[derive(Clone)]
pub struct Head {
    pub batch: Rc<Batch>,
    pub task: Rc<Task>,
    pub branch: String,
    /// The branch's open pull request or, with none, its latest.
    pub pull: Option<Rc<Pull>>,
    /// `None` only where a dry run has not made it, or the task has landed.
    pub workspace: Option<Workspace>,
    pub base: Base,
    pub commit: CommitId,
}

/// The branch that a task starts from and will merge into, as it stands in this run.
#[derive(Clone, Debug)]
pub struct Base {
    pub name: String,
    pub commit: CommitId,
    /// The base at the bottom of its stack, unless that is the main branch.
    pub root: Option<String>,
    /// The parent that the branch is built on. One that has landed stays until a sync is past it.
    pub parent: Option<Stacked>,
    /// Parents' commits that the branch has, and that the base has only as a squash.
    pub squashed: Vec<CommitId>,
    /// What the branch was built on, and the base no longer has or never will.
    pub withdrawn: Vec<Footing>,
    /// Whether the gate needs the branch to contain it.
    pub is_required: bool,
    /// In a dry run: a parent or an earlier merge would change it first.
    pub would_move: bool,
}

impl Base {
    /// One that is no task's branch.
    pub fn plain(name: String, commit: CommitId) -> Self {
        Self {
            name,
            commit,
            root: None,
            parent: None,
            squashed: Vec::new(),
            withdrawn: Default::default(),
            is_required: false,
            would_move: false,
        }
    }
}

pub fn no_open_pull(id: &TaskId) -> Error {
    Error::failed(format!("task {id} has no open pull request"))
        .next(format!("wade run implement {id}"))
}

impl Head {
    pub fn id(&self) -> &TaskId {
        &self.task.id
    }

    fn repo(&self) -> &Repo {
        &self.batch.run.project.repo
    }

    pub fn workspace(&self) -> &Workspace {
        self.workspace.as_ref().expect("steps act only once there is a worktree")
    }

    pub fn open_pull(&self) -> Option<&Pull> {
        self.pull.as_deref().filter(|pull| pull.is_open())
    }

    pub fn require_open_pull(&self) -> Result<&Pull> {
        self.open_pull().ok_or_else(|| no_open_pull(self.id()))
    }

    pub fn tree(&self) -> Result<TreeId> {
        self.repo().tree_of(self.commit)
    }

    /// Where the branch stands on the remote.
    pub fn pushed(&self) -> Result<Option<CommitId>> {
        self.batch.branches.remote_tip(self.repo(), &self.branch)
    }

    /// Where the branch left its base.
    pub fn fork(&self) -> Result<CommitId> {
        self.repo().merge_base(self.base.commit, self.commit)
    }

    /// The part of its base that the commit stands on.
    pub fn footing(&self) -> Result<Footing> {
        let Base { name, parent, .. } = &self.base;
        let is_parent = parent.as_ref().is_some_and(|parent| parent.branch == *name);
        Ok(Footing { branch: name.clone(), commit: self.fork()?, is_parent })
    }

    /// That, and the part of the remote branch.
    pub fn footings(&self) -> Result<Vec<Footing>> {
        let pushed = self.pushed()?.and_then(|tip| self.repo().merge_base(tip, self.commit).ok());
        let own = |commit| Footing { branch: self.branch.clone(), commit, is_parent: false };
        Ok([self.footing()?].into_iter().chain(pushed.map(own)).collect())
    }

    /// The commits that a push would publish, oldest first.
    pub fn unpublished(&self) -> Result<Vec<Commit>> {
        let mut published = vec![self.base.commit];
        published.extend(self.base.squashed.iter().copied().chain(self.pushed()?));
        self.repo().commits_beyond(&[self.commit], &published)
    }

    /// The task's own commits, oldest first and without merges.
    pub fn own_commits(&self) -> Result<Vec<Commit>> {
        let others = [&[self.base.commit], &self.base.squashed[..]].concat();
        let mut commits = self.repo().commits_beyond(&[self.commit], &others)?;
        commits.retain(|commit| !commit.is_merge());
        Ok(commits)
    }

    /// The task's title as the subject of its pull request or squash.
    pub fn subject(&self) -> Result<String> {
        let commits = self.own_commits()?;
        let mut subjects: Vec<_> = commits.iter().map(Commit::subject).collect();
        subjects.retain(|subject| !naming::is_routine(subject));
        Ok(naming::subject_after(&self.task, &subjects))
    }

    /// What the commit changes against the base.
    pub fn change(&self) -> Result<Vec<FileChange>> {
        self.repo().change_since(self.base.commit, self.commit)
    }

    /// Like [`Head::change`], where that must be something.
    pub fn require_change(&self) -> Result<Vec<FileChange>> {
        let changes = self.change()?;
        if changes.is_empty() {
            let base = &self.base.name;
            return Err(Error::failed(format!("the branch does not differ from `{base}`"))
                .next(format!("wade run implement {} --redo launch", self.id())));
        }
        Ok(changes)
    }

    /// The session files and copied files that the branch has committed.
    pub fn committed_own_files(&self) -> Result<Vec<PathBuf>> {
        let mut paths = self.repo().written_since(self.base.commit, self.commit)?;
        paths.retain(|path| self.workspace().owns(path));
        Ok(paths)
    }

    /// Copied files hold secrets, and a push sends every commit, so none of them may have one.
    pub fn refuse_copied_files(&self) -> Result<()> {
        let project = &self.batch.run.project;
        let Some((commit, path)) = project.copied_file_in(self.base.commit, self.commit)? else {
            return Ok(());
        };
        let (commit, path) = (commit.short(), path.display());
        let worktree = self.workspace().root().display();
        Err(Error::failed(format!(
            "commit {commit} adds `{path}`, a copied file that must never be pushed"
        ))
        .hint(format!("take it out of the branch's history in `{worktree}`")))
    }

    /// The command that puts the worktree back on the branch.
    pub fn switch_command(&self) -> String {
        let worktree = text::shell_word(self.workspace().root());
        format!("git -C {worktree} switch {}", text::shell_word(&self.branch))
    }

    /// The status of the worktree, which must still show this commit.
    pub async fn status(&self) -> Result<Status> {
        let status = self.workspace().status().await?;
        if status.branch.as_ref() != Some(&self.branch) {
            let left = format!("the worktree is no longer on its branch `{}`", self.branch);
            return Err(Error::failed(left).next(self.switch_command()));
        }
        if status.head != Some(self.commit) {
            return Err(Error::failed("someone else committed to the branch during the run"));
        }
        Ok(status)
    }

    /// Refuses a worktree with edits that are not an agent's. They are not wade's to commit or to drop.
    pub async fn require_clean(&self) -> Result<Status> {
        let (status, workspace) = (self.status().await?, self.workspace());
        workspace.set_clean(status.is_clean() && !workspace.checkout.is_merging());
        if workspace.was_clean() {
            return Ok(status);
        }
        let what = if status.is_clean() {
            "an unfinished merge".into()
        } else {
            format!("uncommitted changes: {}", text::paths(status.paths()))
        };
        Err(Error::failed(format!("the worktree has {what}"))
            .hint(format!("commit or remove them in `{}`", workspace.root().display())))
    }

    /// Saves the worktree's state, whatever it is, under `refs/wade/wip/<task>`.
    pub async fn snapshot(&self, why: &str) -> Result<()> {
        let status = self.workspace().status().await?;
        let tree = self.workspace().tree(&status).await?;
        self.repo().git().snapshot(self.repo(), self.id().as_str(), tree, status.head, why).await
    }

    /// Keeps `paths` out of every commit, in this run and later ones.
    pub fn own(&mut self, act: &Act, mut paths: Vec<PathBuf>) -> Result<()> {
        let workspace = self.workspace.as_mut().expect("steps act only once there is a worktree");
        paths.retain(|path| !workspace.owns(path));
        workspace.own_files.extend(paths.iter().cloned());
        act.update(|record| record.session_files.extend(paths))?;
        workspace.write_excludes()
    }

    /// Moves to the branch's tip, after a step of wade's own has moved that.
    pub fn follow_branch(&mut self) -> Result<()> {
        let deleted = || Error::failed(format!("the branch `{}` has been deleted", self.branch));
        self.commit = self.repo().branch(&self.branch)?.ok_or_else(deleted)?;
        Ok(())
    }
}

impl Reported for Head {
    fn report(&self, report: &mut TaskReport) {
        report.base = Some(self.base.name.clone());
        report.head = Some(self.commit);
        self.pull.iter().for_each(|pull| pull.report(report));
    }
}
