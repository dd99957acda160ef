//! `wade N`, and the menus that follow a session: the next thing to do for a task.

use clap::Args;

use super::desk::{self, Desk, tell};
use super::trigger::{self, Repeat};
use super::{LaunchFlags, comments, implement};
use crate::attended::stage::Stage;
use crate::attended::{task_session, terminal};
use crate::cli::ask;
use crate::cli::output;
use crate::cli::run::Work;
use crate::error::{Error, Result};
use crate::forge::{Pull, PullState, bots};
use crate::lifecycle::{self, Options, Target};
use crate::services::Services;
use crate::tasks::TaskId;

#[derive(Args)]
#[command(override_usage = "wade <ID> [OPTIONS]")]
pub struct Start {
    /// The task
    id: TaskId,
    #[command(flatten)]
    launch: LaunchFlags,
}

impl Start {
    pub fn run(self) -> Result<()> {
        desk::run(async |desk| route(desk, &self.id, &self.launch).await)
    }
}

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
pub async fn route(desk: &Desk<'_>, id: &TaskId, flags: &LaunchFlags) -> Result<()> {
    if ask::is_possible() && !flags.wants_only_path() && !flags.resume {
        // A lookup that fails is made again, and reported, on the way to the worktree.
        let pull = pull_of(desk, id).await.unwrap_or_default();
        let is_ready = match &pull {
            Some(pull) if pull.state == PullState::Open => Some(!pull.is_draft),
            Some(_) => None,
            None => (Stage::of(desk.project, id)? == Stage::Passed).then_some(true),
        };
        if let Some(is_ready) = is_ready {
            let choices = [
                (Choice::Resume, task_session::has_conversation(desk.project, id, pull.as_ref())?),
                (Choice::Work, true),
                (Choice::Wait, is_ready && pull.is_some()),
                (Choice::Merge, is_ready),
                (Choice::Browse, pull.is_some()),
                (Choice::Exit, true),
            ];
            let question = format!("Task {id} is {}.", if is_ready { "ready" } else { "a draft" });
            return offer(desk, id, pull.as_ref(), &question, &choices, flags).await;
        }
    }
    implement::start(desk, id, None, flags).await.map(drop)
}

/// What to do with the work of a session that has ended.
pub async fn after_session(desk: &Desk<'_>, id: &TaskId, flags: &LaunchFlags) -> Result<()> {
    if Stage::of(desk.project, id)? == Stage::Unfinished {
        tell(&format!("Task {id} has not passed the gate yet. To go on: wade {id}"));
        return Ok(());
    }
    if !ask::is_possible() {
        return Ok(());
    }
    let pull = pull_of(desk, id).await?.filter(Pull::is_open);
    let has_bots = !bots::enabled(&desk.project.config.bot_review).is_empty();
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
    let flags = LaunchFlags { profile: flags.profile.clone(), ..LaunchFlags::default() };
    let question = format!("Task {id} has passed the gate.");
    offer(desk, id, pull.as_ref(), &question, &choices, &flags).await
}

/// Lets the person choose among the `choices` that apply, and does what they chose.
pub async fn offer(
    desk: &Desk<'_>,
    id: &TaskId,
    pull: Option<&Pull>,
    question: &str,
    choices: &[(Choice, bool)],
    flags: &LaunchFlags,
) -> Result<()> {
    let choices: Vec<_> = choices.iter().filter(|(_, applies)| *applies).map(|it| it.0).collect();
    let words: Vec<_> = choices.iter().map(|choice| choice.words()).collect();
    loop {
        let choice = choices[ask::pick(question, &words)?];
        return match choice {
            Choice::Work | Choice::Resume => {
                let flags = LaunchFlags { resume: choice == Choice::Resume, ..flags.clone() };
                Box::pin(implement::start(desk, id, None, &flags)).await.map(drop)
            }
            Choice::Wait | Choice::Trigger => {
                if choice == Choice::Trigger {
                    trigger::post(desk, id, &[], Repeat::Never).await?;
                }
                Box::pin(comments::await_and_address(desk, id, flags)).await
            }
            Choice::Merge => merge(desk, id).await,
            Choice::Browse => {
                let url = &pull.expect("only a pull request is browsed").url;
                output::data(url);
                terminal::browse(url).unwrap_or_else(|error| output::warn(&error.message));
                continue;
            }
            Choice::Exit => Ok(()),
        };
    }
}

/// The task's pull request, open or not. `None` too where there is no forge.
async fn pull_of(desk: &Desk<'_>, id: &TaskId) -> Result<Option<Pull>> {
    match Services::open(desk.project, desk.cancel).await?.forge {
        Some(forge) => lifecycle::latest_pull_of(desk.project, &*forge, id).await,
        None => Ok(None),
    }
}

async fn merge(desk: &Desk<'_>, id: &TaskId) -> Result<()> {
    let mut options = Options::default();
    options.attended.merges = true;
    let work = Work::Tasks(Target::Merge, vec![id.clone()].into());
    let summary = work.perform(desk.project, &options, desk.cancel).await?;
    output::summary::print(&summary);
    let mut errors = summary.tasks.into_iter().filter_map(|task| Some((task.error?, task.next)));
    if let Some((error, next)) = errors.next() {
        return Err(Error { next, ..error });
    }
    tell("Your own checkout is as it was. `git pull` brings the change in.");
    Ok(())
}
