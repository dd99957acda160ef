//! The menus that a bare `wade`, `wade task` and `wade worktree` open on a terminal.

use super::desk::Desk;
use super::{LaunchFlags, comments, follow_up, plan};
use crate::cli::ask;
use crate::cli::output::format::literal;
use crate::cli::task::Task;
use crate::cli::worktree::Worktree;
use crate::error::{Error, Result};
use crate::services;
use crate::tasks::{Filter, TaskId};

async fn open_tasks(desk: &Desk<'_>) -> Result<(Vec<TaskId>, Vec<String>)> {
    if !ask::is_possible() {
        return Err(Error::failed("name the tasks, since there is no terminal to pick them in")
            .next("wade task list"));
    }
    let filter = Filter {
        label: desk.project.config.project.issue_label.clone(),
        open: true,
        closed: false,
        or_unlabelled: true,
    };
    let tasks = services::provider(desk.project, desk.cancel).await?.list(&filter).await?;
    if tasks.is_empty() {
        return Err(Error::failed("there is no open task").next("wade plan"));
    }
    Ok(tasks
        .into_iter()
        .map(|task| (task.id.clone(), literal(&format!("#{} {}", task.id, task.title))))
        .unzip())
}

pub async fn pick_task(desk: &Desk<'_>) -> Result<TaskId> {
    let (mut ids, names) = open_tasks(desk).await?;
    Ok(ids.swap_remove(ask::pick("Which task?", &names)?))
}

pub async fn pick_tasks(desk: &Desk<'_>) -> Result<Vec<TaskId>> {
    let (ids, names) = open_tasks(desk).await?;
    Ok(ask::pick_several("Which tasks?", &names, &[])?
        .into_iter()
        .map(|at| ids[at].clone())
        .collect())
}

/// Says whether something was chosen. Otherwise the help is wanted.
pub async fn main(desk: &Desk<'_>) -> Result<bool> {
    let flags = &LaunchFlags::default();
    match ask::pick(
        "What do you want to do?",
        &["Implement a task", "Address reviews", "Plan", "Create a task", "List worktrees", "Help"],
    )? {
        0 => follow_up::route(desk, &pick_task(desk).await?, flags).await?,
        1 => comments::address(desk, &pick_task(desk).await?, flags).await?,
        2 => plan::start(desk, None, flags).await?,
        3 => Task::Create(Default::default()).run(desk).await?,
        4 => Worktree::List(Default::default()).run(desk).await?,
        _ => return Ok(false),
    }
    Ok(true)
}

pub async fn task(desk: &Desk<'_>) -> Result<Task> {
    if !ask::is_possible() {
        return Err(Error::failed("say what to do with tasks").next("wade task --help"));
    }
    Ok(match ask::pick("Tasks", &["List", "Create", "Read", "Close"])? {
        0 => Task::List(Default::default()),
        1 => Task::Create(Default::default()),
        2 => Task::Read { id: pick_task(desk).await?, json: false },
        _ => Task::Close { id: pick_task(desk).await?, comment: None },
    })
}

pub fn worktree() -> Result<Worktree> {
    Ok(if ask::pick("Worktrees", &["List", "Remove one"])? == 0 {
        Worktree::List(Default::default())
    } else {
        Worktree::Remove(Default::default())
    })
}
