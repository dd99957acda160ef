//! `merge`: lands exactly the gated commit as a squash, then closes the task and tidies up.

use std::time::{Duration, Instant};

use futures_util::future::join_all;

use crate::error::{Cause, Error, Result};
use crate::forge::{Forge, Prospect, Pull, PullState};
use crate::git::{CommitId, Push, worktrees};
use crate::lifecycle::checkout::removal;
use crate::lifecycle::context::Cx;
use crate::lifecycle::stack::{self, Progress};
use crate::lifecycle::task_run::Finish;
use crate::lifecycle::{Event, NodeStatus};
use crate::manifest_kind::ManifestKind;
use crate::tasks::{Closing, TaskState, naming};
use crate::text;

/// Past this, waiting for required checks or the queue pauses the run.
const PATIENCE: Duration = Duration::from_secs(3600);
/// How long GitHub may take to notice a push, and its checks to register.
const LAG: Duration = Duration::from_secs(15);

pub async fn run(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let base = cx.task.base().clone();
    cx.manifest = Some(
        ManifestKind::Merge
            .manifest()
            .with("base", &base.name)
            .with_all(cx.task.head.map(|head| ("commit", head))),
    );
    let status = if cx.task.landed.is_some() {
        NodeStatus::Cached
    } else if cx.only_plans(format!("`{}` does not have its work", base.name)) {
        stack::publish(cx, Progress::Landed);
        return Ok(NodeStatus::Planned);
    } else {
        cx.begin("")?;
        let landed = match (&cx.run.services.forge, &cx.task.pull) {
            (Some(forge), Some(pull)) => merge_pull(cx, &**forge, pull).await,
            _ => push_squash(cx).await,
        };
        // Either way the base may have moved, and the next task must see it as it is.
        let fetched = cx.run.world.fetch(cx.project, [&base.name], &cx.run.cancel).await;
        // GitHub says so when the base moves under a merge. A plain remote only refuses the push.
        let may_be_the_base = |error: &Error| cx.task.pull.is_none() || error.is(Cause::BaseMoved);
        if landed.as_ref().is_err_and(may_be_the_base)
            && fetched.is_ok()
            && (cx.task.pull.is_some() || cx.run.world.base(cx.repo, &base.name)? != base.commit)
        {
            return Err(base_moved(cx));
        }
        landed?;
        (cx.task.landed, cx.task.record.landed) = (Some(Finish::Merged), cx.task.head);
        cx.save()?;
        fetched?;
        NodeStatus::Ran
    };
    stack::publish(cx, Progress::Landed);
    if !cx.run.options.dry_run {
        close_and_tidy(cx).await?;
    }
    Ok(status)
}

/// The task must be synced and gated again, which the run does a few times by itself.
fn base_moved(cx: &Cx<'_>) -> Error {
    Error::failed(format!("`{}` moved after the task was checked against it", cx.task.base().name))
        .cause(Cause::BaseMoved)
}

async fn merge_pull(cx: &Cx<'_>, forge: &dyn Forge, pull: &Pull) -> Result<()> {
    let (head, started, mut pause) = (cx.task.head(), Instant::now(), Duration::from_millis(250));
    let stopped = |error: fn(String) -> Error, why: &str| {
        Err(error(format!("pull request #{} cannot merge: {why}", pull.number))
            .hint(pull.url.clone()))
    };
    let (mut queued, mut announced) = (false, String::new());
    loop {
        let (now, is_early) = (forge.standing(pull.number).await?, started.elapsed() < LAG);
        let is_behind = now.base.is_some_and(|base| !cx.repo.contains(head, base).unwrap_or(false));
        let awaited = match now.prospect {
            _ if now.state == PullState::Merged && now.head == head => return Ok(()),
            _ if now.state == PullState::Merged => {
                return stopped(Error::failed, "someone has merged another commit of it");
            }
            _ if now.state == PullState::Closed => {
                return stopped(Error::failed, "it has been closed");
            }
            _ if now.head != head && is_early && cx.task.pushed_now => {
                format!("{} to see the push", forge.name())
            }
            _ if now.head != head => {
                return stopped(Error::failed, "someone pushed to it after the gate");
            }
            _ if now.is_queued => "the merge queue".to_owned(),
            _ if queued => return stopped(Error::failed, "the merge queue dropped it"),
            // A queue tests the combination itself. Without one, GitHub would land it untested.
            _ if is_behind && !now.uses_queue => return Err(base_moved(cx)),
            Prospect::Failed(why) => return stopped(Error::failed, &why),
            Prospect::Blocked(why) => return stopped(Error::blocked, &why),
            Prospect::Waiting(what) => what,
            Prospect::Held if is_early && cx.task.pushed_now => "its checks to start".to_owned(),
            Prospect::Held if !now.uses_queue => {
                return stopped(
                    Error::blocked,
                    "the base's rules hold it back, perhaps for unresolved threads",
                );
            }
            Prospect::Ready | Prospect::Held if now.uses_queue => {
                forge.enqueue(pull, head).await?;
                queued = true;
                continue;
            }
            Prospect::Ready | Prospect::Held => return forge.squash(pull, head).await,
        };
        if started.elapsed() > PATIENCE {
            return Err(Error::paused(format!(
                "pull request #{} has waited an hour for {awaited}",
                pull.number
            )));
        }
        if awaited != announced {
            cx.run.voice.say(Event::Waiting { row: cx.id().as_str(), what: &awaited });
            announced = awaited;
        }
        crate::wait::sleep(pause, &cx.run.cancel).await?;
        pause = pause.mul_f64(1.5).min(Duration::from_secs(30));
    }
}

