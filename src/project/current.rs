//! The config in force, which starts as the main checkout's file.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ops::Deref;
use std::path::PathBuf;

use wade_cache::Digest;

use crate::config::Config;
use crate::git::MainBranch;

/// Each version is read once and never freed, so that a step can hold on to the one that it began with.
pub struct CurrentConfig {
    pub(super) now: Cell<&'static Config>,
    /// The directory from which the search for it begins.
    pub(super) start: PathBuf,
    pub(super) local: &'static Config,
    pub(super) versions: RefCell<HashMap<Digest, &'static Config>>,
    pub(super) main: RefCell<Option<MainBranch>>,
}

impl CurrentConfig {
    pub(super) fn new(local: Config, start: PathBuf) -> Self {
        let local = &*Box::leak(local.into());
        Self { now: local.into(), start, local, versions: RefCell::default(), main: None.into() }
    }

    pub fn get(&self) -> &'static Config {
        self.now.get()
    }
}

impl Deref for CurrentConfig {
    type Target = Config;

    fn deref(&self) -> &Config {
        self.get()
    }
}
