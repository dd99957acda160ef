//! What surrounds the graph when a person is at hand: their agent's session, planning, and worktrees.

pub mod batch_review;
pub mod deps;
pub mod plan_session;
pub mod planning;
pub mod readiness;
pub mod relay;
mod session;
pub mod stage;
pub mod task_session;
pub mod terminal;
mod throwaway;
pub mod worktrees;

use std::collections::BTreeSet;

use wade_graph::CancellationToken;

use crate::error::Result;
use crate::lifecycle::World;
use crate::project::Project;
use crate::state::Record;
use crate::tasks::Task;

/// The remote as it is now, `base` included. A fetch that fails is an error.
pub async fn fetch(
    project: &Project,
    base: Option<&str>,
    cancel: &CancellationToken,
) -> Result<World> {
    let settings = project.repo.settings().await?;
    let bases = BTreeSet::from_iter(base.map(str::to_owned));
    let world = World::observe(project, settings, bases, cancel).await?;
    world.fetched.clone()?;
    Ok(world)
}

/// The branch that a task has, perhaps under an earlier title, or else would get.
fn branch_of(project: &Project, world: &World, task: &Task) -> Result<String> {
    if let Some(record) = Record::load(&project.state, &task.id)? {
        return Ok(record.branch);
    }
    Ok(world.branch_for(&project.config.project.branch_prefix, task))
}
