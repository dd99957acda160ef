//! The commands that an agent runs in its session: `check`, `sync`, `docs`, `done` and their like.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{ArgGroup, Args, Subcommand};
use serde_json::{Value, json};
use wade_cache::Receipt;

use super::attend::{self, Desk, tell, warn};
use super::threads::Threads;
use super::{ask, implement, review, runtime};
use crate::attended::readiness::{Phase, Readiness};
use crate::attended::{relay, worktrees};
use crate::error::{Error, Result};
use crate::github::bots;
use crate::lifecycle::attended::{Attended, DoneRequest, SyncRequest, docs_manifest};
use crate::lifecycle::{Options, Target};
use crate::output::{self, format::literal};
use crate::plans::{self, PlanFile};
use crate::project::Project;
use crate::sandbox::environment::INSIDE_AGENT;
use crate::tasks::{Task, TaskId, naming};

const CONFLICT: u8 = 2;
const NOT_READY: u8 = 4;

#[derive(Subcommand)]
pub enum Implementation {
    #[command(flatten)]
    Shared(Shared),
    /// Merge the base, and give up if that conflicts
    Catchup(Sync),
}

#[derive(Subcommand)]
pub enum Comments {
    #[command(flatten)]
    Shared(Shared),
    #[command(flatten)]
    Threads(Threads),
}

#[derive(Subcommand)]
pub enum Shared {
    /// Say whether this is a worktree in which the session can work
    Check,
    /// Merge what others pushed to the branch, and the base
    Sync(Sync),
    /// Record that this commit's docs are up to date, or need no change
    #[command(group(ArgGroup::new("decision").required(true)))]
    Docs {
        /// The docs were updated
        #[arg(long, group = "decision")]
        updated: bool,
        /// No doc is affected, for this reason
        #[arg(long, value_name = "REASON", group = "decision", value_parser = clap::builder::NonEmptyStringValueParser::new())]
        not_needed: Option<String>,
    },
    /// Check and gate the work, push it, and make its pull request ready
    Done(Done),
}

#[derive(Subcommand)]
pub enum Planning {
    /// Say whether the session can write its plans
    Check,
    /// Validate the plans in a directory
    Done { plan_dir: PathBuf },
}

#[derive(Subcommand)]
pub enum Deps {
    /// Say whether the session can work here
    Check,
}

#[derive(Args)]
pub struct Sync {
    /// Print one JSON event to a line
    #[arg(long)]
    json: bool,
    /// Say how far behind the branch is, and merge nothing
    #[arg(long)]
    dry_run: bool,
    /// The branch to merge, which becomes the task's base
    #[arg(long, value_name = "BRANCH")]
    main_branch: Option<String>,
    /// Refuse uncommitted changes instead of stashing them
    #[arg(long)]
    no_stash: bool,
}

#[derive(Args)]
pub struct Done {
    /// A task, part of a worktree's name, or a plan file to make a task of [default: this worktree]
    target: Option<String>,
    /// Find the worktree by this plan's title
    #[arg(long, value_name = "FILE")]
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
    /// Ask the review bots
    #[arg(long, overrides_with = "no_trigger_bots")]
    trigger_bots: bool,
    /// Ask no review bot
    #[arg(long, overrides_with = "trigger_bots")]
    no_trigger_bots: bool,
}

/// Whether this is an agent that nobody watches, whose run does the rest for it.
pub fn is_unattended() -> bool {
    std::env::var_os(INSIDE_AGENT).is_some() && std::env::var_os(relay::VARIABLE).is_none()
}

pub fn defer() -> u8 {
    output::data("Nothing to do: once you stop, wade syncs, checks, reviews and pushes your work.");
    0
}

/// The task of the current worktree, and its branch.
pub fn task_here(project: &Project) -> Result<(TaskId, String)> {
    let repo = &project.repo;
    let branch = repo
        .branch_here()
        .filter(|_| repo.here != repo.main)
        .ok_or_else(|| Error::failed("this is no worktree with a branch checked out"))?;
    let recorded = project.state.task_at(&repo.here)?.map(|(id, _)| id);
    let id = recorded
        .or(worktrees::number_in(&branch))
        .ok_or_else(|| Error::failed(format!("the branch `{branch}` names no task")))?;
    Ok((id, branch))
}

impl Implementation {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Shared(command) => command.run(Phase::Implementation),
            Self::Catchup(sync) => sync.run(Phase::Implementation, true),
        }
        .map(ExitCode::from)
    }
}

impl Comments {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Shared(command) => command.run(Phase::Comments),
            Self::Threads(command) => command.run().map(|()| 0),
        }
        .map(ExitCode::from)
    }
}

