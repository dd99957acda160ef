//! The menus that a bare `wade`, `wade task` and `wade worktree` open on a terminal.

use super::app::App;
use super::ask;
use super::attended::launch::LaunchFlags;
use super::attended::next::Action;
use super::attended::{dialogue, pick};
use super::task::Task;
use super::worktree::Worktree;
use crate::error::{Error, Result};

/// Says whether something was chosen. Otherwise the help is wanted.
pub async fn main(app: &App<'_>) -> Result<bool> {
    let follow = async |action| dialogue::follow(app, Some((action, LaunchFlags::default()))).await;
    match ask::pick(
        "What do you want to do?",
        &["Implement a task", "Address reviews", "Plan", "Create a task", "List worktrees", "Help"],
    )? {
        0 => follow(Action::Route(pick::task(app).await?)).await?,
        1 => follow(Action::Address(pick::task(app).await?)).await?,
        2 => follow(Action::Plan(None)).await?,
        3 => Task::Create(Default::default()).run(app).await?,
        4 => Worktree::List(Default::default()).run(app).await?,
        _ => return Ok(false),
    }
    Ok(true)
}

pub async fn task(app: &App<'_>) -> Result<Task> {
    if !ask::is_possible() {
        return Err(Error::failed("say what to do with tasks").next("wade task --help"));
    }
    Ok(match ask::pick("Tasks", &["List", "Create", "Read", "Close"])? {
        0 => Task::List(Default::default()),
        1 => Task::Create(Default::default()),
        2 => Task::Read { id: pick::task(app).await?, json: false },
        _ => Task::Close { id: pick::task(app).await?, comment: None },
    })
}

pub fn worktree() -> Result<Worktree> {
    Ok(if ask::pick("Worktrees", &["List", "Remove one"])? == 0 {
        Worktree::List(Default::default())
    } else {
        Worktree::Remove(Default::default())
    })
}
