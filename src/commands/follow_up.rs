//! What comes after the work: `wade N`, `wade review pr-comments`, waiting for reviews, and merging.

use std::time::{Duration, Instant};

use clap::Args;

use super::attend::{self, Desk, tell};
use super::implement::{self, LaunchFlags};
use super::run::Work;
use super::{ask, review};
use crate::attended::terminal;
use crate::error::{Error, Result};
use crate::github::bots::Arrival;
use crate::github::waiting::Heard;
use crate::github::{Pull, PullState};
use crate::lifecycle::{self, Options, Target};
use crate::output;
use crate::services::Services;
use crate::skills::Session;
use crate::skills::prompt::Subject;
use crate::tasks::TaskId;
use crate::text;

/// How long a wait for people's reviews lasts, and how often it looks.
const QUIET: Duration = Duration::from_secs(600);
const POLL: Duration = Duration::from_secs(60);

#[derive(Args)]
pub struct Start {
    id: TaskId,
    #[command(flatten)]
    launch: LaunchFlags,
}

#[derive(Args)]
pub struct PrComments {
    id: TaskId,
    /// What `--effort none` stands for: the tool's own effort, whatever the config says.
    #[arg(long, hide = true)]
    default_effort: bool,
    #[command(flatten)]
    launch: LaunchFlags,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Choice {
    Continue,
    Resume,
    Wait,
    Trigger,
    Merge,
    Browse,
    Exit,
}

fn choose(question: &str, choices: &[Choice]) -> Result<Choice> {
    let words = |choice: &Choice| match choice {
        Choice::Continue => "Work on it",
        Choice::Resume => "Continue the last conversation",
        Choice::Wait => "Wait for reviews, and address them",
        Choice::Trigger => "Ask the review bots, and wait",
        Choice::Merge => "Merge",
        Choice::Browse => "Open in the browser",
        Choice::Exit => "Exit",
    };
    Ok(choices[ask::pick(question, &choices.iter().map(words).collect::<Vec<_>>())?])
}

/// The task's pull request, open or not. `None` too where there is no forge.
async fn pull_of(desk: &Desk<'_>, id: &TaskId) -> Result<Option<Pull>> {
    match Services::open(desk.project, desk.cancel).await?.forge {
        Some(github) => lifecycle::latest_pull_of(desk.project, &github, id).await,
        None => Ok(None),
    }
}

impl Start {
    pub fn run(self) -> Result<()> {
        attend::run(async |desk| route(desk, &self.id, &self.launch).await)
    }
}

/// Goes by the state of the task's pull request, and never by whether it has a plan.
pub async fn route(desk: &Desk<'_>, id: &TaskId, flags: &LaunchFlags) -> Result<()> {
    let pull = if ask::is_possible() && !flags.cd {
        pull_of(desk, id).await.ok().flatten().filter(Pull::is_open)
    } else {
        None
    };
    let is_ready = pull.as_ref().map_or(
        ask::is_possible() && !flags.cd && lifecycle::standing::has_passed(desk.project, id)?,
        |pull| !pull.is_draft,
    );
    if pull.is_none() && !is_ready {
        return implement::start(desk, id, None, flags).await.map(drop);
    }
    let has_conversation = crate::state::Record::load(&desk.project.state, id)?
        .is_some_and(|record| record.session.is_some())
        || pull.as_ref().is_some_and(|pull| pull.body.contains("| Implement |"));
    let offered = [
        (Choice::Resume, has_conversation),
        (Choice::Continue, true),
        (Choice::Wait, is_ready && pull.is_some()),
        (Choice::Merge, is_ready),
        (Choice::Browse, pull.is_some()),
    ];
    let choices: Vec<_> =
        offered.into_iter().filter_map(|(choice, applies)| applies.then_some(choice)).collect();
    act(
        desk,
        id,
        pull.as_ref(),
        choose(&format!("Task {id} is {}", if is_ready { "ready" } else { "a draft" }), &choices)?,
        flags,
    )
    .await
}

/// After a session, on a terminal: what to do with work that has passed the gate.
pub async fn offer(desk: &Desk<'_>, id: &TaskId, flags: &LaunchFlags) -> Result<()> {
    if !lifecycle::standing::has_passed(desk.project, id)? {
        tell(&format!("Task {id} has not passed the gate yet. To go on: wade {id}"));
        return Ok(());
    }
    if !ask::is_possible() {
        return Ok(());
    }
    let pull = pull_of(desk, id).await?.filter(Pull::is_open);
    let choices: &[Choice] = if pull.is_some() {
        &[Choice::Wait, Choice::Trigger, Choice::Merge, Choice::Browse, Choice::Exit]
    } else {
        &[Choice::Exit, Choice::Merge]
    };
    act(desk, id, pull.as_ref(), choose(&format!("Task {id} has passed the gate"), choices)?, flags)
        .await
}

async fn act(
    desk: &Desk<'_>,
    id: &TaskId,
    pull: Option<&Pull>,
    choice: Choice,
    flags: &LaunchFlags,
) -> Result<()> {
    // Only what was typed carries over, since a review session has settings of its own.
    let flags = &LaunchFlags {
        resume: choice == Choice::Resume,
        skills: Default::default(),
        ..flags.clone()
    };
    match choice {
        Choice::Continue | Choice::Resume => {
            Box::pin(implement::start(desk, id, None, flags)).await.map(drop)
        }
        Choice::Wait => Box::pin(comments(desk, id, flags, true, false)).await,
        Choice::Trigger => {
            review::trigger(desk, id, &[], false).await?;
            Box::pin(comments(desk, id, flags, true, false)).await
        }
        Choice::Merge => merge(desk, id).await,
        Choice::Browse => pull.map_or(Ok(()), |pull| terminal::browse(&pull.url)),
        Choice::Exit => Ok(()),
    }
}

async fn merge(desk: &Desk<'_>, id: &TaskId) -> Result<()> {
    let mut options = Options::default();
    options.attended.merges = true;
    let summary = Work::Tasks(Target::Merge, vec![id.clone()].into())
        .perform(desk.project, &options, desk.cancel)
        .await?;
    output::summary::print(&summary);
    summary
        .tasks
        .into_iter()
        .find_map(|task| Some(Error { next: task.next, ..task.error? }))
        .map_or(Ok(()), Err)
}

impl PrComments {
    pub fn run(self) -> Result<()> {
        attend::refuse_inside_agent()?;
        attend::run(async |desk| {
            comments(desk, &self.id, &self.launch, false, self.default_effort).await
        })
    }
}

fn open_points(heard: &Heard) -> usize {
    heard.feedback.unresolved().count() + heard.feedback.change_requests().len()
}

/// Starts a session on the pull request's open comments, after waiting for some if asked to.
pub async fn comments(
    desk: &Desk<'_>,
    id: &TaskId,
    flags: &LaunchFlags,
    wait: bool,
    default_effort: bool,
) -> Result<()> {
    let (config, (github, pull)) = (
        &desk.project.config.bot_review,
        lifecycle::open_pull_of(desk.project, id, desk.cancel).await?,
    );
    let mut heard = github.hear(pull.number, config).await?;
    let started = Instant::now();
    while wait && heard.feedback.state == PullState::Open {
        heard.deadline(config).inspect(|_| tell("Waiting for the review bots. Ctrl-C stops."));
        heard = github.await_bots(pull.number, config, |_| {}).await?;
        if open_points(&heard) > 0
            || heard.feedback.requested_reviewers == 0
            || started.elapsed() > QUIET
        {
            break;
        }
        tell("Waiting for the requested reviewers. Ctrl-C stops.");
        desk.cancel
            .run_until_cancelled(tokio::time::sleep(POLL))
            .await
            .ok_or_else(Error::interrupted)?;
    }
    if heard.feedback.state != PullState::Open {
        tell(&format!("Pull request #{} is no longer open.", pull.number));
        return Ok(());
    }
    if open_points(&heard) == 0 {
        return all_quiet(desk, id, &pull, &heard, flags).await;
    }
    if flags.hands_off(desk, &["review", "pr-comments", id.as_str()])? {
        return Ok(());
    }
    let (report, seen) = desk.reach(Target::Enter, id, &flags.options(true)).await?;
    if let Some(checkout) = seen
        .checkout
        .as_ref()
        .filter(|_| flags.cd || crate::agents::attended::enclosing_session().is_some())
    {
        output::data(checkout.root.to_string_lossy());
        return Ok(());
    }
    let subject = Subject::Comments {
        task: &seen.task,
        pull_request: pull.number,
        threads: open_points(&heard),
    };
    let adjust = |agent: &mut lifecycle::Agent| {
        agent.profile.effort = agent.profile.effort.filter(|_| !default_effort)
    };
    implement::work(desk, (&report, &seen), Session::ReviewPrComments, &subject, flags, adjust)
        .await?;
    offer(desk, id, flags).await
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
    (pending > 0).then(|| {
        output::data(format!("Waiting for {}.", text::count(pending, "requested reviewer")))
    });
    if !ask::is_possible() {
        return Ok(());
    }
    let may_come =
        pending > 0 || heard.bots.iter().any(|(_, arrival)| arrival.deadline().is_some());
    let is_missing = heard.bots.iter().any(|(_, arrival)| *arrival != Arrival::Arrived);
    let offered = [
        (Choice::Wait, may_come),
        (Choice::Merge, pending == 0),
        (Choice::Trigger, is_missing),
        (Choice::Exit, true),
    ];
    let choices: Vec<_> =
        offered.into_iter().filter_map(|(choice, applies)| applies.then_some(choice)).collect();
    act(desk, id, Some(pull), choose("What next?", &choices)?, flags).await
}
