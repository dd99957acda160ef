//! `wade N`, and the menus that follow a session: the next thing to do for a task.

use super::launch::LaunchFlags;
use super::next::{Action, Next};
use super::trigger;
use crate::attended::pulls::latest_pull_of;
use crate::cli::app::{App, tell};
use crate::cli::run::Work;
use crate::cli::{ask, output};
use crate::engine::{Options, TaskReport};
use crate::error::Result;
use crate::forge::{Pull, bots};
use crate::services::Services;
use crate::steps::session::attend;
use crate::steps::shared::stage::Stage;
use crate::steps::shared::terminal;
use crate::targets::Target;
use crate::tasks::TaskId;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Choice {
    Work,
    Resume,
    Wait,
    Trigger,
    Merge,
    Browse,
    Exit,
}

impl Choice {
    fn words(self) -> &'static str {
        match self {
            Self::Work => "Work on it",
            Self::Resume => "Continue the last conversation",
            Self::Wait => "Wait for reviews, and address them",
            Self::Trigger => "Ask the review bots, and wait",
            Self::Merge => "Merge",
            Self::Browse => "Open in the browser",
            Self::Exit => "Exit",
        }
    }
}

/// Goes by the state of the task's pull request, and never by whether it has a plan.
pub async fn route(app: &App<'_>, id: TaskId, flags: LaunchFlags) -> Result<Next> {
    if flags.wants_only_path() || flags.resume {
        return Ok(Some((Action::Implement(id), flags)));
    }
    // A lookup that fails is made again, and reported, on the way to the worktree.
    let pull = pull_of(app, &id).await.unwrap_or_default();
    let is_draft = pull.as_ref().is_some_and(|pull| pull.is_open() && pull.is_draft);
    let is_ready = match &pull {
        Some(pull) => pull.is_open() && !pull.is_draft,
        None => Stage::of(app.project, &id)? == Stage::Passed,
    };
    let has_menu = is_ready || (is_draft && ask::is_possible());
    if !has_menu {
        return Ok(Some((Action::Implement(id), flags)));
    }
    if !ask::is_possible() {
        tell(&format!(
            "Task {id} is ready. To land it: wade run merge {id}. To work on it: wade implement {id}"
        ));
        return Ok(None);
    }
    let conversation = attend::last_conversation(app.project, &id, pull.as_ref())?;
    let choices = [
        (Choice::Resume, conversation.is_some()),
        (Choice::Work, true),
        (Choice::Wait, is_ready && pull.is_some()),
        (Choice::Merge, is_ready),
        (Choice::Browse, pull.is_some()),
        (Choice::Exit, true),
    ];
    let question = format!("Task {id} is {}.", if is_ready { "ready" } else { "a draft" });
    offer(app, &id, pull.as_ref(), &question, &choices, flags).await
}

/// What to do with the work of a session that has ended.
pub async fn after_session(app: &App<'_>, id: &TaskId, flags: &LaunchFlags) -> Result<Next> {
    if Stage::of(app.project, id)? == Stage::Unfinished {
        tell(&format!("Task {id} has not passed the gate yet. To go on: wade {id}"));
        return Ok(None);
    }
    if !ask::is_possible() {
        return Ok(None);
    }
    let pull = pull_of(app, id).await?.filter(Pull::is_open);
    let has_bots = !bots::enabled(&app.project.config.bot_review).is_empty();
    // Merge is never the first, so that a stray Enter does not choose it.
    let choices = [
        (Choice::Exit, pull.is_none()),
        (Choice::Wait, pull.is_some()),
        (Choice::Trigger, pull.is_some() && has_bots),
        (Choice::Merge, true),
        (Choice::Browse, pull.is_some()),
        (Choice::Exit, pull.is_some()),
    ];
    // What was said about this session does not hold for the next.
    let flags = LaunchFlags::with(flags.profile.clone());
    let question = format!("Task {id} has passed the gate.");
    offer(app, id, pull.as_ref(), &question, &choices, flags).await
}

/// Lets the person choose among the `choices` that apply, and does what they chose.
pub async fn offer(
    app: &App<'_>,
    id: &TaskId,
    pull: Option<&Pull>,
    question: &str,
    choices: &[(Choice, bool)],
    mut flags: LaunchFlags,
) -> Result<Next> {
    let choices: Vec<_> = choices.iter().filter(|(_, applies)| *applies).map(|it| it.0).collect();
    let words: Vec<_> = choices.iter().map(|choice| choice.words()).collect();
    loop {
        let choice = choices[ask::pick(question, &words)?];
        let action = match choice {
            Choice::Work | Choice::Resume => {
                flags.resume = choice == Choice::Resume;
                Action::Implement(id.clone())
            }
            Choice::Wait => Action::AwaitReviews(id.clone()),
            Choice::Trigger => {
                trigger::post(app, id, &[], Options::default()).await?;
                Action::AwaitReviews(id.clone())
            }
            Choice::Browse => {
                let url = &pull.expect("only a pull request is browsed").url;
                output::data(url);
                terminal::browse(url).await.unwrap_or_else(|error| output::warn(&error.message));
                continue;
            }
            Choice::Merge => return merge(app, id).await.map(|()| None),
            Choice::Exit => return Ok(None),
        };
        return Ok(Some((action, flags)));
    }
}

/// The task's pull request, open or not. `None` too where there is no forge.
async fn pull_of(app: &App<'_>, id: &TaskId) -> Result<Option<Pull>> {
    match Services::open(app.project, app.cancel).await?.forge {
        Some(forge) => latest_pull_of(app.project, &*forge, id).await,
        None => Ok(None),
    }
}

async fn merge(app: &App<'_>, id: &TaskId) -> Result<()> {
    let work = Work::Tasks(Target::Merge { from_menu: true }, vec![id.clone()].into());
    let summary = work.perform(app, Options::default()).await?;
    output::summary::print(&summary);
    if let Some(error) = summary.tasks.iter().find_map(TaskReport::failure) {
        return Err(error);
    }
    tell("Your own checkout is as it was. `git pull` brings the change in.");
    Ok(())
}
