//! `fix`: sends failed checks or a reviewer's findings back to the agent, while rounds are left.

use serde_json::json;
use wade_cache::Digest;

use super::gate;
use crate::agents::Role;
use crate::error::{Error, Result};
use crate::journal::Work;
use crate::lifecycle::context::Cx;
use crate::lifecycle::crew::casting::Agent;
use crate::lifecycle::crew::{agent, work};
use crate::lifecycle::{NodeKind, NodeStatus};
use crate::manifest_kind::ManifestKind;
use crate::state::Trouble;
use crate::text;

pub async fn run(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let round = cx.node.round.expect("a fix node has a round");
    if round == 0
        && let Some(status) = work::recover(cx).await?
    {
        return Ok(status);
    }
    let troubles = match round {
        0 => unfinished(cx).await?,
        _ if cx.task.round + 1 == round => cx.task.proof.troubles.clone(),
        _ => Vec::new(),
    };
    if troubles.is_empty() {
        return Ok(NodeStatus::Skipped);
    }
    let mut fixes = cx.task.journal.fixes(cx.repo, cx.task.base().commit, cx.task.head())?;
    if cx.run.options.dry_run && cx.run.options.redoes(NodeKind::Fix) {
        fixes.clear();
    }
    if fixes.len() >= cx.config.run.fix_rounds as usize {
        return Ok(NodeStatus::Skipped);
    }

    let fixer = Agent::implementer(cx.project, cx.run.options, &cx.task.task)?;
    let tree = cx.repo.tree_of(cx.task.head())?;
    let manifest = ManifestKind::Fix
        .manifest()
        .with("tree", tree)
        .with("task", cx.task.task.digest())
        .with("troubles", Digest::of_parts(troubles.iter().map(|trouble| &trouble.headline)))
        .with_all(fixer.profile.fields());
    let changed_nothing = |work: &Work| cx.repo.tree_of(work.to).is_ok_and(|after| after == tree);
    if round > 0
        && fixes.iter().any(|fix| {
            fix.manifest == manifest && Work::of(fix).is_some_and(|work| changed_nothing(&work))
        })
    {
        return Err(gate::unfixed(cx, &troubles, "an earlier fix round changed nothing"));
    }
    cx.manifest = Some(manifest.clone());
    if cx.only_plans(text::join(troubles.iter().map(|trouble| &trouble.headline), "; ")) {
        return Ok(NodeStatus::Planned);
    }

    agent::admit(cx, Role::Fix, &fixer).await?;
    if round > 0 && !cx.task.proof.modified_by_check {
        cx.require_clean().await?;
    }
    let values = json!({"troubles": troubles});
    let work = work::perform(cx, Role::Fix, &fixer, manifest, troubles.clone(), values).await?;
    if round > 0 && cx.repo.tree_of(work.to)? == tree {
        return Err(gate::unfixed(cx, &troubles, "the fix round changed nothing"));
    }
    (cx.task.round, cx.task.proof) = (round, Default::default());
    Ok(NodeStatus::Ran)
}

/// What a fix that was cut short had been asked for, if it left files that only it can finish.
async fn unfinished(cx: &mut Cx<'_>) -> Result<Vec<Trouble>> {
    if cx
        .task
        .record
        .attempt
        .as_ref()
        .is_some_and(|attempt| ManifestKind::Launch.is_kind_of(&attempt.manifest))
    {
        // Only a target with no launch node gets here.
        return Err(Error::failed("its implementer has not finished")
            .next(format!("wade run implement {}", cx.id())));
    }
    let Some(attempt) = cx
        .task
        .record
        .attempt
        .clone()
        .filter(|attempt| ManifestKind::Fix.is_kind_of(&attempt.manifest))
    else {
        return Ok(Vec::new());
    };
    if cx.task.checkout.is_some() && !cx.status().await?.is_clean() {
        return Ok(attempt.troubles);
    }
    cx.task.record.attempt = None;
    Ok(Vec::new())
}
