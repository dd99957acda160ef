//! What a run's clean checkouts have in common, and what a step asks of one.

use std::cell::{OnceCell, RefCell};
use std::cmp::Reverse;
use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use wade_cache::{Digest, Freed};
use wade_graph::CancellationToken;
use walkdir::WalkDir;

use super::notes::{Notes, Slot};
use super::seed::seed;
use crate::error::Result;
use crate::git::{CommitId, Settings, TreeId};
use crate::project::Project;
use crate::state::Trouble;
use crate::wait;
use crate::workspace::basis::Basis;
use crate::workspace::isolation::Isolation;
use crate::workspace::limits::Limits;
use crate::workspace::listing::Listing;

/// Any number of runs share the checkouts, each of which has a lock.
pub struct Checkouts {
    pub limits: Rc<Limits>,
    pub settings: Rc<Settings>,
    /// What has failed in this run, by key.
    pub failures: RefCell<HashMap<Digest, Trouble>>,
    isolation: OnceCell<Rc<Isolation>>,
    /// The last few that were worked out.
    bases: RefCell<HashMap<TreeId, Rc<tokio::sync::OnceCell<Rc<Basis>>>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose<'a> {
    /// With the setup, for the check or the hook of this name.
    Run(&'a str),
    /// The commit's files alone.
    Read,
}

pub struct Wanted<'a> {
    pub commit: CommitId,
    pub purpose: Purpose<'a>,
    pub is_confined: bool,
    /// The branch for `WADE_BASE`.
    pub base: Option<&'a str>,
    /// The keys of the checks whose files may stay, if they have just passed there.
    pub after: &'a [Digest],
    pub cancel: &'a CancellationToken,
}

impl Checkouts {
    pub fn new(limits: &Rc<Limits>, settings: &Rc<Settings>) -> Rc<Self> {
        Rc::new(Self {
            limits: limits.clone(),
            settings: settings.clone(),
            failures: RefCell::default(),
            isolation: OnceCell::new(),
            bases: RefCell::default(),
        })
    }

    pub(super) fn project(&self) -> &Rc<Project> {
        &self.limits.project
    }

    pub fn isolation(&self) -> &Rc<Isolation> {
        self.isolation.get_or_init(|| Isolation::of(self.project()).into())
    }

    /// What a clean checkout of `tree` rests on.
    pub async fn basis(&self, tree: TreeId) -> Result<Rc<Basis>> {
        let cell = {
            let mut bases = self.bases.borrow_mut();
            if bases.len() > 8 {
                bases.clear();
            }
            bases.entry(tree).or_default().clone()
        };
        let (project, options) = (self.project(), &self.limits.options);
        let narrow = |variables: &mut _| self.isolation().narrow(variables);
        let work_out = async || {
            Basis::of(project, options, tree, &project.repo.main.root, narrow).await.map(Rc::new)
        };
        cell.get_or_try_init(work_out).await.cloned()
    }

    /// What runs unconfined must get nothing that confined code has touched, and the two kinds
    /// build with different caches anyway.
    fn donors(&self, is_confined: bool) -> Vec<PathBuf> {
        let suits = |slot: &Slot| slot.notes().is_some_and(|it| it.is_confined == is_confined);
        Slot::all(self.project()).into_iter().filter(suits).map(|slot| slot.root).collect()
    }

    /// The build directories of `tree` that some clean checkout has.
    pub fn built(&self, tree: TreeId, is_confined: bool) -> Result<Vec<PathBuf>> {
        let donors = self.donors(is_confined);
        let mut directories =
            if donors.is_empty() { Vec::new() } else { self.build_directories(tree)? };
        directories.retain(|directory| donors.iter().any(|donor| donor.join(directory).is_dir()));
        Ok(directories)
    }

    /// Copies `directories` into the checkout at `root`, from the clean ones that have built there.
    pub async fn seed(&self, root: &Path, directories: Vec<PathBuf>, is_confined: bool) {
        for directory in directories {
            let (root, mut donors) = (root.to_owned(), self.donors(is_confined));
            wait::blocking(move || {
                // The fullest is the warmest: another may only have been linted in.
                donors.sort_by_cached_key(|donor| Reverse(size(&donor.join(&directory)).bytes));
                seed(&root, &directory, &donors);
            })
            .await;
        }
    }

    pub fn build_directories(&self, tree: TreeId) -> Result<Vec<PathBuf>> {
        let project = self.project();
        Ok(Listing::of(&project.repo, tree)?.build_directories(&project.config.run.keep))
    }
}

impl Notes {
    /// Whether all that has run since it was cleaned for the wanted commit is meant to come first.
    pub(super) fn leads_up_to(&self, wanted: &Wanted<'_>) -> bool {
        self.commit == Some(wanted.commit)
            && !self.holds.is_empty()
            && wanted.after.starts_with(&self.holds)
    }
}

pub(super) fn size(root: &Path) -> Freed {
    let mut total = Freed::default();
    for file in WalkDir::new(root).into_iter().flatten().flat_map(|entry| entry.metadata()) {
        total.files += usize::from(!file.is_dir());
        total.bytes += file.blocks() * 512;
    }
    total
}
