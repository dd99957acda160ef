//! Settings that hold in one linked worktree alone.
//!
//! git's own way, `extensions.worktreeConfig`, makes tools built on go-git refuse the repository.
//! So the repository's config includes one file of wade's, which includes each worktree's.

use std::path::Path;

use git2::Config;
use wade_cache::Digest;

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

/// git tests every condition of a file on every command, so a longer index is split by name.
const MOST_ENTRIES: usize = 24;
/// git follows ten includes in a row.
const MOST_SPLITS: usize = 6;

/// Makes git read the private config of every linked worktree. Hold the repository lock.
pub fn enable(repo: &Repo) -> Result<()> {
    let git_dirs = files::entries(&repo.common.join("worktrees"));
    let mut names: Vec<_> = git_dirs.iter().map(|git_dir| files::name(git_dir)).collect();
    names.sort();
    write_index(&repo.common.join(INDEX), &names, 0)?;
    if !includes_the_index(repo)? {
        shared(repo)?.set_str(INCLUDE, INDEX)?;
    }
    Ok(())
}

/// A part is written before the file that includes it, so a git at work never misses an entry.
fn write_index(file: &Path, names: &[String], splits: usize) -> Result<()> {
    if names.len() <= MOST_ENTRIES || splits == MOST_SPLITS {
        let text: String = names.iter().map(|name| include(name)).collect();
        return files::ensure(file, text.as_bytes()).map(drop);
    }
    let (first, last) = (&names[0], &names[names.len() - 1]);
    let shared = first.chars().zip(last.chars()).take_while(|(a, b)| a == b).count();
    let start = |name: &str| String::from_iter(name.chars().take(shared + 1));
    let mut text = String::new();
    for group in names.chunk_by(|a, b| start(a) == start(b)) {
        if let [name] = group {
            text += &include(name);
        } else {
            let start = start(&group[0]);
            write_index(&file.with_file_name(part(&start)), group, splits + 1)?;
            text += &include_part(&start);
        }
    }
    files::ensure(file, text.as_bytes()).map(drop)
}

pub fn is_enabled(repo: &Repo, checkout: &Checkout) -> Result<bool> {
    let name = files::name(&checkout.git_dir);
    let mut file = repo.common.join(INDEX);
    let mut starts = name.char_indices().map(|(at, letter)| &name[..at + letter.len_utf8()]);
    loop {
        let text = files::read(&file)?.unwrap_or_default();
        let text = String::from_utf8_lossy(&text);
        if text.contains(&include(&name)) {
            return includes_the_index(repo);
        }
        match starts.find(|start| text.contains(&include_part(start))) {
            Some(start) => file.set_file_name(part(start)),
            None => return Ok(false),
        }
    }
}

fn includes_the_index(repo: &Repo) -> Result<bool> {
    Ok(absent(shared(repo)?.get_string(INCLUDE))?.is_some_and(|path| path == INDEX))
}

fn include(name: &str) -> String {
    section(name, &format!("../worktrees/{name}/{FILE}"))
}

/// The part of the index, beside it, for the names that begin with `start`.
fn part(start: &str) -> String {
    format!("worktrees-{:.16}.config", Digest::of(start))
}

fn include_part(start: &str) -> String {
    section(&format!("{start}*"), &part(start))
}

/// git keeps a worktree's name free of backslashes and wildcards, but not of quotes.
fn section(pattern: &str, path: &str) -> String {
    let [pattern, path] = [pattern, path].map(|it| it.replace('"', "\\\""));
    format!("[includeIf \"gitdir:worktrees/{pattern}\"]\n\tpath = \"{path}\"\n")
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
