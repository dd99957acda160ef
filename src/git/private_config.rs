//! Settings that hold in one linked worktree alone.
//!
//! git's own way, `extensions.worktreeConfig`, makes tools built on go-git refuse the repository.
//! So the repository's config includes one file of wade's, which includes each worktree's.

use git2::Config;

use super::repo::absent;
use super::{Checkout, Repo};
use crate::error::Result;
use crate::files;

/// In a worktree's git directory. It has the extension's name, so it is the same file where that is on.
const FILE: &str = "config.worktree";
/// From the common git directory.
const INDEX: &str = "wade/worktrees.config";
/// A section of its own, since git adds that at the end, where it overrides the others.
const INCLUDE: &str = "includeIf.gitdir:worktrees/.path";

/// Makes git read the private config of every linked worktree. Hold the repository lock.
pub fn enable(repo: &Repo) -> Result<()> {
    let git_dirs = files::entries(&repo.common.join("worktrees"));
    let index: String = git_dirs.iter().map(|git_dir| include(&files::name(git_dir))).collect();
    files::ensure(&repo.common.join(INDEX), index.as_bytes())?;
    if !includes_the_index(repo)? {
        shared(repo)?.set_str(INCLUDE, INDEX)?;
    }
    Ok(())
}

pub fn is_enabled(repo: &Repo, checkout: &Checkout) -> Result<bool> {
    let index = files::read(&repo.common.join(INDEX))?.unwrap_or_default();
    let entry = include(&files::name(&checkout.git_dir));
    Ok(String::from_utf8_lossy(&index).contains(&entry) && includes_the_index(repo)?)
}

fn includes_the_index(repo: &Repo) -> Result<bool> {
    Ok(absent(shared(repo)?.get_string(INCLUDE))?.is_some_and(|path| path == INDEX))
}

/// git keeps a worktree's name free of backslashes and wildcards, but not of quotes.
fn include(name: &str) -> String {
    let name = name.replace('"', "\\\"");
    format!("[includeIf \"gitdir:worktrees/{name}\"]\n\tpath = \"../worktrees/{name}/{FILE}\"\n")
}

fn shared(repo: &Repo) -> Result<Config> {
    Ok(Config::open(&repo.common.join("config"))?)
}

fn open(checkout: &Checkout) -> Result<Config> {
    Ok(Config::open(&checkout.git_dir.join(FILE))?)
}

pub fn has(checkout: &Checkout, values: &[(&str, String)]) -> Result<bool> {
    let config = open(checkout)?;
    Ok(values
        .iter()
        .all(|(key, value)| config.get_string(key).is_ok_and(|present| present == *value)))
}

pub fn set(checkout: &Checkout, values: &[(&str, impl AsRef<str>)]) -> Result<()> {
    let mut config = open(checkout)?;
    values.iter().try_for_each(|(key, value)| Ok(config.set_str(key, value.as_ref())?))
}
