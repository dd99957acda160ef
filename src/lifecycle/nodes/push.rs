//! `push`: puts the gated commit on the remote, whatever the branch points at by now.

use super::sync;
use crate::error::{Error, Result};
use crate::git::{CommitId, Git, Push, Remote};
use crate::lifecycle::NodeStatus;
use crate::lifecycle::context::Cx;
use crate::lifecycle::forge::marks;
use crate::manifest_kind::ManifestKind;

pub async fn run(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let status = push(cx).await?;
    if cx.run.services.forge.is_none() {
        marks::finish(cx).await;
    }
    Ok(status)
}

async fn push(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let Some(remote) = &cx.run.world.remote else {
        cx.why = Some("there is no remote".into());
        return Ok(NodeStatus::Skipped);
    };
    let (commit, branch) = (cx.task.head(), cx.task.record.branch.clone());
    cx.manifest =
        Some(ManifestKind::Push.manifest().with("branch", &branch).with("commit", commit));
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
        let git = cx.git();
        cx.run
            .pushes
            .submit(Push { commit, branch, replacing }, async |pushes| {
                push_all(remote, &git, pushes).await
            })
            .await?;
        cx.task.pushed_now = true;
        NodeStatus::Ran
    };
    (cx.task.record.pushed, cx.task.result) = (Some(commit), "pushed");
    cx.save()?;
    Ok(status)
}

async fn push_all(remote: &Remote, git: &Git, pushes: &[Push]) -> Vec<Result<()>> {
    let mut results =
        remote.push_all(git, pushes).await.unwrap_or_else(|error| vec![Err(error); pushes.len()]);
    // A pre-push hook that objects to one branch stops them all, so then each goes alone.
    if pushes.len() > 1 && results.iter().all(Result::is_err) {
        for (push, result) in pushes.iter().zip(&mut results) {
            *result = remote.push(git, push).await;
        }
    }
    results
}

/// Lets the push replace wade's own earlier commit, which is kept under `refs/wade/wip/`.
async fn replaceable(cx: &Cx<'_>, there: CommitId) -> Result<CommitId> {
    if sync::pushed_by_others(cx)?.is_some() {
        return Err(Error::failed("the remote branch has commits that this run has not merged"));
    }
    cx.repo
        .git()
        .snapshot(
            cx.repo,
            cx.id().as_str(),
            cx.repo.tree_of(there)?,
            Some(there),
            "replaced on the remote",
        )
        .await?;
    Ok(there)
}
