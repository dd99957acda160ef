//! The labels and state that show on a task that work has started, or is ready.
//!
//! They are for people, so failing to set one is a warning.

use crate::lifecycle::context::Cx;
use crate::lifecycle::run::Run;
use crate::tasks::{IN_PROGRESS, Task, credits};

/// Marks the task as in progress, and says whether it may be marked now.
pub async fn start(run: &Run<'_>, task: &Task, tool: &str, model: Option<&str>) -> bool {
    if task.is_marked_in_progress() || run.options.safe {
        return task.is_marked_in_progress();
    }
    if let Err(error) =
        run.services.provider.start(task, &credits("implemented", tool, model)).await
    {
        run.voice.warn(format!("task {} may not show as in progress: {}", task.id, error.message));
    }
    // After a failure too: the label may be there although its reply, or the board's, was lost.
    true
}

/// Replaces the mark with the credits.
pub async fn finish(cx: &Cx<'_>) {
    let (task, options) = (&cx.task.task, cx.run.options);
    if !task.is_marked_in_progress() || options.dry_run || options.safe {
        return;
    }
    let launch = cx.task.journal.last_launch().map(|launch| &launch.manifest);
    let mut add = launch
        .and_then(|launch| Some(credits("implemented", launch.get("tool")?, launch.get("model"))))
        .unwrap_or_default();
    add.retain(|label| !task.labels.contains(label));
    if let Err(error) = cx.run.services.provider.relabel(task, &add, &[IN_PROGRESS.into()]).await {
        cx.warn(format!("it is still marked as in progress: {}", error.message));
    }
}
