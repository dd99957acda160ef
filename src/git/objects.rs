//! Files kept as git objects alone, in commits that no checkout ever shows.

use git2::build::TreeUpdateBuilder;
use git2::{FileMode, ObjectType, Signature};

use super::{Repo, Sha};
use crate::error::{Error, Result};

impl Repo {
    /// The file at `path` in `commit`. Anyone may have made the commit, so no object of more than
    /// `limit` bytes is loaded on the way.
    pub fn read_bounded(&self, commit: Sha, path: &str, limit: usize) -> Result<Option<Vec<u8>>> {
        let objects = self.inner.odb()?;
        let checked = |id, kind| match objects.read_header(id)? {
            (size, _) if size > limit => {
                Err(Error::failed(format!("it is over {} MiB", limit >> 20)))
            }
            (_, found) if found != kind => {
                Err(Error::failed(format!("it is a {found} where a {kind} belongs")))
            }
            _ => Ok(id),
        };
        let mut id = self.inner.find_commit(checked(commit.0, ObjectType::Commit)?)?.tree_id();
        for name in path.split('/') {
            let tree = self.inner.find_tree(checked(id, ObjectType::Tree)?)?;
            let Some(entry) = tree.get_name(name) else { return Ok(None) };
            id = entry.id();
        }
        Ok(Some(self.inner.find_blob(checked(id, ObjectType::Blob)?)?.content().to_vec()))
    }

    /// A commit with `files` on top of `parent`, or with only them if that is not a commit of files.
    pub fn commit_files(
        &self,
        parent: Option<Sha>,
        files: &[(String, Vec<u8>)],
        message: &str,
    ) -> Result<Sha> {
        let mut update = TreeUpdateBuilder::new();
        for (path, content) in files {
            update.upsert(path.as_str(), self.inner.blob(content)?, FileMode::Blob)?;
        }
        let mut parent = parent.and_then(|parent| self.inner.find_commit(parent.0).ok());
        let tree = match parent
            .as_ref()
            .and_then(|parent| update.create_updated(&self.inner, &parent.tree().ok()?).ok())
        {
            Some(tree) => tree,
            None => {
                parent = None;
                update.create_updated(
                    &self.inner,
                    &self.inner.find_tree(self.inner.treebuilder(None)?.write()?)?,
                )?
            }
        };
        let (author, parents) =
            (Signature::now("wade", "wade@localhost")?, Vec::from_iter(&parent));
        Ok(Sha(self.inner.commit(
            None,
            &author,
            &author,
            message,
            &self.inner.find_tree(tree)?,
            &parents,
        )?))
    }
}
