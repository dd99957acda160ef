//! Which tasks a run is about, and the order that their dependencies put them in.

use std::collections::{HashMap, HashSet};

use indexmap::{IndexMap, IndexSet};

use crate::error::{Error, Result};
use crate::tasks::{Filter, Items, Provider, Task, TaskId, TaskState};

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
        self.tasks_and_warnings(provider).await.map(|(tasks, _)| tasks)
    }

    /// Also what people wrote about them, and wade does not follow.
    pub async fn tasks_and_warnings(
        &self,
        provider: &dyn Provider,
    ) -> Result<(Vec<Task>, Vec<String>)> {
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
                let children =
                    provider.read(&task.tracked(Items::Unticked)).await.map_err(|error| {
                        let hint = format!("tracking issue {} lists it", task.id);
                        if error.hint.is_none() { error.hint(hint) } else { error }
                    })?;
                pending.extend(
                    children.into_iter().rev().filter(|child| child.state != TaskState::Closed),
                );
            }
            chosen.entry(task.id.clone()).or_insert(task);
        }
        let mut warnings = provider.warnings();
        warnings.extend(chosen.values().flat_map(Task::warnings));
        let mut tasks: Vec<_> = chosen.into_values().filter(|task| !task.is_tracking()).collect();
        let epics = epics(&tasks);
        warnings.extend(epics.iter().map(|id| {
            format!("task {id} is left out, since it is made of other tasks of this run")
        }));
        tasks.retain(|task| !epics.contains(&task.id));
        check_count(tasks.len())?;
        tasks.iter().try_for_each(Task::check_usable)?;
        Ok((tasks, warnings))
    }
}

/// The tasks that stand for others of `tasks`: those are its sub-issues, or its checklist's items.
pub(super) fn epics(tasks: &[Task]) -> IndexSet<TaskId> {
    let open = || tasks.iter().filter(|task| task.state != TaskState::Closed);
    let ids: HashSet<_> = open().map(|task| &task.id).collect();
    let parents: HashSet<_> = open().filter_map(|it| Some(it.parent.as_ref()?.as_str())).collect();
    let is_epic = |task: &&Task| {
        parents.contains(task.id.as_str())
            || parents.contains(task.handle.as_str())
            || task.parts().iter().any(|part| ids.contains(part))
    };
    tasks.iter().filter(is_epic).map(|task| task.id.clone()).collect()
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
        let positions: HashMap<_, _> = names.collect();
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
