//! `task:vet`: keeps an implementer off a task that is somebody else's, or that a stranger rewrote.

use std::rc::Rc;

use super::launch;
use super::values::{Batch, Located};
use crate::engine::{Done, Label, Look, Need, NodeKind, Step};
use crate::error::{Error, Result};
use crate::tasks::TaskState;

pub struct Vet {
    pub batch: Rc<Batch>,
    /// The labels that stand for a person's choice of the task. None, where one has just named it.
    pub labels: Vec<String>,
}

impl Step for Vet {
    type In = Located;
    type Out = Located;
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Task.named("vet")
    }

    async fn inspect(&self, look: &Look, located: &Located) -> Result<Need<Self>> {
        let (task, journal) = (&located.task, look.journal());
        let launch = journal.last_launch();
        let is_done = launch.is_some_and(|it| launch::outdated(look, task, &it.manifest).is_none());
        if is_done || task.state == TaskState::Closed {
            return Ok(Done::skipped(located.clone()).into());
        }
        let rival = task.proposals.iter().find(|it| it.branch.as_ref() != Some(&located.branch));
        if let Some(rival) = rival
            && launch.is_none()
            && located.open_pull().is_none()
            && !look.run.options.take_over
        {
            return Err(Error::blocked(format!(
                "the open pull request #{} closes it",
                rival.number
            ))
            .hint(&rival.url)
            .next(format!("wade run implement {} --take-over", task.id)));
        }
        if !self.labels.is_empty()
            && let Some(login) =
                self.batch.services.provider.outside_editor(task, &self.labels).await?
        {
            return Err(Error::blocked(format!(
                "{login}, who may not push, edited it after it was labelled"
            ))
            .hint("read it, then remove the label and add it again, or run it by its number")
            .next(format!("wade run implement {}", task.id)));
        }
        Ok(Done::skipped(located.clone()).into())
    }
}
