//! `push`: puts the gated commit on the remote, whatever the branch points at by now.

use wade_cache::Manifest;

use super::sync;
use crate::error::{Error, Result};
use crate::git::{Push, Sha};
use crate::lifecycle::NodeStatus;
use crate::lifecycle::context::Cx;

pub async fn run(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let status = push(cx).await?;
    if !cx.run.options.dry_run && cx.task.task.is_marked_in_progress() {
        cx.run
            .provider
            .set_in_progress(cx.id(), false)
            .unwrap_or_else(|error| cx.warn(error.message));
    }
    Ok(status)
}

async fn push(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let Some(remote) = &cx.run.world.remote else {
        cx.why = Some("there is no remote".into());
        return Ok(NodeStatus::Skipped);
    };
    let (commit, branch) = (cx.task.head(), cx.task.record.branch.clone());
    cx.manifest = Some(Manifest::new("push").with("branch", &branch).with("commit", commit));
    let there = remote.tip(cx.repo, &branch)?;
    let status = if there == Some(commit) {
        NodeStatus::Cached
    } else if cx.only_plans("the remote does not have this commit") {
        return Ok(NodeStatus::Planned);
    } else {
        cx.begin("")?;
        let replacing = match there {
            Some(there) if !cx.repo.contains(commit, there)? => Some(replaceable(cx, there).await?),
            _ => None,
        };
        // From the main checkout, so that the hooks that run are not the branch's.
        let git = cx.repo.git().cancelled_by(&cx.run.cancel);
        cx.run.pusher.push(remote, &git, Push { commit, branch, replacing }).await?;
        NodeStatus::Ran
    };
    (cx.task.record.pushed, cx.task.result) = (Some(commit), "pushed");
    cx.save()?;
    Ok(status)
}

/// Lets the push replace wade's own earlier commit, which is kept under `refs/wade/wip/`.
async fn replaceable(cx: &Cx<'_>, there: Sha) -> Result<Sha> {
    if sync::pushed_by_others(cx)?.is_some() {
        return Err(Error::failed("the remote branch has commits that this run has not merged"));
    }
    cx.repo
        .git()
        .snapshot(
            cx.repo,
            &cx.wip_ref(),
            cx.repo.tree_of(there)?,
            Some(there),
            "replaced on the remote",
        )
        .await?;
    Ok(there)
}
