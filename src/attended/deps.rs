//! Which of some tasks come first: an agent's answer, written into the tasks and a tracking issue.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::error::{Error, Result};
use crate::github::inert;
use crate::project::Project;
use crate::tasks::{Edit, Filter, NewTask, Provider, Task, blocks};
use crate::text::mermaid_label;

/// The task at `first` must land before the one at `then`.
pub struct Edge {
    pub first: usize,
    pub then: usize,
    pub reason: String,
}

/// What the agent is given.
pub fn input(tasks: &[Task]) -> String {
    tasks
        .iter()
        .map(|task| format!("## Task {}: {}\n\n{}", task.id, task.title, task.text()))
        .collect::<Vec<_>>()
        .join("\n\n")
}

/// Reads lines such as `- 42 -> 43 # reason`, and gives the edges with an order that respects them.
pub fn parse(answer: &str, tasks: &[Task]) -> Result<(Vec<Edge>, Vec<usize>)> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^[\s`*>-]*(?:\d+[.)]\s+)?[`#]*([\w-]*\w)`?\s*(?:->|→)\s*[`#]*([\w-]+)[`\s]*(?:#\s*(.*))?").expect("the pattern is valid")
    });
    let position = |id: &str| tasks.iter().position(|task| task.id.as_str() == id);
    let (mut edges, mut needs) = (Vec::new(), vec![Vec::new(); tasks.len()]);
    let lines: Vec<_> = answer.lines().filter_map(|line| LINE.captures(line)).collect();
    for line in &lines {
        let Some((first, then)) = position(&line[1])
            .zip(position(&line[2]))
            .filter(|(first, then)| first != then && !needs[*then].contains(first))
        else {
            continue;
        };
        needs[then].push(first);
        edges.push(Edge {
            first,
            then,
            reason: line
                .get(3)
                .map_or("", |reason| reason.as_str().trim_matches(['`', ' ']))
                .to_owned(),
        });
    }
    if lines.is_empty() && !answer.to_lowercase().contains("no dependencies") {
        return Err(Error::failed(
            "the agent's answer names no dependencies, and does not say that there are none",
        )
        .detail(crate::text::last_lines(answer, 10)));
    }
    let order = wade_graph::order(&needs).map_err(|cycle| {
        let path: Vec<_> =
            cycle.0.iter().chain(cycle.0.first()).map(|&at| tasks[at].id.as_str()).collect();
        Error::failed(format!(
            "the agent's answer has a cycle, so nothing was written: {}",
            path.join(" -> ")
        ))
    })?;
    Ok((edges, order))
}

/// Rewrites each task's dependency block, and returns the tracking issue.
pub async fn record(
    project: &Project,
    provider: &dyn Provider,
    tasks: &[Task],
    edges: &[Edge],
    order: &[usize],
) -> Result<Task> {
    let names = |positions: Vec<usize>| {
        positions.into_iter().map(|at| format!("#{}", tasks[at].id)).collect::<Vec<_>>().join(", ")
    };
    // Read again, since people may have edited them while the agent thought.
    let fresh =
        provider.read(&tasks.iter().map(|task| task.id.clone()).collect::<Vec<_>>()).await?;
    for (at, task) in fresh.iter().enumerate() {
        let parents =
            names(edges.iter().filter(|edge| edge.then == at).map(|edge| edge.first).collect());
        let children =
            names(edges.iter().filter(|edge| edge.first == at).map(|edge| edge.then).collect());
        let lines = [("Depends on", parents), ("Blocks", children)]
            .into_iter()
            .filter(|(_, ids)| !ids.is_empty());
        let lines: Vec<_> = lines.map(|(kind, ids)| format!("**{kind}:** {ids}")).collect();
        if !lines.is_empty() || blocks::get(&task.body, "deps").is_some() {
            let body = blocks::set(
                &task.body,
                "deps",
                format!("## Dependencies\n\n{}", lines.join("\n")).trim_end(),
                &[],
            )?;
            provider.update(task, &Edit { title: None, body: Some(body) }).await?;
        }
    }

    let items: String = order
        .iter()
        .map(|&at| format!("- [ ] #{} — {}\n", tasks[at].id, inert(&tasks[at].title)))
        .collect();
    let nodes: String = tasks
        .iter()
        .map(|task| format!("    {}[\"#{0} {}\"]\n", task.id, mermaid_label(&task.title)))
        .collect();
    let arrow = |edge: &Edge| {
        let reason = if edge.reason.is_empty() {
            String::new()
        } else {
            format!("|\"{}\"|", mermaid_label(&edge.reason))
        };
        format!("    {} -->{reason} {}\n", tasks[edge.first].id, tasks[edge.then].id)
    };
    let body = format!(
        "## Execution Plan\n\n{items}\n## Dependency Graph\n\n```mermaid\ngraph TD\n{nodes}{}```",
        edges.iter().map(arrow).collect::<String>()
    );
    let title = if tasks.len() > 3 {
        format!("Tracking: {} issues", tasks.len())
    } else {
        format!("Tracking: {}", names((0..tasks.len()).collect()))
    };
    let label = project.config.project.issue_label.clone();
    // The same set of tasks keeps one tracking issue. A title is not enough to tell sets apart.
    let tracks_them = |other: &Task| {
        other.is_tracking()
            && other.tracked(true).len() == tasks.len()
            && tasks.iter().all(|task| other.tracked(true).contains(&task.id))
    };
    match provider
        .list(&Filter { label: label.clone(), open: true, closed: false, or_unlabelled: false })
        .await?
        .into_iter()
        .find(tracks_them)
    {
        Some(existing) => Ok(existing),
        None => provider.create(&NewTask { title, body, labels: vec![label] }).await,
    }
}
