//! A run as a whole: one pass over its graph and, for a merge whose base moved, further ones.

use std::cell::Cell;

use wade_graph::CancellationToken;

use super::driver::pass;
use crate::error::{Cause, Error, Kind, Result};
use crate::lifecycle::node::NodeKind;
use crate::lifecycle::{Event, NodeStatus, Observer, Options, Selection, Summary, Target};
use crate::project::Project;
use crate::tasks::TaskId;

/// How often a merge starts over for tasks whose base moved under them.
const MERGE_PASSES: usize = 3;

pub async fn run_tasks(
    project: &Project,
    target: Target,
    selection: &Selection,
    options: &Options,
    interrupt: &CancellationToken,
    observer: Observer<'_>,
) -> Result<Summary> {
    if options.dry_run {
        project.state.clear_up(&project.repo, interrupt).await?;
        return pass(project, target, selection, options, interrupt, observer).await;
    }
    let marker = project.mark_run(interrupt).await;
    let starts_over = Cell::new(false);
    let hopeful = |event: Event<'_>| tell_of_restarts(event, &starts_over, observer);
    let first: Observer<'_> = if target == Target::Merge { &hopeful } else { observer };
    let mut summary = pass(project, target, selection, options, interrupt, first).await?;
    for left in (1..MERGE_PASSES).rev() {
        let observer: Observer<'_> = if left > 1 { &hopeful } else { observer };
        starts_over.set(false);
        let stopped = || summary.tasks.iter().filter_map(|task| Some((task, task.error.as_ref()?)));
        if target != Target::Merge || !stopped().any(|(_, error)| may_start_over(error)) {
            break;
        }
        let again: Vec<TaskId> = stopped()
            .filter(|(_, error)| may_start_over(error) || error.kind == Kind::Blocked)
            .map(|(task, _)| task.id.clone())
            .collect();
        let budget_usd =
            options.budget(&project.config).map(|budget| (budget - summary.cost.usd).max(0.0));
        let options = Options { redo: Vec::new(), budget_usd, ..options.clone() };
        match pass(project, target, &again.into(), &options, interrupt, observer).await {
            Ok(later) => summary.absorb(later),
            Err(error) => summary.errors.push(error),
        }
    }
    if summary.exit_code() == 0 {
        marker.withdraw(&project.repo).await;
    }
    Ok(summary)
}

fn may_start_over(error: &Error) -> bool {
    matches!(error.cause, Some(Cause::BaseMoved | Cause::Transient))
}

/// Passes an event on, unless it is a failure that the next pass of a merge takes up.
fn tell_of_restarts(event: Event<'_>, starts_over: &Cell<bool>, observer: Observer<'_>) {
    match event {
        // The end of its task follows at once, and says what comes of it.
        Event::NodeEnded { report, .. }
            if report.kind == NodeKind::Merge && report.status == NodeStatus::Failed => {}
        Event::TaskEnded(task) => match &task.error {
            Some(error) if may_start_over(error) => {
                starts_over.set(true);
                let what = format!("another try, since {}", error.message);
                observer(Event::Waiting { row: task.id.as_str(), what: &what });
            }
            Some(error) if error.kind == Kind::Blocked && starts_over.get() => {}
            _ => observer(event),
        },
        _ => observer(event),
    }
}
