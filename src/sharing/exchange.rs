//! Fetching the shared refs, and adding to this key's without losing what others add meanwhile.

use std::time::Duration;

use indexmap::IndexSet;
use wade_cache::PublicKey;
use wade_graph::CancellationToken;

use super::{Outgoing, sealed};
use crate::error::{Error, Result};
use crate::git::{CommitId, Git, Refusal, Repo, Wait};
use crate::project::Project;
use crate::sandbox::environment::is_inside_agent;
use crate::state::State;
use crate::state::mirror::{self, LOCAL, MAX_OBJECT, RECEIPTS, REMOTE, WORK};
use crate::tasks::TaskId;

/// A cache that takes longer is not worth waiting for.
const TIMEOUT: Duration = Duration::from_secs(120);
/// How often a push starts over because another machine with the same key got in first.
const TRIES: u64 = 60;
/// How often it does so for a locked ref that then has not moved.
const LOCKED_TRIES: u64 = 5;
/// The most memory that a fetch may ask for at once, since a small delta can claim any size.
const MAX_ALLOCATION: &str = "256m";

pub struct Exchange<'a> {
    repo: &'a Repo,
    state: &'a State,
    remote: String,
    git: Git,
    cancel: CancellationToken,
}

impl<'a> Exchange<'a> {
    pub fn new(repo: &'a Repo, state: &'a State, remote: &str, cancel: &CancellationToken) -> Self {
        Self {
            repo,
            state,
            remote: remote.to_owned(),
            git: repo.git().cancelled_by(cancel),
            cancel: cancel.clone(),
        }
    }

    /// Fetches the refs of `keys`.
    ///
    /// A ref whose objects git refuses holds up no other. The result has a warning for each.
    pub async fn pull(&self, keys: &[PublicKey]) -> Result<Vec<String>> {
        self.pull_refs(keys.iter().map(mirror::ref_of)).await
    }

    /// Fetches the refs of the trusted keys, and the unfinished work that this key can read.
    pub async fn pull_with_work(&self, project: &Project) -> Result<Vec<String>> {
        let keys = project.keyring()?.trusted();
        let warnings = self.pull_refs(keys.iter().map(mirror::ref_of).chain([WORK.into()])).await?;
        sealed::open_all(project, &self.git).await?;
        Ok(warnings)
    }

    /// Fetches the refs of every key, trusted or not.
    pub async fn pull_all(&self) -> Result<Vec<String>> {
        self.pull_refs([RECEIPTS.into()]).await
    }

    async fn pull_refs(&self, starts: impl IntoIterator<Item = String>) -> Result<Vec<String>> {
        let starts = Vec::from_iter(IndexSet::<_>::from_iter(starts));
        self.state.marked(self.repo, &self.cancel, self.fetch_each(&starts)).await
    }

