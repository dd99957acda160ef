//! Whether this machine and this project are ready for wade, with a fix for each problem.

mod diagnosis;
mod forge;
mod remote;
mod system;
mod tools;

use std::path::{Path, PathBuf};

pub use diagnosis::{Diagnosis, Health};

use crate::config::{self, Config};
use crate::error::Result;
use crate::git::Repo;
use crate::project::policy_dir;
use crate::{agents, text};

/// Examines everything that can be examined from `start`, which need not be in a repository.
pub async fn examine(start: &Path) -> Vec<Diagnosis> {
    let repo = Repo::discover(start);
    let (main, policy) = match &repo {
        Ok(repo) => (repo.main.root.clone(), policy_dir(repo, start)),
        Err(_) => (start.to_owned(), Ok(start.to_owned())),
    };
    let (config, of_config) = read_config(policy);
    let repository = match &repo {
        Ok(_) => Diagnosis::ok("repository", main.display().to_string()),
        Err(error) => {
            Diagnosis::warning("repository", &error.message, "run wade inside your project's clone")
        }
    };
    // One entry for each subject, in the order shown.
    let subjects = [
        system::git(&main).await,
        vec![repository],
        of_config,
        remote::examine(&config, repo.as_ref().ok()).await,
        forge::examine(&config, repo.as_ref().ok()).await,
        system::boundary(&config),
        tools::examine(&config, &main).await,
    ];
    subjects.into_iter().flatten().collect()
}

/// A config that is broken counts as the defaults, so that the rest can still be examined.
fn read_config(start: Result<PathBuf>) -> (Config, Vec<Diagnosis>) {
    let loaded = match start.and_then(|start| config::load(&start, &agents::built_in_names())) {
        Ok(loaded) => loaded,
        Err(error) => {
            let problem = Diagnosis::of_error("config", error, "correct the file");
            return (Config::default(), vec![problem]);
        }
    };
    let checks = text::count(loaded.config.checks.len(), "check");
    let found = match &loaded.path {
        Some(path) => Diagnosis::ok("config", format!("{}, {checks}", path.display())),
        None => {
            Diagnosis::warning("config", "there is no wade.toml, so no tests will run", "wade init")
        }
    };
    let odd = loaded.warnings.iter().map(|it| Diagnosis::warning("config", it, "correct the file"));
    let diagnoses = [found].into_iter().chain(odd).collect();
    (loaded.config, diagnoses)
}
