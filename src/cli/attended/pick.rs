//! Letting a person pick among the open tasks.

use crate::cli::app::App;
use crate::cli::ask;
use crate::error::{Error, Result};
use crate::services;
use crate::tasks::{Filter, TaskId};

async fn open_tasks(app: &App<'_>) -> Result<(Vec<TaskId>, Vec<String>)> {
    if !ask::is_possible() {
        return Err(Error::failed("name the tasks, since there is no terminal to pick them in")
            .next("wade task list"));
    }
    let label = &app.project.config.project.issue_label;
    let filter = Filter { or_unlabelled: true, ..Filter::open_with(label) };
    let tasks = services::provider(app.project, app.cancel).await?.list(&filter).await?;
    if tasks.is_empty() {
        return Err(Error::failed("there is no open task").next("wade plan"));
    }
    Ok(tasks
        .into_iter()
        .map(|task| (task.id.clone(), format!("#{} {}", task.id, task.title)))
        .unzip())
}

pub async fn task(app: &App<'_>) -> Result<TaskId> {
    let (mut ids, names) = open_tasks(app).await?;
    Ok(ids.swap_remove(ask::pick("Which task?", &names)?))
}

pub async fn tasks(app: &App<'_>) -> Result<Vec<TaskId>> {
    let (ids, names) = open_tasks(app).await?;
    Ok(ask::pick_several("Which tasks?", &names, &[])?
        .into_iter()
        .map(|at| ids[at].clone())
        .collect())
}
