//! The forge, its token, and the task provider.

use wade_graph::CancellationToken;

use super::Diagnosis;
use crate::config::Config;
use crate::error::{Error, Result};
use crate::forge::Access;
use crate::git::{Remote, Repo};
use crate::services;

pub async fn examine(config: &Config, repo: Option<&Repo>) -> Vec<Diagnosis> {
    let Some(repo) = repo else { return Vec::new() };
    // The command drops this whole future when it is interrupted.
    let cancel = CancellationToken::new();
    let problem = |subject, error: Error| Diagnosis::of_error(subject, error, "check the token");
    let forge = forge(config, repo, &cancel).await;
    let mut diagnoses = vec![forge.unwrap_or_else(|error| problem("forge", error))];
    let place = async {
        match services::tracker(config, &cancel)? {
            Some(tracker) => tracker.check().await,
            None => Ok(None),
        }
    };
    match place.await {
        Ok(place) => diagnoses.extend(place.map(|place| Diagnosis::ok("tasks", place))),
        Err(error) => diagnoses.push(problem("tasks", error)),
    }
    diagnoses
}

async fn forge(config: &Config, repo: &Repo, cancel: &CancellationToken) -> Result<Diagnosis> {
    let settings = match repo.settings().await {
        Ok(settings) => settings,
        Err(error) => return Ok(Diagnosis::warning("forge", error.message, "repair git first")),
    };
    let Some(forge) = services::forge(repo, config, &settings, cancel).await? else {
        let message = match Remote::choose(&settings, repo)? {
            Some(_) => "none, so wade pushes branches and opens no pull requests",
            None => "none, and no remote, so branches stay local",
        };
        return Ok(Diagnosis::ok("forge", message));
    };
    let name = forge.repository();
    Ok(match forge.access().await? {
        // The forge tells what the account may do. A token with fewer rights shows only in a write.
        Access::Write => {
            Diagnosis::ok("forge", format!("{name}, where the token's account may push"))
        }
        Access::Propose => Diagnosis::warning(
            "forge",
            format!("the token can open pull requests in {name}, but not label or merge them"),
            "ask a maintainer to merge",
        ),
        Access::Read => Diagnosis::problem(
            "forge",
            format!("the token can only read {name}"),
            "use a token with write access to contents, issues and pull requests",
        ),
    })
}
