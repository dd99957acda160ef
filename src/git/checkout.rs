//! A checkout: the main one, or a linked worktree.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Git;
use crate::error::Result;

/// A working directory and the git directory that belongs to it alone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkout {
    pub root: PathBuf,
    pub git_dir: PathBuf,
}

impl Checkout {
    pub fn is_merging(&self) -> bool {
        self.git_dir.join("MERGE_HEAD").exists()
    }

    /// The content of a file in HEAD, as it would be checked out.
    pub async fn committed(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        let git = Git::new(&self.root);
        let output = git
            .query(["cat-file", "--filters"])
            .args([Path::new("HEAD:.").join(path)])
            .output()
            .await?;
        Ok(output.exit.success().then_some(output.stdout))
    }
}
