//! The small files that tie a linked worktree to its repository, read without starting libgit2.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// The git directory that is the linked worktree's alone.
pub fn git_dir(root: &Path) -> Option<PathBuf> {
    follow(root, ".git", "gitdir: ")
}

/// The git directory that all worktrees share.
pub fn common_dir(git_dir: &Path) -> Option<PathBuf> {
    follow(git_dir, "commondir", "")
}

/// Where the repository believes that a worktree is.
pub fn root(git_dir: &Path) -> Option<PathBuf> {
    Some(follow(git_dir, "gitdir", "")?.parent()?.to_owned())
}

/// The content of a file that leads to `path`.
pub(super) fn line(prefix: &str, path: &Path) -> Vec<u8> {
    [prefix.as_bytes(), path.as_os_str().as_bytes(), b"\n"].concat()
}

fn follow(directory: &Path, name: &str, prefix: &str) -> Option<PathBuf> {
    let bytes = fs::read(directory.join(name)).ok()?;
    let path = bytes.strip_prefix(prefix.as_bytes())?.trim_ascii_end();
    if path.is_empty() { None } else { directory.join(OsStr::from_bytes(path)).canonicalize().ok() }
}
