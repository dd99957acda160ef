//! Files kept as git objects alone, in commits that no checkout ever shows.
//!
//! Anyone may have made such a commit, so no object of more than `limit` bytes is ever loaded.

use std::collections::BTreeMap;

use git2::{FileMode, ObjectType, Oid, Signature, Tree};

use super::{CommitId, Repo};
use crate::error::{Error, Result};

impl Repo {
    /// `id`, once its header shows that it is a `kind` which may be loaded.
    fn bounded(&self, id: Oid, kind: ObjectType, limit: usize) -> Result<Oid> {
        match self.inner.odb()?.read_header(id)? {
            (size, _) if size > limit => {
                Err(Error::failed(format!("it is over {} MiB", limit >> 20)))
            }
            (_, found) if found != kind => {
                Err(Error::failed(format!("it is a {found} where a {kind} belongs")))
            }
            _ => Ok(id),
        }
    }

    fn bounded_tree(&self, id: Oid, limit: usize) -> Result<Tree<'_>> {
        Ok(self.inner.find_tree(self.bounded(id, ObjectType::Tree, limit)?)?)
    }

    fn bounded_commit(&self, commit: CommitId, limit: usize) -> Result<git2::Commit<'_>> {
        Ok(self.inner.find_commit(self.bounded(commit.0, ObjectType::Commit, limit)?)?)
    }

    pub fn is_bounded_commit(&self, commit: CommitId, limit: usize) -> bool {
        self.bounded_commit(commit, limit).is_ok()
    }

    pub fn bounded_message(&self, commit: CommitId, limit: usize) -> Result<String> {
        Ok(String::from_utf8_lossy(self.bounded_commit(commit, limit)?.message_bytes()).into())
    }

    /// The file at `path` in `commit`.
    pub fn read_bounded(
        &self,
        commit: CommitId,
        path: &str,
        limit: usize,
    ) -> Result<Option<Vec<u8>>> {
        let mut id = self.bounded_commit(commit, limit)?.tree_id();
        for name in path.split('/') {
            let tree = self.bounded_tree(id, limit)?;
            let Some(entry) = tree.get_name(name) else { return Ok(None) };
            id = entry.id();
        }
        let blob = self.inner.find_blob(self.bounded(id, ObjectType::Blob, limit)?)?;
        Ok(Some(blob.content().to_vec()))
    }

    /// A commit with `files` on top of `parent`. Whatever is in their way is replaced.
    pub fn commit_files(
        &self,
        parent: Option<CommitId>,
        files: &[(String, Vec<u8>)],
        message: &str,
        limit: usize,
    ) -> Result<CommitId> {
        let parent = parent.and_then(|parent| self.bounded_commit(parent, limit).ok());
        let files = files.iter().map(|(path, content)| (path.as_str(), content.as_slice()));
        let tree =
            self.tree_with(parent.as_ref().map(|it| it.tree_id()), files.collect(), limit)?;
        self.commit_as_wade(tree, parent, message)
    }

    /// A commit on top of `parent` that has `files` and nothing else.
    pub fn commit_only_files(
        &self,
        parent: CommitId,
        files: &[(&str, Vec<u8>)],
        message: &str,
    ) -> Result<CommitId> {
        let files = files.iter().map(|(path, content)| (*path, content.as_slice()));
        let tree = self.tree_with(None, files.collect(), 0)?;
        self.commit_as_wade(tree, Some(self.inner.find_commit(parent.0)?), message)
    }

    fn commit_as_wade(
        &self,
        tree: Oid,
        parent: Option<git2::Commit<'_>>,
        message: &str,
    ) -> Result<CommitId> {
        let (tree, wade) = (self.inner.find_tree(tree)?, Signature::now("wade", "wade@localhost")?);
        let parents = Vec::from_iter(&parent);
        Ok(CommitId(self.inner.commit(None, &wade, &wade, message, &tree, &parents)?))
    }

    fn tree_with(&self, old: Option<Oid>, files: Vec<(&str, &[u8])>, limit: usize) -> Result<Oid> {
        let old = old.and_then(|old| self.bounded_tree(old, limit).ok());
        let mut tree = self.inner.treebuilder(old.as_ref())?;
        // A remote may refuse a new tree that repeats an entry such as `..` or `.git`.
        tree.filter(|entry| {
            entry.name_bytes().first().is_some_and(u8::is_ascii_alphanumeric)
                && entry
                    .name_bytes()
                    .iter()
                    .all(|it| it.is_ascii_alphanumeric() || b"-_".contains(it))
                && [FileMode::Blob.into(), FileMode::Tree.into()].contains(&entry.filemode_raw())
        })?;
        let mut directories = BTreeMap::<_, Vec<_>>::new();
        for (path, content) in files {
            match path.split_once('/') {
                Some((name, rest)) => directories.entry(name).or_default().push((rest, content)),
                None => {
                    drop(tree.insert(path, self.inner.blob(content)?, FileMode::Blob.into())?)
                }
            }
        }
        for (name, files) in directories {
            let old = tree.get(name)?.map(|entry| entry.id());
            tree.insert(name, self.tree_with(old, files, limit)?, FileMode::Tree.into())?;
        }
        Ok(tree.write()?)
    }
}
