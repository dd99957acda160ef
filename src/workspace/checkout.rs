//! A checkout as a place to run things in: a task's worktree, or the one that wade was started in.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;
use std::sync::LazyLock;

use tokio::sync::{OnceCell, Semaphore};
use wade_cache::Digest;
use wade_graph::CancellationToken;

use super::isolation::Isolation;
use super::limits::Limits;
use crate::error::{Error, Result};
use crate::files;
use crate::git::{Checkout, CommitId, Git, Settings, Status, TreeId};
use crate::project::Project;
use crate::sandbox::{Boundary, Confinement};
use crate::state::{GeneratedFiles, LastStatus};

pub const SUMMARY_FILE: &str = "PR-SUMMARY.md";
/// The files that wade and its agents keep in a worktree, unless the project tracks its own.
const SESSION_FILES: [&str; 5] = ["PLAN.md", SUMMARY_FILE, ".commit-msg", ".wade", ".wade-managed"];

/// Status scans gain nothing from more than the machine can do at once. A permit is held for one
/// git command and nothing else, so it is in no deadlock.
static SCANS: LazyLock<Semaphore> = LazyLock::new(|| {
    Semaphore::new(2 * std::thread::available_parallelism().map_or(1, usize::from))
});

/// When what runs in a workspace is confined.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sandbox {
    Always,
    Never,
    /// A person's own work is theirs to run as it is.
    OnceUntrusted,
}

/// Clones are the same workspace.
#[derive(Clone)]
pub struct Workspace {
    pub project: Rc<Project>,
    pub checkout: Checkout,
    pub branch: Option<String>,
    /// Untracked paths that are no part of the work.
    pub own_files: Vec<PathBuf>,
    /// Variables for agents, checks and scripts, which are not part of any key.
    pub variables: Vec<(&'static str, String)>,
    /// It was made in this run.
    pub is_fresh: bool,
    /// Set for a clean checkout.
    pub isolation: Option<Rc<Isolation>>,
    cancel: CancellationToken,
    limits: Rc<Limits>,
    /// Without git's settings, nothing is kept from a child but wade's secrets.
    sandbox: Option<(Sandbox, Rc<Settings>)>,
    seen: Rc<Seen>,
}

/// What this run has learnt of a workspace.
#[derive(Default)]
struct Seen {
    is_untrusted: Cell<bool>,
    is_clean: Cell<bool>,
    fingerprints: RefCell<HashMap<String, Rc<OnceCell<Digest>>>>,
}

/// The session files, the copied files and `more`, less those that `commit` tracks.
pub fn own_files(project: &Project, commit: CommitId, more: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let noted = project.config.hooks.copy_to_worktree.iter().chain(more);
    let mut own = Vec::new();
    for path in SESSION_FILES.iter().map(Path::new).chain(noted.map(PathBuf::as_path)) {
        let path: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
        if project.repo.entry(commit, &path)?.is_none() {
            own.push(path);
        }
    }
    Ok(own)
}

impl Workspace {
    pub fn new(limits: &Rc<Limits>, checkout: Checkout, cancel: &CancellationToken) -> Self {
        Self {
            project: limits.project.clone(),
            checkout,
            branch: None,
            own_files: Vec::new(),
            variables: Vec::new(),
            is_fresh: false,
            isolation: None,
            cancel: cancel.clone(),
            limits: limits.clone(),
            sandbox: None,
            seen: Rc::default(),
        }
    }

    pub fn sandboxed(self, sandbox: Sandbox, settings: &Rc<Settings>) -> Self {
        Self { sandbox: Some((sandbox, settings.clone())), ..self }
    }

    pub fn root(&self) -> &Path {
        &self.checkout.root
    }

    /// Whether it holds an agent's or a stranger's work, whose hooks and config may run anything.
    pub fn is_untrusted(&self) -> bool {
        self.seen.is_untrusted.get()
    }

    pub fn distrust(&self) {
        self.seen.is_untrusted.set(true);
    }

    /// Whether it had no uncommitted change when this run last looked, and nothing has written since.
    pub fn was_clean(&self) -> bool {
        self.seen.is_clean.get()
    }

    pub fn set_clean(&self, is_clean: bool) {
        self.seen.is_clean.set(is_clean);
    }

    pub fn cancel(&self) -> &CancellationToken {
        &self.cancel
    }

    /// [`Workspace::confinement`], in which a clean checkout also cannot read any other.
    pub fn hiding_others(&self) -> Result<Confinement> {
        let (confinement, project) = (self.confinement()?, &self.project);
        let Some(isolation) = &self.isolation else { return Ok(confinement) };
        let (sandbox, main) = (&project.config.sandbox, &project.repo.main.root);
        let asked = sandbox.readable.iter().chain(&sandbox.writable);
        let mut shown =
            vec![project.repo.common.clone(), self.checkout.root.clone(), files::program()?];
        if !self.limits.options.safe {
            shown.extend(asked.map(|path| files::resolve(main, path)));
        }
        Ok(confinement.hiding(isolation.checkouts.clone()).showing(shown))
    }

    /// Whether its checks, its scripts and git have a boundary.
    pub fn is_confined(&self) -> bool {
        match self.sandbox {
            Some((Sandbox::Always, _)) => true,
            Some((Sandbox::OnceUntrusted, _)) => self.is_untrusted() && Boundary::probe().is_ok(),
            Some((Sandbox::Never, _)) | None => false,
        }
    }

