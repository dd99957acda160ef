//! Tasks as a Markdown table with a Mermaid timeline, for a step summary or anywhere else.

use super::format::{self, literal};
use crate::attended::standing::Standing;
use crate::engine::{Cost, NodeKind, Summary};
use crate::state::Span;
use crate::tasks::TaskId;
use crate::text;

/// A step summary of over 1 MiB is dropped whole.
const MAX_TABLE: usize = 900 << 10;
/// Mermaid refuses a source of over 50,000 characters.
const MAX_CHART: usize = 45_000;

struct Row<'a> {
    id: &'a TaskId,
    title: &'a str,
    status: String,
    reason: Option<&'a str>,
    pull: Option<&'a str>,
    branch: Option<&'a str>,
    cost: Cost,
    timeline: &'a [Span],
}

pub fn summary(summary: &Summary) -> String {
    if summary.tasks.is_empty() {
        let checks = summary.nodes.iter().filter(|node| node.kind == NodeKind::Check);
        let row = |node: &crate::engine::NodeReport| {
            format!(
                "| {} | {} | {} |\n",
                cell(node.name.as_deref().unwrap_or_default()),
                node.status,
                format::duration(node.duration_ms)
            )
        };
        return format!(
            "| Check | Status | Time |\n| --- | --- | --- |\n{}\n",
            checks.map(row).collect::<String>()
        );
    }
    render(summary.tasks.iter().map(|task| Row {
        id: &task.id,
        title: &task.title,
        status: task.status.to_string(),
        reason: task.error.as_ref().map(|error| error.message.as_str()),
        pull: task.pr.as_ref().map(|pull| pull.url.as_str()),
        branch: task.branch.as_deref(),
        cost: task.cost,
        timeline: &task.timeline,
    }))
}

pub fn standings(tasks: &[Standing]) -> String {
    render(tasks.iter().map(|task| Row {
        id: &task.id,
        title: &task.title,
        status: task.status.to_string(),
        reason: task.reason.as_deref(),
        pull: task.pull_url.as_deref(),
        branch: task.branch.as_deref(),
        cost: task.cost,
        timeline: &task.timeline,
    }))
}

/// Text that stays text in a cell: no markup, no HTML, no end of the cell.
fn cell(text: &str) -> String {
    let escape =
        |c: char| if "\\`*_[]<>|&!~$@#".contains(c) { format!("\\{c}") } else { c.to_string() };
    text::start_of(&literal(text), 160).chars().map(escape).collect()
}

fn link(url: &str) -> String {
    let is_plain = |c: char| c.is_ascii_graphic() && !"<>|".contains(c);
    if url.starts_with("http") && url.chars().all(is_plain) {
        format!("<{url}>")
    } else {
        cell(url)
    }
}

fn render<'a>(rows: impl Iterator<Item = Row<'a>>) -> String {
    let rows: Vec<_> = rows.collect();
    let mut text =
        "| Task | Title | Status | Cost | Result |\n| --- | --- | --- | --- | --- |\n".to_owned();
    for (at, row) in rows.iter().enumerate() {
        if text.len() > MAX_TABLE {
            text += &format!(
                "\nThere is no room for the last {}.\n",
                text::count(rows.len() - at, "task")
            );
            break;
        }
        let result = row
            .reason
            .map(cell)
            .or(row.pull.map(link))
            .or(row.branch.map(cell))
            .unwrap_or_default();
        text += &format!(
            "| {} | {} | {} | {} | {result} |\n",
            cell(row.id.as_str()),
            cell(row.title),
            row.status,
            cell(&format::cost(row.cost))
        );
    }
    text + "\n" + &timeline(&rows)
}

/// A Gantt chart of the tasks that fit in one, or nothing if no node has acted.
fn timeline(rows: &[Row<'_>]) -> String {
    let mut chart = String::new();
    for row in rows.iter().filter(|row| !row.timeline.is_empty()) {
        let mut section = format!("  section Task {}\n", row.id);
        for span in row.timeline {
            // In a Gantt line a colon ends the name, and `#` or `;` the line.
            let name = span.node.replace(|c: char| !c.is_alphanumeric() && !"@-_".contains(c), " ");
            let mark = if span.failed { "crit" } else { "done" };
            let end = span.start_ms.saturating_add(span.duration_ms.max(1));
            section += &format!("  {name} :{mark}, {}, {end}\n", span.start_ms);
        }
        if chart.len() + section.len() <= MAX_CHART {
            chart += &section;
        }
    }
    if chart.is_empty() {
        return chart;
    }
    format!(
        "```mermaid\ngantt\n  dateFormat x\n  axisFormat %H:%M:%S\n  todayMarker off\n{chart}```\n\n"
    )
}
