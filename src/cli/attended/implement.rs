//! `wade implement`: a task's worktree, and a person's agent in it.

use std::path::Path;

use clap::Args;

pub use super::LaunchFlags;
use super::desk::{self, Desk, tell};
use super::{follow_up, implement_batch, launch, plan};
use crate::attended::planning::{self, Planner};
use crate::attended::stage::Stage;
use crate::attended::task_session;
use crate::cli::output::warn;
use crate::cli::{ask, cd};
use crate::config::{Command, Permission};
use crate::error::{Cause, Error, Result};
use crate::lifecycle::{Agent, Options, Seen, Target, TaskReport};
use crate::services;
use crate::skills::SessionKind;
use crate::skills::prompt::Subject;
use crate::tasks::{Task, TaskId, TaskState};

#[derive(Args)]
pub struct Implement {
    /// A task, or a plan file to make one from
    target: String,
    /// The branch to start from and merge into [default: the pull request's base, or the main branch]
    #[arg(long, value_name = "BRANCH")]
    base: Option<String>,
    /// Tasks to go on with, each stacked on the one before
    #[arg(long, hide = true, value_delimiter = ',')]
    chain: Vec<TaskId>,
    #[command(flatten)]
    launch: LaunchFlags,
}

impl Implement {
    pub fn run(self) -> Result<()> {
        if !self.launch.cd {
            desk::refuse_inside_agent()?;
        }
        desk::run(async |desk| {
            let (mut id, mut base) = (self.task(desk).await?, self.base.clone());
            let mut chain = &self.chain[..];
            loop {
                base = start(desk, &id, base, &self.launch).await?.and_then(|it| it.branch);
                let [next, rest @ ..] = chain else { return Ok(()) };
                // A tool that exits has not thereby finished, so the chain goes by the gate.
                match Stage::of(desk.project, &id)? {
                    Stage::Passed if ask::confirm(&format!("Go on with task {next}?"), true)? => {}
                    Stage::Merged => base = self.base.clone(),
                    _ => {
                        tell(&format!("To go on: {}", chain_command(next, base.as_deref(), rest)));
                        return Ok(());
                    }
                }
                (id, chain) = (next.clone(), rest);
            }
        })
    }

    async fn task(&self, desk: &Desk<'_>) -> Result<TaskId> {
        let target = &self.target;
        if !Path::new(target).is_file() {
            let neither = |why| Error::failed(format!("`{target}` is no plan file, and {why}"));
            return target.parse().map_err(neither);
        }
        let plan = planning::read_valid(Path::new(target))?;
        let task = Planner::new(desk.project, desk.cancel).await?.create(&plan).await?;
        tell(&format!("Created task #{}: {}", task.id, task.title));
        Ok(task.id)
    }
}

fn chain_command(next: &TaskId, base: Option<&str>, rest: &[TaskId]) -> String {
    let mut command = format!("wade implement {next}");
    if let Some(base) = base {
        command += &format!(" --base {base}");
    }
    if !rest.is_empty() {
        let ids: Vec<_> = rest.iter().map(TaskId::as_str).collect();
        command += &format!(" --chain {}", ids.join(","));
    }
    command
}

/// Makes the worktree ready and, unless only its path is wanted, works in it.
pub async fn start(
    desk: &Desk<'_>,
    id: &TaskId,
    base: Option<String>,
    flags: &LaunchFlags,
) -> Result<Option<TaskReport>> {
    if !flags.cd {
        desk::refuse_inside_agent()?;
    }
    let provider = services::provider(desk.project, desk.cancel).await?;
    let task = provider.read_one(id).await?;
    if task.is_tracking() {
        return start_children(desk, id, flags).await.map(|()| None);
    }
    if !flags.wants_only_path() {
        task_session::refuse_if_occupied(desk.project, id)?;
        // Before anything is made, so that a wrong tool costs nothing. A person can pick another.
        let agent =
            Agent::for_command(desk.project, Command::Implement, &flags.profile, true, None)?;
        if !ask::is_possible() {
            agent.check_installed()?;
        }
    }

    let mut options = Options { base, ..flags.options(SessionKind::Implementation) };
    let (mut report, mut seen) = enter(desk, id, &mut options, flags).await?;
    let Some(checkout) = seen.checkout.as_ref().filter(|_| !seen.has_landed) else {
        tell(&format!("Task {id} is finished: {}.", report.result));
        if flags.cd {
            return Err(Error::failed(format!("task {id} needs no worktree")));
        }
        return Ok(None);
    };
    if flags.wants_only_path() {
        cd::print_path(&checkout.root);
        return Ok(Some(report));
    }
    if flags.hands_off(desk, &["implement", id.as_str()])? {
        return Ok(Some(report));
    }
    let has_begun = flags.resume || task.is_marked_in_progress() || task.state != TaskState::Open;
    if !is_planned(&seen.task) && !has_begun {
        warn(&format!("task {id} has no plan"));
        if ask::pick("How do you want to go on?", &["Implement it as it is", "Plan it first"])? == 1
        {
            let planning = LaunchFlags { profile: flags.profile.clone(), ..LaunchFlags::default() };
            let planned = Box::pin(plan::session(desk, Some(id), &planning)).await?;
            if planned.ids != std::slice::from_ref(id) {
                return Box::pin(plan::go_on(desk, planned, &planning)).await.map(|()| None);
            }
            (report, seen) = desk.reach(Target::Enter, id, &options).await?;
        }
    }
    let subject = Subject::Implementation { task: &seen.task, planned: is_planned(&seen.task) };
    if launch::work(desk, &report, &seen, &subject, flags).await? {
        follow_up::after_session(desk, id, flags).await?;
    }
    Ok(Some(report))
}

async fn start_children(desk: &Desk<'_>, id: &TaskId, flags: &LaunchFlags) -> Result<()> {
    let question = format!("Task {id} is a tracking issue. Start its tasks as a batch?");
    if flags.wants_only_path() || !ask::confirm(&question, true)? {
        let refusal = format!("task {id} is a tracking issue, and has no worktree of its own");
        return Err(Error::failed(refusal).next(format!("wade implement-batch {id}")));
    }
    Box::pin(implement_batch::start(desk, vec![id.clone()], flags)).await
}

/// The graph stops before it moves work to another base, and goes on if the person agrees.
async fn enter(
    desk: &Desk<'_>,
    id: &TaskId,
    options: &mut Options,
    flags: &LaunchFlags,
) -> Result<(TaskReport, Seen)> {
    let error = match desk.reach(Target::Enter, id, options).await {
        Err(error) if error.is(Cause::Unconfirmed) => error,
        entered => return entered,
    };
    let may_ask = flags.profile.permission != Some(Permission::Yolo);
    if !(may_ask && ask::confirm(&format!("Task {id}: {}. Go on?", error.message), false)?) {
        return Err(error);
    }
    options.attended.may_retarget = true;
    desk.reach(Target::Enter, id, options).await
}

fn is_planned(task: &Task) -> bool {
    task.plan.as_ref().is_some_and(|plan| plan.trim() != task.body.trim())
        || task.complexity().is_some()
        || task.is_marked_planned()
}
