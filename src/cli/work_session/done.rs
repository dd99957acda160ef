//! A session's `done`.

use std::path::{Path, PathBuf};

use clap::Args;

use crate::agents::attended::enclosing_session;
use crate::attended::readiness::Phase;
use crate::attended::{planning, worktrees};
use crate::cli::ask;
use crate::cli::attended::desk::{Desk, tell};
use crate::cli::attended::trigger::{self, Repeat};
use crate::cli::output::format::literal;
use crate::cli::output::{self, warn};
use crate::error::{Error, Result};
use crate::forge::bots;
use crate::lifecycle::request::attended::{Attended, DoneRequest};
use crate::lifecycle::{Options, Target};
use crate::services;
use crate::tasks::{NewTask, Task, TaskId, naming};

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
    /// Ask the review bots [default: `bot_review.auto_trigger`]
    #[arg(long, overrides_with = "no_trigger_bots")]
    trigger_bots: bool,
    /// Ask no review bot
    #[arg(long, overrides_with = "trigger_bots")]
    no_trigger_bots: bool,
    /// Confine the checks. The relay adds this for a confined agent.
    #[arg(long, hide = true)]
    sandbox: bool,
}

impl Done {
    pub async fn run(self, desk: &Desk<'_>, phase: Phase) -> Result<()> {
        let (id, branch) = self.task(desk).await?;
        let Self { skip_review, draft, no_close, .. } = self;
        let done = DoneRequest { skip_review, draft, no_close };
        let mut options = Options {
            trigger_bots: self.trigger_bots,
            no_trigger_bots: self.no_trigger_bots || (draft && !self.trigger_bots),
            attended: Attended { done, ..super::attended(phase, branch) },
            ..Options::default()
        };
        options.profile.sandbox = self.sandbox.then_some(true);
        let (report, seen) = desk.reach(Target::Done, &id, &options).await?;
        let result = &report.result;
        if seen.has_landed {
            return Err(Error::failed(format!("task {id} is finished already: {result}"))
                .hint("further work needs a task of its own"));
        }
        let place = report.pr.as_ref().map(|pull| &pull.url).or(report.branch.as_ref());
        let place = place.map_or("", String::as_str);
        output::data(literal(&format!("Task {id} passed the gate and is {result}: {place}")));
        let is_decided = options.no_trigger_bots || options.triggers_bots(&desk.project.config);
        if report.pr.is_some() && !is_decided {
            // The work is through, whatever becomes of the offer.
            offer_bots(desk, &id).await.unwrap_or_else(|error| warn(&error.message));
        }
        output::data("SESSION COMPLETE");
        Ok(())
    }

    /// The task to finish, and its branch where that is known.
    async fn task(&self, desk: &Desk<'_>) -> Result<(TaskId, Option<String>)> {
        let project = desk.project;
        let all = match (&self.target, &self.plan) {
            (None, None) => {
                let elsewhere = "run it in the task's worktree, or name the task";
                let (id, branch) = super::task_here(project).map_err(|it| it.hint(elsewhere))?;
                return Ok((id, Some(branch)));
            }
            (Some(file), _) if Path::new(file).is_file() => {
                let branch = super::branch_here(project)?;
                return Ok((task_of_plan(desk, Path::new(file)).await?, Some(branch)));
            }
            _ => worktrees::all(project).await?,
        };
        let found = match (&self.target, &self.plan) {
            (Some(target), _) => worktrees::find(&all, target)?,
            (None, plan) => {
                let title = planning::read_valid(plan.as_deref().expect("one is given"))?.title;
                let prefix = &project.config.project.branch_prefix;
                let branch_of = |id: &TaskId| {
                    naming::branch(prefix, &Task { title: title.clone(), ..Task::new(id.clone()) })
                };
                all.iter()
                    .find(|it| it.task.is_some() && it.task.as_ref().map(branch_of) == it.branch)
            }
        };
        let task = found.and_then(|it| Some((it.task.clone()?, it.branch.clone())));
        task.ok_or_else(|| Error::failed("no worktree matches").next("wade worktree list"))
    }
}

/// Work that has its branch already needs no draft, so its task holds the whole plan.
async fn task_of_plan(desk: &Desk<'_>, path: &Path) -> Result<TaskId> {
    let project = desk.project;
    // So that `done` can be repeated.
    if let Some((id, _)) = project.state.task_at(&project.repo.here)? {
        return Ok(id);
    }
    let plan = planning::read_valid(path)?;
    let new = NewTask::new(&project.config, &plan.title, plan.body, Vec::new())?;
    let task = services::provider(project, desk.cancel).await?.create(&new).await?;
    tell(&format!("Created task #{}: {}", task.id, task.title));
    Ok(task.id)
}

async fn offer_bots(desk: &Desk<'_>, id: &TaskId) -> Result<()> {
    let config = &desk.project.config.bot_review;
    if !config.offer_on_done || bots::enabled(config).is_empty() {
        return Ok(());
    }
    // An agent's shell can be a terminal, and has nobody at it.
    if !ask::is_possible() || enclosing_session().is_some() {
        tell(&format!("To ask the review bots: wade review trigger {id}"));
    } else if ask::confirm("Ask the review bots?", true)? {
        trigger::post(desk, id, &[], Repeat::Never).await?;
    }
    Ok(())
}
