//! What is observed once for a whole run: git's settings, the remote, and its branches.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use wade_graph::CancellationToken;

use crate::error::{Error, Result};
use crate::git::{Remote, Repo, Settings, Sha};
use crate::project::Project;
use crate::tasks::{TaskId, naming};
use crate::text;

/// Above this many tasks, one pattern for all task branches is cheaper than one for each.
const OWN_PATTERNS: usize = 50;

pub struct World {
    pub settings: Settings,
    pub remote: Option<Remote>,
    pub main_branch: String,
    /// How long the fetch took, or why it failed. Stale refs are never taken for fresh ones.
    pub fetched: Result<Duration>,
    /// The names of the task branches, local ones first.
    branches: Vec<String>,
}

/// The branch that a task starts from and will merge into, as it stands in this run.
#[derive(Clone, Debug)]
pub struct Base {
    pub name: String,
    pub commit: Sha,
}

impl World {
    /// Fetches the main branch, `branches`, and those of the tasks.
    pub async fn observe(
        project: &Project,
        ids: &[TaskId],
        branches: BTreeSet<String>,
        cancel: &CancellationToken,
    ) -> Result<Self> {
        let (repo, started) = (&project.repo, Instant::now());
        let settings = Settings::read(&repo.git()).await.map_err(Error::into_usage)?;
        let remote = Remote::choose(&settings, repo)?;
        let mut main_branch = project.config.project.main_branch.clone();
        let prefix = format!("{}/", project.config.project.branch_prefix);

        let mut fetched = Ok(());
        if let Some(remote) = &remote {
            let git = repo.git().cancelled_by(cancel);
            fetched = async {
                let _lock = project.state.lock_repository(cancel).await?;
                let remembered = main_branch.is_none();
                main_branch = main_branch.take().or(remote.known_head(repo)?);
                let mut starts = branches;
                match ids.len() {
                    ..=OWN_PATTERNS => starts.extend(ids.iter().map(|id| format!("{prefix}{id}"))),
                    _ => drop(starts.insert(prefix.clone())),
                }
                if let Some(main) = &main_branch {
                    remote.fetch(&git, &patterns(starts.iter().chain([main]))).await?;
                    // The default branch may have been renamed since the clone learnt it.
                    if !remembered || remote.tip(repo, main)?.is_some() {
                        return Ok(());
                    }
                }
                let main = main_branch
                    .insert(remote.ask_head(&git).await?.map_or_else(|| local_main(repo), Ok)?);
                remote.fetch(&git, &patterns(starts.iter().chain([&*main]))).await
            }
            .await;
        }

        let mut branches = repo.names_under(&format!("refs/heads/{prefix}"))?;
        if let Some(remote) = &remote {
            branches.extend(repo.names_under(&format!("{}{prefix}", remote.refs()))?);
        }
        Ok(Self {
            settings,
            remote,
            main_branch: main_branch.map_or_else(|| local_main(repo), Ok)?,
            fetched: fetched.map(|()| started.elapsed()),
            branches: branches.into_iter().map(|name| format!("{prefix}{name}")).collect(),
        })
    }

    /// Where `branch` stands on the remote.
    pub fn remote_tip(&self, repo: &Repo, branch: &str) -> Result<Option<Sha>> {
        self.remote.as_ref().map_or(Ok(None), |remote| remote.tip(repo, branch))
    }

    /// The remote's branch of this name or, if it has none, the local one.
    pub fn base(&self, repo: &Repo, name: &str) -> Result<Base> {
        if let Some(commit) = self.remote_tip(repo, name)?.or(repo.branch(name)?) {
            return Ok(Base { name: name.to_owned(), commit });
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
        .hint("name another with `--base`"))
    }

    /// A branch that the task has already, perhaps under an earlier title.
    pub fn branch_of(&self, prefix: &str, id: &TaskId, preferred: &str) -> Option<&str> {
        let mut found = self
            .branches
            .iter()
            .map(String::as_str)
            .filter(|branch| naming::is_branch_of(branch, prefix, id));
        found.clone().find(|branch| *branch == preferred).or_else(|| found.next())
    }
}

/// The starts of branch names, without those that another covers: git refuses to fetch a ref twice.
fn patterns<'a>(starts: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut starts: Vec<String> = starts.cloned().collect();
    starts.sort();
    starts.dedup_by(|longer, shorter| longer.starts_with(shorter.as_str()));
    starts
}

fn local_main(repo: &Repo) -> Result<String> {
    for name in ["main", "master"] {
        if repo.branch(name)?.is_some() {
            return Ok(name.to_owned());
        }
    }
    let head = repo.symbolic_target("HEAD")?;
    Ok(head
        .as_deref()
        .and_then(|head| head.strip_prefix("refs/heads/"))
        .unwrap_or("main")
        .to_owned())
}
