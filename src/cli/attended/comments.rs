//! Waiting for a pull request's reviews, and a session on what they say.

use super::follow_up::{self, Choice};
use super::launch::{self, LaunchFlags};
use super::next::Next;
use crate::attended::pulls::open_pull_of;
use crate::cli::app::{App, tell};
use crate::cli::{ask, output};
use crate::error::Result;
use crate::forge::bots::Arrival;
use crate::forge::waiting::Heard;
use crate::forge::{Pull, PullState};
use crate::skills::SessionKind;
use crate::skills::prompt::Subject;
use crate::steps::session::attend;
use crate::tasks::TaskId;
use crate::text;

/// Starts a session on the pull request's open comments, if it has any.
pub async fn address(app: &App<'_>, id: &TaskId, flags: &LaunchFlags) -> Result<Next> {
    let (forge, pull) = open_pull_of(app.project, id, app.cancel).await?;
    let heard = forge.hear(pull.number, &app.project.config.bot_review).await?;
    answer(app, id, &pull, &heard, flags).await
}

pub async fn await_reviews(app: &App<'_>, id: &TaskId, flags: &LaunchFlags) -> Result<Next> {
    let (forge, pull) = open_pull_of(app.project, id, app.cancel).await?;
    tell(&format!("Waiting for reviews of {}. Ctrl-C stops.", pull.url));
    let heard =
        forge.await_reviews(pull.number, &app.project.config.bot_review, app.cancel).await?;
    answer(app, id, &pull, &heard, flags).await
}

async fn answer(
    app: &App<'_>,
    id: &TaskId,
    pull: &Pull,
    heard: &Heard,
    flags: &LaunchFlags,
) -> Result<Next> {
    if heard.feedback.state != PullState::Open {
        tell(&format!("Pull request #{} is no longer open.", pull.number));
        return Ok(None);
    }
    let threads = heard.open_points();
    if threads == 0 && !flags.cd {
        return all_quiet(app, id, pull, heard, flags).await;
    }
    if !flags.wants_only_path() {
        attend::refuse_if_occupied(app.project, id)?;
    }
    let entered = launch::enter(app, id, SessionKind::ReviewPrComments, None, flags).await?;
    let Some(entered) = entered else { return Ok(None) };
    if flags.wants_only_path() {
        output::path(entered.head.workspace().root());
        return Ok(None);
    }
    if flags.hands_off(app, &["review", "pr-comments", id.as_str()]).await? {
        return Ok(None);
    }
    let subject =
        Subject::Comments { task: &entered.head.task, pull_request: pull.number, threads };
    if launch::work(app, &entered, &subject, flags).await? {
        return follow_up::after_session(app, id, flags).await;
    }
    Ok(None)
}

async fn all_quiet(
    app: &App<'_>,
    id: &TaskId,
    pull: &Pull,
    heard: &Heard,
    flags: &LaunchFlags,
) -> Result<Next> {
    output::data(format!("Pull request #{} has no open comments.", pull.number));
    for (bot, arrival) in &heard.bots {
        output::data(format!("{}: {arrival}", bot.name));
    }
    let pending = heard.feedback.requested_reviewers;
    if pending > 0 {
        output::data(format!("Still to come: {}.", text::count(pending, "requested reviewer")));
    }
    if !ask::is_possible() {
        return Ok(None);
    }
    let choices = [
        (Choice::Wait, true),
        (Choice::Merge, pending == 0 && !pull.is_draft),
        (Choice::Trigger, heard.bots.iter().any(|(_, arrival)| *arrival != Arrival::Arrived)),
        (Choice::Exit, true),
    ];
    follow_up::offer(app, id, Some(pull), "What next?", &choices, flags.clone()).await
}
