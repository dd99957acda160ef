//! When the setup script has run in a worktree, which tells its files from anyone's work.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::State;
use crate::error::{Context, Result};
use crate::files::{self, Changed};
use crate::git::{Checkout, Status};

pub struct SetupRuns {
    root: PathBuf,
    file: PathBuf,
    stored: Stored,
}

#[derive(Default, Serialize, Deserialize)]
struct Stored {
    spans: Vec<(Changed, Changed)>,
    /// The tracked files that it rewrote, and that had no edit before.
    rewritten: Vec<(String, Changed)>,
}

impl SetupRuns {
    /// Without the notes, all that setup made merely counts as someone's work.
    pub fn load(state: &State, checkout: &Checkout) -> Self {
        let file = state.checkout_file(checkout, "setup-runs.json");
        let stored = files::read_json(&file).unwrap_or_default().unwrap_or_default();
        Self { root: checkout.root.clone(), file, stored }
    }

    /// Just before the script runs. The result is for [`SetupRuns::note`].
    pub fn begin(&mut self) -> Result<Changed> {
        let root = &self.root;
        self.stored.rewritten.retain(|(path, then)| Changed::at(&root.join(path)) == Some(*then));
        self.now()
    }

    fn now(&self) -> Result<Changed> {
        Changed::now(&self.file.with_extension("clock")).could_not("note the time of setup")
    }

    pub fn note(&mut self, began: Changed, before: &Status, after: &Status) -> Result<()> {
        let is_its = |path: &&PathBuf| !before.changed.contains(path) || self.rewrote_once(path);
        let stamped =
            |path: &PathBuf| Some((path.to_str()?.into(), Changed::at(&self.root.join(path))?));
        self.stored.rewritten = after.changed.iter().filter(is_its).filter_map(stamped).collect();
        self.stored.spans.push((began, self.now()?));
        files::write_json(&self.file, &self.stored)
    }

    fn rewrote_once(&self, path: &Path) -> bool {
        self.stored.rewritten.iter().any(|(known, _)| Path::new(known) == path)
    }

    /// Whether the script changed this tracked file, and nobody else has.
    pub fn rewrote(&self, path: &Path) -> bool {
        let now = Changed::at(&self.root.join(path));
        self.stored
            .rewritten
            .iter()
            .any(|(known, then)| Path::new(known) == path && now == Some(*then))
    }

    /// Whether a file was last changed while the script ran.
    pub fn made(&self, file: &fs::Metadata) -> bool {
        let at = Changed::of(file);
        self.stored.spans.iter().any(|&(began, ended)| (began..=ended).contains(&at))
    }
}
