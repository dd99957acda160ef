//! One clean checkout while a step holds it, and bringing it to a commit.

use std::path::Path;
use std::rc::Rc;

use wade_cache::Digest;
use wade_graph::CancellationToken;

use super::checkouts::{Checkouts, Purpose, Wanted};
use super::notes::{Notes, Slot};
use super::sweep::Made;
use crate::error::{Context, Error, Kind, Result};
use crate::git::{Checkout, CommitId, Git, Mirroring, TreeId, worktrees};
use crate::process::{Log, Marker, stop};
use crate::state::{Lock, Trouble};
use crate::workspace::basis::Basis;
use crate::workspace::checkout::{Sandbox, Workspace};
use crate::workspace::listing::Listing;
use crate::workspace::script;
use crate::{files, wait};

const MADE: &str = "made.json";

pub struct Lease {
    pub workspace: Workspace,
    /// What its tracked files show, which a setup script may have changed.
    pub tree: TreeId,
    /// Why its submodules or its setup failed, if they did.
    pub trouble: Option<Trouble>,
    checkouts: Rc<Checkouts>,
    slot: Slot,
    notes: Notes,
    is_new: bool,
    _lock: Lock,
}

impl Lease {
    pub(super) async fn open(
        checkouts: &Rc<Checkouts>,
        slot: Slot,
        lock: Lock,
        wanted: &Wanted<'_>,
        log: &mut Log,
    ) -> Result<Self> {
        let repo = &checkouts.project().repo;
        let usable =
            |notes: &Notes| notes.root == slot.root && (wanted.is_confined || !notes.is_confined);
        let found = slot.notes().filter(usable).zip(worktrees::registered(repo, &slot.root));
        let is_new = found.is_none();
        let (notes, checkout) = match found {
            Some(found) => found,
            None => make(checkouts, &slot, wanted, log).await?,
        };
        let mut lease = Self {
            workspace: workspace(checkouts, &slot, &notes, checkout, wanted.cancel),
            tree: repo.tree_of(wanted.commit)?,
            trouble: None,
            checkouts: checkouts.clone(),
            slot,
            notes,
            is_new,
            _lock: lock,
        };
        if lease.notes.leads_up_to(wanted) && lease.has_its_services() {
            lease.enter(wanted)?;
            return Ok(lease);
        }
        match lease.prepare(wanted, log).await {
            // Whatever ran there may have left it in any state.
            Err(error) if !is_new && error.kind == Kind::Failed && lease.notes.commit.is_none() => {
                log.line(format!("wade: making the clean checkout anew, since {error}"));
                remove(checkouts, &lease.slot, wanted.cancel, log).await?;
                Box::pin(Self::open(checkouts, lease.slot, lease._lock, wanted, log)).await
            }
            prepared => prepared.map(|()| lease),
        }
    }

    async fn prepare(&mut self, wanted: &Wanted<'_>, log: &mut Log) -> Result<()> {
        let project = self.checkouts.project().clone();
        if self.is_new && wanted.is_confined && wanted.purpose != Purpose::Read {
            // Only the main branch's setup may use the user's logins, which fills the caches.
            let main = project.main_branch()?.map_or(Ok(None), |it| it.tip(&project.repo))?;
            let has_setup = project.config.hooks.post_worktree_create.is_some();
            if let Some(commit) = main
                && has_setup
                && !self.checkouts.limits.options.safe
            {
                self.clean(&Wanted { commit, is_confined: false, ..*wanted }, log).await?;
            }
        }
        self.clean(wanted, log).await?;
        if self.is_new && wanted.purpose != Purpose::Read {
            let directories = self.checkouts.built(self.tree, wanted.is_confined)?;
            self.checkouts.seed(&self.slot.root, directories, wanted.is_confined).await;
        }
        Ok(())
    }

    /// Takes on the limits and the variables of its next user.
    fn enter(&mut self, wanted: &Wanted<'_>) -> Result<()> {
        self.notes.is_confined |= wanted.is_confined;
        if let Purpose::Run(name) = wanted.purpose {
            let id = self.slot.name.parse().expect("a slot's name is a plain word");
            self.notes.port =
                Some(self.checkouts.project().state.claim_ports(&id, self.notes.port)?);
            if !self.notes.warm_for.iter().any(|it| it == name) {
                self.notes.warm_for.push(name.to_owned());
            }
        }
        let checkout = self.workspace.checkout.clone();
        self.workspace =
            workspace(&self.checkouts, &self.slot, &self.notes, checkout, wanted.cancel);
        self.workspace.variables.extend(wanted.base.map(|base| ("WADE_BASE", base.to_owned())));
        Ok(())
    }

