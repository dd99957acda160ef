//! A session's `done`.

use std::path::{Path, PathBuf};

use clap::Args;

use crate::agents::attended::enclosing_session;
use crate::attended::here;
use crate::attended::readiness::Phase;
use crate::cli::app::{App, tell};
use crate::cli::ask;
use crate::cli::attended::trigger;
use crate::cli::output::format::literal;
use crate::cli::output::{self, Progress, warn};
use crate::cli::run_flags::BotFlags;
use crate::engine::Options;
use crate::error::{Error, Result};
use crate::forge::bots;
use crate::steps::pr::Pr;
use crate::targets::session::{self, DoneRequest, Reached, Subject};
use crate::tasks::TaskId;

#[derive(Args)]
pub struct Done {
    /// A task, part of a worktree's name, or a plan file to make a task of [default: this worktree]
    target: Option<String>,
    /// Find the worktree by this plan's title
    #[arg(long, value_name = "FILE", conflicts_with = "target")]
    plan: Option<PathBuf>,
    /// Leave the task open when the pull request is merged
    #[arg(long)]
    no_close: bool,
    /// Leave the pull request a draft
    #[arg(long)]
    draft: bool,
    /// Go on without a review. The pull request says so
    #[arg(long)]
    skip_review: bool,
    #[command(flatten)]
    bots: BotFlags,
    /// Confine the checks. The relay adds this for a confined agent.
    #[arg(long, hide = true)]
    sandbox: bool,
}

impl Done {
    pub async fn run(self, app: &App<'_>, phase: Phase) -> Result<()> {
        let subject = self.task(app).await?;
        let request = DoneRequest {
            session: phase.session(),
            skips_review: self.skip_review,
            pr: if self.draft { Pr::Draft } else { Pr::Finished },
            leaves_task_open: self.no_close,
        };
        let trigger_bots = self.bots.choice().or(self.draft.then_some(false));
        let mut options = Options { trigger_bots, ..Options::default() };
        options.profile.sandbox = self.sandbox.then_some(true);
        let is_decided = trigger_bots.is_some() || options.triggers_bots(&app.project.config);

        let id = &subject.id;
        let done = async |run: &_| session::done(run, &subject, request).await;
        let pushed = match app.perform(options, Progress::full(), done).await? {
            Reached::At(pushed) => pushed,
            Reached::Finished(how) => {
                return Err(Error::failed(format!("task {id} is finished already: {how}"))
                    .hint("further work needs a task of its own"));
            }
        };
        let head = pushed.gated.head();
        let result = if head.batch.branches.remote.is_some() { "pushed" } else { "reviewed" };
        let place = pushed.pull.as_ref().map_or(&head.branch, |pull| &pull.url);
        output::data(literal(&format!("Task {id} passed the gate and is {result}: {place}")));
        if pushed.pull.is_some() && !is_decided {
            // The work is through, whatever becomes of the offer.
            offer_bots(app, id).await.unwrap_or_else(|error| warn(&error.message));
        }
        output::data("SESSION COMPLETE");
        Ok(())
    }

    async fn task(&self, app: &App<'_>) -> Result<Subject> {
        match (&self.target, &self.plan) {
            (Some(file), _) if Path::new(file).is_file() => {
                let (subject, new) =
                    here::task_of_plan(app.project, Path::new(file), app.cancel).await?;
                new.iter()
                    .for_each(|task| tell(&format!("Created task #{}: {}", task.id, task.title)));
                Ok(subject)
            }
            (Some(name), _) => here::task_named(app.project, name).await,
            (None, Some(plan)) => here::task_titled(app.project, plan).await,
            (None, None) => here::task(app.project)
                .map_err(|error| error.hint("run it in the task's worktree, or name the task")),
        }
    }
}

async fn offer_bots(app: &App<'_>, id: &TaskId) -> Result<()> {
    let config = &app.project.config.bot_review;
    if !config.offer_on_done || bots::enabled(config).is_empty() {
        return Ok(());
    }
    // An agent's shell can be a terminal, and has nobody at it.
    if !ask::is_possible() || enclosing_session().is_some() {
        tell(&format!("To ask the review bots: wade review trigger {id}"));
    } else if ask::confirm("Ask the review bots?", true)? {
        trigger::post(app, id, &[], Options::default()).await?;
    }
    Ok(())
}