    async fn fetch_each(&self, starts: &[String]) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        let _lock = self.state.lock_repository(&self.cancel).await?;
        if self.fetch(starts).await?.is_some() {
            for start in starts.chunks(1) {
                let refusal = self.fetch(start).await?;
                warnings
                    .extend(refusal.map(|why| format!("`{REMOTE}{}` is ignored: {why}", start[0])));
            }
        }
        Ok(warnings)
    }

    /// Fetches the refs with these starts, or says why git refuses their objects.
    async fn fetch(&self, starts: &[String]) -> Result<Option<String>> {
        let refspecs = starts.iter().map(|start| format!("+{REMOTE}{start}*:{LOCAL}{start}*"));
        // A partial clone would otherwise leave out the very blobs that are wanted.
        let fetch = self.git.fetch(&self.remote, &["--no-filter"], refspecs);
        // Above the threshold git streams a blob to disk.
        let streamed = format!("'core.bigFileThreshold={MAX_OBJECT}'");
        let inherited = std::env::var("GIT_CONFIG_PARAMETERS").unwrap_or_default();
        let fetch = fetch
            .env("GIT_CONFIG_PARAMETERS", format!("{inherited} {streamed}").trim_start())
            .env("GIT_ALLOC_LIMIT", MAX_ALLOCATION);
        let Err(error) = fetch.timeout(TIMEOUT).run().await else { return Ok(None) };
        match error.source_as() {
            Some(Refusal::BadObjects(why)) => Ok(Some(why.clone())),
            _ => Err(error),
        }
    }

    /// Shares receipts, journals and their commits. Says how many files the remote lacked.
    pub async fn push(&self, project: &Project, outgoing: &Outgoing) -> Result<usize> {
        // First, so that a journal never names a commit that cannot be had.
        let work = self.push_work(&outgoing.work(project, &self.git).await?).await;
        let files = self.push_files(project, outgoing);
        let files = self.state.marked(self.repo, &self.cancel, files).await?;
        work.map(|()| files)
    }

    async fn push_files(&self, project: &Project, outgoing: &Outgoing) -> Result<usize> {
        let own = project.keyring()?.public();
        let name = mirror::ref_of(&own);
        let there = format!("{REMOTE}{name}");
        let here = format!("{LOCAL}{name}");
        let (mut tries, mut fruitless) = (0, 0);
        loop {
            let seen = self.repo.resolve(&here)?;
            let files = outgoing.files(project)?;
            if files.is_empty() {
                return Ok(0);
            }
            let commit = self.repo.commit_files(seen, &files, "Share receipts", MAX_OBJECT)?;
            let lease = format!(
                "--force-with-lease={there}:{}",
                seen.map(String::from).unwrap_or_default()
            );
            let Err(error) = self.send(&[&lease], &[format!("{commit}:{there}")]).await else {
                // If another wade holds the ref, the next pull brings it up to date.
                self.git.command(["update-ref", &here, &commit.to_string()]).run().await.ok();
                return Ok(files.len());
            };

            tries += 1;
            tokio::time::sleep(Duration::from_millis(fastrand::u64(..50 * tries))).await;
            let is_unreadable = !self.pull(&[own]).await?.is_empty();
            if self.repo.resolve(&here)? == seen {
                fruitless += 1;
                if self.clear_the_way(&[there.as_str()], is_unreadable).await? {
                    self.pull(&[own]).await?;
                } else if !matches!(error.source_as(), Some(Refusal::Locked)) {
                    return Err(error);
                }
            }
            if tries == TRIES || fruitless == LOCKED_TRIES {
                return Err(error);
            }
        }
    }

    async fn push_work(&self, updates: &[(String, Option<CommitId>)]) -> Result<()> {
        let (mut names, mut refspecs, mut outdated) = (Vec::new(), Vec::new(), Vec::new());
        for (name, commit) in updates {
            let name = format!("{REMOTE}{name}");
            match commit {
                Some(commit) => {
                    refspecs.push(format!("+{commit}:{name}"));
                    names.push(name);
                }
                None => outdated.push(format!(":{name}")),
            }
        }
        if let Err(error) = self.send(&[], &refspecs).await {
            if !self.clear_the_way(&Vec::from_iter(names.iter().map(String::as_str)), false).await?
            {
                return Err(error);
            }
            self.send(&[], &refspecs).await?;
        }
        // Another machine may be deleting them too, and one that stays does no harm.
        self.send(&[], &outdated).await.ok();
        Ok(())
    }

    /// Deletes the refs that keep `names` from being written, and says whether there were any.
    ///
    /// git cannot have both `a` and `a/b`, so a ref that wade never makes can block one that it does.
    /// With `is_unreadable` the refs that a fetch of `names` would bring go too.
    async fn clear_the_way(&self, names: &[&str], is_unreadable: bool) -> Result<bool> {
        let list = self.git.command(["ls-remote", "--refs", "--", &self.remote, "refs/wade/*"]);
        let listing =
            list.limit(4 * MAX_OBJECT).waiting_for(Wait::Remote).timeout(TIMEOUT).text().await?;
        let is_under = |inner: &str, outer: &str| {
            inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'))
        };
        let blocks = |other: &str, name: &str| {
            is_under(name, other)
                || is_under(other, name)
                || (is_unreadable && other.starts_with(name))
        };
        let obstacles: Vec<_> = listing
            .lines()
            .filter_map(|line| line.split_once('\t'))
            .filter(|(_, other)| names.iter().any(|name| blocks(other, name)))
            .collect();
        for some in obstacles.chunks(200) {
            let (leases, deletions): (Vec<_>, Vec<_>) = some
                .iter()
                .map(|(id, name)| (format!("--force-with-lease={name}:{id}"), format!(":{name}")))
                .unzip();
            let options = leases.iter().map(String::as_str);
            // Whether this machine or another removed them shows when the push is tried again.
            self.send(&Vec::from_iter(options), &deletions).await.ok();
        }
        Ok(!obstacles.is_empty())
    }

    async fn send(&self, options: &[&str], refspecs: &[String]) -> Result<()> {
        if refspecs.is_empty() {
            return Ok(());
        }
        // The project's pre-push hook is about its code, and may well run wade.
        self.git
            .command([
                "push",
                "--no-verify",
                "--progress",
                "--no-follow-tags",
                "--recurse-submodules=no",
            ])
            .args(options)
            .args(["--", &self.remote])
            .args(refspecs)
            .waiting_for(Wait::Remote)
            .timeout(TIMEOUT)
            .run()
            .await
    }

    /// Drops the copies of the shared refs. The remote keeps its own.
    pub async fn forget(repo: &Repo) -> Result<()> {
        let prefix = format!("{LOCAL}{RECEIPTS}");
        let deletions: String = repo
            .names_under(&prefix)?
            .iter()
            .map(|name| format!("delete {prefix}{name}\n"))
            .collect();
        if deletions.is_empty() {
            Ok(())
        } else {
            repo.git().command(["update-ref", "--stdin"]).stdin(deletions).run().await
        }
    }
}