    /// The limits on checks, scripts and git.
    pub fn confinement(&self) -> Result<Confinement> {
        self.confinement_for(self.is_confined())
    }

    /// The limits on a child that may change the checkout and commit on its branch.
    pub fn confinement_for(&self, confined: bool) -> Result<Confinement> {
        let Some((_, settings)) = &self.sandbox else { return Ok(self.limits.without_secrets()) };
        self.limits.in_checkout(settings, confined, &self.checkout, self.branch.as_deref())
    }

    /// The limits on the setup script. Only that of the main branch, or of a person's own work, has none.
    pub fn setup_confinement(&self) -> Result<Confinement> {
        match &self.sandbox {
            _ if self.is_untrusted() => self.hiding_others(),
            Some((sandbox, settings))
                if *sandbox == Sandbox::Always || self.isolation.is_some() =>
            {
                self.limits.learning(settings)
            }
            _ => Ok(Confinement::default()),
        }
    }

    /// git here, confined once the workspace is untrusted.
    pub fn git(&self) -> Result<Git> {
        let confinement = if self.is_untrusted() { Some(self.confinement()?) } else { None };
        Ok(Git::new(self.root()).confined(confinement).cancelled_by(&self.cancel))
    }

    pub fn owns(&self, path: &Path) -> bool {
        self.own_files.iter().any(|own| path.strip_prefix(".").unwrap_or(path).starts_with(own))
    }

    /// Whether one of wade's files is as wade last wrote it.
    pub fn is_as_placed(&self, path: &Path) -> Result<bool> {
        let Some(present) = files::read(&self.root().join(path))? else { return Ok(false) };
        Ok(files::read(&self.placed(path))? == Some(self.digest(&present)?))
    }

    /// Writes one of wade's files, unless someone has edited the one that is there. Says whether it wrote.
    pub fn place(&self, path: &Path, bytes: &[u8]) -> Result<bool> {
        let target = self.root().join(path);
        if !target.parent().is_some_and(|parent| files::real(parent).starts_with(self.root())) {
            return Err(Error::failed(format!(
                "`{}` would be written outside the worktree, through a link",
                path.display()
            )));
        }
        if let Some(present) = files::read(&target)?
            && (present == bytes || !self.is_as_placed(path)?)
        {
            return Ok(false);
        }
        files::ensure(&self.placed(path), &self.digest(bytes)?)?;
        files::ensure(&target, bytes)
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

    pub fn excludes_file(&self) -> PathBuf {
        self.project.state.checkout_file(&self.checkout, "exclude")
    }

    /// Makes git ignore, in this worktree alone, what must never be committed from it.
    pub fn write_excludes(&self) -> Result<()> {
        let Some((_, settings)) = &self.sandbox else { return Ok(()) };
        // This file takes the place of the user's own, so it starts with that one's patterns.
        let users = files::read(&settings.excludes_file(&self.project.repo));
        let mut patterns = users.ok().flatten().unwrap_or_default();
        let generated = self.generated_files()?;
        for path in self.own_files.iter().map(PathBuf::as_path).chain(generated.paths()) {
            patterns.extend(b"\n/");
            for &byte in path.as_os_str().as_bytes() {
                match byte {
                    b'\n' => patterns.push(b'?'),
                    b'*' | b'?' | b'[' | b'\\' | b' ' => patterns.extend([b'\\', byte]),
                    _ => patterns.push(byte),
                }
            }
        }
        patterns.push(b'\n');
        files::ensure(&self.excludes_file(), &patterns).map(drop)
    }

    /// The status without wade's own files and what checks and setup left.
    pub async fn status(&self) -> Result<Status> {
        let permit = SCANS.acquire().await;
        let mut status = self.git()?.status().await?;
        drop(permit);
        status.untracked = self.without_own(status.untracked)?;
        Ok(status)
    }

    fn without_own(&self, mut untracked: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
        if !untracked.is_empty() {
            let generated = self.generated_files()?;
            untracked.retain(|path| !generated.holds(path) && !self.owns(path));
        }
        Ok(untracked)
    }

    /// The paths of the status, for showing, where the checkout is thought to be at `head`. git is
    /// asked only if something has changed since the last time.
    pub async fn uncommitted(&self, head: CommitId) -> Result<Vec<PathBuf>> {
        let (Project { state, repo, .. }, checkout) = (&*self.project, &self.checkout);
        let mut excludes = vec![self.excludes_file(), repo.common.join("info/exclude")];
        excludes.extend(self.sandbox.as_ref().map(|(_, settings)| settings.excludes_file(repo)));
        let last = match LastStatus::recall(state, checkout, head, excludes).await {
            Some(last) => last,
            None if self.limits.options.dry_run => {
                return Ok(self.status().await?.paths().cloned().collect());
            }
            None => {
                let _permit = SCANS.acquire().await;
                LastStatus::take(state, checkout, &self.git()?).await?
            }
        };
        Ok([last.changed, self.without_own(last.untracked)?].concat())
    }

    /// The tree that the checkout shows, given its status. It never holds wade's own files.
    pub async fn tree(&self, status: &Status) -> Result<TreeId> {
        let mut staged_own = status.changed.clone();
        staged_own.retain(|path| self.owns(path));
        self.checkout.working_tree(&self.project.repo, &self.git()?, status, &staged_own).await
    }

    /// Where the output of one fingerprint command is kept for all the checks that ask.
    pub fn fingerprint(&self, question: String) -> Rc<OnceCell<Digest>> {
        self.seen.fingerprints.borrow_mut().entry(question).or_default().clone()
    }
}
