//! What follows a merge. Each part looks first, so a run that died halfway finishes here.

use futures_util::future::join_all;

use super::tracking;
use crate::engine::{Act, Done, Label, Look, Need, NodeKind, Step};
use crate::error::Result;
use crate::git::{CommitId, worktrees};
use crate::steps::values::Head;
use crate::steps::worktree::{Finish, Finished};
use crate::tasks::{Closing, TaskState};
use crate::workspace::{removal, rescue};

/// Closes the task, and deletes its branch on the remote.
pub struct Close;

/// Apart from [`Close`], since it can take long and no other task has to wait for it.
pub struct RemoveWorktree;

impl Step for Close {
    type In = Finished;
    type Out = Finished;
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Merge.named("close")
    }

    async fn inspect(&self, _: &Look, finished: &Finished) -> Result<Need<Self>> {
        Ok(Done::skipped(finished.clone()).into())
    }

    async fn finish(&self, act: &mut Act, finished: &Finished, _: &mut Finished) -> Result<()> {
        close(act, finished).await
    }
}

impl Step for RemoveWorktree {
    type In = Finished;
    type Out = ();
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Merge.named("tidy")
    }

    async fn inspect(&self, _: &Look, _: &Finished) -> Result<Need<Self>> {
        Ok(Done::skipped(()).into())
    }

    async fn finish(&self, act: &mut Act, finished: &Finished, (): &mut ()) -> Result<()> {
        match landed(finished) {
            Some(commit) => remove_worktree(act, &finished.head, commit).await?,
            None if finished.head.workspace.is_some() => {
                act.warn(
                    "the worktree stays, since this clone cannot tell that all its work has landed",
                );
            }
            None => {}
        }
        Ok(())
    }
}

/// A task that is merely closed may have work that never landed.
fn landed(finished: &Finished) -> Option<CommitId> {
    if finished.how == Finish::Closed { None } else { finished.last }
}

async fn close(act: &Act, finished: &Finished) -> Result<()> {
    let head = &finished.head;
    let is_open = head.task.state != TaskState::Closed || head.task.is_closed_by_history;
    if is_open && !act.record().leaves_task_open {
        head.batch.services.provider.close(&head.task, Closing::Completed).await?;
        act.update(|record| record.closed = true)?;
    }
    if !act.record().leaves_task_open {
        tracking::tick(act, head).await;
    }
    match landed(finished) {
        Some(commit) => delete_remote_branch(act, head, commit).await,
        None => Ok(()),
    }
}

async fn delete_remote_branch(act: &Act, head: &Head, landed: CommitId) -> Result<()> {
    let (branches, branch) = (&head.batch.branches, &head.branch);
    let (Some(forge), Some(remote)) = (&head.batch.services.forge, &branches.remote) else {
        return Ok(());
    };
    if head.pushed()? != Some(landed) {
        return Ok(());
    }
    // Deleting a branch closes the pull requests that are based on it.
    let children = forge.open_pulls(Some(branch)).await?;
    let moved = join_all(children.iter().map(|child| forge.retarget(child, &head.base.name)));
    moved.await.into_iter().collect::<Result<()>>()?;
    let deleted = remote.delete(&act.git(), branch, landed).await;
    // The forge may have deleted it itself.
    branches.fetch(act.project(), [branch], act.cancel()).await?;
    if let (Err(error), Some(_)) = (deleted, head.pushed()?) {
        act.warn(format!("the remote branch stays: {error}"));
    }
    Ok(())
}

async fn remove_worktree(act: &Act, head: &Head, landed: CommitId) -> Result<()> {
    let (repo, branch) = (act.repo(), &head.branch);
    let Some(tip) = repo.branch(branch)? else { return Ok(()) };
    let mut kept = Vec::new();
    if !repo.contains(landed, tip)? {
        kept.push("commits that did not land".to_owned());
    }
    let Some(workspace) = &head.workspace else {
        let root = &act.record().worktree;
        if kept.is_empty() && !root.exists() {
            removal::finish_removal(act.project(), root, act.cancel()).await?;
        }
        let listed = worktrees::list(&repo.git()).await?;
        if kept.is_empty() && listed.iter().all(|it| it.branch.as_ref() != Some(branch)) {
            repo.git().delete_branch(branch, tip).await?;
        }
        return Ok(());
    };
    let status = workspace.status().await?;
    kept.extend(removal::loose_work(workspace, &status).await?);
    if status.head != Some(tip) {
        kept.push("another commit checked out".into());
    }
    if worktrees::is_locked(&workspace.checkout) {
        kept.push("a lock".into());
    }
    if workspace.checkout == repo.here {
        kept.push("your shell in it".into());
    }
    if !kept.is_empty() {
        act.warn(format!("the worktree stays, since it has {}", kept.join(" and ")));
        return Ok(());
    }
    removal::tear_down(workspace, head.id(), tip)
        .await?
        .iter()
        .for_each(|failure| act.warn(failure));
    if let Some(note) = rescue::ignored_files(workspace, head.id()).await? {
        act.warn(note);
    }
    removal::remove_worktree(act.project(), &workspace.checkout, act.cancel()).await?;
    act.project().state.free_ports(head.id(), act.record().port);
    act.update(|record| (record.landed, record.port) = (Some(landed), None))?;
    repo.git().delete_branch(branch, tip).await
}
