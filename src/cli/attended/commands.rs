//! The command lines that start a dialogue.

use std::path::Path;

use clap::Args;

use super::launch::LaunchFlags;
use super::next::Action;
use super::{dialogue, implement, pick};
use crate::attended::planning::{self, Planner};
use crate::cli::app::{self, App, tell};
use crate::cli::ask;
use crate::config::ProfileFlags;
use crate::error::{Error, Result};
use crate::skills::SkillFlags;
use crate::state::Record;
use crate::steps::shared::stage::Stage;
use crate::tasks::TaskId;
use crate::text;

fn start(action: Action, flags: LaunchFlags) -> Result<()> {
    app::run(async |app| dialogue::follow(app, Some((action, flags))).await)
}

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
        start(Action::Route(self.id), self.launch)
    }
}

#[derive(Args)]
pub struct Plan {
    /// A task to plan, or to plan again. Two or more plans replace it with new tasks
    #[arg(short, long, value_name = "ID")]
    issue: Option<TaskId>,
    #[command(flatten)]
    skills: SkillFlags,
    #[command(flatten)]
    profile: ProfileFlags,
}

impl Plan {
    pub fn run(self) -> Result<()> {
        app::refuse_inside_agent()?;
        let flags = LaunchFlags { skills: self.skills, ..LaunchFlags::with(self.profile) };
        start(Action::Plan(self.issue), flags)
    }
}

#[derive(Args)]
pub struct PrComments {
    /// The task, not its pull request
    id: TaskId,
    #[command(flatten)]
    launch: LaunchFlags,
}

impl PrComments {
    pub fn run(self) -> Result<()> {
        app::refuse_inside_agent()?;
        start(Action::Address(self.id), self.launch)
    }
}

#[derive(Args)]
pub struct ImplementBatch {
    /// The tasks, or a tracking issue [default: ask]
    #[arg(value_name = "ID")]
    ids: Vec<TaskId>,
    #[command(flatten)]
    skills: SkillFlags,
    #[command(flatten)]
    profile: ProfileFlags,
}

impl ImplementBatch {
    pub fn run(self) -> Result<()> {
        app::refuse_inside_agent()?;
        let flags = LaunchFlags { skills: self.skills, ..LaunchFlags::with(self.profile) };
        app::run(async |app| {
            let ids = if self.ids.is_empty() { pick::tasks(app).await? } else { self.ids };
            if ids.is_empty() {
                return Err(Error::failed("no task was chosen"));
            }
            dialogue::follow(app, Some((Action::Batch(ids), flags))).await
        })
    }
}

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
            app::refuse_inside_agent()?;
        }
        app::run(async |app| {
            let mut id = self.task(app).await?;
            let mut base = self.base.clone();
            let mut chain = &self.chain[..];
            loop {
                dialogue::follow(app, implement::start(app, &id, base, &self.launch).await?)
                    .await?;
                let [next, rest @ ..] = chain else { return Ok(()) };
                base = Record::load(&app.project.state, &id)?.map(|record| record.branch);
                // A tool that exits has not thereby finished, so the chain goes by the gate.
                match Stage::of(app.project, &id)? {
                    Stage::Passed if ask::confirm(&format!("Go on with task {next}?"), true)? => {}
                    Stage::Merged => base = self.base.clone(),
                    _ => {
                        tell(&format!("To go on: {}", chain_command(next, base.as_deref(), rest)));
                        return Ok(());
                    }
                }
                id = next.clone();
                chain = rest;
            }
        })
    }

    async fn task(&self, app: &App<'_>) -> Result<TaskId> {
        let target = &self.target;
        if !Path::new(target).is_file() {
            let neither = |why| Error::failed(format!("`{target}` is no plan file, and {why}"));
            return target.parse().map_err(neither);
        }
        let plan = planning::read_valid(Path::new(target))?;
        let task = Planner::new(app.project, app.cancel).await?.create(&plan).await?;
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
        command += &format!(" --chain {}", text::join(rest, ","));
    }
    command
}
