//! Where the branches stand, here and on the remote, as fetched once for a whole run.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use indexmap::IndexSet;
use wade_graph::CancellationToken;

use crate::error::{Cause, Error, Result};
use crate::git::{Commit, CommitId, MainBranch, Remote, Repo, Settings};
use crate::journal::Journal;
use crate::project::Project;
use crate::state::Record;
use crate::tasks::{Task, TaskId, naming};
use crate::text;

pub struct Branches {
    pub settings: Rc<Settings>,
    pub remote: Option<Remote>,
    pub main_branch: String,
    /// How long the fetch took, or why it failed. Stale refs are never taken for fresh ones.
    pub fetched: Result<Duration>,
    /// The starts of the branch names that have been fetched.
    asked: BTreeSet<String>,
    /// The names of the task branches, local ones first.
    of_tasks: Vec<String>,
}

impl Branches {
    /// Fetches the main branch, every task's branch, and `bases`.
    pub async fn observe(
        project: &Project,
        settings: Settings,
        mut bases: BTreeSet<String>,
        cancel: &CancellationToken,
    ) -> Result<Self> {
        let (repo, started) = (&project.repo, Instant::now());
        let prefix = format!("{}/", project.config.project.branch_prefix);
        bases.insert(prefix.clone());
        let remote = Remote::choose(&settings, repo)?;
        let mut branches = Self {
            settings: settings.into(),
            remote,
            main_branch: String::new(),
            fetched: Ok(Duration::ZERO),
            asked: bases,
            of_tasks: Vec::new(),
        };
        branches.fetched =
            branches.fetch_with_main(project, cancel).await.map(|()| started.elapsed());
        if branches.main_branch.is_empty() {
            branches.main_branch = repo.usual_main()?;
        }
        branches.with_names(project)
    }

    /// The remote as it is now, `base` included. A fetch that fails is an error.
    pub async fn fetched(
        project: &Project,
        base: Option<&str>,
        cancel: &CancellationToken,
    ) -> Result<Self> {
        let bases = BTreeSet::from_iter(base.map(str::to_owned));
        let branches =
            Self::observe(project, project.repo.settings().await?, bases, cancel).await?;
        branches.fetched.clone().map(|_| branches)
    }

    /// The branches without asking the remote, for a command that only shows it.
    pub async fn as_last_fetched(project: &Project) -> Result<Self> {
        let (repo, settings) = (&project.repo, project.repo.settings().await?);
        let remote = Remote::choose(&settings, repo)?;
        let configured = project.config.project.main_branch.clone();
        let main_branch = configured.map_or_else(|| repo.known_main(remote.as_ref()), Ok)?;
        let fetched = Err(Error::failed("the remote was not asked"));
        Self {
            settings: settings.into(),
            remote,
            main_branch,
            fetched,
            asked: BTreeSet::new(),
            of_tasks: Vec::new(),
        }
        .with_names(project)
    }

    fn with_names(mut self, project: &Project) -> Result<Self> {
        let prefix = format!("{}/", project.config.project.branch_prefix);
        for place in
            ["refs/heads/".to_owned()].into_iter().chain(self.remote.as_ref().map(Remote::refs))
        {
            let names = project.repo.names_under(&format!("{place}{prefix}"))?;
            self.of_tasks.extend(names.into_iter().map(|name| format!("{prefix}{name}")));
        }
        Ok(self)
    }

    async fn fetch_with_main(
        &mut self,
        project: &Project,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let (repo, configured) = (&project.repo, project.config.project.main_branch.clone());
        self.main_branch = configured.clone().unwrap_or_default();
        let Some(remote) = self.remote.clone() else { return Ok(()) };
        if let Some(main) = configured.clone().or(remote.known_head(repo)?) {
            self.asked.insert(main.clone());
            self.main_branch = main;
            self.fetch(project, &self.asked, cancel).await?;
            // The default branch may have been renamed since the clone learnt it.
            if configured.is_some() || remote.tip(repo, &self.main_branch)?.is_some() {
                return Ok(());
            }
        }
        let lock = project.state.lock_repository(cancel).await?;
        self.main_branch = remote
            .ask_head(&repo.git().cancelled_by(cancel))
            .await?
            .map_or_else(|| repo.usual_main(), Ok)?;
        drop(lock);
        self.asked.insert(self.main_branch.clone());
        self.fetch(project, &self.asked, cancel).await
    }

    /// Fetches the branches that start with one of `starts`.
    pub async fn fetch(
        &self,
        project: &Project,
        starts: impl IntoIterator<Item = &String>,
        cancel: &CancellationToken,
    ) -> Result<()> {
        let Some(remote) = &self.remote else { return Ok(()) };
        let _lock = project.state.lock_repository(cancel).await?;
        remote.fetch(&project.repo.git().cancelled_by(cancel), &patterns(starts.into_iter())).await
    }

    /// Fetches those of `bases` that came to light only after the first fetch.
    pub async fn fetch_missing(
        &mut self,
        project: &Project,
        mut bases: BTreeSet<String>,
        cancel: &CancellationToken,
    ) {
        bases.retain(|base| !self.asked.iter().any(|start| base.starts_with(start)));
        if !bases.is_empty()
            && self.fetched.is_ok()
            && let Err(error) = self.fetch(project, &bases, cancel).await
        {
            self.fetched = Err(error);
        }
    }

