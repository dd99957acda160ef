//! Where a project's tasks and pull requests live.

use std::rc::Rc;

use wade_graph::CancellationToken;

use crate::config::{Config, ProviderName};
use crate::error::{Error, Result};
use crate::forge::Forge;
use crate::forge::github::{Github, Location};
use crate::git::{Remote, Repo, Settings};
use crate::project::Project;
use crate::state::{Record, State};
use crate::tasks::{Clickup, Markdown, Provider};

pub struct Services {
    pub provider: Box<dyn Provider>,
    /// `None` with a plain remote, or none.
    pub forge: Option<Rc<dyn Forge>>,
}

impl Services {
    /// Finds the services and their tokens. Nothing is sent yet.
    pub async fn connect(
        project: &Project,
        settings: &Settings,
        cancel: &CancellationToken,
    ) -> Result<Self> {
        let forge = forge(&project.repo, &project.config, settings, cancel).await?;
        Ok(Self { provider: provider_with(project, forge.as_ref(), cancel)?, forge })
    }

    /// For a command that asks nobody.
    pub fn none(project: &Project) -> Self {
        Self { provider: Box::new(markdown(project)), forge: None }
    }

    pub async fn open(project: &Project, cancel: &CancellationToken) -> Result<Self> {
        Self::connect(project, &project.repo.settings().await?, cancel).await
    }

    /// The forge, for a command that is about pull requests.
    pub fn require_forge(&self) -> Result<&dyn Forge> {
        self.forge.as_deref().ok_or_else(no_forge)
    }
}

pub fn no_forge() -> Error {
    Error::usage("this needs pull requests, and the remote is not on GitHub")
        .hint("set `GH_REPO` if it is")
}

/// The task provider alone, which for Markdown and ClickUp needs no forge's token.
pub async fn provider(project: &Project, cancel: &CancellationToken) -> Result<Box<dyn Provider>> {
    match project.config.provider.name {
        Some(ProviderName::Markdown | ProviderName::Clickup) => {
            provider_with(project, None, cancel)
        }
        _ => Ok(Services::open(project, cancel).await?.provider),
    }
}

/// The forge alone, if there is one, with its token. Nothing is sent yet.
pub async fn forge(
    repo: &Repo,
    config: &Config,
    settings: &Settings,
    cancel: &CancellationToken,
) -> Result<Option<Rc<dyn Forge>>> {
    let Some(location) = location(repo, config, settings).await? else { return Ok(None) };
    Ok(Some(Rc::new(Github::connect(location, cancel).await?)))
}

/// Whether there is a forge, which takes no token to tell.
pub async fn has_forge(repo: &Repo, config: &Config, settings: &Settings) -> Result<bool> {
    Ok(location(repo, config, settings).await?.is_some())
}

async fn location(repo: &Repo, config: &Config, settings: &Settings) -> Result<Option<Location>> {
    let url = Remote::choose(settings, repo)?.and_then(|remote| settings.remote_url(&remote.name));
    Location::find(url.as_deref(), config.provider.name == Some(ProviderName::Github)).await
}

fn markdown(project: &Project) -> Markdown {
    let state = State::new(&project.repo.common);
    let closed_here = move |id: &_| {
        Record::load(&state, id).is_ok_and(|record| record.is_some_and(|it| it.closed))
    };
    Markdown::new(&project.config, &project.repo.main, closed_here)
}

fn provider_with(
    project: &Project,
    forge: Option<&Rc<dyn Forge>>,
    cancel: &CancellationToken,
) -> Result<Box<dyn Provider>> {
    let config = &project.config;
    Ok(match (config.provider.name, forge) {
        (Some(ProviderName::Clickup), _) => Box::new(Clickup::connect(&config.provider, cancel)?),
        (Some(ProviderName::Markdown), _) | (_, None) => Box::new(markdown(project)),
        (Some(ProviderName::Github) | None, Some(forge)) => {
            forge.clone().issues(&config.project.issue_label)
        }
    })
}