/// The head contains the base, so its tree on top of the base is exactly what was gated.
async fn push_squash(cx: &Cx<'_>) -> Result<()> {
    let (base, git) = (cx.task.base(), cx.git());
    let message = format!("{}\n\nTask: {}\n", naming::subject(&cx.task.task), cx.id());
    let signs = cx.run.world.settings.is_on("commit.gpgsign");
    let squash =
        git.commit_tree(cx.repo.tree_of(cx.task.head())?, &[base.commit], &message, signs).await?;
    if let Some(remote) = &cx.run.world.remote {
        return remote
            .push(&git, &Push { commit: squash, branch: base.name.clone(), replacing: None })
            .await;
    }
    if let Some(user) =
        worktrees::list(&git).await?.into_iter().find(|it| it.branch.as_ref() == Some(&base.name))
    {
        return Err(Error::blocked(format!(
            "there is no remote, and wade does not move `{}` while it is checked out",
            base.name
        ))
        .hint("the squash is ready; take it, then run the merge again to close the task")
        .next(format!("git -C {} merge --ff-only {squash}", text::shell_word(user.root))));
    }
    git.move_branch(&base.name, base.commit, squash).await
}

/// Each step probes first, so a run that died after the merge finishes here.
async fn close_and_tidy(cx: &mut Cx<'_>) -> Result<()> {
    let (run, branch) = (cx.run, cx.task.record.branch.clone());
    if cx.task.task.state != TaskState::Closed && !cx.task.record.leaves_task_open {
        run.services.provider.close(&cx.task.task, Closing::Completed).await?;
    }
    // A task that is merely closed may have work that never landed.
    let Some(head) = cx.task.head.filter(|_| cx.task.landed != Some(Finish::Closed)) else {
        if cx.task.checkout.is_some() {
            cx.warn(
                "the worktree stays, since this clone cannot tell that all its work has landed",
            );
        }
        return Ok(());
    };
    if let (Some(forge), Some(remote)) = (&run.services.forge, &run.world.remote)
        && remote.tip(cx.repo, &branch)? == Some(head)
    {
        // Deleting a branch closes the pull requests that are based on it.
        let (children, base) = (forge.open_pulls(Some(&branch)).await?, &cx.task.base().name);
        join_all(children.iter().map(|child| forge.retarget(child, base)))
            .await
            .into_iter()
            .collect::<Result<()>>()?;
        let deleted = remote.delete(&cx.git(), &branch, head).await;
        // GitHub may have deleted it itself.
        run.world.fetch(cx.project, [&branch], &run.cancel).await?;
        if let (Err(error), Some(_)) = (deleted, remote.tip(cx.repo, &branch)?) {
            cx.warn(format!("the remote branch stays: {error}"));
        }
    }
    remove_worktree(cx, &branch, head).await
}

async fn remove_worktree(cx: &mut Cx<'_>, branch: &str, head: CommitId) -> Result<()> {
    let Some(tip) = cx.repo.branch(branch)? else { return Ok(()) };
    let mut kept = Vec::from_iter(
        (!cx.repo.contains(head, tip)?).then(|| "commits that did not land".to_owned()),
    );
    let Some(checkout) = cx.task.checkout.clone() else {
        let root = &cx.task.record.worktree;
        if kept.is_empty() && !root.exists() {
            removal::finish_removal(cx.project, root, &cx.run.cancel).await?;
        }
        let listed = worktrees::list(&cx.repo.git()).await?;
        if kept.is_empty() && listed.iter().all(|it| it.branch.as_deref() != Some(branch)) {
            cx.repo.git().delete_branch(branch, tip).await?;
        }
        return Ok(());
    };
    let status = cx.status().await?;
    kept.extend(removal::loose_work(&cx.workplace()?, &status)?);
    if status.head != Some(tip) {
        kept.push("another commit checked out".into());
    }
    if checkout == cx.repo.here {
        kept.push("your shell in it".into());
    }
    if !kept.is_empty() {
        cx.warn(format!("the worktree stays, since it has {}", kept.join(" and ")));
        return Ok(());
    }
    removal::remove_worktree(cx.project, &checkout, &cx.run.cancel).await?;
    cx.task.record.landed = Some(head);
    cx.repo.git().delete_branch(branch, tip).await
}
