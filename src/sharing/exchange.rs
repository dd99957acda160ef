//! Fetching the shared refs, and adding to this key's without losing what others add meanwhile.

use std::time::Duration;

use indexmap::IndexSet;
use wade_cache::{Digest, PublicKey, Receipt};
use wade_graph::CancellationToken;

use super::mirror::{self, LOCAL, Mirror, RECEIPTS, REMOTE, WORK};
use crate::error::{Context, Error, Result};
use crate::files;
use crate::git::{Git, Repo, Sha};
use crate::project::Project;
use crate::state::{Journal, Record, State};
use crate::tasks::TaskId;

/// A cache that takes longer is not worth waiting for.
const TIMEOUT: Duration = Duration::from_secs(120);
/// How often a push starts over because another machine with the same key got in first.
const TRIES: u32 = 40;

/// What a push should make sure that the remote has.
#[derive(Default)]
pub struct Outgoing {
    pub receipts: Vec<Digest>,
    pub tasks: Vec<TaskId>,
}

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

    /// Fetches the refs of `keys`, or with `None` everyone's, and if asked the journals' commits.
    pub async fn pull(&self, keys: Option<&[PublicKey]>, with_work: bool) -> Result<()> {
        let mut starts: IndexSet<String> = keys.map_or_else(
            || [RECEIPTS.into()].into(),
            |keys| keys.iter().map(mirror::ref_of).collect(),
        );
        starts.extend(with_work.then(|| WORK.to_owned()));
        let refspecs = starts.iter().map(|start| format!("+{REMOTE}{start}*:{LOCAL}{start}*"));
        let _lock = self.state.lock_repository(&self.cancel).await?;
        // A partial clone would otherwise leave out the very blobs that are wanted.
        self.git.fetch(&self.remote, &["--no-filter"], refspecs).timeout(TIMEOUT).run().await
    }

    /// Shares receipts, journals and their commits. Says how many files the remote lacked.
    pub async fn push(&self, project: &Project, outgoing: &Outgoing) -> Result<usize> {
        // First, so that a journal never names a commit that cannot be had.
        let work = self.push_work(project, &outgoing.tasks).await;
        let own = project.keyring()?.public();
        let name = mirror::ref_of(&own);
        for attempt in 1.. {
            let seen = self.repo.resolve(&format!("{LOCAL}{name}"))?;
            let files = missing(project, &Mirror::of(self.repo, [own]), outgoing)?;
            if files.is_empty() {
                break;
            }
            let commit = self.repo.commit_files(seen, &files, "Share receipts")?;
            let lease = format!(
                "--force-with-lease={REMOTE}{name}:{}",
                seen.map(String::from).unwrap_or_default()
            );
            // The project's pre-push hook is about its code, and may well run wade.
            let push = self.git.command([
                "push",
                "--quiet",
                "--no-verify",
                "--no-follow-tags",
                "--recurse-submodules=no",
                &lease,
                "--",
                &self.remote,
            ]);
            let Err(error) =
                push.args([format!("{commit}:{REMOTE}{name}")]).timeout(TIMEOUT).run().await
            else {
                self.git
                    .command(["update-ref", &format!("{LOCAL}{name}"), &commit.to_string()])
                    .run()
                    .await?;
                return work.map(|()| files.len());
            };
            tokio::time::sleep(Duration::from_millis(fastrand::u64(..50 * u64::from(attempt))))
                .await;
            self.pull(Some(&[own]), false).await?;
            let lost_a_race = self.repo.resolve(&format!("{LOCAL}{name}"))? != seen;
            if attempt == TRIES
                || (!lost_a_race && attempt > 1 && !error.to_string().contains("lock"))
            {
                return Err(error);
            }
        }
        work.map(|()| 0)
    }

    /// Keeps each journal's last commit reachable until a branch of the remote has it.
    async fn push_work(&self, project: &Project, tasks: &[TaskId]) -> Result<()> {
        let (repo, mut refspecs) = (self.repo, Vec::new());
        for id in tasks {
            let (Some(record), Ok(journal)) =
                (Record::load(self.state, id)?, Journal::load(project, id, false))
            else {
                continue;
            };
            let (shared, name) =
                (Mirror::work(repo, id)?, |commit| format!("{REMOTE}{WORK}{id}/{commit}"));
            let holds = |tip: Option<Sha>, commit| {
                tip.is_some_and(|tip| repo.contains(tip, commit).unwrap_or(false))
            };
            let last = journal.last_commit().filter(|&last| {
                holds(repo.branch(&record.branch).ok().flatten(), last)
                    && !holds(record.pushed, last)
            });
            // The gate refuses such a commit, and so must this.
            let last = last.filter(|&last| {
                record.base_commit.is_some_and(|base| {
                    project.copied_file_in(base, last).is_ok_and(|found| found.is_none())
                })
            });
            refspecs.extend(
                last.filter(|last| !shared.contains(last))
                    .map(|last| format!("{last}:{}", name(last))),
            );
            let outdated = shared.into_iter().filter(|&old| {
                Some(old) != last && (holds(last, old) || holds(record.pushed, old))
            });
            refspecs.extend(outdated.map(|old| format!(":{}", name(old))));
        }
        if refspecs.is_empty() {
            return Ok(());
        }
        self.git
            .command(["push", "--quiet", "--no-follow-tags", "--", &self.remote])
            .args(refspecs)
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

/// The files that this key's shared tree lacks, or has in an older form.
fn missing(
    project: &Project,
    own: &Mirror<'_>,
    outgoing: &Outgoing,
) -> Result<Vec<(String, Vec<u8>)>> {
    let (keyring, mut files) = (project.keyring()?, Vec::new());
    for &key in &outgoing.receipts {
        let Some(line) = project.store.sealed(key).ok() else { continue };
        let path = mirror::receipt_path(key);
        let shared = own.files(&path).next().and_then(Result::ok);
        if shared.as_ref() == Some(&line) {
            continue;
        }
        let time = |line: &[u8]| {
            Receipt::unseal_for(line, key)
                .ok()
                .filter(|(receipt, signer)| {
                    *signer == keyring.public() && super::KINDS.contains(&receipt.manifest.kind())
                })
                .map(|(receipt, _)| receipt.created_ms)
        };
        if time(&line) > shared.as_deref().and_then(time) {
            files.push((path, line));
        }
    }
    for id in &outgoing.tasks {
        let path = mirror::journal_path(id);
        let shared = own.files(&path).next().and_then(Result::ok).unwrap_or_default();
        let local = files::read(&project.state.task_file(id, "journal"))?.unwrap_or_default();
        let lines = |file| <[u8]>::split_inclusive(file, |&byte| byte == b'\n');
        let known: IndexSet<_> = lines(&shared).collect();
        if lines(&local).any(|line| !known.contains(line)) {
            let all: IndexSet<_> = known
                .into_iter()
                .chain(lines(&local))
                .filter(|line| Receipt::open(line, keyring).is_ok())
                .collect();
            files.push((path, all.into_iter().flatten().copied().collect()));
        }
    }
    Ok(files)
}

impl Outgoing {
    /// Everything that this clone has.
    pub fn all(project: &Project) -> Result<Self> {
        Ok(Self {
            receipts: project.store.keys().could_not("list the receipts")?,
            tasks: project.state.task_ids(),
        })
    }
}

impl Project {
    /// The exchange with `cache.remote`, if there is one. An agent's git cannot push.
    fn exchange(&self, cancel: &CancellationToken) -> Option<Exchange<'_>> {
        let remote =
            self.config.cache.remote.as_ref().filter(|_| {
                std::env::var_os(crate::sandbox::environment::INSIDE_AGENT).is_none()
            })?;
        Some(Exchange::new(&self.repo, &self.state, remote, cancel))
    }

    /// Before a run. The error is a warning, since a cache that cannot be reached is only a miss.
    pub async fn pull_shared(&self, with_work: bool, cancel: &CancellationToken) -> Result<()> {
        let Some(exchange) = self.exchange(cancel) else { return Ok(()) };
        let pulled = exchange.pull(Some(&self.keyring()?.trusted()), with_work).await;
        pulled.map_err(|error| unreachable_cache("pulled", &error))
    }

    /// After a run, even an interrupted one: the receipts that it made or used, and its journals.
    pub async fn push_shared(&self, tasks: Vec<TaskId>) -> Result<()> {
        let Some(exchange) = self.exchange(&CancellationToken::new()) else { return Ok(()) };
        let pushed = exchange.push(self, &Outgoing { receipts: self.used_receipts(), tasks }).await;
        pushed.map(drop).map_err(|error| unreachable_cache("pushed", &error))
    }
}

fn unreachable_cache(verb: &str, error: &Error) -> Error {
    let cause =
        error.detail.as_deref().and_then(|detail| detail.lines().next()).unwrap_or(&error.message);
    Error::failed(format!("shared receipts could not be {verb}: {cause}"))
}
