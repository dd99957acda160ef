//! A checkout as a place to run things in: a task's worktree, or the one that wade was started in.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use wade_cache::Digest;
use wade_graph::CancellationToken;

use crate::error::{Error, Result};
use crate::files;
use crate::git::{Checkout, Entry, Git, Status, TreeId};
use crate::project::Project;
use crate::sandbox::Confinement;
use crate::state::GeneratedFiles;

type Files = Rc<Vec<(PathBuf, Entry)>>;

pub struct Workplace<'a> {
    pub project: &'a Project,
    pub checkout: Checkout,
    pub git: Git,
    /// The limits on checks.
    pub confinement: Confinement,
    pub cancel: CancellationToken,
    /// Untracked paths that are no part of the work.
    pub own_files: Vec<PathBuf>,
    /// Variables for checks and scripts, which are not part of any key.
    pub variables: Vec<(&'static str, String)>,
    /// The output of each fingerprint command that has run here.
    pub fingerprints: RefCell<HashMap<String, Digest>>,
    files: RefCell<Option<(TreeId, Files)>>,
}

impl<'a> Workplace<'a> {
    /// In an `untrusted` checkout git is confined too, since its hooks and config may run anything.
    pub fn new(
        project: &'a Project,
        checkout: Checkout,
        confinement: Confinement,
        untrusted: bool,
        cancel: &CancellationToken,
    ) -> Self {
        Self {
            git: Git::new(&checkout.root)
                .confined(untrusted.then(|| confinement.clone()))
                .cancelled_by(cancel),
            project,
            checkout,
            confinement,
            cancel: cancel.clone(),
            own_files: Vec::new(),
            variables: Vec::new(),
            fingerprints: RefCell::default(),
            files: RefCell::default(),
        }
    }

    pub fn owns(&self, path: &Path) -> bool {
        self.own_files.iter().any(|own| path.strip_prefix(".").unwrap_or(path).starts_with(own))
    }

    /// Whether one of wade's files is as wade last wrote it.
    pub fn is_as_placed(&self, path: &Path) -> Result<bool> {
        let Some(present) = files::read(&self.checkout.root.join(path))? else { return Ok(false) };
        Ok(files::read(&self.placed(path))? == Some(self.digest(&present)?))
    }

    /// Writes one of wade's files, unless someone has edited the one that is there. Says whether it wrote.
    pub fn place(&self, path: &Path, bytes: &[u8]) -> Result<bool> {
        let target = self.checkout.root.join(path);
        if !target
            .parent()
            .is_some_and(|parent| files::real(parent).starts_with(&self.checkout.root))
        {
            return Err(Error::failed(format!(
                "`{}` would be written outside the worktree, through a link",
                path.display()
            )));
        }
        match files::read(&target)? {
            Some(present) if present == bytes || !self.is_as_placed(path)? => Ok(false),
            _ => files::ensure(&self.placed(path), &self.digest(bytes)?)
                .and_then(|_| files::ensure(&target, bytes)),
        }
    }

    fn placed(&self, path: &Path) -> PathBuf {
        self.project.state.checkout_file(&self.checkout, "placed").join(path)
    }

    fn digest(&self, bytes: &[u8]) -> Result<Vec<u8>> {
        Ok(self.project.keyring()?.private_digest(bytes).to_string().into_bytes())
    }

    pub fn generated_files(&self) -> Result<GeneratedFiles> {
        GeneratedFiles::load(&self.project.state, &self.checkout)
    }

    /// The status without wade's own files and what checks and setup left.
    pub async fn status(&self) -> Result<Status> {
        let mut status = self.git.status().await?;
        if !status.untracked.is_empty() {
            let generated = self.generated_files()?;
            status.untracked.retain(|path| !generated.holds(path) && !self.owns(path));
        }
        Ok(status)
    }

    /// The tree that the checkout shows, given its status. It never holds wade's own files.
    pub async fn tree(&self, status: &Status) -> Result<TreeId> {
        let staged_own = status.changed.iter().filter(|path| self.owns(path));
        self.checkout
            .working_tree(
                &self.project.repo,
                &self.git,
                status,
                &staged_own.cloned().collect::<Vec<_>>(),
            )
            .await
    }

    /// Every file of `tree`, listed once for all the checks that ask.
    pub fn files(&self, tree: TreeId) -> Result<Files> {
        let mut last = self.files.borrow_mut();
        match &*last {
            Some((listed, files)) if *listed == tree => Ok(files.clone()),
            _ => Ok(last.insert((tree, Rc::new(self.project.repo.files(tree)?))).1.clone()),
        }
    }
}

/// Takes the untracked files that are new in `after` out of it, and returns them.
pub fn take_created(before: &Status, after: &mut Status) -> Vec<PathBuf> {
    let known: HashSet<_> = before.paths().collect();
    after.untracked.extract_if(.., |path| !known.contains(path)).collect()
}
