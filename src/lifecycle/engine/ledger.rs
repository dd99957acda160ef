//! Records what becomes of each node and each task.

use wade_cache::Receipt;

use crate::error::{Error, Kind, Result};
use crate::lifecycle::checkout::repair;
use crate::lifecycle::context::Cx;
use crate::lifecycle::run::Run;
use crate::lifecycle::task_run::TaskRun;
use crate::lifecycle::{Event, NodeReport, NodeStatus, nodes};
use crate::state::{Ending, NodeHistory, Span};

/// Runs one node, and records what became of it.
pub async fn execute(mut cx: Cx<'_>, report: &mut NodeReport) -> Result<()> {
    let result = nodes::run(&mut cx).await;
    if result.is_err() && cx.began.is_some() {
        // The node's own error is the one to report.
        repair::after_error(&cx).await.ok();
    }
    let took = cx.began.map(|began| began.elapsed()).unwrap_or_default();
    cx.task.busy += took;
    report.status = match &result {
        Ok(status) => *status,
        Err(error) if error.kind == Kind::Failed || cx.began.is_some() => NodeStatus::Failed,
        Err(_) => NodeStatus::Skipped,
    };
    report.key = cx.manifest.as_ref().map(|manifest| manifest.key());
    report.reason = result
        .as_ref()
        .err()
        .map(|error| error.message.clone())
        .or(cx.setback.take())
        .or(cx.why.clone());
    (report.duration_ms, report.saved) = (took.as_millis() as u64, cx.saved);
    if let Err(error) = &result
        && cx.task.lock.is_some()
    {
        cx.log.line(format!("wade: {error}"));
    }

    if cx.began.is_some() {
        let start_ms =
            (jiff::Timestamp::now().as_millisecond() as u64).saturating_sub(report.duration_ms);
        cx.task.timeline.push(Span {
            node: report.label.clone(),
            start_ms,
            duration_ms: report.duration_ms,
            failed: report.status == NodeStatus::Failed,
        });
    }
    if let Some(manifest) = cx.manifest.take() {
        if report.status == NodeStatus::Ran && cx.node.kind.is_effect() {
            cx.project.keep(&cx.timed(Receipt::new(manifest.clone(), ())))?;
        }
        let (step, nodes) = (cx.node.step(), &mut cx.task.history.nodes);
        if cx.began.is_some() {
            let changes =
                nodes.get(&step).map(|last| manifest.diff(&last.manifest)).unwrap_or_default();
            let (why, failed) =
                (cx.why.take().unwrap_or_default(), report.status == NodeStatus::Failed);
            nodes.insert(
                step,
                NodeHistory { manifest, why, changes, tree: cx.tree, failed, reused: false },
            );
        } else if let Some(last) = nodes.get_mut(&step).filter(|_| cx.node.round.is_none()) {
            last.reused = report.status == NodeStatus::Cached;
        }
    }
    cx.run.voice.say(Event::NodeEnded { row: cx.id().as_str(), report });
    result.map(drop)
}

/// Records how a task ended, and lets go of it.
pub fn end(run: &Run<'_>, task: &mut TaskRun, error: Option<Error>) {
    (task.error, task.ended, task.ticket, task.turn) = (error, true, None, None);
    let report = task.report(run);
    let reason = task.error.as_ref().map(|error| error.message.clone());
    task.history.working = None;
    if !task.timeline.is_empty() {
        task.history.timeline.clone_from(&task.timeline);
    }
    task.history.ending = Some(Ending {
        target: run.target.name().into(),
        status: report.status,
        reason,
        next: report.next.clone(),
        head: report.head,
        pull_url: report.pr.as_ref().map(|pull| pull.url.clone()),
    });
    task.save(run.project).unwrap_or_else(|error| run.voice.warn(error.message));
    task.lock = None;
    run.voice.say(Event::TaskEnded(&report));
}
