//! `wade task deps`.

use clap::Args;

use super::delegate::DelegateFlags;
use super::desk::Desk;
use crate::attended::deps::{self, Analysis};
use crate::cli::output;
use crate::cli::output::format::{literal, literal_lines};
use crate::error::{Error, Result};
use crate::lifecycle::{Dependencies, Said};
use crate::services;
use crate::skills::Delegation;
use crate::tasks::TaskId;

#[derive(Args)]
pub struct Deps {
    /// The tasks, at least two
    #[arg(value_name = "ID", required = true)]
    ids: Vec<TaskId>,
    /// Ask no agent, and fail if a task cannot be read or depends on one outside these
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    flags: DelegateFlags,
}

impl Deps {
    pub async fn run(self, desk: &Desk<'_>) -> Result<()> {
        if self.check {
            check(desk, &self.ids).await
        } else {
            analyse(desk, &self.ids, &self.flags).await
        }
    }
}

async fn check(desk: &Desk<'_>, ids: &[TaskId]) -> Result<()> {
    let tasks = services::provider(desk.project, desk.cancel).await?.read(ids).await?;
    let mut strays = String::new();
    for (task, outside) in tasks.iter().zip(Dependencies::of(&tasks)?.outside) {
        strays.extend(outside.iter().map(|id| format!("task {} depends on task {id}\n", task.id)));
    }
    if !strays.is_empty() {
        return Err(Error::failed("some dependencies are outside these tasks").detail(strays));
    }
    output::data("Every dependency is among these tasks.");
    Ok(())
}

pub(super) async fn analyse(desk: &Desk<'_>, ids: &[TaskId], flags: &DelegateFlags) -> Result<()> {
    if ids.iter().all(|id| *id == ids[0]) {
        return Err(Error::failed("dependencies need at least two tasks"));
    }
    let provider = services::provider(desk.project, desk.cancel).await?;
    let tasks = provider.read(ids).await?;
    let answer = match flags.ask(desk, Delegation::DependencyAnalysis, &deps::input(&tasks)).await?
    {
        Said::Prompt(prompt) => {
            output::data(literal_lines(&prompt));
            return Ok(());
        }
        Said::Result(answer) => answer,
    };
    let analysis = Analysis::parse(&answer, &tasks)?;
    if analysis.edges.is_empty() {
        output::data("No task depends on another.");
        return Ok(());
    }
    for edge in &analysis.edges {
        let line = format!("{} -> {}  {}", tasks[edge.first].id, tasks[edge.then].id, edge.reason);
        output::data(literal(line.trim_end()));
    }
    let tracker = analysis.record(desk.project, &*provider).await?;
    output::data(format!("Tracking issue: #{}", tracker.id));
    Ok(())
}