impl Planning {
    pub fn run(self) -> Result<ExitCode> {
        let Self::Done { plan_dir } = self else { return check(Phase::Plan).map(ExitCode::from) };
        let plans = plans::read_all(&plan_dir);
        for (path, plan) in &plans {
            let name = path.file_name().unwrap_or_default().display();
            plan.warnings.iter().for_each(|warning| warn(&format!("{name}: {warning}")));
            plan.errors.iter().for_each(|error| {
                output::note(output::error("error", &Error::failed(format!("{name}: {error}"))))
            });
        }
        if plans.is_empty() || plans.iter().any(|(_, plan)| !plan.is_valid()) {
            return Err(Error::failed(format!(
                "`{}` needs at least one `PLAN*.md`, and every one must be valid",
                plan_dir.display()
            )));
        }
        output::data(format!(
            "{}. wade makes the tasks once you exit.",
            crate::text::count(plans.len(), "valid plan")
        ));
        Ok(ExitCode::SUCCESS)
    }
}

impl Deps {
    pub fn run(self) -> Result<ExitCode> {
        check(Phase::Deps).map(ExitCode::from)
    }
}

fn check(phase: Phase) -> Result<u8> {
    let readiness = runtime::block_on(async |cancel| Readiness::full(phase, cancel).await)
        .map_err(Error::into_failure)?;
    let facts = readiness.facts.iter().map(|(key, value)| format!("{key}={value}"));
    let lines = facts
        .chain(readiness.reason.map(|reason| format!("reason={reason}")))
        .chain(readiness.advice.map(|advice| format!("hint: {advice}")));
    [readiness.status.to_owned()]
        .into_iter()
        .chain(lines)
        .for_each(|line| output::data(literal(&line)));
    Ok(readiness.code)
}

fn attended(phase: Phase, branch: Option<String>) -> Attended {
    Attended { branch, on_comments: phase == Phase::Comments, ..Attended::default() }
}

impl Shared {
    fn run(self, phase: Phase) -> Result<u8> {
        match self {
            Self::Check => check(phase),
            Self::Sync(sync) => sync.run(phase, false),
            Self::Done(_) if is_unattended() => Ok(defer()),
            Self::Done(done) => attend::run(async |desk| done.run(desk, phase).await).map(|()| 0),
            Self::Docs { not_needed, .. } => {
                let (project, session) = (
                    Project::open().map_err(Error::into_failure)?,
                    attended(phase, None).session(),
                );
                let (id, branch) = task_here(&project)?;
                let commit = project
                    .repo
                    .branch(&branch)?
                    .ok_or_else(|| Error::failed("the branch has no commit"))?;
                // Unattended, whether the docs kept up is the reviewer's question.
                if !is_unattended() {
                    project.keep(&Receipt::new(
                        docs_manifest(&id, session, commit),
                        json!({"not_needed": not_needed}),
                    ))?;
                }
                output::data(format!(
                    "documentation={} session={} commit={commit}",
                    if not_needed.is_some() { "not-needed" } else { "updated" },
                    session.name()
                ));
                Ok(0)
            }
        }
    }
}

impl Sync {
    fn run(self, phase: Phase, aborts: bool) -> Result<u8> {
        let refuse = |fields: Value, error: Error| {
            let mut event = json!({"event": "error"});
            event
                .as_object_mut()
                .into_iter()
                .for_each(|event| event.extend(fields.as_object().cloned().unwrap_or_default()));
            self.json.then(|| output::data(event.to_string()));
            output::note(output::error("error", &error));
            Ok(NOT_READY)
        };
        let ready = Readiness::local(phase);
        if ready.code != 0 {
            let reason = ready.reason.map_or(ready.status.to_lowercase(), str::to_owned);
            return refuse(
                json!({"reason": reason, "status": ready.status, "phase": phase.name()}),
                Error::failed(ready.status).hint(ready.advice.unwrap_or_default()),
            );
        }
        if is_unattended() {
            return Ok(if self.json { 0 } else { defer() });
        }
        attend::run(async |desk| {
            let (id, branch) = match task_here(desk.project) {
                Ok(found) => found,
                Err(error) => {
                    return refuse(
                        json!({"reason": if desk.project.repo.branch_here().is_none() { "detached_head" } else { "no_task" }}),
                        error,
                    );
                }
            };
            let attended = Attended {
                sync: SyncRequest { aborts, no_stash: self.no_stash },
                ..attended(phase, Some(branch))
            };
            let options = Options {
                base: self.main_branch.clone(),
                dry_run: self.dry_run,
                attended,
                ..Options::default()
            };
            let (report, seen) = match desk.graph(Target::Sync, &id, &options).await {
                Err(error) if error.message.contains("no base branch") => {
                    return refuse(json!({"reason": "no_main_branch"}), error);
                }
                synced => synced?,
            };
            seen.events
                .iter()
                .filter_map(
                    |event| if self.json { Some(event.to_string()) } else { in_words(event) },
                )
                .for_each(output::data);
            let Some(error) = report.error else { return Ok(0) };
            output::note(output::error("error", &error));
            let has =
                |field: &str, value: &str| seen.events.iter().any(|event| event[field] == value);
            Ok(match () {
                () if has("reason", "dirty_worktree") => NOT_READY,
                () if has("event", "conflict")
                    && !has("event", "error")
                    && !has("event", "stash_left_behind") =>
                {
                    CONFLICT
                }
                () => 1,
            })
        })
    }
}

