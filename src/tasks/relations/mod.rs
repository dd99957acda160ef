//! What a task's text says of other tasks: which come first, and which it tracks.

mod dependencies;
mod list;
mod reference;
#[cfg(test)]
mod tests;
mod tracking;

use std::collections::HashMap;

use indexmap::IndexSet;

use self::list::List;
pub use self::tracking::Items;
use super::{Task, TaskId, TaskState};
use crate::markdown::shown::{self, ShownLine};
use crate::text;

/// What one task depends on, and which depend on it.
#[derive(Default, serde::Serialize)]
pub struct Links {
    pub depends_on: Vec<TaskId>,
    pub blocks: Vec<TaskId>,
}

/// The links of those of `tasks` that have any.
pub fn links(tasks: &[Task]) -> HashMap<TaskId, Links> {
    let mut links: HashMap<TaskId, Links> = HashMap::new();
    // A provider's links may use its own id for a task that people know by another.
    let ids: HashMap<_, _> = tasks.iter().map(|task| (task.handle.as_str(), &task.id)).collect();
    let known_as = |id: TaskId| ids.get(id.as_str()).map_or(id, |&id| id.clone());
    for task in tasks {
        for parent in task.dependencies().into_iter().map(known_as).collect::<IndexSet<_>>() {
            links.entry(parent.clone()).or_default().blocks.push(task.id.clone());
            links.entry(task.id.clone()).or_default().depends_on.push(parent);
        }
    }
    links
}

/// Whether a task with this title can be a tracking issue.
pub(super) fn may_track(title: &str) -> bool {
    ["Tracking:", "Epic:", "[Epic]"].iter().any(|word| starts_with(title, word))
}

fn starts_with(title: &str, word: &str) -> bool {
    title.trim_start().get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
}

impl Task {
    /// The tasks that must come first, from the provider's links and from the text.
    pub fn dependencies(&self) -> Vec<TaskId> {
        let written = dependencies::read(self).tasks;
        let all: IndexSet<_> = self.blocked_by.iter().cloned().chain(written).collect();
        all.into_iter().collect()
    }

    pub fn is_tracking(&self) -> bool {
        may_track(&self.title)
            && (starts_with(&self.title, "Tracking:") || !self.parts().is_empty())
    }

    /// The open tasks that it is made of: its sub-issues, and the items of its checklist that it
    /// does not merely wait for.
    pub fn parts(&self) -> Vec<TaskId> {
        let mut parts = IndexSet::<_>::from_iter(self.open_children.iter().cloned());
        if self.body.contains("[ ]") {
            let awaited = self.dependencies();
            let listed = tracking::leading_items(self).into_iter();
            parts.extend(listed.filter(|id| *id != self.id && !awaited.contains(id)));
        }
        parts.into_iter().collect()
    }

    /// A tracking issue's children: those that its text lists, and its sub-issues.
    pub fn tracked(&self, items: Items) -> Vec<TaskId> {
        let mut all = tracking::read(self, items).tasks;
        all.extend(self.children.iter().cloned());
        all.into_iter().filter(|id| *id != self.id).collect()
    }

    /// A tracking issue's body with the `done` tasks ticked, and whether an empty box is left.
    pub fn with_ticks(&self, done: &[TaskId]) -> (String, bool) {
        tracking::with_ticks(self, done)
    }

    /// The lines that look like a dependency or a tracked task, and that wade does not follow.
    pub fn warnings(&self) -> Vec<String> {
        if self.state == TaskState::Closed {
            return Vec::new();
        }
        let (reading, advice) = if self.is_tracking() {
            (tracking::read(self, Items::Unticked), "to run a task, list it as `- [ ] #N`")
        } else {
            (dependencies::read(self), "to wait for a task, write `Depends on #N`")
        };
        let unclear = reading.doubts.into_iter().map(|(line, offset)| {
            format!("{}: cannot tell which tasks `{line}` means; {advice}", self.place_of(offset))
        });
        let elsewhere = reading.elsewhere.into_iter().map(|(name, offset)| {
            format!(
                "{}: `{name}` is not among this project's tasks, and is left out",
                self.place_of(offset)
            )
        });
        unclear.chain(elsewhere).collect()
    }
}

/// What a text lists. Each offset is that of a line in the task's body.
#[derive(Default)]
struct Reading {
    tasks: IndexSet<TaskId>,
    elsewhere: Vec<(String, usize)>,
    doubts: IndexSet<(String, usize)>,
}

impl Reading {
    fn add(&mut self, list: List, line: &ShownLine) {
        self.tasks.extend(list.tasks);
        self.elsewhere.extend(list.elsewhere.into_iter().map(|name| (name, line.offset)));
        if list.is_unclear {
            self.add_doubt(line);
        }
    }

    fn add_doubt(&mut self, line: &ShownLine) {
        self.doubts.insert((text::start_of(&line.text, 100), line.offset));
    }
}

fn shown_lines(body: &str) -> Vec<ShownLine> {
    shown::lines(body, reference::is_address)
}
