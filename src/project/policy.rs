//! Which config holds for work on tasks: the main branch's, unless the person is trying another.

use std::path::{Path, PathBuf};

use wade_cache::Digest;

use super::Project;
use crate::config::{self, Config};
use crate::error::Result;
use crate::files::{self, TextFile};
use crate::git::MainBranch;
use crate::{agents, secrets};

const MAIN_BRANCH: &str = "main-branch.json";

impl Project {
    /// The main branch, if this command or an earlier one has learnt which it is.
    pub fn main_branch(&self) -> Result<Option<MainBranch>> {
        match self.config.main.borrow().clone() {
            None => files::read_json(&self.state.root().join(MAIN_BRANCH)),
            known => Ok(known),
        }
    }

    pub fn learn_main_branch(&self, main: MainBranch) {
        self.config.main.replace(Some(main));
    }

    /// Lets later commands, which ask no remote, go by the same main branch.
    pub fn store_main_branch(&self) {
        let main = serde_json::json!(*self.config.main.borrow()).to_string();
        files::ensure(&self.state.root().join(MAIN_BRANCH), main.as_bytes()).ok();
    }

    /// The person's own version of a file: uncommitted, or in commits on main that are not pushed.
    pub fn stand_in(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        match (self.repo.uncommitted(path)?, self.main_branch()?) {
            (None, Some(main)) => main.unpushed(&self.repo, path),
            (uncommitted, _) => Ok(uncommitted),
        }
    }

    /// The config of the main branch as last fetched, unless the person is trying another.
    pub fn policy(&self) -> Result<&'static Config> {
        let local = self.config_path.as_deref().and_then(|path| self.repo.in_main(path));
        if let Some(path) = local
            && self.repo.uncommitted(&path)?.is_some()
        {
            return Ok(self.config.local);
        }
        self.find_config(|path| self.stand_in(path))
    }

    /// The same, whatever the person is trying.
    pub fn main_policy(&self) -> Result<&'static Config> {
        self.find_config(|_| Ok(None))
    }

    /// Makes [`Project::policy`] the config from here on.
    pub fn adopt_policy(&self) -> Result<()> {
        let policy = self.policy()?;
        if !std::ptr::eq(self.config.now.replace(policy), policy) {
            self.keyring.set(None);
            let copied = policy.hooks.copy_to_worktree.iter();
            secrets::remember_files(copied.map(|path| self.repo.main.root.join(path)));
        }
        Ok(())
    }

    fn find_config(
        &self,
        stand_in: impl Fn(&Path) -> Result<Option<Vec<u8>>>,
    ) -> Result<&'static Config> {
        let (repo, local) = (&self.repo, self.config.local);
        let (Some(main), Some(start)) = (self.main_branch()?, repo.in_main(&self.config.start))
        else {
            return Ok(local);
        };
        let Some(tip) = main.tip(repo)? else { return Ok(local) };
        let names = [config::TOML_FILE, config::YAML_FILE];
        for path in start.ancestors().flat_map(|directory| names.map(|name| directory.join(name))) {
            let bytes = match stand_in(&path)? {
                None => repo.read_file(tip, &path)?,
                own => own,
            };
            let Some(bytes) = bytes else { continue };
            let digest = Digest::of_parts([path.as_os_str().as_encoded_bytes(), &bytes]);
            if let Some(known) = self.config.versions.borrow().get(&digest) {
                return Ok(known);
            }
            let on_disk = repo.main.root.join(&path);
            let shown = PathBuf::from(format!("{}:./{}", tip.short(), path.display()));
            let text = TextFile::decode(&bytes, &shown)?.text;
            let version = if self.config_path == Some(on_disk) && self.config_text == text {
                local
            } else {
                Box::leak(config::parse(&text, shown, &agents::built_in_names())?.config.into())
            };
            self.config.versions.borrow_mut().insert(digest, version);
            return Ok(version);
        }
        Ok(local)
    }
}
