//! A checkout: the main one, or a linked worktree.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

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
}
