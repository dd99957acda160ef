//! What wade knows of one clean checkout. It is written before each change that it warns of.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use wade_cache::Digest;

use crate::error::Result;
use crate::files;
use crate::git::{CommitId, TreeId};
use crate::project::Project;

/// The places of one clean checkout, which need not exist.
#[derive(Clone)]
pub struct Slot {
    /// Such as `clean1`. It is also its `WADE_TASK`, so it suits the name of a database.
    pub name: String,
    pub root: PathBuf,
    state: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// Where it was made, which changes with the config.
    pub root: PathBuf,
    /// Confined code has run in it, so nothing there may ever run unconfined.
    pub is_confined: bool,
    pub port: Option<u16>,
    /// The digest of its `.gitattributes` files, which decide how all others are written.
    pub attributes: Option<Digest>,
    /// The tree for which the setup script last began, until it is torn down.
    pub set_up_at: Option<TreeId>,
    /// What the last whole setup rested on, and what its installs did.
    pub setup: Option<Digest>,
    pub installs: Option<Digest>,
    /// The wade whose setup left a service running, which is not known to outlast it.
    pub services_of: Option<String>,
    /// The checks that have run here.
    pub warm_for: Vec<String>,
    /// The keys of the checks that have passed since it was last cleaned, and on which commit.
    pub holds: Vec<Digest>,
    pub commit: Option<CommitId>,
}

impl Slot {
    pub fn new(project: &Project, name: String) -> Self {
        let state = Self::states(project).join(&name);
        Self { root: project.clean_dir().join(&name), state, name }
    }

    fn states(project: &Project) -> PathBuf {
        project.state.root().join("clean")
    }

    /// Those that have ever been used.
    pub fn all(project: &Project) -> Vec<Self> {
        let states = files::entries(&Self::states(project));
        states.iter().map(|state| Self::new(project, files::name(state))).collect()
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.state.join(name)
    }

    /// `None` where the checkout is missing, half made, or its notes are damaged.
    pub fn notes(&self) -> Option<Notes> {
        files::read_json(&self.file("notes.json")).ok()?
    }

    pub fn save(&self, notes: &Notes) -> Result<()> {
        files::write_json(&self.file("notes.json"), notes)
    }
}
