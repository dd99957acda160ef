//! `wade task deps`.

use clap::Args;

use super::attend::{self, Desk};
use super::review::DelegateFlags;
use crate::attended::deps;
use crate::config::Command;
use crate::error::{Error, Result};
use crate::lifecycle::attended::Mode;
use crate::lifecycle::{Dependencies, Said};
use crate::output::{self, format::literal};
use crate::services;
use crate::skills::Delegation;
use crate::tasks::TaskId;

#[derive(Args)]
pub struct Deps {
    /// The tasks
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
        if !self.check {
            attend::refuse_inside_agent()?;
            return analyse(desk, &self.ids, &self.flags).await;
        }
        let tasks = services::provider(desk.project, desk.cancel).await?.read(&self.ids).await?;
        let outside = Dependencies::of(&tasks)?.outside;
        let strays = tasks.iter().zip(outside).flat_map(|(task, ids)| {
            ids.into_iter().map(|id| format!("task {} depends on task {id}", task.id))
        });
        match strays.collect::<Vec<_>>().join("\n").as_str() {
            "" => output::data("Every dependency is among these tasks."),
            strays => {
                return Err(
                    Error::failed("some dependencies are outside these tasks").detail(strays)
                );
            }
        }
        Ok(())
    }
}

pub async fn analyse(desk: &Desk<'_>, ids: &[TaskId], flags: &DelegateFlags) -> Result<()> {
    if ids.len() < 2 {
        return Err(Error::failed("dependencies need at least two tasks"));
    }
    let provider = services::provider(desk.project, desk.cancel).await?;
    let tasks = provider.read(ids).await?;
    let answer = match flags
        .ask(
            desk,
            Command::Deps,
            Delegation::DependencyAnalysis,
            Mode::Headless,
            &deps::input(&tasks),
        )
        .await?
    {
        Said::Prompt(prompt) => {
            output::data(output::format::literal_lines(&prompt));
            return Ok(());
        }
        Said::Result(answer) => answer,
    };
    let (edges, order) = deps::parse(&answer, &tasks)?;
    if edges.is_empty() {
        output::data("No task depends on another.");
        return Ok(());
    }
    for edge in &edges {
        output::data(literal(
            format!("{} -> {}  {}", tasks[edge.first].id, tasks[edge.then].id, edge.reason)
                .trim_end(),
        ));
    }
    output::data(format!(
        "Tracking issue: #{}",
        deps::record(desk.project, &*provider, &tasks, &edges, &order).await?.id
    ));
    Ok(())
}
