//! Where a project's tasks and pull requests live.

use std::rc::Rc;

use wade_graph::CancellationToken;

use crate::config::{Config, ForgeKind, ProviderName};
use crate::error::{Error, Result};
use crate::files;
use crate::forge::Forge;
use crate::forge::gitea::{self, Gitea};
use crate::forge::github::{self, Github};
use crate::forge::gitlab::{self, Gitlab};
use crate::forge::site::Site;
use crate::git::{Remote, Repo, Settings};
use crate::project::Project;
use crate::state::{Record, State};
use crate::tasks::{Clickup, Jira, Linear, Markdown, Provider};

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
    Error::usage("this needs pull requests, and the remote is on no forge that wade knows")
        .hint("set `forge.kind` if it is on GitHub, GitLab, Gitea or Forgejo")
}

/// The task provider alone, which needs a forge's token only if the tasks are its issues.
pub async fn provider(project: &Project, cancel: &CancellationToken) -> Result<Box<dyn Provider>> {
    match project.config.provider.name {
        Some(name) if name.forge().is_none() => provider_with(project, None, cancel),
        _ => Ok(Services::open(project, cancel).await?.provider),
    }
}

/// The provider, if it is a service of its own. Nothing is sent yet.
pub fn tracker(config: &Config, cancel: &CancellationToken) -> Result<Option<Box<dyn Provider>>> {
    Ok(Some(match config.provider.name {
        Some(ProviderName::Clickup) => Box::new(Clickup::connect(&config.provider, cancel)?),
        Some(ProviderName::Linear) => Box::new(Linear::connect(&config.provider, cancel)?),
        Some(ProviderName::Jira) => Box::new(Jira::connect(&config.provider, cancel)?),
        _ => return Ok(None),
    }))
}

/// The forge alone, if there is one, with its token. Nothing is sent yet.
pub async fn forge(
    repo: &Repo,
    config: &Config,
    settings: &Settings,
    cancel: &CancellationToken,
) -> Result<Option<Rc<dyn Forge>>> {
    Ok(match location(repo, config, settings).await? {
        Some(Location::Github(it)) => Some(Rc::new(Github::connect(it, cancel).await?)),
        Some(Location::Gitlab(it)) => Some(Rc::new(Gitlab::connect(it, cancel).await?)),
        Some(Location::Gitea(it)) => Some(Rc::new(Gitea::connect(it, cancel)?)),
        None => None,
    })
}

/// Which forge there is, which takes no token to tell.
pub async fn forge_kind(repo: &Repo, config: &Config, settings: &Settings) -> Result<ForgeKind> {
    Ok(match location(repo, config, settings).await? {
        Some(Location::Github(_)) => ForgeKind::Github,
        Some(Location::Gitlab(_)) => ForgeKind::Gitlab,
        Some(Location::Gitea(_)) => ForgeKind::Gitea,
        None => ForgeKind::None,
    })
}

pub async fn has_forge(repo: &Repo, config: &Config, settings: &Settings) -> Result<bool> {
    Ok(forge_kind(repo, config, settings).await? != ForgeKind::None)
}

enum Location {
    Github(github::Location),
    Gitlab(gitlab::Location),
    Gitea(gitea::Location),
}

async fn location(repo: &Repo, config: &Config, settings: &Settings) -> Result<Option<Location>> {
    let url = Remote::choose(settings, repo)?.and_then(|remote| settings.remote_url(&remote.name));
    let kind = config.forge.kind.or(config.provider.name.and_then(ProviderName::forge));
    let repository = config.forge.repository.as_deref();
    if let None | Some(ForgeKind::Github) = kind
        && let Some(found) =
            github::Location::find(url.as_deref(), repository, kind.is_some()).await?
    {
        return Ok(Some(Location::Github(found)));
    }
    let site = match &url {
        Some(url) if kind != Some(ForgeKind::None) => Site::of_remote(url).await,
        _ => None,
    };
    let is_on = |wanted, recognises: fn(&Site) -> bool| {
        kind.map_or_else(|| site.as_ref().is_some_and(recognises), |kind| kind == wanted)
    };
    Ok(if is_on(ForgeKind::Gitlab, gitlab::Location::recognises) {
        Some(Location::Gitlab(gitlab::Location::find(site.as_ref(), repository)?))
    } else if is_on(ForgeKind::Gitea, gitea::Location::recognises) {
        Some(Location::Gitea(gitea::Location::find(site.as_ref(), repository)?))
    } else {
        None
    })
}

/// Whether a project whose config names no provider keeps its tasks in Markdown.
pub fn defaults_to_markdown(repo: &Repo, config: &Config, forge: ForgeKind) -> bool {
    let file = config.provider.settings.path.as_deref().unwrap_or("ISSUES.md".as_ref());
    match forge {
        ForgeKind::Github => false,
        // Task 42 of such a file must not silently become issue 42.
        ForgeKind::Gitlab | ForgeKind::Gitea => files::resolve(&repo.main.root, file).exists(),
        ForgeKind::None => true,
    }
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
    if let Some(tracker) = tracker(config, cancel)? {
        return Ok(tracker);
    }
    Ok(match (config.provider.name, forge) {
        (Some(ProviderName::Markdown), _) | (_, None) => Box::new(markdown(project)),
        (None, Some(forge)) if defaults_to_markdown(&project.repo, config, forge.kind()) => {
            Box::new(markdown(project))
        }
        (_, Some(forge)) => forge.clone().issues(&config.project.issue_label),
    })
}
