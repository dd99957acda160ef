//! A worktree's place in its repository, found without starting libgit2.

use std::path::{Path, PathBuf};

use crate::config::{self, Config};
use crate::error::{Context, Result};
use crate::git::{Checkout, Repo, pointers};
use crate::state::State;
use crate::{agents, files};

pub struct Worktree {
    pub root: PathBuf,
    /// The main checkout. Outside a repository, the root itself.
    pub main: PathBuf,
    /// The git directory that all worktrees share.
    pub common: PathBuf,
    /// The main checkout's, since a branch must not choose its own rules.
    pub config: Config,
}

impl Worktree {
    pub fn find(root: &Path) -> Result<Self> {
        let root = root.canonicalize().could_not(format_args!("find `{}`", root.display()))?;
        let git_dir = pointers::git_dir(&root);
        let (main, common) = match git_dir.as_deref().and_then(pointers::common_dir) {
            None if !root.join(".git").is_file() => (root.clone(), root.join(".git")),
            Some(common) if is_in_checkout(&common) => (common.with_file_name(""), common),
            _ => Repo::discover(&root).map(|repo| (repo.main.root, repo.common))?,
        };
        let inside = match git_dir {
            Some(git_dir) => {
                State::new(&common).config_dir(&Checkout { root: root.clone(), git_dir })?
            }
            None => None,
        };
        let config =
            config::load(&main.join(inside.unwrap_or_default()), &agents::built_in_names())?.config;
        Ok(Self { root, main, common, config })
    }

    /// Every directory that is the repository's: its checkouts, and where wade makes more.
    pub fn repository(&self) -> Vec<PathBuf> {
        let listed = files::entries(&self.common.join("worktrees"));
        let linked = listed.iter().filter_map(|git_dir| pointers::root(git_dir));
        let future = self.config.project.worktrees_of(&self.main);
        linked.chain([self.root.clone(), self.main.clone(), self.common.clone(), future]).collect()
    }
}

/// Whether `common` is the `.git` of the usual layout, and not that of a bare repository.
fn is_in_checkout(common: &Path) -> bool {
    common.ends_with(".git") && common.join("index").exists()
}
