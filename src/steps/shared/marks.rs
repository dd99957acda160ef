//! The labels and state that show on a task that work has started, or is ready.
//!
//! They are for people, so failing to set one is a warning.

use crate::config::Profile;
use crate::engine::Act;
use crate::error::{Error, Result};
use crate::steps::values::Head;
use crate::tasks::{IN_PROGRESS, credits};

/// Marks the task as in progress, and says whether it may be marked now.
pub async fn start(Head { batch, task, .. }: &Head, agent: &Profile) -> bool {
    if task.is_marked_in_progress() || batch.run.options.safe {
        return task.is_marked_in_progress();
    }
    let credits = credits("implemented", &agent.tool, agent.model.as_deref());
    if let Err(error) = batch.services.provider.start(task, &credits).await {
        batch.run.warn(format!("task {} may not show as in progress: {}", task.id, error.message));
    }
    // After a failure too: the label may be there although its reply, or the board's, was lost.
    true
}

/// Replaces the mark with the credits.
pub async fn finish(act: &Act, Head { batch, task, .. }: &Head) {
    if !task.is_marked_in_progress() {
        return;
    }
    let journal = act.journal();
    let mut add = Vec::new();
    if let (Some(tool), Some(launch)) = (journal.implementer(), journal.last_launch()) {
        add = credits("implemented", tool, launch.manifest.get("model"));
    }
    add.retain(|label| !task.labels.contains(label));
    if let Err(error) = batch.services.provider.relabel(task, &add, &[IN_PROGRESS.into()]).await {
        act.warn(format!("it is still marked as in progress: {}", error.message));
    }
}

/// Stops a task that someone has closed since the run read it.
pub async fn refuse_closed(Head { batch, task, .. }: &Head) -> Result<()> {
    if batch.services.provider.is_closed(task).await? {
        return Err(Error::blocked("the task was closed during the run")
            .hint("its branch keeps the work; reopen the task to go on"));
    }
    Ok(())
}