    fn has_its_services(&self) -> bool {
        self.notes.services_of.as_ref().is_none_or(|it| *it == Marker::of_run().to_string())
    }

    /// Leaves the commit's files, what setup makes for it, and the build directories.
    pub async fn clean(&mut self, wanted: &Wanted<'_>, log: &mut Log) -> Result<()> {
        let project = self.checkouts.project().clone();
        self.tree = project.repo.tree_of(wanted.commit)?;
        let basis = match wanted.purpose {
            Purpose::Run(_) => Some(self.checkouts.basis(self.tree).await?),
            Purpose::Read => None,
        };
        let made = match &basis {
            Some(basis) => self.what_may_stay(basis).await,
            None => Made::default(),
        };
        self.notes.holds.clear();
        self.notes.commit = None;
        self.slot.save(&self.notes)?;
        if let (None, Some(tree)) = (self.notes.setup, self.notes.set_up_at) {
            tear_down(&self.workspace, tree, log).await;
            self.notes.set_up_at = None;
            self.notes.services_of = None;
        }
        self.enter(wanted)?;
        self.slot.save(&self.notes)?;

        let listing = Listing::of(&project.repo, self.tree)?;
        let kept = listing.build_directories(&project.config.run.keep);
        self.show(wanted.commit, &listing).await?;
        let (root, untracked) = (self.slot.root.clone(), self.mirroring()?.untracked().await?);
        wait::blocking(move || untracked.iter().try_for_each(|it| made.sweep(&root, it, &kept)))
            .await?;
        self.trouble = None;
        match self.mirroring()?.show_submodules().await {
            // Nothing is left from earlier, so it is the commit that names what cannot be had.
            Err(error) if self.is_new && error.kind == Kind::Failed => {
                let headline = "its submodules cannot be fetched".into();
                self.trouble = Some(Trouble { headline, evidence: error.to_string() });
                return Ok(());
            }
            shown => shown?,
        }
        self.notes.commit = Some(wanted.commit);
        if let (Some(basis), None) = (&basis, self.notes.setup) {
            self.set_up(basis, log).await?;
        }
        self.slot.save(&self.notes)
    }

    /// What the last setup made and still holds for `basis`. It notes if the setup must run again.
    async fn what_may_stay(&mut self, basis: &Basis) -> Made {
        let (root, file) = (self.slot.root.clone(), self.slot.file(MADE));
        let (made, (has_installs, has_the_rest)) = wait::blocking(move || {
            let made: Option<Made> = files::read_json(&file).unwrap_or_default();
            let is_intact = made.as_ref().map_or((false, false), |made| made.is_intact(&root));
            (made.unwrap_or_default(), is_intact)
        })
        .await;
        let is_same = self.notes.setup == Some(basis.setup());
        if is_same && has_installs && has_the_rest && self.has_its_services() {
            return made;
        }
        self.notes.setup = None;
        let keeps_installs = self.notes.installs.take() == Some(basis.installs()) && has_installs;
        if keeps_installs { made.installs() } else { Made::default() }
    }

    async fn show(&mut self, commit: CommitId, listing: &Listing) -> Result<()> {
        let attributes = listing.digest(listing.positions(|it| it.ends_with(".gitattributes")));
        if self.notes.attributes.replace(attributes) != Some(attributes) {
            files::remove(&self.slot.file("index/index"))?;
        }
        self.mirroring()?.show(commit).await
    }

    async fn set_up(&mut self, basis: &Basis, log: &mut Log) -> Result<()> {
        let (project, root) = (self.checkouts.project().clone(), self.slot.root.clone());
        for path in &basis.copied {
            copy_in(&project.repo.main.root, &root, path)?;
        }
        let (mut untracked, mut rewritten) = (basis.copied.clone(), None);
        if let Some(script) = &basis.script {
            self.notes.set_up_at = Some(self.tree);
            self.slot.save(&self.notes)?;
            self.trouble =
                script.run(&self.workspace, &self.workspace.setup_confinement()?, log).await?;
            if self.trouble.is_some() {
                return Ok(());
            }
            let marker = Marker::of_checkout(&root);
            if wait::blocking(move || stop::is_marked(marker)).await {
                self.notes.services_of = Some(Marker::of_run().to_string());
            }
            let mirroring = self.mirroring()?;
            (untracked, rewritten) = (mirroring.untracked().await?, mirroring.rewritten().await?);
        }
        let (kept, file) = (self.checkouts.build_directories(self.tree)?, self.slot.file(MADE));
        wait::blocking(move || files::write_json(&file, &Made::read(&root, &untracked, &kept)))
            .await?;
        self.notes.installs = Some(basis.installs());
        match rewritten {
            // Its edits are undone with every cleaning, so it has to run after each.
            Some(tree) => self.tree = tree,
            None => self.notes.setup = Some(basis.setup()),
        }
        Ok(())
    }

