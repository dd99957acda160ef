//! Merges, in a checkout or with none.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::cli::Wait;
use super::{Checkout, CommitId, Git, Repo, TreeId, cli};
use crate::error::{Context, Error, Result};

/// A replayed resolution would hide a conflict from wade, and a recorded one would put an agent's
/// into a person's merges.
pub(super) const NO_RERERE: [&str; 2] = ["-c", "rerere.enabled=false"];

impl Git {
    /// Merges `commit` into HEAD. A merge that stops short is left open for the caller to finish.
    pub async fn merge(&self, checkout: &Checkout, commit: CommitId, message: &str) -> Result<()> {
        let args = [
            "merge",
            "--quiet",
            "--ff",
            "--commit",
            "--no-squash",
            "--no-edit",
            "--no-autostash",
            "-m",
            message,
        ];
        let output = self
            .command(NO_RERERE)
            .args(args)
            .args([commit.to_string()])
            .waiting_for(Wait::Hook)
            .output()
            .await?;
        if output.exit.success() || checkout.is_merging() {
            Ok(())
        } else {
            Err(cli::failure("merge", &output))
        }
    }

    /// The tree of the merge of two commits, and the paths that it leaves in conflict.
    pub async fn merge_tree(
        &self,
        ours: CommitId,
        theirs: CommitId,
    ) -> Result<(TreeId, Vec<PathBuf>)> {
        let output = self.command(MERGE_TREE).stdin(format!("{ours} {theirs}\n")).bytes().await?;
        merges(&output).pop().ok_or_else(|| Error::failed("git merge-tree gave no result"))
    }

    /// For each pair of commits, the paths that merging them would leave in conflict.
    pub async fn conflicts_of(
        &self,
        repo: &Repo,
        pairs: &[(CommitId, CommitId)],
    ) -> Result<Vec<Vec<PathBuf>>> {
        if pairs.is_empty() {
            return Ok(Vec::new());
        }
        // The merged trees are of no use, so they are written outside the repository.
        let objects = tempfile::tempdir().could_not("create a temp directory")?;
        let command = self.command(["-c", "core.fsync=none"]).args(MERGE_TREE);
        let command = command
            .env("GIT_OBJECT_DIRECTORY", objects.path())
            .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", repo.common.join("objects"));
        let output = command
            .stdin(
                pairs.iter().map(|(ours, theirs)| format!("{ours} {theirs}\n")).collect::<String>(),
            )
            .bytes()
            .await?;
        Ok(merges(&output).into_iter().map(|(_, conflicts)| conflicts).collect())
    }
}

const MERGE_TREE: [&str; 5] = ["merge-tree", "--stdin", "--name-only", "--no-messages", "-z"];

/// Each result of [`MERGE_TREE`] is a status, a tree, the conflicted paths, and an empty field.
fn merges(output: &[u8]) -> Vec<(TreeId, Vec<PathBuf>)> {
    let fields: Vec<_> = output.split(|&byte| byte == 0).collect();
    let merge = |result: &[&[u8]]| {
        let tree = str::from_utf8(result.get(1)?).ok()?.parse().ok()?;
        Some((tree, result[2..].iter().map(|path| OsStr::from_bytes(path).into()).collect()))
    };
    fields.split(|field| field.is_empty()).filter_map(merge).collect()
}
