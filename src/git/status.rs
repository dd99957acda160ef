//! What `git status` says about a checkout.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::{CommitId, Git, cli};
use crate::error::Result;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Status {
    /// `None` before the first commit.
    pub head: Option<CommitId>,
    /// `None` when HEAD is detached.
    pub branch: Option<String>,
    /// Tracked paths that differ from HEAD, in the index or on disk.
    pub changed: Vec<PathBuf>,
    /// The changed paths whose removal is staged.
    pub removed: Vec<PathBuf>,
    /// The changed paths that have a merge conflict.
    pub conflicted: Vec<Conflict>,
    /// The changed paths that are submodules with edits of their own, which no tree can describe.
    pub dirty_submodules: Vec<PathBuf>,
    pub untracked: Vec<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    pub path: PathBuf,
    /// The id of our version, unless we have none.
    pub ours: Option<String>,
    pub theirs: Option<String>,
}

impl Status {
    pub fn conflicted_paths(&self) -> Vec<PathBuf> {
        self.conflicted.iter().map(|conflict| conflict.path.clone()).collect()
    }

    pub fn is_clean(&self) -> bool {
        self.changed.is_empty() && self.untracked.is_empty()
    }

    /// Every path that a commit of everything would touch.
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.changed.iter().chain(&self.untracked)
    }

    /// The paths to stage for that commit.
    pub fn unstaged(&self) -> impl Iterator<Item = &PathBuf> {
        let removed: HashSet<_> = self.removed.iter().collect();
        self.changed.iter().filter(move |path| !removed.contains(path)).chain(&self.untracked)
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
                    if field(1).starts_with(b"D.") {
                        status.removed.push(path(8));
                    }
                    status.changed.push(path(8));
                }
                Some(b'u') => {
                    let side = |count| {
                        let id = field(count).split(|&byte| byte == b' ').next()?;
                        let is_there = id.iter().any(|&digit| digit != b'0');
                        is_there.then(|| String::from_utf8_lossy(id).into_owned())
                    };
                    let (ours, theirs) = (side(8), side(9));
                    status.conflicted.push(Conflict { path: path(10), ours, theirs });
                    status.changed.push(path(10));
                }
                Some(b'?') => status.untracked.push(path(1)),
                _ => {}
            }
        }
        status
    }
}

const STATUS: [&str; 9] = [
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

impl Git {
    /// The status, whatever the user's config would hide. The index is not written.
    pub async fn status(&self) -> Result<Status> {
        Ok(Status::parse(&self.query(STATUS).bytes().await?))
    }

    /// Also the ignored files. A directory that is ignored whole stands for all that is in it.
    pub async fn status_and_ignored(&self) -> Result<(Status, Vec<PathBuf>)> {
        let output = self.query(STATUS).args(["--ignored=matching"]).bytes().await?;
        Ok((Status::parse(&output), cli::paths(&output, b"! ")))
    }

    pub async fn ignored(&self) -> Result<Vec<PathBuf>> {
        Ok(self.status_and_ignored().await?.1)
    }

    /// Those of `directories` that git would ignore.
    pub async fn would_ignore(&self, directories: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let names = directories.iter().flat_map(|it| [it.as_os_str().as_bytes(), b"/\0"].concat());
        let query = self.query(["check-ignore", "-z", "--stdin"]).stdin(Vec::from_iter(names));
        Ok(cli::paths(&query.output().await?.stdout, b""))
    }
}
