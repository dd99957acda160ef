//! Which tasks a run is about, and the order that their dependencies put them in.

use indexmap::{IndexMap, IndexSet};

use crate::error::{Error, Result};
use crate::tasks::{Filter, Provider, Task, TaskId, TaskState};

const MAX_TASKS: usize = 2000;

#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// A tracking issue stands for its open children.
    pub ids: Vec<TaskId>,
    /// Also every open task with one of these labels.
    pub label: Vec<String>,
}

impl From<Vec<TaskId>> for Selection {
    fn from(ids: Vec<TaskId>) -> Self {
        Self { ids, label: Vec::new() }
    }
}

impl Selection {
    /// The tasks in the order given, each once.
    pub async fn tasks(&self, provider: &dyn Provider) -> Result<Vec<Task>> {
        check_count(self.ids.len())?;
        let mut pending =
            if self.ids.is_empty() { Vec::new() } else { provider.read(&self.ids).await? };
        for label in &self.label {
            let filter =
                Filter { label: label.clone(), open: true, closed: false, or_unlabelled: false };
            // A tracking issue carries its children's label, and they are listed in their own right.
            pending.extend(
                provider.list(&filter).await?.into_iter().filter(|task| !task.is_tracking()),
            );
        }
        let mut chosen: IndexMap<TaskId, Task> = IndexMap::new();
        pending.reverse();
        while let Some(task) = pending.pop() {
            if task.is_tracking() && !chosen.contains_key(&task.id) {
                let children = provider
                    .read(&task.tracked(crate::tasks::Items::Unticked))
                    .await
                    .map_err(|error| {
                        let hint = format!("tracking issue {} lists it", task.id);
                        if error.hint.is_none() { error.hint(hint) } else { error }
                    })?;
                pending.extend(
                    children.into_iter().rev().filter(|child| child.state != TaskState::Closed),
                );
            }
            chosen.entry(task.id.clone()).or_insert(task);
        }
        let tasks: Vec<_> = chosen.into_values().filter(|task| !task.is_tracking()).collect();
        check_count(tasks.len())?;
        tasks.iter().try_for_each(Task::check_usable)?;
        Ok(tasks)
    }
}

fn check_count(count: usize) -> Result<()> {
    if count > MAX_TASKS {
        return Err(Error::usage(format!(
            "a run takes {MAX_TASKS} tasks at most, and this one has {count}"
        )));
    }
    Ok(())
}

/// How the tasks of a run depend on each other, by their positions.
pub struct Dependencies {
    /// For each task, its parents in the run.
    pub parents: Vec<Vec<usize>>,
    /// For each task, its parents that are not in the run.
    pub outside: Vec<Vec<TaskId>>,
    /// Parents first, and otherwise as given.
    pub order: Vec<usize>,
}

impl Dependencies {
    pub fn of(tasks: &[Task]) -> Result<Self> {
        // A provider's links may use its own id for a task that people know by another.
        let names = tasks
            .iter()
            .enumerate()
            .flat_map(|(at, task)| [(task.handle.as_str(), at), (task.id.as_str(), at)]);
        let positions: std::collections::HashMap<_, _> = names.collect();
        let (mut parents, mut outside) = (Vec::new(), Vec::new());
        for task in tasks {
            // Whatever a closed task once waited for, it waits no more.
            let ids =
                if task.state == TaskState::Closed { Vec::new() } else { task.dependencies() };
            let (within, without): (Vec<_>, Vec<_>) =
                ids.into_iter().partition(|id| positions.contains_key(id.as_str()));
            let within: IndexSet<_> = within.iter().map(|id| positions[id.as_str()]).collect();
            parents.push(Vec::from_iter(within));
            outside.push(without);
        }
        let order = wade_graph::order(&parents).map_err(|cycle| {
            let path: Vec<_> =
                cycle.0.iter().chain(cycle.0.first()).map(|&at| tasks[at].id.as_str()).collect();
            Error::usage(format!("these tasks depend on each other: {}", path.join(" -> ")))
                .hint("remove one of the dependencies")
        })?;
        Ok(Self { parents, outside, order })
    }
}
