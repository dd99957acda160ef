//! Putting a gated commit on its base, through the forge or by a push.

use std::time::{Duration, Instant};

use futures_util::try_join;

use super::{holds, message};
use crate::engine::Act;
use crate::error::{Cause, Error, Kind, Result};
use crate::forge::{Ci, Forge, LAG, Prospect, Pull, PullState, Squash};
use crate::git::{Push, worktrees};
use crate::steps::gate::Gated;
use crate::steps::push::{self, Pushed};
use crate::steps::shared::marks;
use crate::steps::shared::pre_push;
use crate::steps::values::Head;
use crate::{text, wait};

/// Past this, waiting for required checks or the queue pauses the run.
const PATIENCE: Duration = Duration::from_secs(3600);

/// The task must be synced and gated again, which the run does a few times by itself.
pub fn base_moved(head: &Head) -> Error {
    Error::failed(format!("`{}` moved after the task was checked against it", head.base.name))
        .cause(Cause::BaseMoved)
}

/// Says whether wade itself had the forge merge it, and not a queue or a person.
pub async fn pull(act: &Act, pushed: &Pushed, forge: &dyn Forge, pull: &Pull) -> Result<bool> {
    let (head, number) = (pushed.gated.head(), pull.number);
    let stopped = |error: fn(String) -> Error, why: &str| {
        Err(error(format!("pull request #{number} cannot merge: {why}")).hint(&pull.url))
    };
    let contains_base = pushed.gated.landing() == head.commit;
    let behind =
        || Error::failed(format!("pull request #{number} is behind its base")).cause(Cause::Behind);
    let started = Instant::now();
    let began = push::time_of(act, head)?;
    let mut pause = Duration::from_millis(250);
    let mut last_queued: Option<Instant> = None;
    let queue_lag = wait::limit("WADE_HTTP_TIMEOUT", LAG);
    let mut announced = String::new();
    loop {
        let mut now = forge.standing(number).await?;
        if now.prospect == Prospect::Behind && (contains_base || now.uses_queue) {
            now.prospect = Prospect::Held;
        }
        let may_lag = pushed.is_new && started.elapsed() < LAG;
        let is_gated = now.head == head.commit;
        // An earlier run may have pushed only a moment ago.
        let is_stale =
            !is_gated && act.repo().contains(head.commit, now.head)? && started.elapsed() < LAG;
        if now.is_queued {
            last_queued = Some(Instant::now());
        }
        // A base that was taken back has moved too: the merge would return what it lost.
        let is_behind = now.base.is_some_and(|base| base != head.base.commit);
        let awaited = match now.prospect {
            _ if now.state == PullState::Merged && is_gated => return Ok(false),
            _ if now.state == PullState::Merged => {
                return stopped(Error::failed, "someone has merged another commit of it");
            }
            _ if now.state == PullState::Closed => {
                return stopped(Error::failed, "it has been closed");
            }
            _ if !is_gated && (may_lag || is_stale) => format!("{} to see the push", forge.name()),
            _ if !is_gated => return stopped(Error::failed, "someone pushed to it after the gate"),
            _ if now.is_queued => "the merge queue".to_owned(),
            // It leaves the queue before it shows as merged.
            _ if last_queued.is_some_and(|seen| seen.elapsed() < pause + queue_lag) => {
                "the merge queue".to_owned()
            }
            _ if last_queued.is_some() => {
                return stopped(Error::failed, "the merge queue dropped it");
            }
            // A queue tests the combination itself. Without one, the forge would land it untested.
            _ if is_behind && !now.uses_queue => return Err(base_moved(head)),
            Prospect::Behind => return Err(behind()),
            Prospect::Failed(why) => return stopped(Error::failed, &why),
            Prospect::Blocked(why) => return stopped(Error::blocked, &why),
            Prospect::Waiting(what) => what,
            Prospect::Held if may_lag => "its checks to start".to_owned(),
            Prospect::Ready | Prospect::Held
                if (now.ci.failed.is_empty() || act.run.options.overrides)
                    && let Some(what) =
                        holds::awaited_ci(act, head, &now.ci, began.min(now.updated_at))? =>
            {
                what
            }
            Prospect::Ready | Prospect::Held if now.uses_queue => {
                last_look(act, head, forge, number, &now.ci).await?;
                forge.enqueue(pull, head.commit).await?;
                last_queued = Some(Instant::now());
                continue;
            }
            Prospect::Held => {
                let why = "the base's rules hold it back, perhaps for unresolved threads";
                return stopped(Error::blocked, why);
            }
            Prospect::Ready => {
                let pull = last_look(act, head, forge, number, &now.ci).await?;
                let message = message::of(act, head, Some(&pull))?;
                match forge.squash(&pull, head.commit, &message).await {
                    // Not every forge says beforehand that it wants the branch up to date.
                    Err(error)
                        if !contains_base
                            && error.kind == Kind::Failed
                            && !error.is(Cause::Transient) =>
                    {
                        return Err(behind());
                    }
                    // It is up to date, and the forge counts again only some time after a push.
                    Err(error) if error.is(Cause::Behind) && started.elapsed() < LAG => {
                        format!("{} to see the push", forge.name())
                    }
                    result => return result.map(|()| true),
                }
            }
        };
        if started.elapsed() > PATIENCE {
            let waited = format!("pull request #{number} has waited an hour for {awaited}");
            return Err(Error::paused(waited));
        }
        if awaited != announced {
            act.waits_for(&awaited);
            announced = awaited;
        }
        wait::sleep(pause, act.cancel()).await?;
        pause = pause.mul_f64(1.5).min(Duration::from_secs(30));
    }
}

