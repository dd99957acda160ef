//! The repository that wade was started in, with its config, state and keys.

use std::cell::OnceCell;
use std::env;
use std::path::{Path, PathBuf};

use wade_cache::{Keyring, Manifest, Receipt, SecretKey, Store};

use crate::config::{self, Config};
use crate::error::{Context, Error, Result};
use crate::git::Repo;
use crate::state::State;
use crate::{agents, files};

pub struct Project {
    pub repo: Repo,
    pub config: Config,
    /// `None` where there is no config file.
    pub config_path: Option<PathBuf>,
    /// What was odd about the config.
    pub warnings: Vec<String>,
    pub state: State,
    pub store: Store,
    keyring: OnceCell<Keyring>,
}

impl Project {
    pub fn open() -> Result<Self> {
        let start = env::current_dir().could_not("read the current directory")?;
        let repo = Repo::discover(&start)?;
        // Policy is the main checkout's, wherever wade was started.
        let inside = start.strip_prefix(&repo.here.root).unwrap_or(Path::new(""));
        let loaded = config::load(&repo.main.root.join(inside), &agents::built_in_names())?;
        let state = State::new(&repo.common);
        Ok(Self {
            store: Store::new(state.root()),
            state,
            repo,
            config: loaded.config,
            config_path: loaded.path,
            warnings: loaded.warnings,
            keyring: OnceCell::new(),
        })
    }

    /// This user's key, made on first use, and the keys that the config trusts.
    pub fn keyring(&self) -> Result<&Keyring> {
        if let Some(keyring) = self.keyring.get() {
            return Ok(keyring);
        }
        let trusted = self.config.cache.trusted_keys.iter().filter_map(|key| key.parse().ok());
        let keyring = Keyring::new(signing_key()?, trusted);
        Ok(self.keyring.get_or_init(|| keyring))
    }

    /// The trusted receipt for a manifest.
    pub fn receipt(&self, manifest: &Manifest) -> Result<Option<Receipt>> {
        Ok(self.store.get(manifest.key(), self.keyring()?).ok())
    }

    pub fn keep(&self, receipt: &Receipt) -> Result<()> {
        self.store.put(receipt, self.keyring()?).could_not("store a receipt")
    }

    pub fn forget(&self, manifest: &Manifest) -> Result<()> {
        self.store.remove(manifest.key()).could_not("remove a receipt")
    }

    /// The directory that holds this repository's task worktrees.
    pub fn worktrees_dir(&self) -> PathBuf {
        let main = &self.repo.main.root;
        files::resolve(main, &self.config.project.worktrees_dir)
            .join(main.file_name().unwrap_or_default())
    }
}

pub fn signing_key_path() -> PathBuf {
    let data = env::var_os("XDG_DATA_HOME").filter(|path| Path::new(path).is_absolute());
    files::resolve(Path::new("/"), data.unwrap_or("~/.local/share".into())).join("wade/signing-key")
}

pub fn signing_key() -> Result<SecretKey> {
    let path = signing_key_path();
    match env::var("WADE_SIGNING_KEY").ok().filter(|key| !key.trim().is_empty()) {
        Some(key) => key.parse().map_err(|bad| {
            Error::usage(format!("`WADE_SIGNING_KEY` is not a signing key: {bad}"))
                .hint(format!("`wade cache key` makes one, in `{}`", path.display()))
        }),
        None => SecretKey::load_or_create(&path)
            .could_not(format_args!("use the signing key `{}`", path.display()))
            .map_err(|error| {
                error.into_usage().hint("restore the file, or set `WADE_SIGNING_KEY`")
            }),
    }
}
