//! A checkout: the main one, or a linked worktree.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::CommitId;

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

    /// The commit that is being merged.
    pub fn merging(&self) -> Option<CommitId> {
        std::fs::read_to_string(self.git_dir.join("MERGE_HEAD")).ok()?.lines().next()?.parse().ok()
    }

    /// The command that stopped halfway here, other than a merge.
    pub fn unfinished_command(&self) -> Option<&'static str> {
        let signs = [
            ("rebase-merge", "rebase"),
            ("rebase-apply/applying", "am"),
            ("rebase-apply", "rebase"),
            ("CHERRY_PICK_HEAD", "cherry-pick"),
            ("REVERT_HEAD", "revert"),
        ];
        signs.into_iter().find(|(sign, _)| self.git_dir.join(sign).exists()).map(|(_, name)| name)
    }
}
