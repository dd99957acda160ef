//! Whether a branch's work is on its base.

use std::path::PathBuf;
use std::rc::Rc;

use super::{Commit, CommitId, Entry, FileChange, Repo};
use crate::error::Result;

impl Repo {
    /// Whether `base` got the work of `tip`, by a merge or as a squash.
    pub fn has_landed(&self, base: CommitId, tip: CommitId) -> Result<bool> {
        let fork = self.merge_base(base, tip)?;
        Ok(fork == tip || self.landing(base, fork, tip)?.is_some())
    }

    /// Whether `base` got the work that `tip` added to `fork`, and it has been taken back since.
    pub fn was_reverted(&self, base: CommitId, fork: CommitId, tip: CommitId) -> Result<bool> {
        let changes = self.changes(fork, tip)?;
        if changes.is_empty() || self.shows(base, &changes, |change| change.new)? {
            return Ok(false);
        }
        let Some(landing) = self.landing(base, fork, tip)? else { return Ok(false) };
        self.was_taken_back(&changes, landing, base)
    }

    /// Whether `base` has reverted `changes` since they came with the commit `landing`.
    pub fn was_taken_back(
        &self,
        changes: &[FileChange],
        landing: CommitId,
        base: CommitId,
    ) -> Result<bool> {
        if self.shows(base, changes, |change| change.new)? {
            return Ok(false);
        }
        let (mut last, mut is_reverted) = (self.read_commit(landing)?, false);
        let mut made = self.own_change(&last)?;
        for commit in self.commits_beyond(&[base], &[landing])? {
            let [parent] = commit.parents[..] else { continue };
            // A revert may be reverted in turn.
            if commit.reverted().contains(&last.id)
                || self.is_inverse(parent, commit.id, &made)?
                || (!is_reverted && self.is_inverse(parent, commit.id, changes)?)
            {
                (made, is_reverted) = (self.own_change(&commit)?, !is_reverted);
                last = commit;
            }
        }
        Ok(is_reverted)
    }

    fn own_change(&self, commit: &Commit) -> Result<Vec<FileChange>> {
        commit.parents.first().map_or(Ok(Vec::new()), |&parent| self.changes(parent, commit.id))
    }

    /// Whether `new` takes exactly `changes` back from `old`.
    fn is_inverse(&self, old: CommitId, new: CommitId, changes: &[FileChange]) -> Result<bool> {
        Ok(!changes.is_empty()
            && self.shows(new, changes, |change| change.old)?
            && self.shows(old, changes, |change| change.new)?
            && self.changes(old, new)?.len() == changes.len())
    }

    /// The commit that brought `base` the work that `tip` added to `fork`.
    fn landing(&self, base: CommitId, fork: CommitId, tip: CommitId) -> Result<Option<CommitId>> {
        let changes = if fork == base { Vec::new() } else { self.changes(fork, tip)? };
        if changes.is_empty() {
            return Ok(None);
        }
        let is_changed = |path: &PathBuf| changes.binary_search_by(|it| it.path.cmp(path)).is_ok();
        for id in self.commits_between(fork, base)?.into_iter().rev() {
            if !self.touched_by(id)?.iter().any(is_changed) {
                continue;
            }
            let commit = self.read_commit(id)?;
            if self.shows(commit.id, &changes, |change| change.new)? {
                return Ok(Some(commit.id));
            }
            // A squash onto a base that had changed the same files has other blobs than the branch.
            if let Some(&parent) = commit.parents.first()
                && self.touches_all(parent, commit.id, &changes)?
                && self.gains_nothing(commit.id, fork, tip)
            {
                return Ok(Some(commit.id));
            }
        }
        Ok(None)
    }

    fn touched_by(&self, id: CommitId) -> Result<Rc<[PathBuf]>> {
        self.touched.get(id, || {
            match self.parents(id)?.first().filter(|&&it| self.has_commit(it)) {
                Some(&parent) => {
                    Ok(self.changes(parent, id)?.into_iter().map(|it| it.path).collect())
                }
                None => Ok(self.files(id)?.into_iter().map(|(path, _)| path).collect()),
            }
        })
    }

    /// Whether `commit` has this side of every change.
    fn shows(
        &self,
        commit: CommitId,
        changes: &[FileChange],
        side: fn(&FileChange) -> Option<Entry>,
    ) -> Result<bool> {
        for change in changes {
            if self.entry(commit, &change.path)? != side(change) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn touches_all(&self, old: CommitId, new: CommitId, changes: &[FileChange]) -> Result<bool> {
        for FileChange { path, .. } in changes {
            if !self.has_commit(old) || self.entry(old, path)? == self.entry(new, path)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Whether merging `tip` would leave `commit` as it is. A partial clone may be unable to tell.
    pub fn gains_nothing(&self, commit: CommitId, fork: CommitId, tip: CommitId) -> bool {
        let tree = |commit: CommitId| self.inner.find_commit(commit.0)?.tree();
        let is_same = || {
            let ours = tree(commit)?;
            let merged = self.inner.merge_trees(&tree(fork)?, &ours, &tree(tip)?, None)?;
            let difference = self.inner.diff_tree_to_index(Some(&ours), Some(&merged), None)?;
            Ok::<_, git2::Error>(!merged.has_conflicts() && difference.deltas().len() == 0)
        };
        is_same().unwrap_or(false)
    }
}

impl Commit {
    /// The commits that its message says it reverts.
    pub fn reverted(&self) -> Vec<CommitId> {
        let named = self.message.split("This reverts commit ").skip(1);
        named
            .filter_map(|rest| rest.split(|c: char| !c.is_ascii_hexdigit()).next()?.parse().ok())
            .collect()
    }
}
