//! How far a task has come, by this clone's receipts alone.

use crate::error::Result;
use crate::project::Project;
use crate::state::{Record, TaskStatus};
use crate::tasks::TaskId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Unfinished,
    /// The branch, as it is now, has passed the gate.
    Passed,
    Merged,
}

impl Stage {
    pub fn of(project: &Project, id: &TaskId) -> Result<Self> {
        let Some(record) = Record::load(&project.state, id)? else { return Ok(Self::Unfinished) };
        let head = project.repo.branch(&record.branch)?;
        if record.landed.is_some() && head.is_none_or(|head| record.landed == Some(head)) {
            return Ok(Self::Merged);
        }
        let Some(head) = head else { return Ok(Self::Unfinished) };
        // A child with no commit yet stands on its parent's gated one.
        let is_gated = record.base_commit != Some(head) && project.has_passed(head)?;
        // The gate comes before the push, which may be under way or have failed.
        let is_stuck = project.state.is_running(id)
            || project
                .history(id)?
                .ending
                .is_some_and(|last| last.target == "done" && last.status != TaskStatus::Done);
        Ok(if is_gated && !is_stuck { Self::Passed } else { Self::Unfinished })
    }
}
