//! Reading a file of a tree, as a checkout of it would give it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use super::repo::absent;
use super::{Entry, Repo, TreeId, Treeish};
use crate::error::Result;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Where a path of a tree leads, once every link on the way has been followed.
pub enum Destination {
    InTree(PathBuf),
    Absolute(PathBuf),
    /// To something that the tree lacks, inside the checkout or beside it.
    Missing,
}

impl Entry {
    pub fn is_file(&self) -> bool {
        self.mode & 0o170_000 == 0o100_000
    }

    pub fn is_link(&self) -> bool {
        self.mode == i32::from(git2::FileMode::Link)
    }
}

impl Repo {
    /// The content of a file or the target of a link, which a partial clone may have to fetch.
    pub fn content(&self, entry: Entry) -> Result<Vec<u8>> {
        if absent(self.inner.find_blob(entry.id.0))?.is_none() {
            self.fetch_tree(TreeId(entry.id.0))?;
        }
        Ok(self.inner.find_blob(entry.id.0)?.content().to_vec())
    }

    pub fn read_file(&self, id: impl Treeish, path: &Path) -> Result<Option<Vec<u8>>> {
        let Destination::InTree(path) = self.destination(id, path)? else { return Ok(None) };
        self.entry(id, path)?.filter(Entry::is_file).map(|entry| self.content(entry)).transpose()
    }

    pub fn destination(&self, id: impl Treeish, path: &Path) -> Result<Destination> {
        let (mut reached, mut rest, mut links) = (PathBuf::new(), path.to_owned(), 0);
        loop {
            if rest.is_absolute() {
                return Ok(Destination::Absolute(rest));
            }
            let mut parts = rest.components();
            let (part, mut after) = (parts.next(), parts.as_path().to_owned());
            match part {
                None => return Ok(Destination::InTree(reached)),
                Some(Component::ParentDir) if !reached.pop() => return Ok(Destination::Missing),
                Some(Component::Normal(name)) => match self.entry(id, reached.join(name))? {
                    Some(entry) if entry.is_link() && links < MOST_LINKS => {
                        links += 1;
                        after = Path::new(OsStr::from_bytes(&self.content(entry)?)).join(after);
                    }
                    Some(entry) if entry.is_submodule() => {
                        return Ok(Destination::InTree(reached.join(name)));
                    }
                    Some(entry) if !entry.is_link() => reached.push(name),
                    _ => return Ok(Destination::Missing),
                },
                _ => {}
            }
            rest = after;
        }
    }
}