fn in_words(event: &Value) -> Option<String> {
    let commits =
        |field: &str| crate::text::count(event[field].as_u64().unwrap_or(0) as usize, "commit");
    Some(match event["event"].as_str()? {
        "up_to_date" => "The branch is up to date.".into(),
        "dry_run" => format!("The branch is {} behind.", commits("behind")),
        "merged" => format!("Merged {}.", commits("commits_merged")),
        "stash_restored" => "Your uncommitted edits are back in place.".into(),
        "tracked_session_files_warning" => format!(
            "These session files are committed, and should not be: {}",
            event["tracked_files"]
        ),
        _ => return None,
    })
}

impl Done {
    /// The task to finish, and its branch where that is the current one.
    async fn task(&self, desk: &Desk<'_>) -> Result<(TaskId, Option<String>)> {
        let by_title = self.plan.as_ref().map(|path| {
            naming::branch(
                "",
                &Task {
                    title: PlanFile::read(path).title,
                    ..Task::new("0".parse().expect("a digit is an id"))
                },
            )
        });
        let Some(target) = self
            .target
            .as_deref()
            .or(by_title.as_deref().map(|name| name.trim_start_matches("/0")))
        else {
            return task_here(desk.project)
                .map(|(id, branch)| (id, Some(branch)))
                .map_err(|error| error.hint("run it in the task's worktree, or name the task"));
        };
        if Path::new(target).is_file() {
            let branch = desk
                .project
                .repo
                .branch_here()
                .filter(|_| desk.project.repo.here != desk.project.repo.main);
            let branch = branch
                .ok_or_else(|| Error::failed("this is no worktree with a branch checked out"))?;
            return Ok((implement::from_plan(desk, Path::new(target), true).await?, Some(branch)));
        }
        let all = worktrees::all(desk.project).await?;
        let found = worktrees::find(&all, target)?
            .and_then(|it| Some((it.task.clone()?, it.branch.clone())));
        found.ok_or_else(|| {
            Error::failed(format!("no worktree matches `{target}`")).next("wade worktree list")
        })
    }

    async fn run(self, desk: &Desk<'_>, phase: Phase) -> Result<()> {
        let (id, branch) = self.task(desk).await?;
        let done = DoneRequest {
            skip_review: self.skip_review,
            draft: self.draft,
            no_close: self.no_close,
        };
        let attended = Attended { done, ..attended(phase, branch) };
        let options = Options {
            trigger_bots: self.trigger_bots,
            no_trigger_bots: self.no_trigger_bots || self.draft,
            attended,
            ..Options::default()
        };
        let (report, seen) = desk.reach(Target::Done, &id, &options).await?;
        if seen.has_landed {
            return Err(Error::failed(format!("task {id} is finished already: {}", report.result))
                .hint("further work needs a task of its own"));
        }
        let place = report.pr.as_ref().map(|pull| &pull.url).or(report.branch.as_ref());
        output::data(literal(&format!(
            "Task {id} passed the gate and is {}: {}",
            report.result,
            place.map_or("", String::as_str)
        )));
        let config = &desk.project.config;
        let may_offer = report.pr.is_some()
            && config.bot_review.offer_on_done
            && !options.no_trigger_bots
            && !options.triggers_bots(config);
        if may_offer && !bots::enabled(&config.bot_review).is_empty() {
            // An agent's shell can be a terminal, and has nobody at it.
            match ask::is_possible() && crate::agents::attended::enclosing_session().is_none() {
                true if ask::confirm("Ask the review bots?", true)? => {
                    drop(review::trigger(desk, &id, &[], false).await?)
                }
                true => {}
                false => tell(&format!("To ask the review bots: wade review trigger {id}")),
            }
        }
        output::data("SESSION COMPLETE");
        Ok(())
    }
}
