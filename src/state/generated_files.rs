//! Untracked files that checks and setup scripts created, which are never committed or keyed.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::State;
use crate::error::Result;
use crate::files;
use crate::git::Checkout;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Maker {
    Check,
    Setup,
}

/// Size and time of change, which tell a file as its maker left it from one edited since.
type Stamp = (u64, i64, i64);

/// The generated files of one checkout.
pub struct GeneratedFiles {
    root: PathBuf,
    file: PathBuf,
    entries: BTreeMap<String, (Maker, Stamp)>,
}

impl GeneratedFiles {
    pub fn load(state: &State, checkout: &Checkout) -> Result<Self> {
        let file = state.checkout_file(checkout, "litter.json");
        let without_it = "it lists the untracked files that checks and scripts made; delete or \
            ignore those first, or they count as work";
        let entries = files::read_vital_json(&file, without_it)?.unwrap_or_default();
        Ok(Self { root: checkout.root.clone(), entries, file })
    }

    fn stamp(&self, path: &Path) -> Option<Stamp> {
        fs::symlink_metadata(self.root.join(path))
            .ok()
            .map(|it| (it.len(), it.ctime(), it.ctime_nsec()))
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.entries.keys().map(Path::new)
    }

    /// Whether `path` has ever been generated.
    pub fn knows(&self, path: &Path) -> bool {
        self.entries.contains_key(&*path.to_string_lossy())
    }

    /// Whether `path` was generated, and nobody has touched it since.
    pub fn holds(&self, path: &Path) -> bool {
        self.entries
            .get(&*path.to_string_lossy())
            .is_some_and(|(_, stamp)| self.stamp(path) == Some(*stamp))
    }

    /// Files that a check made and that someone else has changed since.
    pub fn edited(&self) -> Vec<PathBuf> {
        let by_checks = self
            .entries
            .iter()
            .filter(|(_, (maker, _))| *maker == Maker::Check)
            .map(|(path, _)| Path::new(path));
        by_checks
            .filter(|path| self.stamp(path).is_some() && !self.holds(path))
            .map(Path::to_owned)
            .collect()
    }

    /// The stamp of every file that was ever generated, to give to [`GeneratedFiles::update`] after a run.
    pub fn stamps(&self) -> HashMap<PathBuf, Option<Stamp>> {
        self.paths().map(|path| (path.to_owned(), self.stamp(path))).collect()
    }

    /// Records the files that a run created, and the known ones that it wrote again.
    pub fn update(
        &mut self,
        before: &HashMap<PathBuf, Option<Stamp>>,
        created: &[PathBuf],
        maker: Maker,
    ) -> Result<()> {
        let rewritten = before.iter().filter(|(path, then)| self.stamp(path) != **then);
        let touched: Vec<PathBuf> =
            rewritten.map(|(path, _)| path).chain(created).cloned().collect();
        for path in &touched {
            let name = path.to_string_lossy().into_owned();
            match self.stamp(path) {
                Some(stamp) => self.entries.entry(name).or_insert((maker, stamp)).1 = stamp,
                None => drop(self.entries.remove(&name)),
            }
        }
        if touched.is_empty() { Ok(()) } else { files::write_json(&self.file, &self.entries) }
    }

    /// Starts afresh, for a worktree that has just been made.
    pub fn clear(&mut self) -> Result<()> {
        self.entries.clear();
        files::remove(&self.file)
    }
}