    pub fn main(&self) -> MainBranch {
        let name = &self.main_branch;
        let fetched = self.remote.as_ref().map(|remote| format!("{}{name}", remote.refs()));
        MainBranch { local: format!("refs/heads/{name}"), fetched }
    }

    /// Where `branch` stands on the remote.
    pub fn remote_tip(&self, repo: &Repo, branch: &str) -> Result<Option<CommitId>> {
        self.remote.as_ref().map_or(Ok(None), |remote| remote.tip(repo, branch))
    }

    /// Whether `branch` exists, here or on the remote.
    pub fn has(&self, repo: &Repo, branch: &str) -> Result<bool> {
        Ok(repo.branch(branch)?.or(self.remote_tip(repo, branch)?).is_some())
    }

    /// The remote's branch of this name or, if it has none, the local one.
    pub fn base(&self, repo: &Repo, name: &str) -> Result<CommitId> {
        if let Some(commit) = self.remote_tip(repo, name)?.or(repo.branch(name)?) {
            return Ok(commit);
        }
        let mut known = repo.names_under("refs/heads/")?;
        if known.is_empty() {
            return Err(Error::usage("this repository has no commit for a task to start from")
                .next("git commit --allow-empty -m 'chore: start'"));
        }
        known.extend(
            self.remote.iter().flat_map(|remote| repo.names_under(&remote.refs())).flatten(),
        );
        let known: BTreeSet<_> = known.into_iter().filter(|name| name != "HEAD").collect();
        Err(Error::usage(format!(
            "there is no base branch `{name}`; {}",
            text::suggest(name, known)
        ))
        .hint("name another with `--base`")
        .cause(Cause::NoBase))
    }

    /// The branch that the task has already, perhaps under an earlier title, or else would get.
    pub fn of_task(&self, project: &Project, task: &Task) -> String {
        if let Ok(Some(record)) = Record::load(&project.state, &task.id) {
            return record.branch;
        }
        let fresh = naming::branch(&project.config.project.branch_prefix, task);
        if self.of_tasks.contains(&fresh) {
            return fresh;
        }
        self.with_id(project, &task.id)
            .into_iter()
            .find(|it| self.is_shown_to_be(project, it, task))
            .cloned()
            .unwrap_or(fresh)
    }

    /// The branches whose names start with the task's id, which may be chance.
    pub fn with_id(&self, project: &Project, id: &TaskId) -> IndexSet<&String> {
        let prefix = &project.config.project.branch_prefix;
        self.of_tasks.iter().filter(|it| naming::is_branch_of(it, prefix, id)).collect()
    }

    /// Whether its name, its worktree or its commits show that `branch` is the task's.
    fn is_shown_to_be(&self, project: &Project, branch: &str, task: &Task) -> bool {
        let repo = &project.repo;
        let has_its_commits = || {
            let base = self.base(repo, &self.main_branch)?;
            let commits = repo.commits_beyond(&[self.base(repo, branch)?], &[base])?;
            let journal = Journal::load(project, &task.id, false)?;
            let is_its = |commit: &Commit| {
                naming::mentions(&commit.message, &task.id)
                    || journal.written().any(|work| work.to == commit.id)
            };
            Ok::<_, Error>(commits.iter().any(is_its))
        };
        naming::is_named_after(branch, &project.config.project.branch_prefix, task)
            || project.worktrees_dir().join(branch.replace('/', "-")).exists()
            || has_its_commits().unwrap_or(false)
    }

    /// The name that a person has given the task's branch, here or on the remote.
    pub fn renamed(
        &self,
        project: &Project,
        id: &TaskId,
        record: &Record,
    ) -> Result<Option<String>> {
        let (repo, old) = (&project.repo, &record.branch);
        if repo.branch(old)?.is_none() {
            let mut names = repo.names_under("refs/heads/")?.into_iter();
            if let Some(name) =
                names.find(|name| record.landed.is_none() && repo.was_renamed(old, name))
            {
                return Ok(Some(name));
            }
        }
        let Some(pushed) = record.pushed else { return Ok(None) };
        if self.remote_tip(repo, old)?.is_some() {
            return Ok(None);
        }
        let prefix = &project.config.project.branch_prefix;
        for name in self.of_tasks.iter().filter(|name| *name != old) {
            let Some(tip) = self.remote_tip(repo, name)? else { continue };
            let has_an_id = name[prefix.len() + 1..].starts_with(|c: char| c.is_ascii_digit());
            let is_it = if naming::is_branch_of(name, prefix, id) {
                repo.contains(tip, pushed)?
            } else {
                !has_an_id && tip == pushed
            };
            if is_it && repo.branch(name)?.is_none() {
                return Ok(Some(name.clone()));
            }
        }
        Ok(None)
    }
}

/// The starts of branch names, without those that another covers: git refuses to fetch a ref twice.
fn patterns<'a>(starts: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut starts: Vec<String> = starts.cloned().collect();
    starts.sort();
    starts.dedup_by(|longer, shorter| longer.starts_with(shorter.as_str()));
    starts
}
