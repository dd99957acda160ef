//! Finds a task's pull request outside a run.

use std::rc::Rc;

use wade_graph::CancellationToken;

use crate::error::Result;
use crate::forge::{Forge, Pull};
use crate::project::Project;
use crate::services;
use crate::state::Record;
use crate::steps::values::no_open_pull;
use crate::tasks::{TaskId, naming};

/// The open pull request of a task, for a command that does nothing in git.
pub async fn open_pull_of(
    project: &Project,
    id: &TaskId,
    cancel: &CancellationToken,
) -> Result<(Rc<dyn Forge>, Pull)> {
    let settings = project.repo.settings().await?;
    let forge = services::forge(&project.repo, &project.config, &settings, cancel).await?;
    let forge = forge.ok_or_else(services::no_forge)?;
    let pull = latest_pull_of(project, &*forge, id).await?;
    Ok((forge, pull.filter(Pull::is_open).ok_or_else(|| no_open_pull(id))?))
}

/// The pull request of a task. One that is closed is found only if the task has run here.
pub async fn latest_pull_of(
    project: &Project,
    forge: &dyn Forge,
    id: &TaskId,
) -> Result<Option<Pull>> {
    let prefix = &project.config.project.branch_prefix;
    Ok(match Record::load(&project.state, id)? {
        Some(record) => forge.pull_of(&record.branch).await?,
        None => forge.open_pulls(None).await?.into_iter().rfind(|pull| {
            naming::is_branch_of(&pull.branch, prefix, id) && naming::mentions(&pull.body, id)
        }),
    })
}
