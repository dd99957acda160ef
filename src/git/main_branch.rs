//! The main branch's version of a file, and the person's own that stands in for it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{CommitId, Repo};
use crate::error::Result;
use crate::files;

/// The full names of its refs.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct MainBranch {
    pub local: String,
    /// `None` where there is no remote.
    pub fetched: Option<String>,
}

impl MainBranch {
    /// Where it stood at the last fetch.
    pub fn tip(&self, repo: &Repo) -> Result<Option<CommitId>> {
        let fetched = self.fetched.as_ref().map_or(Ok(None), |name| repo.resolve(name))?;
        Ok(fetched.or(repo.resolve(&self.local)?))
    }

    /// The file as commits that have not been pushed leave it, if they change it.
    pub fn unpushed(&self, repo: &Repo, path: &Path) -> Result<Option<Vec<u8>>> {
        let (Some(local), Some(tip)) = (repo.resolve(&self.local)?, self.tip(repo)?) else {
            return Ok(None);
        };
        let Ok(fork) = repo.merge_base(local, tip) else { return Ok(None) };
        if repo.entry(local, path)? == repo.entry(fork, path)? {
            return Ok(None);
        }
        repo.read_file(local, path)
    }
}

impl Repo {
    /// A file of the main checkout, if it has uncommitted edits or git does not track it.
    pub fn uncommitted(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        let Some(present) = files::read(&self.main.root.join(path))? else { return Ok(None) };
        let committed = match self.resolve("HEAD")? {
            Some(head) => self.read_file(head, path)?,
            None => None,
        };
        // git may have changed the ends of its lines.
        let plain = |bytes: &[u8]| Vec::from_iter(bytes.iter().copied().filter(|&it| it != b'\r'));
        let is_committed = committed.is_some_and(|it| plain(&it) == plain(&present));
        Ok(if is_committed { None } else { Some(present) })
    }

    /// `path` from the root of the main checkout, if it is inside.
    pub fn in_main(&self, path: &Path) -> Option<PathBuf> {
        let path = self.main.root.join(path);
        let inside = path.strip_prefix(&self.main.root).ok().filter(|it| files::is_inside(it))?;
        Some(inside.components().collect())
    }
}