    fn mirroring(&self) -> Result<Mirroring<'_>> {
        let directory = self.slot.file("index");
        files::make_dir(&directory)?;
        let mut git = Git::new(&self.slot.root).cancelled_by(self.workspace.cancel());
        if self.notes.is_confined {
            git = git.confined(Some(self.workspace.confinement()?.granting([directory.clone()])));
        }
        Ok(Mirroring { git, checkout: &self.workspace.checkout, index: directory.join("index") })
    }

    /// The keys of the checks that have passed here since it was cleaned, in order.
    pub fn holds(&self) -> &[Digest] {
        &self.notes.holds
    }

    /// Does `work`, and gives the tree of any tracked files that it rewrote. If it has passed, what
    /// it left may stay for a check that needs the one with `key`.
    pub async fn run<T>(
        &mut self,
        key: Option<Digest>,
        work: impl AsyncFnOnce(&Workspace) -> Result<T>,
        has_passed: impl FnOnce(&T) -> bool,
    ) -> Result<(T, Option<TreeId>)> {
        let mut holds = std::mem::take(&mut self.notes.holds);
        self.slot.save(&self.notes)?;
        let done = work(&self.workspace).await?;
        let rewritten = self.mirroring()?.rewritten().await?.filter(|&tree| tree != self.tree);
        if let (Some(key), true, None) = (key, has_passed(&done), rewritten) {
            holds.push(key);
            self.notes.holds = holds;
            self.slot.save(&self.notes)?;
        }
        Ok((done, rewritten))
    }
}

fn workspace(
    checkouts: &Checkouts,
    slot: &Slot,
    notes: &Notes,
    checkout: Checkout,
    cancel: &CancellationToken,
) -> Workspace {
    let sandbox = if notes.is_confined { Sandbox::Always } else { Sandbox::Never };
    let mut workspace =
        Workspace::new(&checkouts.limits, checkout, cancel).sandboxed(sandbox, &checkouts.settings);
    if notes.is_confined {
        workspace.distrust();
    }
    workspace.variables = checkouts.isolation().private_builds(&slot.root);
    workspace.variables.push(("WADE_TASK", slot.name.clone()));
    workspace.variables.extend(notes.port.map(|port| ("WADE_PORT", port.to_string())));
    workspace.isolation = Some(checkouts.isolation().clone());
    workspace
}

fn copy_in(main: &Path, root: &Path, path: &Path) -> Result<()> {
    let to = root.join(path);
    if files::real(&to) != to {
        let path = path.display();
        return Err(Error::failed(format!(
            "`{path}` would be copied through a link of the branch's"
        )));
    }
    files::make_parent(&to)?;
    std::fs::copy(main.join(path), to)
        .map(drop)
        .could_not(format_args!("copy `{}`", path.display()))
}

async fn tear_down(workspace: &Workspace, tree: TreeId, log: &mut Log) {
    if let Some(failure) = script::tear_down(workspace, tree, log).await {
        log.line(format!("wade: {failure}"));
    }
}

async fn make(
    checkouts: &Checkouts,
    slot: &Slot,
    wanted: &Wanted<'_>,
    log: &mut Log,
) -> Result<(Notes, Checkout)> {
    let project = checkouts.project();
    remove(checkouts, slot, wanted.cancel, log).await?;
    let _lock = project.state.lock_repository(wanted.cancel).await?;
    let head = worktrees::Head::Detached(wanted.commit);
    let checkout = worktrees::add(&project.repo, &slot.root, head).await?;
    Ok((Notes { root: slot.root.clone(), ..Notes::default() }, checkout))
}

/// Removes whatever there is of a checkout whose lock is held.
pub(super) async fn remove(
    checkouts: &Checkouts,
    slot: &Slot,
    cancel: &CancellationToken,
    log: &mut Log,
) -> Result<()> {
    let (project, mut roots) = (checkouts.project(), vec![slot.root.clone()]);
    if let Some(notes) = slot.notes() {
        // One at another path that is no worktree of this repository belongs to a copy of it.
        if let Some(checkout) = worktrees::open(&project.repo, &notes.root) {
            if let Some(tree) = notes.set_up_at {
                tear_down(&workspace(checkouts, slot, &notes, checkout, cancel), tree, log).await;
            }
            roots.push(notes.root);
        }
    }
    for name in ["notes.json", MADE, "index"] {
        files::remove_any(&slot.file(name))?;
    }
    for root in roots {
        let lock = project.state.lock_repository(cancel).await?;
        worktrees::forget(&project.repo, &root)?;
        drop(lock);
        wait::blocking(move || files::remove_any(&root)).await?;
    }
    Ok(())
}
