//! A task's worktree, and a person's agent in it.

use super::launch::{self, LaunchFlags};
use super::next::{Action, Next};
use super::{follow_up, plan};
use crate::cli::app::{self, App};
use crate::cli::ask;
use crate::cli::output::{self, warn};
use crate::config::Command;
use crate::error::{Error, Result};
use crate::services;
use crate::skills::SessionKind;
use crate::skills::prompt::Subject;
use crate::steps::agent::Agent;
use crate::steps::session::attend;
use crate::tasks::{TaskId, TaskState};

/// Makes the worktree ready and, unless only its path is wanted, works in it.
pub async fn start(
    app: &App<'_>,
    id: &TaskId,
    base: Option<String>,
    flags: &LaunchFlags,
) -> Result<Next> {
    if !flags.cd {
        app::refuse_inside_agent()?;
    }
    let task = services::provider(app.project, app.cancel).await?.read_one(id).await?;
    if task.is_tracking() {
        let question = format!("Task {id} is a tracking issue. Start its tasks as a batch?");
        if flags.wants_only_path() || !ask::confirm(&question, true)? {
            let refusal = format!("task {id} is a tracking issue, and has no worktree of its own");
            return Err(Error::failed(refusal).next(format!("wade implement-batch {id}")));
        }
        return Ok(Some((Action::Batch(vec![id.clone()]), flags.clone())));
    }
    if !flags.wants_only_path() {
        attend::refuse_if_occupied(app.project, id)?;
        // Before anything is made, so that a wrong tool costs nothing. A person can pick another.
        let agent =
            Agent::for_command(app.project, Command::Implement, &flags.profile, true, None)?;
        if !ask::is_possible() {
            agent.check_installed()?;
        }
    }
    let enter =
        async || launch::enter(app, id, SessionKind::Implementation, base.clone(), flags).await;
    let Some(mut entered) = enter().await? else {
        return if flags.cd {
            Err(Error::failed(format!("task {id} needs no worktree")))
        } else {
            Ok(None)
        };
    };
    if flags.wants_only_path() {
        output::path(entered.head.workspace().root());
        return Ok(None);
    }
    if flags.hands_off(app, &["implement", id.as_str()]).await? {
        return Ok(None);
    }

    let has_begun = flags.resume || task.is_marked_in_progress() || task.state != TaskState::Open;
    if !entered.head.task.is_planned() && !has_begun {
        warn(&format!("task {id} has no plan"));
        if ask::pick("How do you want to go on?", &["Implement it as it is", "Plan it first"])? == 1
        {
            let planning = LaunchFlags::with(flags.profile.clone());
            let planned = Box::pin(plan::session(app, Some(id), &planning)).await?;
            if planned.ids != std::slice::from_ref(id) {
                return plan::go_on(app, planned, &planning).await;
            }
            entered = enter().await?.unwrap_or(entered);
        }
    }
    let task = &entered.head.task;
    let subject = Subject::Implementation { task, planned: task.is_planned() };
    if launch::work(app, &entered, &subject, flags).await? {
        return follow_up::after_session(app, id, flags).await;
    }
    Ok(None)
}
