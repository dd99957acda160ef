//! The commands that show what runs have done and would do.

pub mod explain;
pub mod graph;
pub mod logs;
pub mod status;

use crate::error::{Error, Result};
use crate::project::Project;
use crate::tasks::TaskId;

/// Refuses a task of which this clone knows nothing.
fn require_state(project: &Project, id: &TaskId) -> Result<()> {
    if project.state.task_file(id, "").exists() {
        return Ok(());
    }
    Err(Error::usage(format!("task {id} has not run in this repository")).next("wade status"))
}

/// Whether `wanted`, such as `check`, `check:test`, `test` or `42/fix@1`, names the node `label`.
fn names_node(wanted: &str, id: &TaskId, label: &str) -> bool {
    let wanted = wanted.strip_prefix(&format!("{id}/")).unwrap_or(wanted);
    let step = label.rsplit_once('@').map_or(label, |(step, _)| step);
    wanted == label
        || wanted == step
        || step.split_once(':').is_some_and(|(kind, name)| wanted == kind || wanted == name)
}
