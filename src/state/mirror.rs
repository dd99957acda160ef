//! The shared refs as this clone last fetched them.

use wade_cache::{Digest, Keyring, Miss, PublicKey, Receipt};

use crate::error::Result;
use crate::git::{CommitId, Repo};
use crate::tasks::TaskId;

/// Where the refs are on the remote, and where their copies are here.
pub const REMOTE: &str = "refs/wade/v1/";
pub const LOCAL: &str = "refs/wade/fetched/";
/// Under which each key has a ref, named by the key.
pub const RECEIPTS: &str = "receipts/";
/// Under which `<task>/<commit>` keeps a journal's commits that no branch of the remote has.
pub const WORK: &str = "work/";

/// The file in which sealed work has its ref's name, encrypted.
pub const SEAL: &str = "seal";

/// The most that is read of any one shared object.
pub const MAX_OBJECT: usize = 8 << 20;

pub fn ref_of(key: &PublicKey) -> String {
    format!("{RECEIPTS}{}", key.to_string().replace(':', "-"))
}

pub fn receipt_path(key: Digest) -> String {
    let name = key.to_string();
    format!("receipts/{}/{}/{name}", &name[..2], &name[2..4])
}

pub fn journal_path(id: &TaskId) -> String {
    format!("journals/{id}")
}

pub fn work_ref(id: &TaskId, commit: CommitId) -> String {
    format!("{WORK}{id}/{commit}")
}

/// Work that travels encrypted.
pub struct Sealed {
    pub work: CommitId,
    /// The commit that its ref points at.
    pub carrier: CommitId,
}

/// The work that this key has sealed, in the refs under `work/<start>`.
pub fn sealed_work(repo: &Repo, keyring: &Keyring, start: &str) -> Result<Vec<Sealed>> {
    let open = |rest: String| {
        let name = format!("{WORK}{start}{rest}");
        let carrier = repo.resolve(&format!("{LOCAL}{name}")).ok()??;
        let seal = repo.read_bounded(carrier, SEAL, MAX_OBJECT).ok()??;
        let work = name.rsplit('/').next()?.parse().ok()?;
        (keyring.decrypt(&seal)? == name.as_bytes()).then_some(Sealed { work, carrier })
    };
    Ok(repo.names_under(&format!("{LOCAL}{WORK}{start}"))?.into_iter().filter_map(open).collect())
}

pub fn lines(journal: &[u8]) -> impl Iterator<Item = &[u8]> {
    journal.split_inclusive(|&byte| byte == b'\n')
}

/// The fetched trees of some keys.
pub struct Mirror<'a> {
    repo: &'a Repo,
    commits: Vec<CommitId>,
}

impl<'a> Mirror<'a> {
    pub fn of(repo: &'a Repo, keys: impl IntoIterator<Item = PublicKey>) -> Self {
        let commits = keys
            .into_iter()
            .filter_map(|key| repo.resolve(&format!("{LOCAL}{}", ref_of(&key))).ok()?)
            .collect();
        Self { repo, commits }
    }

    /// Those of every key, trusted or not.
    pub fn of_all(repo: &'a Repo) -> Result<Self> {
        let prefix = format!("{LOCAL}{RECEIPTS}");
        let commits = repo
            .names_under(&prefix)?
            .into_iter()
            .filter_map(|name| repo.resolve(&format!("{prefix}{name}")).ok()?)
            .collect();
        Ok(Self { repo, commits })
    }

    /// Whether any key's ref has been fetched.
    pub fn exists(repo: &Repo) -> Result<bool> {
        Ok(!repo.names_under(&format!("{LOCAL}{RECEIPTS}"))?.is_empty())
    }

    /// Each copy of the file at `path`, or why it cannot be read.
    pub fn files(&self, path: &str) -> impl Iterator<Item = Result<Vec<u8>, Miss>> {
        let read = move |&commit: &CommitId| {
            self.repo
                .read_bounded(commit, path, MAX_OBJECT)
                .map_err(|error| Miss::Damaged(error.message))
                .transpose()
        };
        self.commits.iter().filter_map(read)
    }

    /// Each copy of the receipt for `key` with its signer, who may be anyone.
    pub fn receipts(&self, key: Digest) -> Vec<Result<(Receipt, PublicKey), Miss>> {
        self.files(&receipt_path(key)).map(|line| Receipt::unseal_for(&line?, key)).collect()
    }

    /// The intact entries of a task's journals with their signers, who may be anyone.
    pub fn journal(&self, id: &TaskId) -> Vec<(Receipt, PublicKey)> {
        let entries = |file: Vec<u8>| {
            lines(&file).filter_map(|line| Receipt::unseal(line).ok()).collect::<Vec<_>>()
        };
        self.files(&journal_path(id)).flatten().flat_map(entries).collect()
    }

    /// The commits that have been shared for a task, and that this key can read. A ref's name
    /// alone is not believed: it is sealed or, as 0.1.0 shared it, points at the commit itself.
    pub fn work(repo: &Repo, keyring: &Keyring, id: &TaskId) -> Result<Vec<CommitId>> {
        let sealed = sealed_work(repo, keyring, &format!("{id}/"))?;
        let is_there = |&commit: &CommitId| {
            let name = format!("{LOCAL}{}", work_ref(id, commit));
            let is_plain = repo.resolve(&name).is_ok_and(|found| found == Some(commit));
            (is_plain || sealed.iter().any(|sealed| sealed.work == commit))
                && repo.is_bounded_commit(commit, MAX_OBJECT)
        };
        let names = repo.names_under(&format!("{LOCAL}{WORK}{id}/"))?;
        Ok(names.iter().filter_map(|name| name.parse().ok()).filter(is_there).collect())
    }
}
