//! `wade task deps`.

use clap::Args;

use super::delegate::DelegateFlags;
use crate::attended::deps::Analysis;
use crate::cli::app::App;
use crate::cli::output;
use crate::cli::output::format::{literal, literal_lines};
use crate::error::{Error, Result};
use crate::services;
use crate::skills::Delegation;
use crate::steps::agent::delegate::{self, Answer};
use crate::targets::Dependencies;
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
    pub async fn run(self, app: &App<'_>) -> Result<()> {
        if self.check {
            check(app, &self.ids).await
        } else {
            analyse(app, &self.ids, &self.flags).await
        }
    }
}

async fn check(app: &App<'_>, ids: &[TaskId]) -> Result<()> {
    let tasks = services::provider(app.project, app.cancel).await?.read(ids).await?;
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

pub(super) async fn analyse(app: &App<'_>, ids: &[TaskId], flags: &DelegateFlags) -> Result<()> {
    if ids.iter().all(|id| *id == ids[0]) {
        return Err(Error::failed("dependencies need at least two tasks"));
    }
    let provider = services::provider(app.project, app.cancel).await?;
    let tasks = provider.read(ids).await?;
    let answer =
        match flags.ask(app, Delegation::DependencyAnalysis, &delegate::describe(&tasks)).await? {
            Answer::Prompt(prompt) => {
                output::data(literal_lines(&prompt));
                return Ok(());
            }
            Answer::Given(answer) => answer,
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
    let tracker = analysis.record(app.project, &*provider).await?;
    output::data(format!("Tracking issue: #{}", tracker.id));
    Ok(())
}
