//! One module for each kind of node.
//!
//! Each probes first and returns `Cached` if nothing needs doing. Then it gives its reason to
//! [`Cx::only_plans`], where a dry run ends, and only then acts.

mod address;
pub mod adopt;
mod catchup;
mod check;
mod done;
mod draft_pr;
mod enter;
mod fix;
mod gate;
pub mod hooks;
mod launch;
mod merge;
mod observe;
mod pr;
mod push;
mod retarget;
mod review;
mod session_review;
mod setup;
pub mod sync;
mod trigger;
mod worktree;

pub use observe::fetch;

use super::context::Cx;
use super::engine::plan::DRAFT;
use super::stack::{self, Progress};
use super::task_run::Forecast;
use super::{NodeKind, NodeStatus, Target};
use crate::error::Result;

pub async fn run(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let (node, task) = (cx.node, &*cx.task);
    // A fix node decides for itself whether its round begins.
    let idle_round =
        node.kind != NodeKind::Fix && node.round.is_some_and(|round| round != task.round);
    if (task.landed.is_some() && node.kind != NodeKind::Merge) || idle_round {
        return Ok(NodeStatus::Skipped);
    }
    if let Forecast::HeadMoves(mover) = &task.forecast {
        let unused = (node.kind == NodeKind::Review && !cx.config.reviews())
            || (node.kind == NodeKind::Push && cx.run.world.remote.is_none());
        cx.why = Some(format!("it follows `{mover}`"));
        match node.kind {
            NodeKind::Gate => stack::publish(cx, Progress::Moving),
            NodeKind::Merge => stack::publish(cx, Progress::Landed),
            _ => {}
        }
        return Ok(if node.round.is_some() || unused {
            NodeStatus::Skipped
        } else {
            NodeStatus::Planned
        });
    }
    // Boxed, so that a task that is waiting holds the state of one node and not of the largest.
    match node.kind {
        NodeKind::Fetch => unreachable!("the fetch belongs to no task"),
        NodeKind::Task => Box::pin(observe::task(cx)).await,
        NodeKind::Worktree => Box::pin(worktree::run(cx)).await,
        NodeKind::Hooks => Box::pin(hooks::run(cx)).await,
        NodeKind::Setup if node.name.is_some() => Box::pin(enter::run(cx)).await,
        NodeKind::Setup => Box::pin(setup::run(cx)).await,
        NodeKind::Launch => Box::pin(launch::run(cx)).await,
        NodeKind::Sync if cx.run.target.is_attended() => Box::pin(catchup::run(cx)).await,
        NodeKind::Sync => Box::pin(sync::run(cx)).await,
        NodeKind::Check => Box::pin(check::run(cx)).await,
        NodeKind::Review if cx.run.target == Target::SessionReview => {
            Box::pin(session_review::ask(cx)).await
        }
        NodeKind::Review if cx.run.target == Target::Done => {
            Box::pin(session_review::require(cx)).await
        }
        NodeKind::Review => Box::pin(review::run(cx)).await,
        NodeKind::Fix if node.name.is_some() => Box::pin(address::fix(cx)).await,
        NodeKind::Fix => Box::pin(fix::run(cx)).await,
        NodeKind::Gate if node.name.is_some() => Box::pin(done::run(cx)).await,
        NodeKind::Gate => Box::pin(gate::run(cx)).await,
        NodeKind::Push => Box::pin(push::run(cx)).await,
        NodeKind::Pr if node.name.as_deref() == Some(DRAFT) => Box::pin(draft_pr::run(cx)).await,
        NodeKind::Pr if node.name.is_some() => Box::pin(address::reply(cx)).await,
        NodeKind::Pr => Box::pin(pr::run(cx)).await,
        NodeKind::Trigger => Box::pin(trigger::run(cx)).await,
        NodeKind::Merge => Box::pin(merge::run(cx)).await,
    }
}