impl Project {
    /// The exchange with `cache.remote`, if there is one. An agent's git cannot push.
    fn exchange(&self, cancel: &CancellationToken) -> Option<Exchange<'_>> {
        if is_inside_agent() {
            return None;
        }
        Some(Exchange::new(&self.repo, &self.state, self.config.cache.remote.as_ref()?, cancel))
    }

    /// Before a run. The error is a warning, since a cache that cannot be reached is only a miss.
    pub async fn pull_shared(&self, with_work: bool, cancel: &CancellationToken) -> Result<()> {
        let Some(exchange) = self.exchange(cancel) else { return Ok(()) };
        let keys = self.keyring()?.trusted();
        let pulled = if with_work {
            exchange.pull_with_work(self).await
        } else {
            exchange.pull(&keys).await
        };
        let ignored = pulled.map_err(|error| unreachable_cache("pulled", &error))?;
        if ignored.is_empty() { Ok(()) } else { Err(Error::failed(ignored.join("; "))) }
    }

    /// After a run, even an interrupted one: the receipts that it made or used, and its journals.
    pub async fn push_shared(&self, tasks: Vec<TaskId>) -> Result<()> {
        let Some(exchange) = self.exchange(&CancellationToken::new()) else { return Ok(()) };
        let pushed = exchange.push(self, &Outgoing::new(self, self.used_receipts(), tasks)?).await;
        pushed.map(drop).map_err(|error| unreachable_cache("pushed", &error))
    }
}

/// One line, for a warning.
pub fn unreachable_cache(verb: &str, error: &Error) -> Error {
    let mut lines = error.detail.iter().flat_map(|detail| detail.lines());
    let cause = lines.find(|line| !line.starts_with("To ")).unwrap_or(&error.message);
    Error::failed(format!("shared receipts could not be {verb}: {}", cause.trim()))
}
