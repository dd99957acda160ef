//! `launch`: the agent that implements the task. It is the costly node, so little makes it run again.

use futures_util::join;
use serde_json::json;
use wade_cache::{Manifest, Receipt};

use super::sync;
use crate::agents::{Reply, Role};
use crate::error::{Error, Result};
use crate::git::FileChange;
use crate::journal::Work;
use crate::lifecycle::context::Cx;
use crate::lifecycle::crew::casting::Agent;
use crate::lifecycle::crew::{agent, work};
use crate::lifecycle::forge::marks;
use crate::lifecycle::{NodeKind, NodeStatus};
use crate::manifest_kind::ManifestKind;
use crate::tasks::IN_PROGRESS;

pub async fn run(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let status = launch(cx).await;
    cx.task.ticket = None;
    status
}

async fn launch(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let implementer = Agent::implementer(cx.project, cx.run.options, &cx.task.task)?;
    let status = work::recover(cx).await?.unwrap_or(NodeStatus::Cached);
    if status == NodeStatus::Planned {
        return Ok(status);
    }

    let interrupted = was_interrupted(cx).await?;
    // Work that another machine did counts too, since the sync is about to merge it.
    let mut last: Option<Receipt> = None;
    for tip in [cx.task.head()].into_iter().chain(sync::by_others(cx)?) {
        let launch = cx.task.journal.launch(cx.repo, cx.task.base().commit, tip)?.cloned();
        last = last.into_iter().chain(launch).max_by_key(|launch| launch.created_ms);
    }
    if cx.task.journal.last_launch().is_none() && !interrupted {
        last = adopt_ready_pull(cx, &implementer)?;
    }
    let why = match &last {
        _ if interrupted => "the last launch did not finish".to_owned(),
        None => {
            let refused = cx.project.refused_journal(cx.id()).inspect(|why| cx.warn(why.clone()));
            refused.unwrap_or_else(|| "no agent has finished this task".to_owned())
        }
        Some(last) => match asked_again(cx, &last.manifest) {
            Some(why) => why,
            None => {
                [last]
                    .into_iter()
                    .chain(cx.task.journal.after_launch())
                    .for_each(|receipt| cx.saved.add(receipt));
                cx.manifest = Some(last.manifest.clone());
                return Ok(status);
            }
        },
    };
    let manifest = manifest(cx, &implementer);
    cx.manifest = Some(manifest.clone());
    if cx.only_plans(why) {
        return Ok(NodeStatus::Planned);
    }
    agent::admit(cx, Role::Implement, &implementer).await?;
    if cx.task.checkout().is_merging() {
        return Err(Error::failed("the worktree has an unfinished merge")
            .hint(format!("finish or abort it in `{}`", cx.task.record.worktree.display())));
    }
    let earlier_work = match &last {
        _ if interrupted => "An earlier attempt stopped before it was done.",
        Some(last) if last.manifest.get("task") != manifest.get("task") => {
            "It was done for an earlier text of the task, which has changed since."
        }
        _ if !cx.change()?.is_empty() => "It may be incomplete or wrong.",
        _ => "",
    };
    // Beside the agent, which should not wait for a service.
    let (run, task, profile) = (cx.run, cx.task.task.clone(), &implementer.profile);
    let (worked, is_marked) = join!(
        work::perform(
            cx,
            Role::Implement,
            &implementer,
            manifest,
            Vec::new(),
            json!({"earlier_work": earlier_work})
        ),
        marks::start(run, &task, &profile.tool, profile.model.as_deref()),
    );
    cx.task
        .task
        .labels
        .extend((is_marked && !task.is_marked_in_progress()).then(|| IN_PROGRESS.to_owned()));
    worked?;
    Ok(NodeStatus::Ran)
}

fn manifest(cx: &Cx<'_>, implementer: &Agent) -> Manifest {
    ManifestKind::Launch
        .manifest()
        .with("task", cx.task.task.digest())
        .with_all(implementer.profile.fields())
}

/// Journals the work of a pull request that is ready as a finished launch. It was done elsewhere,
/// and has to pass the checks and the review here like any other.
fn adopt_ready_pull(cx: &mut Cx<'_>, implementer: &Agent) -> Result<Option<Receipt>> {
    let ready = cx.task.pull.as_ref().filter(|pull| pull.is_open() && !pull.is_draft);
    let pushed = cx.run.world.remote_tip(cx.repo, &cx.task.record.branch)?;
    let (Some(_), Some(to)) = (ready, pushed) else { return Ok(None) };
    let from = cx.repo.merge_base(cx.task.base().commit, to)?;
    let changes = cx.repo.changes(from, to)?;
    if changes.is_empty() {
        return Ok(None);
    }
    let change = FileChange::digest(&changes);
    let work = Work { from, to, change, reply: Reply::default(), description: None };
    let receipt = work.into_receipt(manifest(cx, implementer));
    if !cx.run.options.dry_run {
        cx.task.journal.append(cx.project, &cx.task.task.id, receipt.clone())?;
    }
    Ok(Some(receipt))
}

/// Whether a launch stopped short and left work that nobody has finished.
async fn was_interrupted(cx: &mut Cx<'_>) -> Result<bool> {
    let Some(attempt) = cx
        .task
        .record
        .attempt
        .as_ref()
        .filter(|attempt| ManifestKind::Launch.is_kind_of(&attempt.manifest))
    else {
        return Ok(false);
    };
    let left_work = attempt.from != cx.task.head()
        || (cx.task.checkout.is_some() && !cx.status().await?.is_clean());
    // An agent that only read so far has a conversation worth continuing.
    let left_work =
        left_work || (attempt.conversation.is_some() && cx.task.journal.last_launch().is_none());
    cx.task.record.attempt.take_if(|_| !left_work);
    Ok(left_work)
}

/// Why a finished launch is not enough. A new default in the config is never a reason.
pub fn asked_again(cx: &Cx<'_>, last: &Manifest) -> Option<String> {
    let options = cx.run.options;
    if options.redoes(NodeKind::Launch) {
        return Some("`--redo launch` asks for it".into());
    }
    if last.get("task") != Some(&cx.task.task.digest().to_string()) {
        return Some("the task's text changed".into());
    }
    let mut named = options.profile.named_fields().peekable();
    named.peek()?;
    let now = manifest(cx, &Agent::implementer(cx.project, options, &cx.task.task).ok()?);
    named
        .find(|field| now.get(field) != last.get(field))
        .map(|field| format!("a flag names another {field}"))
}
