//! `wade review pr-comments`: waiting for a pull request's reviews, and a session on what they say.

use clap::Args;

use super::desk::{self, Desk, tell};
use super::follow_up::{self, Choice};
use super::{LaunchFlags, launch};
use crate::attended::task_session;
use crate::cli::output;
use crate::cli::{ask, cd};
use crate::error::Result;
use crate::forge::bots::Arrival;
use crate::forge::waiting::Heard;
use crate::forge::{Pull, PullState};
use crate::lifecycle::{self, Target};
use crate::skills::SessionKind;
use crate::skills::prompt::Subject;
use crate::tasks::TaskId;
use crate::text;

#[derive(Args)]
pub struct PrComments {
    /// The task, not its pull request
    id: TaskId,
    #[command(flatten)]
    launch: LaunchFlags,
}

impl PrComments {
    pub fn run(self) -> Result<()> {
        desk::refuse_inside_agent()?;
        desk::run(async |desk| address(desk, &self.id, &self.launch).await)
    }
}

/// Starts a session on the pull request's open comments, if it has any.
pub async fn address(desk: &Desk<'_>, id: &TaskId, flags: &LaunchFlags) -> Result<()> {
    let (forge, pull) = lifecycle::open_pull_of(desk.project, id, desk.cancel).await?;
    let heard = forge.hear(pull.number, &desk.project.config.bot_review).await?;
    answer(desk, id, &pull, &heard, flags).await
}

pub async fn await_and_address(desk: &Desk<'_>, id: &TaskId, flags: &LaunchFlags) -> Result<()> {
    let (forge, pull) = lifecycle::open_pull_of(desk.project, id, desk.cancel).await?;
    tell(&format!("Waiting for reviews of {}. Ctrl-C stops.", pull.url));
    let heard =
        forge.await_reviews(pull.number, &desk.project.config.bot_review, desk.cancel).await?;
    answer(desk, id, &pull, &heard, flags).await
}

async fn answer(
    desk: &Desk<'_>,
    id: &TaskId,
    pull: &Pull,
    heard: &Heard,
    flags: &LaunchFlags,
) -> Result<()> {
    if heard.feedback.state != PullState::Open {
        tell(&format!("Pull request #{} is no longer open.", pull.number));
        return Ok(());
    }
    let threads = heard.open_points();
    if threads == 0 && !flags.cd {
        return all_quiet(desk, id, pull, heard, flags).await;
    }
    if !flags.wants_only_path() {
        task_session::refuse_if_occupied(desk.project, id)?;
    }
    let (report, seen) =
        desk.reach(Target::Enter, id, &flags.options(SessionKind::ReviewPrComments)).await?;
    let Some(checkout) = seen.checkout.as_ref().filter(|_| !seen.has_landed) else {
        tell(&format!("Task {id} is finished: {}.", report.result));
        return Ok(());
    };
    if flags.wants_only_path() {
        cd::print_path(&checkout.root);
        return Ok(());
    }
    if flags.hands_off(desk, &["review", "pr-comments", id.as_str()])? {
        return Ok(());
    }
    let subject = Subject::Comments { task: &seen.task, pull_request: pull.number, threads };
    if launch::work(desk, &report, &seen, &subject, flags).await? {
        follow_up::after_session(desk, id, flags).await?;
    }
    Ok(())
}

async fn all_quiet(
    desk: &Desk<'_>,
    id: &TaskId,
    pull: &Pull,
    heard: &Heard,
    flags: &LaunchFlags,
) -> Result<()> {
    output::data(format!("Pull request #{} has no open comments.", pull.number));
    for (bot, arrival) in &heard.bots {
        output::data(format!("{}: {arrival}", bot.name));
    }
    let pending = heard.feedback.requested_reviewers;
    if pending > 0 {
        output::data(format!("Still to come: {}.", text::count(pending, "requested reviewer")));
    }
    if !ask::is_possible() {
        return Ok(());
    }
    let choices = [
        (Choice::Wait, true),
        (Choice::Merge, pending == 0 && !pull.is_draft),
        (Choice::Trigger, heard.bots.iter().any(|(_, arrival)| *arrival != Arrival::Arrived)),
        (Choice::Exit, true),
    ];
    follow_up::offer(desk, id, Some(pull), "What next?", &choices, flags).await
}
