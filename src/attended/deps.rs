//! Which of some tasks come first: an agent's answer, written into the tasks and a tracking issue.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::error::{Error, Result};
use crate::forge::inert;
use crate::markdown::blocks;
use crate::project::Project;
use crate::tasks::{Edit, Filter, Items, NewTask, Provider, Task};
use crate::text::{self, mermaid_label};

/// The task at `first` must land before the one at `then`.
pub struct Edge {
    pub first: usize,
    pub then: usize,
    pub reason: String,
}

/// An agent's answer about some tasks.
pub struct Analysis<'a> {
    tasks: &'a [Task],
    pub edges: Vec<Edge>,
    /// An order that respects the edges.
    order: Vec<usize>,
}

static LINE: LazyLock<Regex> = LazyLock::new(|| {
    let bullet = r"^[\s`*>-]*(?:\d+[.)]\s+)?";
    let edge = r"[`#]*([\w-]*\w)`?\s*(?:->|→)\s*[`#]*([\w-]+)";
    let reason = r"[`\s]*(?:#\s*(.*))?";
    Regex::new(&[bullet, edge, reason].concat()).expect("the pattern is valid")
});

impl<'a> Analysis<'a> {
    /// Reads lines such as `- 42 -> 43 # reason`, and skips those about other tasks.
    pub fn parse(answer: &str, tasks: &'a [Task]) -> Result<Self> {
        let lines: Vec<_> = answer.lines().filter_map(|line| LINE.captures(line)).collect();
        if lines.is_empty() && !answer.to_lowercase().contains("no dependencies") {
            let error = Error::failed("the agent's answer says nothing about dependencies");
            return Err(error.detail(text::last_lines(answer, 10)));
        }
        let position = |id: &str| tasks.iter().position(|task| task.id.as_str() == id);
        let (mut edges, mut needs) = (Vec::new(), vec![Vec::new(); tasks.len()]);
        for line in &lines {
            if let (Some(first), Some(then)) = (position(&line[1]), position(&line[2]))
                && first != then
                && !needs[then].contains(&first)
            {
                let reason = line.get(3).map_or("", |it| it.as_str().trim_matches(['`', ' ']));
                needs[then].push(first);
                edges.push(Edge { first, then, reason: reason.to_owned() });
            }
        }
        let order = wade_graph::order(&needs).map_err(|cycle| {
            let path = cycle.0.iter().chain(cycle.0.first()).map(|&at| tasks[at].id.as_str());
            let path = text::join(path, " -> ");
            Error::failed(format!("the agent's answer has a cycle, so nothing was written: {path}"))
        })?;
        Ok(Self { tasks, edges, order })
    }

    /// Rewrites each task's dependency block, and returns the tracking issue.
    pub async fn record(&self, project: &Project, provider: &dyn Provider) -> Result<Task> {
        let ids: Vec<_> = self.tasks.iter().map(|task| task.id.clone()).collect();
        // Read again, since people may have edited them while the agent thought.
        for (at, task) in provider.read(&ids).await?.iter().enumerate() {
            let lines = self.lines_about(at);
            if !lines.is_empty() || blocks::get(&task.body, "deps").is_some() {
                let block = format!("## Dependencies\n\n{lines}");
                let body = blocks::set(&task.body, "deps", block.trim_end(), &[])?;
                provider.update(task, &Edit { title: None, body: Some(body) }).await?;
            }
        }

        // The same set of tasks keeps one tracking issue. A title is not enough to tell sets apart.
        let tracks_them = |other: &Task| {
            let tracked = other.tracked(Items::All);
            other.is_tracking()
                && tracked.len() == ids.len()
                && ids.iter().all(|id| tracked.contains(id))
        };
        let label = project.config.project.issue_label.clone();
        let open = Filter::open_with(&label);
        if let Some(existing) = provider.list(&open).await?.into_iter().find(tracks_them) {
            return Ok(existing);
        }
        let title = match ids.len() {
            ..=3 => format!("Tracking: {}", self.names(0..ids.len())),
            count => format!("Tracking: {count} issues"),
        };
        provider.create(&NewTask { title, body: self.overview(), labels: vec![label] }).await
    }

    fn names(&self, positions: impl Iterator<Item = usize>) -> String {
        text::join(positions.map(|at| format!("#{}", self.tasks[at].id)), ", ")
    }

    fn lines_about(&self, at: usize) -> String {
        let parents = self.edges.iter().filter(|edge| edge.then == at).map(|edge| edge.first);
        let children = self.edges.iter().filter(|edge| edge.first == at).map(|edge| edge.then);
        [("Depends on", self.names(parents)), ("Blocks", self.names(children))]
            .iter()
            .filter(|(_, ids)| !ids.is_empty())
            .map(|(kind, ids)| format!("**{kind}:** {ids}\n"))
            .collect()
    }

    /// The body of the tracking issue.
    fn overview(&self) -> String {
        let mut body = String::from("## Execution Plan\n\n");
        for task in self.order.iter().map(|&at| &self.tasks[at]) {
            body += &format!("- [ ] #{} — {}\n", task.id, inert(&task.title));
        }
        body += "\n## Dependency Graph\n\n```mermaid\ngraph TD\n";
        for task in self.tasks {
            body += &format!("    {0}[\"#{0} {1}\"]\n", task.id, mermaid_label(&task.title));
        }
        for Edge { first, then, reason } in &self.edges {
            let label = match reason.as_str() {
                "" => String::new(),
                reason => format!("|\"{}\"|", mermaid_label(reason)),
            };
            body += &format!("    {} -->{label} {}\n", self.tasks[*first].id, self.tasks[*then].id);
        }
        body + "```"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_answers_give_an_order_and_a_closed_diagram() {
        let tasks = ["1", "2", "DEV-3"].map(|id| Task::new(id.parse().unwrap()));
        let sample = "- 1 -> 2 # needs \"it\"\n2. `#2` → `DEV-3` # a | b\nDEV-3 -> 9";
        crate::mutation::fuzz(&[sample, "No dependencies."], |answer| {
            let Ok(analysis) = Analysis::parse(answer, &tasks) else { return };
            let place = |task| analysis.order.iter().position(|&at| at == task).unwrap();
            assert!(analysis.edges.iter().all(|edge| place(edge.first) < place(edge.then)));
            let body = analysis.overview();
            assert_eq!(body.matches("```").count(), 2);
            assert!(body.lines().all(|line| matches!(line.matches('"').count(), 0 | 2)));
        });
    }
}
