//! The git remote, and whether others trust what this machine shares through it.

use std::time::Duration;

use super::Diagnosis;
use crate::config::Config;
use crate::git::{Remote, Repo};
use crate::project;

const PATIENCE: Duration = Duration::from_secs(20);

pub async fn examine(config: &Config, repo: Option<&Repo>) -> Vec<Diagnosis> {
    let Some(repo) = repo else { return Vec::new() };
    let Ok(settings) = repo.settings().await else { return Vec::new() };
    let chosen = Remote::choose(&settings, repo).ok().flatten().map(|remote| remote.name);
    let mut names = Vec::from_iter(chosen.into_iter().chain(config.cache.remote.clone()));
    names.dedup();
    let mut diagnoses = Vec::new();
    for name in names {
        diagnoses.push(reach(repo, &name).await);
    }
    diagnoses.extend(key(config));
    diagnoses
}

async fn reach(repo: &Repo, name: &str) -> Diagnosis {
    let git = repo.git();
    match git.command(["ls-remote", "--", name, "HEAD"]).timeout(PATIENCE).run().await {
        Ok(()) => Diagnosis::ok("remote", format!("`{name}` answers")),
        Err(error) => {
            let said = error.detail.as_deref().and_then(|it| it.lines().next());
            Diagnosis::problem(
                "remote",
                format!("`{name}` does not answer: {}", said.unwrap_or(&error.message)),
                "check the network, your login, and the address that `git remote -v` shows",
            )
        }
    }
}

/// A project that shares receipts or lists keys expects each machine's key on its list.
fn key(config: &Config) -> Option<Diagnosis> {
    let trusted = &config.cache.trusted_keys;
    if trusted.is_empty() && config.cache.remote.is_none() {
        return None;
    }
    let own = match project::signing_key() {
        Ok(key) => key.public(),
        Err(error) => return Some(Diagnosis::of_error("key", error, "restore the key")),
    };
    if trusted.iter().any(|key| key.parse().ok() == Some(own)) {
        return Some(Diagnosis::ok("key", "this machine's is in `cache.trusted_keys`"));
    }
    Some(Diagnosis::warning(
        "key",
        "this machine's is not in `cache.trusted_keys`, so other clones and `wade verify` ignore what it proves",
        format!("add \"{own}\" to that list, on the main branch"),
    ))
}
