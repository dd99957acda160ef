//! A task's own terminal window, and waiting for what is done in it.

use std::time::{Duration, Instant};

use crate::engine::{Act, Done, Label, Look, Need, NodeKind, Step, Todo};
use crate::error::{Error, Result};
use crate::manifest_kind::ManifestKind;
use crate::project::Project;
use crate::steps::shared::stage::Stage;
use crate::steps::shared::terminal;
use crate::tasks::{Task, TaskState};
use crate::wait;

const POLL: Duration = Duration::from_millis(500);
const PATIENCE: Duration = Duration::from_secs(4 * 3600);

pub fn has_passed(project: &Project, task: &Task) -> Result<bool> {
    Ok(task.state == TaskState::Closed || Stage::of(project, &task.id)? != Stage::Unfinished)
}

pub struct Window {
    pub task: Task,
    pub opener: Vec<String>,
    /// Of the wade that runs in it.
    pub arguments: Vec<String>,
}

impl Step for Window {
    /// Its parents' gates.
    type In = Vec<()>;
    type Out = ();
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Launch.named(&self.task.id)
    }

    async fn inspect(&self, look: &Look, _: &Vec<()>) -> Result<Need<Self>> {
        if has_passed(look.project(), &self.task)? {
            return Ok(Done::cached(()).into());
        }
        let manifest = ManifestKind::Launch.manifest().with("task", self.task.digest());
        Ok(Todo::new(manifest, ()).because("it has not passed the gate").into())
    }

    async fn act(&self, act: &mut Act, _: &Vec<()>, (): ()) -> Result<Done<Self>> {
        let id = &self.task.id;
        terminal::open(&self.opener, &format!("wade {id}"), &act.repo().main.root, &self.arguments)
            .await?;
        act.tell(&format!("Task {id} has its window."));
        Ok(Done::ran(()))
    }
}

/// Waits for the wade in the window to take its task through the gate.
pub struct AwaitGate(pub Task);

impl Step for AwaitGate {
    type In = ();
    type Out = ();
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Gate.named(&self.0.id)
    }

    async fn inspect(&self, look: &Look, (): &()) -> Result<Need<Self>> {
        let (started, id) = (Instant::now(), &self.0.id);
        if !has_passed(look.project(), &self.0)? {
            look.tell(&format!("Waiting for the gate of: {id}. Ctrl-C stops waiting."));
        }
        while !has_passed(look.project(), &self.0)? {
            if started.elapsed() > PATIENCE {
                return Err(Error::paused(format!(
                    "task {id} has not passed the gate in four hours"
                )));
            }
            wait::sleep(POLL, look.cancel()).await?;
        }
        Ok(Done::cached(()).into())
    }
}
