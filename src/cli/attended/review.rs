//! `wade review`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Subcommand;

use super::batch;
use super::commands::PrComments;
use super::delegate::{DelegateFlags, PROMPTED, show};
use super::trigger::Trigger;
use crate::attended::here;
use crate::cli::app::{self, App, tell};
use crate::cli::deferral;
use crate::cli::output::Progress;
use crate::config::Command;
use crate::engine::Options;
use crate::error::{Error, Result};
use crate::skills::Delegation;
use crate::steps::agent::delegate::Answer;
use crate::targets::session::{self, Reached, ReviewRequest};
use crate::tasks::TaskId;

const ASKS_A_REVIEWER: [&str; 7] =
    ["mode", "ai", "model", "effort", "yolo", "permission_mode", "no_sandbox"];

#[derive(Subcommand)]
pub enum Review {
    /// Review a plan file. By default, print a prompt for you to answer and exit 2
    Plan {
        /// The plan
        file: PathBuf,
        #[command(flatten)]
        flags: DelegateFlags,
    },
    /// Review this worktree's change, uncommitted work included. By default, print a prompt for you
    /// to answer and exit 2
    Implementation {
        /// Of uncommitted work, review only what is staged
        #[arg(long)]
        staged: bool,
        /// Record that you have answered the printed prompt yourself
        #[arg(long, conflicts_with_all = ASKS_A_REVIEWER)]
        ack_self_review: bool,
        #[command(flatten)]
        flags: DelegateFlags,
    },
    /// Merge the branches of a tracking issue's tasks on the side, and review how they fit together
    Batch {
        /// The tracking issue
        id: TaskId,
        #[command(flatten)]
        flags: DelegateFlags,
    },
    /// Work on the comments of a task's pull request with an AI tool
    PrComments(PrComments),
    /// Ask the review bots to look at a task's pull request, even if they have been asked before
    Trigger(Trigger),
}

impl Review {
    pub fn run(self) -> Result<ExitCode> {
        let code = match self {
            Self::PrComments(command) => command.run().map(|()| 0),
            Self::Trigger(command) => command.run().map(|()| 0),
            Self::Plan { file, flags } => app::run(async |app| plan(app, &file, &flags).await),
            Self::Batch { id, flags } => app::run(async |app| batch::review(app, &id, flags).await),
            Self::Implementation { .. } if deferral::is_unattended() => Ok(deferral::defer()),
            Self::Implementation { staged, ack_self_review: acknowledges, flags } => {
                let (mode, skills) = (flags.mode, flags.skill.clone());
                let request = ReviewRequest { mode, skills, only_staged: staged, acknowledges };
                app::run(async |app| implementation(app, request, flags).await)
            }
        };
        code.map(ExitCode::from)
    }
}

async fn plan(app: &App<'_>, file: &Path, flags: &DelegateFlags) -> Result<u8> {
    let plan = app::read_file(file)?;
    Ok(show(&match Answer::if_switched_off(app.project, Command::ReviewPlan) {
        Some(answer) => answer,
        None => flags.ask(app, Delegation::PlanReview, &plan).await?,
    }))
}

async fn implementation(app: &App<'_>, request: ReviewRequest, flags: DelegateFlags) -> Result<u8> {
    let Ok(subject) = here::task(app.project) else {
        return Ok(show(&without_task(app, &request, &flags).await?));
    };
    let options = Options { profile: flags.profile, ..Options::default() };
    let review = async |run: &_| session::review(run, &subject, request).await;
    let code = show(&match app.perform(options, Progress::Brief, review).await? {
        Reached::At(answer) => answer,
        Reached::Finished(_) => {
            Answer::Given("The task has landed, so there is nothing to review.".into())
        }
    });
    if code == PROMPTED {
        tell(
            "Answer the prompt yourself, then run `wade review implementation --ack-self-review`.",
        );
    }
    Ok(code)
}

/// A review of a branch that is no task's. Nothing is recorded, since no gate would ask for it.
async fn without_task(
    app: &App<'_>,
    request: &ReviewRequest,
    flags: &DelegateFlags,
) -> Result<Answer> {
    if request.acknowledges {
        return Err(Error::failed("this is no task's worktree, so there is no review to record"));
    }
    if let Some(answer) = Answer::if_switched_off(app.project, Command::ReviewImplementation) {
        return Ok(answer);
    }
    match here::change(app.project, request.only_staged).await?.as_str() {
        "" => Ok(Answer::no_change()),
        diff => flags.ask(app, Delegation::CodeReview, diff).await,
    }
}
