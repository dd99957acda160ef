//! The graph of a dry run, as text, Mermaid or Graphviz.

use std::collections::HashMap;

use super::format::{self, literal};
use super::{Table, summary};
use crate::engine::{NodeReport, NodeStatus, Summary};

pub fn text(summary: &Summary) -> String {
    let mut table = Table::new(&["NODE", "STATUS", "WHY"]);
    for node in &summary.nodes {
        let why = literal(node.reason.as_deref().unwrap_or_default());
        table.row([literal(&node.id), format::node_status(node.status).to_string(), why]);
    }
    let would = summary::tally(&summary.nodes, NodeStatus::Planned)
        .unwrap_or("no agent and no check".into());
    format!("{}\n\nWould start {would}.", table.render(super::width()))
}

/// Each edge as a pair of positions, so that no name has to be an identifier.
fn edges(summary: &Summary) -> Vec<(usize, usize)> {
    let positions: HashMap<_, _> =
        summary.nodes.iter().enumerate().map(|(at, node)| (&node.id, at)).collect();
    let into = |(to, node): (usize, &NodeReport)| {
        node.needs.iter().map(|need| (positions[need], to)).collect::<Vec<_>>()
    };
    summary.nodes.iter().enumerate().flat_map(into).collect()
}

const COLOURS: [(&str, &str); 5] = [
    ("ran", "#c8e6c9"),
    ("cached", "#c8e6c9"),
    ("planned", "#bbdefb"),
    ("failed", "#ffcdd2"),
    ("skipped", "#eeeeee"),
];

pub fn mermaid(summary: &Summary) -> String {
    let mut text = String::from("graph LR");
    for (at, node) in summary.nodes.iter().enumerate() {
        let (label, status) = (crate::text::mermaid_label(&node.id), node.status);
        text += &format!("\n  n{at}[\"{label}<br>{status}\"]:::{status}");
    }
    for (from, to) in edges(summary) {
        text += &format!("\n  n{from} --> n{to}");
    }
    for (status, colour) in COLOURS {
        text += &format!("\n  classDef {status} fill:{colour},color:#000");
    }
    text
}

pub fn dot(summary: &Summary) -> String {
    let node = |(at, node): (usize, &NodeReport)| {
        let label = literal(&node.id).replace('\\', "\\\\").replace('"', "\\\"");
        let status = node.status.to_string();
        let colour =
            COLOURS.iter().find(|(name, _)| *name == status).map_or("white", |(_, colour)| colour);
        format!("  n{at} [label=\"{label}\\n{status}\", fillcolor=\"{colour}\"];\n")
    };
    let nodes: String = summary.nodes.iter().enumerate().map(node).collect();
    let edges: String =
        edges(summary).into_iter().map(|(from, to)| format!("  n{from} -> n{to};\n")).collect();
    format!("digraph wade {{\n  rankdir=LR;\n  node [shape=box, style=filled];\n{nodes}{edges}}}")
}
