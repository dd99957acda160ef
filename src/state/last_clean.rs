//! When a worktree was last seen without edits, which spares a finished task its `git status`.
//!
//! It decides only whether to warn of edits. No pass rests on it.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::State;
use crate::error::{Context, Result};
use crate::files::{self, Changed};
use crate::git::{Checkout, CommitId};

#[derive(Clone)]
pub struct LastClean {
    checkout: Checkout,
    commit: CommitId,
    /// Names the commit, and was written just before the worktree was looked at.
    file: PathBuf,
}

impl LastClean {
    pub fn new(state: &State, checkout: &Checkout, commit: CommitId) -> Self {
        Self { checkout: checkout.clone(), commit, file: state.checkout_file(checkout, "clean") }
    }

    /// Just before looking. The result is for [`LastClean::note`].
    pub fn begin(&self) -> Result<NamedTempFile> {
        files::make_parent(&self.file)?;
        let began = NamedTempFile::new_in(self.file.parent().expect("it is in a directory"));
        let began = began.could_not("note the time")?;
        fs::write(&began, self.commit.to_string()).could_not("note the time")?;
        Ok(began)
    }

    pub fn note(&self, began: NamedTempFile) -> Result<()> {
        began.into_temp_path().persist(&self.file).map_err(|it| it.error).could_not("note the time")
    }

    /// Whether the index, the tracked files and their directories are all older than the note.
    pub fn holds(&self) -> bool {
        let Ok(noted) = fs::metadata(&self.file) else { return false };
        let then = Changed::written(&noted);
        let is_older = |path: &Path| Changed::at(path).is_some_and(|changed| changed < then);
        let (root, index) = (&self.checkout.root, self.checkout.git_dir.join("index"));
        let is_of_commit =
            fs::read_to_string(&self.file).is_ok_and(|text| text == self.commit.to_string());
        if !is_of_commit || !is_older(&index) || root.join(".gitmodules").exists() {
            return false;
        }
        let Ok(index) = git2::Index::open(&index) else { return false };
        let tracked: Vec<_> = index.iter().map(|entry| entry.path).collect();
        let tracked = tracked.iter().map(|path| Path::new(OsStr::from_bytes(path)));
        let with_directories: HashSet<_> = tracked.flat_map(Path::ancestors).collect();
        !index.is_empty() && with_directories.iter().all(|path| is_older(&root.join(path)))
    }
}
