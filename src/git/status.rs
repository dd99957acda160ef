//! What `git status` says about a checkout.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::{CommitId, Git};
use crate::error::Result;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Status {
    /// `None` before the first commit.
    pub head: Option<CommitId>,
    /// `None` when HEAD is detached.
    pub branch: Option<String>,
    /// Tracked paths that differ from HEAD, in the index or on disk.
    pub changed: Vec<PathBuf>,
    /// The changed paths that have a merge conflict.
    pub conflicted: Vec<PathBuf>,
    /// The changed paths that are submodules with edits of their own, which no tree can describe.
    pub dirty_submodules: Vec<PathBuf>,
    pub untracked: Vec<PathBuf>,
}

impl Status {
    pub fn is_clean(&self) -> bool {
        self.changed.is_empty() && self.untracked.is_empty()
    }

    /// Every path that a commit of everything would touch.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.changed.iter().chain(&self.untracked)
    }

    /// Takes the untracked files that are new since `before` out, and returns them.
    pub fn take_created_since(&mut self, before: &Self) -> Vec<PathBuf> {
        let known: HashSet<_> = before.paths().collect();
        self.untracked.extract_if(.., |path| !known.contains(path)).collect()
    }

    fn parse(output: &[u8]) -> Self {
        let mut status = Self::default();
        for record in output.split(|&byte| byte == 0) {
            let field = |count: usize| {
                record.splitn(count + 1, |&byte| byte == b' ').nth(count).unwrap_or_default()
            };
            let path = |count| PathBuf::from(OsStr::from_bytes(field(count)));
            let text = || String::from_utf8_lossy(field(2)).into_owned();
            match record.first() {
                Some(b'#') if record.starts_with(b"# branch.oid ") => {
                    status.head = text().parse().ok()
                }
                Some(b'#') if record.starts_with(b"# branch.head ") => {
                    status.branch = Some(text()).filter(|name| name != "(detached)");
                }
                Some(b'1') => {
                    if matches!(field(2), [b'S', _, b'M', ..] | [b'S', _, _, b'U', ..]) {
                        status.dirty_submodules.push(path(8));
                    }
                    status.changed.push(path(8));
                }
                Some(b'u') => {
                    status.conflicted.push(path(10));
                    status.changed.push(path(10));
                }
                Some(b'?') => status.untracked.push(path(1)),
                _ => {}
            }
        }
        status
    }
}

impl Git {
    /// The status, whatever the user's config would hide. The index is not written.
    pub async fn status(&self) -> Result<Status> {
        let args = [
            "--no-optional-locks",
            "status",
            "--porcelain=v2",
            "-z",
            "--branch",
            "--no-ahead-behind",
            "--no-renames",
            "--untracked-files=all",
            "--ignore-submodules=none",
        ];
        Ok(Status::parse(&self.query(args).bytes().await?))
    }
}