/// The pull request as it is now, unless someone has objected since the run began.
async fn last_look(
    act: &Act,
    head: &Head,
    forge: &dyn Forge,
    number: u64,
    ci: &Ci,
) -> Result<Pull> {
    head.batch.claims.confirm(head.id()).await?;
    let (pull, threads, ()) =
        try_join!(forge.pull(number), forge.threads(number), marks::refuse_closed(head))?;
    if pull.is_draft {
        return Err(holds::draft(&pull));
    }
    if pull.base != head.base.name {
        return Err(base_moved(head));
    }
    holds::refuse_objections(act, head, &pull, ci, &threads).map(|()| pull)
}

/// Puts the tree that was checked on top of the base.
pub async fn push(act: &mut Act, gated: &Gated) -> Result<()> {
    let (head, tree) = (gated.head(), act.repo().tree_of(gated.landing())?);
    let (base, branches, git) = (&head.base, &head.batch.branches, act.git());
    head.batch.claims.confirm(head.id()).await?;
    marks::refuse_closed(head).await?;
    let Squash { subject, body } = message::of(act, head, None)?;
    let message = format!("{subject}\n\n{body}\n");
    let signs = branches.settings.signs_commits();
    let commit = git.commit_tree(tree, &[base.commit], &message, signs).await?;
    if let Some(remote) = &branches.remote {
        let replacing = remote.tip(act.repo(), &base.name)?.map(|_| base.commit);
        let push = Push { commit, branch: base.name.clone(), replacing };
        return pre_push::judge(act, head, remote, &push).await?.push(&git, &push).await;
    }
    let listed = worktrees::list(&git).await?;
    if let Some(user) = listed.into_iter().find(|it| it.branch.as_ref() == Some(&base.name)) {
        return Err(Error::blocked(format!(
            "there is no remote, and wade does not move `{}` while it is checked out",
            base.name
        ))
        .hint("the squash is ready; take it, then run the merge again to close the task")
        .next(format!("git -C {} merge --ff-only {commit}", text::shell_word(user.root))));
    }
    git.move_branch(&base.name, base.commit, commit).await
}
