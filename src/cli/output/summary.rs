//! The end of a run: a table, what was reused, and each failure with its next step.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::format::{self, literal};
use super::{Table, data, note, prose};
use crate::engine::{Cost, NodeKind, NodeReport, NodeStatus, PullReport, Summary, TaskReport};
use crate::error::Error;
use crate::text;

const SHOWN_CONFLICTS: usize = 20;
const SHOWN_REFUSALS: usize = 10;

pub fn print(summary: &Summary) {
    let is_check = |node: &NodeReport| node.kind == NodeKind::Check;
    let table = if !summary.nodes.is_empty() && summary.nodes.iter().all(is_check) {
        checks(&summary.nodes)
    } else {
        // An address that is cut leads to another pull request, or to none.
        let whole = tasks(&summary.tasks, |pull| pull.url.clone());
        if whole.fits(super::width()) {
            whole
        } else {
            tasks(&summary.tasks, |pull| format!("#{}", pull.number))
        }
    };
    data(format!("{}\n\n{}", table.render(super::width()), totals(summary)));
    print_refusals(summary);
    for conflict in summary.conflicts.iter().take(SHOWN_CONFLICTS) {
        let [one, other] = &conflict.tasks;
        prose(literal(&format!(
            "Tasks {one} and {other} will conflict in {}.",
            text::list(&conflict.paths)
        )));
    }
    if summary.conflicts.len() > SHOWN_CONFLICTS {
        data(format!(
            "So will {} more pairs, which `--json` lists.",
            summary.conflicts.len() - SHOWN_CONFLICTS
        ));
    }
}

fn checks(nodes: &[NodeReport]) -> Table {
    let mut table = Table::new(&["CHECK", "STATUS", "TIME"]);
    for node in nodes {
        let name = literal(node.name.as_deref().unwrap_or_default());
        table.row([name, format::node_status(node.status).to_string(), time(node.duration_ms)]);
    }
    table
}

fn tasks(tasks: &[TaskReport], name_pull: fn(&PullReport) -> String) -> Table {
    let place = if tasks.iter().any(|task| task.pr.is_some()) { "PULL REQUEST" } else { "BRANCH" };
    let mut table = Table::new(&["TASK", "STATUS", "TIME", "COST", place]);
    for task in tasks {
        let result = if task.error.is_none() && !task.result.is_empty() {
            format!(", {}", task.result)
        } else {
            task.waits_for.map(|awaited| format!(" for {awaited}")).unwrap_or_default()
        };
        let status = format!("{}{result}", format::task_status(task.status));
        let cost = if task.cost == Cost::default() { "-".into() } else { format::cost(task.cost) };
        let place = task.pr.as_ref().map(name_pull).or(task.branch.clone()).unwrap_or_default();
        table.row([task.id.to_string(), status, time(task.duration_ms), cost, literal(&place)]);
    }
    table
}

/// Each refusal once, with all the tasks that met it.
fn print_refusals(summary: &Summary) {
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    for task in &summary.tasks {
        task.refusals.iter().for_each(|refusal| groups.entry(refusal).or_default().push(&task.id));
    }
    for (refusal, ids) in groups.iter().take(SHOWN_REFUSALS) {
        prose(literal(&format!("In {}, {refusal}.", text::join(ids, ", "))));
    }
    if groups.len() > SHOWN_REFUSALS {
        data(format!("`--json` lists {} more refusals.", groups.len() - SHOWN_REFUSALS));
    }
}

fn time(milliseconds: u64) -> String {
    if milliseconds == 0 { "-".into() } else { format::duration(milliseconds) }
}

/// The costly nodes that have `status`, in words.
pub fn tally(nodes: &[NodeReport], status: NodeStatus) -> Option<String> {
    let kinds: [(&[NodeKind], &str); 3] = [
        (&[NodeKind::Launch, NodeKind::Fix], "agent run"),
        (&[NodeKind::Check], "check"),
        (&[NodeKind::Review], "review"),
    ];
    // A round that found nothing to answer has reused no agent's work.
    let is_idle = |node: &NodeReport| {
        (node.kind, node.status) == (NodeKind::Fix, NodeStatus::Cached)
            && node.saved.duration_ms == 0
    };
    let counted = kinds.into_iter().filter_map(|(kinds, noun)| {
        let such = nodes.iter().filter(|node| node.status == status && !is_idle(node));
        let number = such.filter(|node| kinds.contains(&node.kind)).count();
        (number > 0).then(|| text::count(number, noun))
    });
    Some(text::join(counted, ", ")).filter(|words| !words.is_empty())
}

fn totals(summary: &Summary) -> String {
    let mut text = format!("Took {}", format::duration(summary.duration_ms));
    text += &match summary.cost {
        cost if cost == Cost::default() => ".".into(),
        cost if cost.usd == 0.0 => "; the tool reported no cost.".into(),
        cost => format!(" and cost {}.", format::cost(cost)),
    };
    if let Some(reused) = tally(&summary.nodes, NodeStatus::Cached) {
        let money = if summary.saved.usd > 0.0 {
            format!(" and {}", format::dollars(summary.saved.usd))
        } else {
            String::new()
        };
        text += &format!(
            "\nReused {reused}, which saved {}{money}.",
            format::duration(summary.saved.duration_ms)
        );
    }
    text
}

/// Each failure once, with all the tasks that it stopped.
pub fn print_failures(summary: &Summary) {
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    for (task, error) in summary.tasks.iter().filter_map(|task| Some((task, task.error.as_ref()?)))
    {
        groups
            .entry((&error.message, &error.detail, &error.hint, &error.next))
            .or_default()
            .push((task, error));
    }
    for group in groups.values() {
        let (first, error) = group[0];
        let ids = text::join(group.iter().map(|(task, _)| &task.id), " ");
        // The usual next step is the same command, which then serves the whole group.
        let together = || {
            first
                .next
                .as_ref()
                .map(|next| next.replacen(&format!(" {}", first.id), &format!(" {ids}"), 1))
        };
        let error = Error { next: error.next.clone().or_else(together), ..error.clone() };
        note(format!("\n{}", super::error(&format!("{ids} {}", first.status), &error)));
    }
    // A setup that fails does so for each check.
    let mut told = HashSet::new();
    for error in summary.errors.iter().filter(|error| told.insert(&error.message)) {
        note(format!("\n{}", super::error("error", error)));
    }
}
