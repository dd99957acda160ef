//! `fetch` and `task`. Their reading is done for the whole batch before the graph is built.

use crate::error::{Error, Result};
use crate::journal::Journal;
use crate::lifecycle::context::Cx;
use crate::lifecycle::run::Run;
use crate::lifecycle::task_run::Stored;
use crate::lifecycle::{NodeKind, NodeReport, NodeStatus, Target};
use crate::manifest_kind::ManifestKind;
use crate::state::{History, Record};

pub fn fetch(run: &Run<'_>, report: &mut NodeReport) -> Result<()> {
    let world = &run.world;
    let Some(remote) = &world.remote else {
        report.reason = Some("there is no remote".into());
        return Ok(());
    };
    report.status = NodeStatus::Failed;
    // Nothing is proved or pushed on these paths, so a person may go on offline.
    if let (Err(error), Target::Enter | Target::SessionReview) = (&world.fetched, run.target) {
        run.voice.warn(format!("the branches may be out of date, since {}", error.message));
        return Ok(());
    }
    let took =
        world.fetched.clone().inspect_err(|error| report.reason = Some(error.message.clone()))?;
    let tip = remote.tip(&run.project.repo, &world.main_branch)?;
    report.key = Some(
        ManifestKind::Fetch.manifest().with_all(tip.map(|tip| (&world.main_branch, tip))).key(),
    );
    (report.status, report.duration_ms) = (NodeStatus::Ran, took.as_millis() as u64);
    Ok(())
}

/// Takes the task's lock, and reads its state now that nobody else can change it.
pub async fn task(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let (project, options, id) = (cx.project, cx.run.options, cx.id().clone());
    cx.manifest = Some(ManifestKind::Task.manifest().with("text", cx.task.task.digest()));
    if !cx.run.target.is_attended() && !options.dry_run && project.state.has_session(&id) {
        return Err(Error::blocked("someone is working on this task in a session of their own"));
    }
    let lock = match options.dry_run {
        true => None,
        false => Some(project.state.lock_task(&id).await?.ok_or_else(|| {
            Error::blocked("another wade is working on this task")
                .next(format!("wade logs {id} --follow"))
        })?),
    };
    let (stored, history) =
        (Record::load(&project.state, &id)?, History::load(&project.state, &id)?);
    if let Some(stored) = &stored {
        cx.task.record = stored.clone();
    }
    cx.task.history = History { title: cx.task.task.title.clone(), ..history.clone() };
    (cx.task.stored, cx.task.lock) = (Stored { record: stored, history }, lock);

    let redoes_agents = options.redoes(NodeKind::Launch) || options.redoes(NodeKind::Fix);
    cx.task.journal = Journal::load(project, &id, redoes_agents && !options.dry_run)?;
    if options.redoes(NodeKind::Fix) && !options.dry_run {
        cx.task.journal.reset_rounds(project, &id, "--redo fix")?;
    }
    Ok(NodeStatus::Ran)
}
