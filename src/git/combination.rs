//! The merge of a branch and its base, made without a checkout and on no branch.

use std::path::Path;

use git2::{Signature, Time};

use super::{CommitId, Entry, Git, Repo, TreeId};
use crate::error::Result;

impl Repo {
    /// A commit for wade's own use. The same parts give the same id, so its receipts are found again.
    pub fn scratch_commit(&self, tree: TreeId, parents: &[CommitId]) -> Result<CommitId> {
        let parents = parents.iter().map(|parent| self.inner.find_commit(parent.0));
        let parents = parents.collect::<Result<Vec<_>, _>>()?;
        let newest = parents.iter().map(|parent| parent.time().seconds()).max().unwrap_or(0);
        let author = Signature::new("wade", "wade@localhost", &Time::new(newest + 1, 0))?;
        let (tree, message) = (self.inner.find_tree(tree.0)?, "Try a combination");
        let parents = Vec::from_iter(&parents);
        Ok(CommitId(self.inner.commit(None, &author, &author, message, &tree, &parents)?))
    }

    /// `tip` with `base` merged in, or `None` if they conflict. `squashed` are commits of the
    /// branch that the base has only as a squash.
    pub async fn combine(
        &self,
        git: &Git,
        tip: CommitId,
        mut base: CommitId,
        squashed: &[CommitId],
    ) -> Result<Option<CommitId>> {
        if self.contains(tip, base)? {
            return Ok(Some(tip));
        }
        if !squashed.is_empty() {
            base = self.scratch_commit(self.tree_of(base)?, &[&[base], squashed].concat())?;
        }
        let (tree, conflicts) = git.merge_tree(tip, base).await?;
        if !conflicts.is_empty() {
            return Ok(None);
        }
        self.scratch_commit(tree, &[tip, base]).map(Some)
    }

    /// The part of a landed `parent` that `tip` holds and `base` has only as a squash. Once the
    /// branch has merged a base with the squash in it, there is none.
    pub fn squashed_part(
        &self,
        parent: CommitId,
        base: CommitId,
        tip: CommitId,
    ) -> Result<Option<CommitId>> {
        let (Ok(held), fork) = (self.merge_base(parent, tip), self.merge_base(base, tip)?) else {
            return Ok(None);
        };
        Ok((held != fork && self.contains(held, fork)?).then_some(held))
    }

    /// `tree` with each of these paths as given, or without it.
    pub fn tree_changed(&self, tree: TreeId, paths: &[(&Path, Option<Entry>)]) -> Result<TreeId> {
        let mut index = git2::Index::new()?;
        index.read_tree(&self.inner.find_tree(tree.0)?)?;
        for (path, _) in paths {
            index.remove_path(path)?;
        }
        for (path, entry) in paths {
            let Some(entry) = entry else { continue };
            let time = git2::IndexTime::new(0, 0);
            index.add(&git2::IndexEntry {
                path: path.as_os_str().as_encoded_bytes().to_vec(),
                mode: entry.mode as u32,
                id: entry.id.0,
                ctime: time,
                mtime: time,
                dev: 0,
                ino: 0,
                uid: 0,
                gid: 0,
                file_size: 0,
                flags: 0,
                flags_extended: 0,
            })?;
        }
        Ok(TreeId(index.write_tree_to(&self.inner)?))
    }
}
