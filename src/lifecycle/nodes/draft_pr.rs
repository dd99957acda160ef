//! `pr:draft`: the pull request of a task that a person starts to work on.

use crate::error::Result;
use crate::git::Push;
use crate::lifecycle::NodeStatus;
use crate::lifecycle::context::Cx;
use crate::lifecycle::forge::draft::{self, Draft};
use crate::manifest_kind::ManifestKind;

/// Opens a draft for a branch that has no work yet, and moves one whose base has changed.
pub async fn run(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let (Some(forge), Some(remote)) = (&cx.run.services.forge, &cx.run.world.remote) else {
        return Ok(NodeStatus::Skipped);
    };
    let (base, branch) = (cx.task.base().clone(), cx.task.record.branch.clone());
    let git = cx.git();
    cx.manifest =
        Some(ManifestKind::Pr.manifest().with("branch", &branch).with("base", &base.name));
    let (open, there) = (cx.task.open_pull().cloned(), remote.tip(cx.repo, &branch)?);
    let is_scaffold = cx.change()?.is_empty();
    let replacing = there.filter(|&there| cx.task.record.pushed == Some(there));
    if let Some(pull) = open {
        if pull.base == base.name {
            return Ok(NodeStatus::Cached);
        }
        cx.begin("")?;
        // First, so that nothing has changed on the remote if GitHub refuses.
        forge.retarget(&pull, &base.name).await?;
        if is_scaffold {
            remote.push(&git, &Push { commit: cx.task.head(), branch, replacing }).await?;
            cx.task.record.pushed = None;
        }
        return Ok(NodeStatus::Ran);
    }
    if !is_scaffold {
        cx.why = Some("the branch has work, which is pushed only through the gate".into());
        return Ok(NodeStatus::Skipped);
    }
    cx.begin("")?;
    let opened = async {
        if cx.task.head() == base.commit {
            let scaffold =
                draft::scaffold(cx.repo, &cx.run.world.settings, &cx.task.task, base.commit)
                    .await?;
            git.move_branch(&branch, base.commit, scaffold).await?;
            cx.task.head = Some(scaffold);
        }
        let (task, push) = (&cx.task.task, Push { commit: cx.task.head(), branch, replacing });
        Draft { task, plan: task.plan.as_ref().unwrap_or(&task.text()), base: &base.name, push }
            .open(&**forge, &*cx.run.services.provider, remote, &git)
            .await
    };
    match opened.await {
        // A scaffold is not noted as pushed, since that says that a commit has passed the gate.
        Ok(pull) => (cx.task.pull, cx.task.record.pushed) = (Some(pull), None),
        Err(error) => {
            cx.warn(format!("no draft pull request was opened, so `done` will open one: {error}"))
        }
    }
    Ok(NodeStatus::Ran)
}
