//! What each commit adds to a history, whether or not a later one takes it out again.

use std::collections::HashSet;
use std::path::PathBuf;

use super::{Commit, CommitId, Entry, Repo};
use crate::error::Result;

/// A larger file is data, and is not read.
const LARGEST_READ: usize = 32 << 20;

/// A version of a file that a commit has, and none of its parents.
#[derive(Clone, Debug)]
pub struct Addition {
    pub commit: CommitId,
    pub is_by_merge: bool,
    pub path: PathBuf,
    pub entry: Entry,
    /// The parents' versions.
    pub before: Vec<Entry>,
}

impl Entry {
    pub fn is_submodule(&self) -> bool {
        self.mode == i32::from(git2::FileMode::Commit)
    }
}

impl Repo {
    pub fn additions(&self, commit: &Commit) -> Result<Vec<Addition>> {
        let parents: Vec<_> = commit.parents.iter().filter(|&&it| self.has_commit(it)).collect();
        let written = match parents.first() {
            Some(&&first) => {
                let changes = self.changes(first, commit.id)?.into_iter();
                changes.filter_map(|change| Some((change.path, change.new?))).collect()
            }
            None => self.files(commit.id)?,
        };
        let mut additions = Vec::new();
        for (path, entry) in written {
            let mut before = Vec::new();
            for &&parent in &parents {
                before.extend(self.entry(parent, &path)?);
            }
            if before.iter().all(|old| old.id != entry.id) {
                let is_by_merge = commit.is_merge();
                additions.push(Addition { commit: commit.id, is_by_merge, path, entry, before });
            }
        }
        Ok(additions)
    }

    /// The size of a file, or zero for one that this clone lacks.
    pub fn size_of(&self, entry: Entry) -> usize {
        let header = self.inner.odb().and_then(|objects| objects.read_header(entry.id.0));
        header.map_or(0, |(size, _)| size)
    }

    /// The content of a file, or nothing for one that is very large or that this clone lacks.
    pub fn content_at_hand(&self, entry: Entry) -> Vec<u8> {
        if self.size_of(entry) > LARGEST_READ {
            return Vec::new();
        }
        self.inner.find_blob(entry.id.0).map(|blob| blob.content().to_vec()).unwrap_or_default()
    }

    /// The lines of `entry` that none of `others` has.
    pub fn lines_only_in(&self, entry: Entry, others: &[Entry]) -> Vec<Vec<u8>> {
        let others: Vec<_> = others.iter().map(|&other| self.content_at_hand(other)).collect();
        let known: HashSet<_> = others.iter().flat_map(|content| lines(content)).collect();
        let content = self.content_at_hand(entry);
        lines(&content).filter(|line| !known.contains(line)).map(<[u8]>::to_vec).collect()
    }

    /// Whether `tip` lacks a file or a line that `addition` brought.
    pub fn was_taken_out(&self, addition: &Addition, tip: CommitId) -> Result<bool> {
        let Some(last) = self.entry(tip, &addition.path)? else { return Ok(true) };
        if last.id == addition.entry.id {
            return Ok(false);
        }
        let others = [&addition.before[..], &[last]].concat();
        Ok(addition.entry.is_submodule()
            || self.size_of(addition.entry) > LARGEST_READ
            || !self.lines_only_in(addition.entry, &others).is_empty())
    }
}

fn lines(content: &[u8]) -> impl Iterator<Item = &[u8]> {
    content.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end).filter(|it| !it.is_empty())
}
