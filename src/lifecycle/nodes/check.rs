//! `check`: one configured check on the task's head. A failure is trouble for the next fix round.

use super::{gate, hooks};
use crate::error::Result;
use crate::lifecycle::NodeStatus;
use crate::lifecycle::checkout::checks::{CheckRun, Snapshot};
use crate::lifecycle::checkout::repair;
use crate::lifecycle::context::Cx;
use crate::text;

pub async fn run(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let name = cx.node.name.as_deref().expect("a check node has a name");
    let (check, proof) = (&cx.config.checks[name], &mut cx.task.proof);
    // The other checks still run, so that one fix round sees every failure.
    if proof.modified_by_check
        || proof.is_unsettled
        || check.needs.iter().any(|need| proof.unpassed_checks.contains(need))
    {
        proof.unpassed_checks.push(name.to_owned());
        cx.why = Some("an earlier check did not pass".into());
        return Ok(NodeStatus::Skipped);
    }
    if cx.task.checkout.is_none() && cx.only_plans("its key needs the worktree") {
        return Ok(NodeStatus::Planned);
    }

    let (place, tree) = (cx.workplace()?, cx.repo.tree_of(cx.task.head())?);
    let check = CheckRun::new(&place, &cx.run.voice, name)?;
    let manifest = check.manifest(tree).await?;
    (cx.manifest, cx.tree) = (Some(manifest.clone()), Some(tree));
    if let Some(receipt) = cx.project.receipt(&manifest)?.filter(|_| !cx.redo()) {
        cx.saved.add(&receipt);
        cx.task.proof.passed.push((cx.node.step(), manifest.key()));
        return Ok(NodeStatus::Cached);
    }
    let last_tree = cx
        .task
        .history
        .nodes
        .get(&cx.node.step())
        .and_then(|last| last.tree)
        .filter(|_| !cx.redo());
    let changed =
        last_tree.and_then(|last| check.changed_inputs(last, tree).ok()).unwrap_or_default();
    if cx.only_plans(if changed.is_empty() {
        cx.miss(&manifest)
    } else {
        format!("{} changed", text::paths(&changed))
    }) {
        return Ok(NodeStatus::Planned);
    }

    cx.enter(cx.run.pools.checks.ticket(cx.priority)).await?;
    let before = Snapshot { status: cx.require_clean().await?, tree };
    cx.begin("")?;
    repair::watch_for_death(cx)?;
    let checked = check.run(&manifest, &before, &mut cx.log).await;
    hooks::write_excludes(cx)?;
    let checked = checked?;
    let Some(trouble) = checked.trouble else {
        cx.task.proof.passed.push((cx.node.step(), manifest.key()));
        return Ok(NodeStatus::Ran);
    };
    cx.task.proof.modified_by_check = checked.after.tree != tree;
    cx.task.seen_clean = !cx.task.proof.modified_by_check;
    cx.task.proof.unpassed_checks.push(name.to_owned());
    gate::refuse(cx, trouble)
}
