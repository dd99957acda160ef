//! `wade review`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Subcommand;

use super::comments::PrComments;
use super::delegate::DelegateFlags;
use super::desk::{self, Desk, tell};
use super::trigger::Trigger;
use crate::attended::batch_review::Integration;
use crate::cli::output;
use crate::cli::output::format::literal_lines;
use crate::cli::work_session;
use crate::config::Command;
use crate::error::{Error, Result};
use crate::git::Git;
use crate::lifecycle::crew::delegate;
use crate::lifecycle::request::attended::ReviewRequest;
use crate::lifecycle::{Options, Said, Target, World};
use crate::services::Services;
use crate::skills::{Delegation, resolve};
use crate::tasks::TaskId;

/// The exit code that says: here is the prompt, so review it yourself.
const PROMPTED: u8 = 2;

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
            Self::Plan { file, flags } => desk::run(async |desk| plan(desk, &file, &flags).await),
            Self::Batch { id, flags } => desk::run(async |desk| batch(desk, &id, &flags).await),
            Self::Implementation { .. } if work_session::is_unattended() => {
                Ok(work_session::defer())
            }
            Self::Implementation { staged, ack_self_review: acknowledges, flags } => {
                let request = ReviewRequest { mode: flags.mode, staged, acknowledges };
                desk::run(async |desk| implementation(desk, request, flags).await)
            }
        };
        code.map(ExitCode::from)
    }
}

fn show(said: &Said) -> u8 {
    let (Said::Prompt(text) | Said::Result(text)) = said;
    output::data(literal_lines(text.trim_end()));
    if matches!(said, Said::Prompt(_)) { PROMPTED } else { 0 }
}

async fn plan(desk: &Desk<'_>, file: &Path, flags: &DelegateFlags) -> Result<u8> {
    let plan = desk::read_file(file)?;
    Ok(show(&match Said::if_switched_off(desk.project, Command::ReviewPlan) {
        Some(said) => said,
        None => flags.ask(desk, Delegation::PlanReview, &plan).await?,
    }))
}

async fn implementation(
    desk: &Desk<'_>,
    request: ReviewRequest,
    flags: DelegateFlags,
) -> Result<u8> {
    let Ok((id, branch)) = work_session::task_here(desk.project) else {
        return Ok(show(&without_task(desk, &request, &flags).await?));
    };
    let mut options = Options { profile: flags.profile, ..Options::default() };
    options.attended.branch = Some(branch);
    options.attended.review = request;
    options.attended.skills.skill = flags.skill;
    let (_, seen) = desk.reach(Target::SessionReview, &id, &options).await?;
    let landed = || Said::Result("The task has landed, so there is nothing to review.".into());
    let code = show(&seen.said.unwrap_or_else(landed));
    if code == PROMPTED {
        tell(
            "Answer the prompt yourself, then run `wade review implementation --ack-self-review`.",
        );
    }
    Ok(code)
}

/// A review of a branch that is no task's. Nothing is recorded, since no gate would ask for it.
async fn without_task(
    desk: &Desk<'_>,
    request: &ReviewRequest,
    flags: &DelegateFlags,
) -> Result<Said> {
    let (project, repo) = (desk.project, &desk.project.repo);
    if request.acknowledges {
        return Err(Error::failed("this is no task's worktree, so there is no review to record"));
    }
    if let Some(said) = Said::if_switched_off(project, Command::ReviewImplementation) {
        return Ok(said);
    }
    let git = Git::new(&repo.here.root);
    let mut status = git.status().await?;
    status.untracked.clear();
    let tree = if request.staged {
        git.command(["write-tree"]).id().await?
    } else {
        repo.here.working_tree(repo, &git, &status, &[]).await?
    };
    let head = status.head.ok_or_else(|| Error::failed("there is no commit yet"))?;
    let world = World::as_last_fetched(project).await?;
    let fork = repo.merge_base(world.base(repo, &world.main_branch)?, head)?;
    match delegate::diff(&git, fork, tree).await?.as_str() {
        "" => Ok(Said::no_change()),
        diff => flags.ask(desk, Delegation::CodeReview, diff).await,
    }
}

pub(super) async fn batch(desk: &Desk<'_>, id: &TaskId, flags: &DelegateFlags) -> Result<u8> {
    if let Some(said) = Said::if_switched_off(desk.project, Command::ReviewBatch) {
        return Ok(show(&said));
    }
    let (delegate, mode) = flags.delegate(desk, Delegation::BatchReview)?;
    let methods = resolve::delegation(desk.project, None, Delegation::BatchReview, &flags.skill)?;
    let services = Services::open(desk.project, desk.cancel).await?;
    let integration = Integration::build(desk.project, &services, id, desk.cancel).await?;
    output::note(literal_lines(&integration.listing(|task| task.id.to_string())));
    let said = integration.review(&delegate, mode, &methods).await?;
    let code = show(&said);
    if let Said::Result(findings) = &said
        && let Some(pull) = integration.publish(findings).await?
    {
        output::data(&pull.url);
    }
    Ok(code)
}
