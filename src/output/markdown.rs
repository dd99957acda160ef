//! Tasks as a Markdown table with a Mermaid timeline, for a step summary or anywhere else.

use super::format::{self, literal};
use crate::lifecycle::standing::Standing;
use crate::lifecycle::{Cost, NodeKind, Summary};
use crate::state::Span;
use crate::tasks::TaskId;
use crate::text;

/// Mermaid refuses a longer source, and a step summary may have 1 MiB.
const MAX_SPANS: usize = 500;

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
        let row = |node: &crate::lifecycle::NodeReport| {
            format!(
                "| {} | {} | {} |\n",
                cell(node.name.as_deref().unwrap_or_default()),
                node.status.name(),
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
        status: task.status.clone(),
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

fn render<'a>(rows: impl Iterator<Item = Row<'a>>) -> String {
    let rows: Vec<_> = rows.collect();
    let mut text =
        "| Task | Title | Status | Cost | Result |\n| --- | --- | --- | --- | --- |\n".to_owned();
    for row in &rows {
        let result = row
            .reason
            .map(cell)
            .or(row.pull.map(|url| format!("<{url}>")))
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
    let Some(start) = rows.iter().flat_map(|row| row.timeline).map(|span| span.start_ms).min()
    else {
        return text + "\n";
    };
    text += "\n```mermaid\ngantt\n  dateFormat x\n  axisFormat %H:%M:%S\n  todayMarker off\n";
    let mut room = MAX_SPANS;
    for row in rows.iter().filter(|row| !row.timeline.is_empty()) {
        let Some(left) = room.checked_sub(row.timeline.len()) else { break };
        room = left;
        text += &format!("  section Task {}\n", row.id);
        for span in row.timeline {
            // In a Gantt line a colon ends the name, and `#` or `;` the line.
            let name = span.node.replace(|c: char| !c.is_alphanumeric() && !"@-_".contains(c), " ");
            let (mark, from) =
                (if span.failed { "crit" } else { "done" }, span.start_ms.max(start));
            text += &format!("  {name} :{mark}, {from}, {}\n", from + span.duration_ms.max(1));
        }
    }
    text + "```\n\n"
}
