//! What a clone and a machine already say about how wade should be set up.

use std::path::Path;

use crate::config::{Config, ForgeKind};
use crate::error::Result;
use crate::git::{Remote, Repo};
use crate::{agents, services};

/// What the clone knows of its remote.
pub struct Hosting {
    pub main_branch: String,
    pub forge: ForgeKind,
}

pub async fn hosting(repo: &Repo) -> Result<Hosting> {
    let settings = repo.settings().await?;
    Ok(Hosting {
        main_branch: repo.known_main(Remote::choose(&settings, repo)?.as_ref())?,
        forge: services::forge_kind(repo, &Config::default(), &settings).await?,
    })
}

pub fn installed_tools(main: &Path) -> Vec<&'static str> {
    let is_installed = |name: &&str| {
        agents::find(name, &Config::default(), main)
            .is_ok_and(|it| which::which(it.program()).is_ok())
    };
    agents::built_in_names().into_iter().filter(is_installed).collect()
}
