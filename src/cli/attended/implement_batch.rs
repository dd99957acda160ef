//! `wade implement-batch`: a window for each task, opened once its parents have passed the gate.

use std::time::{Duration, Instant};

use clap::Args;

use super::desk::{self, Desk, tell};
use super::{LaunchFlags, menu, review};
use crate::attended::stage::Stage;
use crate::attended::terminal;
use crate::config::ProfileFlags;
use crate::error::{Error, Result};
use crate::lifecycle::{Dependencies, Selection};
use crate::skills::SkillFlags;
use crate::tasks::{Task, TaskId, TaskState};
use crate::{services, text};

const POLL: Duration = Duration::from_millis(500);
const PATIENCE: Duration = Duration::from_secs(4 * 3600);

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
        desk::refuse_inside_agent()?;
        let flags =
            LaunchFlags { profile: self.profile, skills: self.skills, ..Default::default() };
        desk::run(async |desk| {
            let ids = if self.ids.is_empty() { menu::pick_tasks(desk).await? } else { self.ids };
            if ids.is_empty() {
                return Err(Error::failed("no task was chosen"));
            }
            start(desk, ids, &flags).await
        })
    }
}

pub async fn start(desk: &Desk<'_>, ids: Vec<TaskId>, flags: &LaunchFlags) -> Result<()> {
    let project = desk.project;
    let provider = services::provider(project, desk.cancel).await?;
    let tasks = Selection::from(ids.clone()).tasks(&*provider).await?;
    let Dependencies { order, parents, .. } = Dependencies::of(&tasks)?;
    let names = |positions: &[usize]| text::join(positions.iter().map(|&at| &tasks[at].id), " ");
    let Some(opener) = terminal::opener(&project.config) else {
        return Err(Error::failed("there is no tmux or terminal here to open windows in")
            .hint("start wade in tmux, set `terminal.command`, or run the tasks unattended")
            .next(format!("wade run implement {}", names(&order))));
    };
    let named_tracker = ids.iter().find(|id| tasks.iter().all(|task| task.id != **id));
    let tracker = named_tracker.or(tasks.iter().find_map(|task| task.parent.as_ref()));

    let started = Instant::now();
    let (mut unopened, mut unfinished) = (order.clone(), Vec::new());
    loop {
        let passed = tasks.iter().map(|task| has_passed(desk, task)).collect::<Result<Vec<_>>>()?;
        let (due, held): (Vec<_>, Vec<_>) = (unopened.into_iter())
            .filter(|&at| !passed[at])
            .partition(|&at| parents[at].iter().all(|&parent| passed[parent]));
        unopened = held;
        for id in due.into_iter().map(|at| &tasks[at].id) {
            let arguments = flags.after(&["implement", id.as_str()]);
            terminal::open(&opener, &format!("wade {id}"), &project.repo.main.root, &arguments)?;
            tell(&format!("Task {id} has its window."));
        }

        let left: Vec<_> = order.iter().copied().filter(|&at| !passed[at]).collect();
        if left.is_empty() {
            break;
        }
        if tracker.is_none() && unopened.is_empty() {
            return Ok(());
        }
        if left != unfinished {
            tell(&format!("Waiting for the gate of: {}. Ctrl-C stops waiting.", names(&left)));
            unfinished = left;
        }
        let slept = desk.cancel.run_until_cancelled(tokio::time::sleep(POLL)).await;
        if slept.is_none() || started.elapsed() > PATIENCE {
            tell("The open windows carry on.");
            if !unopened.is_empty() {
                tell(&format!("Once they have passed: wade implement-batch {}", names(&unopened)));
            }
            return Ok(());
        }
    }
    tell("Every task has passed the gate.");
    match tracker {
        Some(tracker) => review::batch(desk, tracker, &Default::default()).await.map(|_| ()),
        None => Ok(()),
    }
}

fn has_passed(desk: &Desk<'_>, task: &Task) -> Result<bool> {
    Ok(task.state == TaskState::Closed || Stage::of(desk.project, &task.id)? != Stage::Unfinished)
}
