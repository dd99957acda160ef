//! A worktree's last status, which holds for as long as nothing there has changed.
//!
//! It serves only what is shown to people. No pass and no removal rests on it.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::State;
use crate::error::{Context, Result};
use crate::files::{self, Changed};
use crate::git::{Checkout, CommitId, Git};
use crate::wait;

#[derive(Serialize, Deserialize)]
pub struct LastStatus {
    pub changed: Vec<PathBuf>,
    pub untracked: Vec<PathBuf>,
    ignored: HashSet<PathBuf>,
    head: Option<CommitId>,
    /// The moment before git looked.
    began: Changed,
}

fn file(state: &State, checkout: &Checkout) -> PathBuf {
    state.checkout_file(checkout, "status.json")
}

impl LastStatus {
    /// Asks git, and keeps the answer where that can be done.
    pub async fn take(state: &State, checkout: &Checkout, git: &Git) -> Result<Self> {
        let file = file(state, checkout);
        let began = Changed::now(&file.with_extension("clock")).could_not("note the time")?;
        let (status, ignored) = git.status_and_ignored().await?;
        let (changed, untracked, head) = (status.changed, status.untracked, status.head);
        let taken =
            Self { changed, untracked, ignored: ignored.into_iter().collect(), head, began };
        files::write_json(&file, &taken).ok();
        Ok(taken)
    }

    /// The last one at `head`, unless a file, the index or one of `excludes` has changed since.
    pub async fn recall(
        state: &State,
        checkout: &Checkout,
        head: CommitId,
        excludes: Vec<PathBuf>,
    ) -> Option<Self> {
        let (file, Checkout { root, git_dir }) = (file(state, checkout), checkout.clone());
        wait::blocking(move || {
            let last: Self = files::read_json(&file).ok()??;
            let settings = ["index", "HEAD", "config.worktree"].map(|name| git_dir.join(name));
            let mut times = settings.iter().chain(&excludes).filter_map(|it| Changed::at(it));
            let holds = last.head == Some(head)
                && !root.join(".gitmodules").exists()
                && times.all(|time| time < last.began)
                && Changed::at(&root).is_some_and(|time| time < last.began)
                && last.is_unchanged(&root, Path::new(""));
            holds.then_some(last)
        })
        .await
    }

    fn is_unchanged(&self, root: &Path, directory: &Path) -> bool {
        let Some(below) = self.directories_in(root, directory) else { return false };
        below.par_iter().all(|directory| self.is_unchanged(root, directory))
    }

    /// Those that are not ignored, or `None` if an entry has changed or cannot be read.
    fn directories_in(&self, root: &Path, directory: &Path) -> Option<Vec<PathBuf>> {
        let mut directories = Vec::new();
        for entry in fs::read_dir(root.join(directory)).ok()? {
            let entry = entry.ok()?;
            let (file, path) = (entry.metadata().ok()?, || directory.join(entry.file_name()));
            let is_newer = Changed::of(&file) >= self.began;
            if (is_newer || file.is_dir()) && !self.ignored.contains(&path()) {
                if is_newer {
                    return None;
                }
                directories.push(path());
            }
        }
        Some(directories)
    }
}
