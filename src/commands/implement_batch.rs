//! `wade implement-batch`: a window for each task, opened once its parents have passed the gate.

use std::time::{Duration, Instant};

use clap::Args;

use super::attend::{self, Desk, tell};
use super::implement::LaunchFlags;
use super::{menu, review};
use crate::attended::terminal;
use crate::error::{Error, Result};
use crate::lifecycle::{Dependencies, Selection, standing};
use crate::services;
use crate::tasks::{TaskId, TaskState};

const POLL: Duration = Duration::from_millis(500);
const PATIENCE: Duration = Duration::from_secs(4 * 3600);

#[derive(Args)]
pub struct ImplementBatch {
    /// The tasks, or a tracking issue [default: ask]
    #[arg(value_name = "ID")]
    ids: Vec<TaskId>,
    #[command(flatten)]
    launch: LaunchFlags,
}

impl ImplementBatch {
    pub fn run(self) -> Result<()> {
        attend::refuse_inside_agent()?;
        attend::run(async |desk| {
            let ids = if self.ids.is_empty() { menu::pick_tasks(desk).await? } else { self.ids };
            start(desk, ids, &self.launch).await
        })
    }
}

pub async fn start(desk: &Desk<'_>, ids: Vec<TaskId>, flags: &LaunchFlags) -> Result<()> {
    let project = desk.project;
    let provider = services::provider(project, desk.cancel).await?;
    let tasks = Selection::from(ids.clone()).tasks(&*provider).await?;
    let dependencies = Dependencies::of(&tasks)?;
    let names = |which: &dyn Fn(usize) -> bool| {
        dependencies
            .order
            .iter()
            .filter(|&&at| which(at))
            .map(|&at| tasks[at].id.as_str())
            .collect::<Vec<_>>()
            .join(" ")
    };
    let Some(opener) = terminal::opener(&project.config) else {
        return Err(Error::failed("there is no tmux or terminal here to open windows in")
            .hint("start wade in tmux, set `terminal.command`, or run the tasks unattended")
            .next(format!("wade run implement {}", names(&|_| true))));
    };

    let (started, mut opened) = (Instant::now(), vec![false; tasks.len()]);
    loop {
        let passed = tasks.iter().map(|task| {
            Ok(task.state == TaskState::Closed || standing::has_passed(project, &task.id)?)
        });
        let passed = passed.collect::<Result<Vec<bool>>>()?;
        for &at in &dependencies.order {
            let id = tasks[at].id.to_string();
            if !opened[at]
                && !passed[at]
                && dependencies.parents[at].iter().all(|&parent| passed[parent])
            {
                let arguments = [vec!["implement".into(), id.clone()], flags.arguments()].concat();
                terminal::open(
                    &opener,
                    &format!("wade {id}"),
                    &project.repo.main.root,
                    &arguments,
                )?;
                tell(&format!("Task {id} has its window."));
                opened[at] = true;
            }
        }
        let tracker = ids
            .iter()
            .find(|id| tasks.iter().all(|task| task.id != **id))
            .or(tasks.iter().find_map(|task| task.parent.as_ref()));
        if passed.iter().all(|&passed| passed) {
            tell("Every task has passed the gate.");
            return if let Some(tracker) = tracker {
                review::batch(desk, tracker, &Default::default()).await.map(drop)
            } else {
                Ok(())
            };
        }
        let is_waiting = |at: usize| !opened[at] && !passed[at];
        if tracker.is_none() && names(&is_waiting).is_empty() {
            return Ok(());
        }
        if desk.cancel.run_until_cancelled(tokio::time::sleep(POLL)).await.is_none()
            || started.elapsed() > PATIENCE
        {
            tell(&format!(
                "The open windows carry on. To start the rest: wade implement-batch {}",
                names(&|at| !passed[at])
            ));
            return Ok(());
        }
    }
}
