//! The repository that wade was started in, with its config, state and keys.

mod current;
mod policy;

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use wade_cache::{Bundles, Digest, Keyring, Manifest, Receipt, SecretKey, Store};
use wade_graph::CancellationToken;

use self::current::CurrentConfig;
use crate::config;
use crate::error::{Context, Error, Result};
use crate::git::{CommitId, Repo};
use crate::manifest_kind::ManifestKind;
use crate::sandbox::environment;
use crate::state::{Mirror, RunMarker, State, is_withdrawal, withdrawal};
use crate::{agents, files, secrets};

/// How much of checks' `outputs` is kept.
pub const OUTPUT_BYTES: u64 = 2 << 30;

pub struct Project {
    pub repo: Repo,
    pub config: CurrentConfig,
    /// `None` where there is no config file.
    pub config_path: Option<PathBuf>,
    config_text: String,
    /// What was odd about the config.
    pub warnings: Vec<String>,
    pub state: State,
    pub store: Store,
    keyring: Cell<Option<&'static Keyring>>,
    used: RefCell<HashSet<Digest>>,
}

impl Project {
    pub fn open() -> Result<Rc<Self>> {
        Self::at(&files::current_dir()?)
    }

    #[cfg(test)]
    pub fn with_new_key(start: &Path) -> Rc<Self> {
        let project = Self::at(start).unwrap();
        project
            .keyring
            .set(Some(Box::leak(Keyring::new(SecretKey::generate().unwrap(), []).into())));
        project
    }

    fn at(start: &Path) -> Result<Rc<Self>> {
        let repo = Repo::discover(start)?;
        let state = State::new(&repo.common);
        let start = policy_dir(&repo, start)?;
        let loaded = config::load(&start, &agents::built_in_names())?;
        let copied = loaded.config.hooks.copy_to_worktree.iter();
        secrets::remember_files(copied.map(|path| repo.main.root.join(path)));
        Ok(Rc::new(Self {
            store: Store::new(state.root()),
            state,
            repo,
            config: CurrentConfig::new(loaded.config, start),
            config_text: loaded.text,
            config_path: loaded.path,
            warnings: loaded.warnings,
            keyring: Cell::new(None),
            used: RefCell::default(),
        }))
    }

    /// This user's key, made on first use, and the keys that the config trusts.
    pub fn keyring(&self) -> Result<&Keyring> {
        if let Some(keyring) = self.keyring.get() {
            return Ok(keyring);
        }
        let trusted = self.config.cache.trusted_keys.iter().filter_map(|key| key.parse().ok());
        let keyring = &*Box::leak(Keyring::new(signing_key()?, trusted).into());
        self.keyring.set(Some(keyring));
        Ok(keyring)
    }

