//! How a task may be named on the command line: by its id, its address, or the start of a long id.

use clap::builder::{ValueParser, ValueParserFactory};

use crate::config::ProviderName;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::tasks::{Markdown, TaskId};
use crate::{runtime, services, text};

/// The length of the ids that wade gives to Markdown tasks, and the least of one that names it.
const GENERATED: usize = 8;
const SHORTEST_START: usize = 4;

impl ValueParserFactory for TaskId {
    type Parser = ValueParser;

    fn value_parser() -> ValueParser {
        ValueParser::new(|name: &str| match url::Url::parse(name) {
            Ok(address) if address.has_host() => at_address(&address).map_err(|it| it.message),
            _ => completed(name.parse()?).map_err(|it| it.message),
        })
    }
}

fn at_address(address: &url::Url) -> Result<TaskId> {
    let parts = Vec::from_iter(address.path().split('/').filter(|it| !matches!(*it, "" | "-")));
    let id = match parts[..] {
        [ref repository @ .., "issues" | "work_items", id] => {
            refuse_other_repository(&repository.join("/"))?;
            id
        }
        // Linear's, Jira's and ClickUp's.
        [_, "issue", id, ..] | [.., "browse", id] | ["t", .., id] => id,
        _ => return Err(Error::usage("that is not the address of an issue")),
    };
    id.parse().map_err(Error::usage)
}

/// Its issue would silently become this repository's of the same number.
fn refuse_other_repository(path: &str) -> Result<()> {
    let project = Project::open()?;
    let settings = runtime::block_on(async |_| project.repo.settings().await)?;
    let named = std::env::var("GH_REPO").ok().or(project.config.forge.repository.clone());
    let remotes = || settings.remotes("url").map(|(_, url)| url.to_owned()).collect();
    let is_it = |place: &String| {
        let place = place.trim_end_matches('/').trim_end_matches(".git").replace(':', "/");
        format!("/{place}").to_lowercase().ends_with(&format!("/{}", path.to_lowercase()))
    };
    if !named.map_or_else(remotes, |named| vec![named]).iter().any(is_it) {
        return Err(Error::usage(format!("that is an issue of {path}, not of this repository")));
    }
    Ok(())
}

/// The id that starts with `start`, unless that is a whole one. Other faults are the command's to tell.
fn completed(start: TaskId) -> Result<TaskId> {
    let is_start = (SHORTEST_START..GENERATED).contains(&start.as_str().len());
    let Some(project) = is_start.then(Project::open).and_then(Result::ok) else { return Ok(start) };
    let mut ids = Markdown::new(&project.config, &project.repo.main, |_| false).ids();
    ids.retain(|id| {
        *id == start || (id.as_str().len() == GENERATED && id.as_str().starts_with(start.as_str()))
    });
    if ids.is_empty() || ids.contains(&start) || !has_markdown_tasks(&project)? {
        return Ok(start);
    }
    match &ids[..] {
        [id] => Ok(id.clone()),
        _ => Err(Error::usage(format!("that is the start of the tasks {}", text::list(&ids)))),
    }
}

fn has_markdown_tasks(Project { repo, config, .. }: &Project) -> Result<bool> {
    if let Some(name) = config.provider.name {
        return Ok(name == ProviderName::Markdown);
    }
    let forge = runtime::block_on(async |_| {
        services::forge_kind(repo, config, &repo.settings().await?).await
    })?;
    Ok(services::defaults_to_markdown(repo, config, forge))
}
