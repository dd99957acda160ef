//! One module for each kind of node.
//!
//! Each probes first and returns `Cached` if nothing needs doing. Then it gives its reason to
//! [`Cx::only_plans`], where a dry run ends, and only then acts.

mod check;
mod fix;
mod gate;
pub mod hooks;
mod launch;
mod observe;
mod push;
mod review;
mod setup;
pub mod sync;
mod worktree;

pub use observe::fetch;

use super::context::Cx;
use super::task_run::Forecast;
use super::{NodeKind, NodeStatus};
use crate::error::Result;

pub async fn run(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let (node, task) = (cx.node, &*cx.task);
    // A fix node decides for itself whether its round begins.
    let idle_round =
        node.kind != NodeKind::Fix && node.round.is_some_and(|round| round != task.round);
    if task.landed || idle_round {
        return Ok(NodeStatus::Skipped);
    }
    if let Forecast::HeadMoves(mover) = &task.forecast {
        let unused = (node.kind == NodeKind::Review && !cx.config.reviews())
            || (node.kind == NodeKind::Push && cx.run.world.remote.is_none());
        cx.why = Some(format!("it follows `{mover}`"));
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
        NodeKind::Setup => Box::pin(setup::run(cx)).await,
        NodeKind::Launch => Box::pin(launch::run(cx)).await,
        NodeKind::Sync => Box::pin(sync::run(cx)).await,
        NodeKind::Check => Box::pin(check::run(cx)).await,
        NodeKind::Review => Box::pin(review::run(cx)).await,
        NodeKind::Fix => Box::pin(fix::run(cx)).await,
        NodeKind::Gate => Box::pin(gate::run(cx)).await,
        NodeKind::Push => Box::pin(push::run(cx)).await,
    }
}