    /// The shared trees of the keys that count here.
    pub fn mirror(&self) -> Result<Mirror<'_>> {
        Ok(Mirror::of(&self.repo, self.keyring()?.trusted()))
    }

    /// The newest trusted receipt for a manifest, from this machine or another, withdrawn or not.
    fn newest(&self, manifest: &Manifest) -> Result<Option<Receipt>> {
        let key = manifest.key();
        let keyring = self.keyring()?;
        let local = self.store.get(key, keyring).ok();
        if !ManifestKind::is_shared(manifest) {
            return Ok(local);
        }
        if local.is_some() {
            self.used.borrow_mut().insert(key);
        }
        let shared = self
            .mirror()?
            .receipts(key)
            .into_iter()
            .flatten()
            .filter(|(_, signer)| keyring.trusts(signer));
        Ok(shared.map(|(receipt, _)| receipt).chain(local).max_by_key(|receipt| receipt.created_ms))
    }

    /// The trusted receipt for a manifest.
    pub fn receipt(&self, manifest: &Manifest) -> Result<Option<Receipt>> {
        Ok(self.newest(manifest)?.filter(|receipt| !is_withdrawal(receipt)))
    }

    pub fn keep(&self, receipt: &Receipt) -> Result<()> {
        let mut receipt = receipt.clone();
        if ManifestKind::is_shared(&receipt.manifest) {
            // It must win over what it replaces, even if another machine's clock is ahead.
            let replaced = self
                .newest(&receipt.manifest)?
                .map_or(0, |replaced| replaced.created_ms.saturating_add(1));
            receipt.created_ms = receipt.created_ms.max(replaced);
            self.used.borrow_mut().insert(receipt.manifest.key());
        }
        self.store.put(&receipt, self.keyring()?).could_not("store a receipt")
    }

    /// Takes back a receipt, here and wherever it has been shared.
    pub fn forget(&self, manifest: &Manifest) -> Result<()> {
        if self.receipt(manifest)?.is_some() {
            self.keep(&withdrawal(manifest.clone()))?;
        }
        Ok(())
    }

    /// The receipts of this machine's that have been read or written since wade started.
    pub fn used_receipts(&self) -> Vec<Digest> {
        self.used.borrow().iter().copied().collect()
    }

    /// A commit between `base` and `tip` that holds a file of `copy_to_worktree`, and that file.
    pub fn copied_file_in(
        &self,
        base: CommitId,
        tip: CommitId,
    ) -> Result<Option<(CommitId, &Path)>> {
        for path in &self.config.hooks.copy_to_worktree {
            let path = path.strip_prefix(".").unwrap_or(path);
            if self.repo.entry(base, path)?.is_some() {
                continue;
            }
            for commit in self.repo.commits_between(base, tip)?.into_iter().rev() {
                if self.repo.entry(commit, path)?.is_some() {
                    return Ok(Some((commit, path)));
                }
            }
        }
        Ok(None)
    }

    /// Clears up after earlier work, and marks the start of new work with git.
    pub async fn mark_run(&self, cancel: &CancellationToken) -> RunMarker {
        let marker = self.state.mark_run(&self.repo, cancel).await;
        if self.config.provider.settings.auto_commits() {
            marker.may_commit_in_main();
        }
        marker
    }

    pub fn outputs(&self) -> Bundles {
        Bundles::new(self.state.root().join("outputs"))
    }

    /// The directory that holds its clean checkouts. It is never inside the main checkout, where a
    /// search for packages or for a workspace would find that one's.
    pub fn clean_dir(&self) -> PathBuf {
        let mut parent = self.worktrees_dir();
        if parent.starts_with(&self.repo.main.root) {
            parent = files::directory("XDG_STATE_HOME", "~/.local/state").join("wade");
        }
        parent.join(format!(
            ".clean-{:.8}",
            Digest::of(self.repo.common.as_os_str().as_encoded_bytes())
        ))
    }

    /// The directory that holds this repository's task worktrees.
    pub fn worktrees_dir(&self) -> PathBuf {
        self.config.project.worktrees_of(&self.repo.main.root)
    }
}

/// Where the search for the config begins. Policy is the main checkout's, wherever wade was started.
pub fn policy_dir(repo: &Repo, start: &Path) -> Result<PathBuf> {
    let here = start.strip_prefix(&repo.here.root).unwrap_or(Path::new(""));
    let noted = State::new(&repo.common).config_dir(&repo.here)?;
    Ok(repo.main.root.join(noted.as_deref().unwrap_or(here)))
}

pub fn signing_key_path() -> PathBuf {
    files::directory("XDG_DATA_HOME", "~/.local/share").join("wade/signing-key")
}

pub fn signing_key() -> Result<SecretKey> {
    let path = signing_key_path();
    match env::var("WADE_SIGNING_KEY").ok().filter(|key| !key.trim().is_empty()) {
        Some(key) => key.parse().map_err(|bad| {
            Error::usage(format!("`WADE_SIGNING_KEY` is not a signing key: {bad}"))
                .hint(format!("`wade cache key` makes one, in `{}`", path.display()))
        }),
        // The user's key is hidden, so what a confined wade proves counts for nobody.
        None if environment::is_confined() && std::fs::File::open(&path).is_err() => {
            SecretKey::generate().could_not("make a signing key")
        }
        None => SecretKey::load_or_create(&path)
            .could_not(format_args!("use the signing key `{}`", path.display()))
            .map_err(|error| {
                error.into_usage().hint("restore the file, or set `WADE_SIGNING_KEY`")
            }),
    }
}
