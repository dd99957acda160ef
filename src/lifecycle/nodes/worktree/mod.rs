//! `worktree`: the task's branch, checked out in a directory of its own.

mod create;
mod furnish;
mod landing;

use self::create::create;
use self::furnish::{furnish, own_files};
use self::landing::{fetch_merged, landed};
use super::{adopt, hooks, retarget};
use crate::error::{Error, Result};
use crate::forge::PullState;
use crate::git::{Checkout, CommitId, worktrees};
use crate::lifecycle::checkout::repair;
use crate::lifecycle::context::Cx;
use crate::lifecycle::stack::{self, Progress};
use crate::lifecycle::task_run::Finish;
use crate::lifecycle::{NodeKind, NodeStatus, Target};
use crate::manifest_kind::ManifestKind;
use crate::tasks::TaskState;
use crate::text;

pub async fn run(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    if let Some(ticket) = cx.task.ticket.take_if(|_| cx.run.target == Target::Merge) {
        cx.task.turn = Some(
            cx.run
                .cancel
                .run_until_cancelled(ticket.slot())
                .await
                .ok_or_else(Error::interrupted)?,
        );
    }
    let (repo, branch) = (cx.repo, cx.task.record.branch.clone());
    cx.manifest = Some(ManifestKind::Worktree.manifest().with("branch", &branch));
    let of_pull = cx.task.open_pull().map(|pull| pull.base.clone());
    let earlier_base =
        of_pull.or(cx.task.record.base.clone()).unwrap_or_else(|| cx.run.world.main_branch.clone());
    cx.task.base = Some(stack::plain_base(cx)?);
    cx.task.own_files = own_files(cx)?;
    let local = repo.branch(&branch)?;
    let tip = local.or(cx.run.world.remote_tip(repo, &branch)?).or(cx.task.journal.shared_work);
    let mut checkout = worktrees::open(repo, &cx.task.record.worktree);
    if local.is_some() {
        fetch_merged(cx).await?;
    }
    if let Some((how, tip)) = landed(cx, tip)? {
        (cx.task.head, cx.task.landed, cx.task.checkout, cx.task.ticket) =
            (tip, Some(how), checkout, None);
        let what = if how == Finish::Closed { "been closed" } else { "landed" };
        cx.why = Some(format!("the task has {what}"));
        stack::publish(cx, Progress::Landed);
        return Ok(NodeStatus::Skipped);
    }
    check_open(cx, tip)?;
    stack::settle(cx, tip)?;
    let base = cx.task.base().commit;
    let head = *cx.task.head.insert(tip.unwrap_or(base));

    if local.is_some() && checkout.is_none() {
        checkout = find_elsewhere(cx).await?;
    }
    let is_first_sight = cx.task.record.base_commit.replace(base).is_none();
    // A person who types a session command has been working here unconfined.
    if is_first_sight && !(cx.run.target.is_attended() && checkout.is_some()) {
        // A branch that wade did not make here may hold anyone's hooks and scripts.
        cx.task.record.untrusted |= !repo.contains(base, head)?;
    }
    cx.task.record.untrusted |= cx.run.options.safe;
    let absence =
        if local.is_some() { "the worktree is missing" } else { "the task has no worktree yet" };
    let status = match checkout.filter(|_| !cx.task.record.filling) {
        Some(checkout) => {
            cx.task.checkout = Some(checkout);
            NodeStatus::Cached
        }
        None if cx.only_plans(absence) => return Ok(NodeStatus::Planned),
        None => {
            create(cx, local.is_none().then_some(head)).await?;
            NodeStatus::Ran
        }
    };
    if !cx.run.options.dry_run {
        repair::after_kill(cx).await?;
        if is_first_sight && status == NodeStatus::Cached {
            adopt::from_wade_cli(cx).await?;
        }
        let is_rebased = cx.run.options.base.is_some()
            && cx.task.record.stacked.is_none()
            && cx.task.base().name != earlier_base;
        if is_rebased && tip.is_some() && matches!(cx.run.target, Target::Implement | Target::Enter)
        {
            hooks::write_excludes(cx)?;
            retarget::from(cx, &earlier_base).await?;
        }
        furnish(cx)?;
    }
    Ok(status)
}

/// Refuses, before any agent is paid, a task that somebody has given up.
fn check_open(cx: &Cx<'_>, tip: Option<CommitId>) -> Result<()> {
    let id = cx.id();
    let declined =
        cx.task.pull.as_ref().filter(|pull| pull.state == PullState::Closed && tip.is_some());
    let needs_pull = !matches!(
        cx.run.target,
        Target::Review | Target::Enter | Target::Sync | Target::SessionReview
    );
    if cx.task.task.state == TaskState::Closed {
        Err(Error::failed("the task is closed, although its branch has not landed")
            .hint("reopen it, or leave it out"))
    } else if tip.is_none() && !matches!(cx.run.target, Target::Implement | Target::Enter) {
        Err(Error::failed("the task has no branch yet").next(format!("wade run implement {id}")))
    } else if let Some(pull) =
        declined.filter(|_| needs_pull && !cx.run.options.redoes(NodeKind::Pr))
    {
        Err(Error::failed(format!("its pull request #{} was closed without merging", pull.number))
            .hint("reopen that one, or ask for a new one")
            .next(format!("wade run implement {id} --redo pr")))
    } else {
        Ok(())
    }
}

/// Adopts a worktree that has the branch under another path, such as one that wade-cli made.
async fn find_elsewhere(cx: &mut Cx<'_>) -> Result<Option<Checkout>> {
    let branch = &cx.task.record.branch;
    let listed = worktrees::list(&cx.repo.git())
        .await?
        .into_iter()
        .find(|it| it.branch.as_ref() == Some(branch));
    let Some(root) = listed.map(|it| it.root) else { return Ok(None) };
    if root == cx.repo.main.root {
        return Err(Error::blocked(format!(
            "its branch `{branch}` is checked out in the main checkout, which wade leaves alone"
        ))
        .next(format!(
            "git -C {} switch {}",
            text::shell_word(&root),
            text::shell_word(&cx.run.world.main_branch)
        )));
    }
    cx.task.record.worktree = root;
    Ok(worktrees::open(cx.repo, &cx.task.record.worktree))
}
