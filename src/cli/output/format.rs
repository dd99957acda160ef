//! Durations, money and other people's text, as they are shown.

use console::{Style, StyledObject};

use crate::engine::{Cost, NodeStatus, TaskReport};
use crate::error::Kind;
use crate::state::TaskStatus;

/// One line of text that cannot move the cursor, set a colour or start a line of its own.
pub fn literal(text: &str) -> String {
    console::strip_ansi_codes(text).replace(char::is_control, " ")
}

/// Like [`literal`], for a text that keeps its lines and tabs.
pub fn literal_lines(text: &str) -> String {
    console::strip_ansi_codes(text).replace(|c: char| c.is_control() && !"\n\t".contains(c), "")
}

pub fn duration(milliseconds: u64) -> String {
    let seconds = milliseconds / 1000;
    match seconds {
        0 => format!("{milliseconds}ms"),
        1..10 => format!("{:.1}s", milliseconds as f64 / 1000.0),
        10..60 => format!("{seconds}s"),
        60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        _ => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

pub fn dollars(usd: f64) -> String {
    if 0.0 < usd && usd < 0.005 { "<$0.01".into() } else { format!("${usd:.2}") }
}

/// A cost that some tools did not report is never shown as zero.
pub fn cost(cost: Cost) -> String {
    match (cost.usd > 0.0, cost.unknown_launches) {
        (_, 0) => dollars(cost.usd),
        (true, _) => format!("{}+?", dollars(cost.usd)),
        (false, _) => "unknown".into(),
    }
}

/// How a task ended, such as `failed` or `waiting for ci`.
pub fn standing(task: &TaskReport) -> String {
    match task.waits_for {
        Some(awaited) => format!("{} for {awaited}", task.status),
        None => task.status.to_string(),
    }
}

/// What holds up a task that has not failed. A failure is told by its node.
pub fn obstacle(task: &TaskReport) -> Option<&str> {
    let error = task.error.as_ref()?;
    let is_told = task.status == TaskStatus::Failed || error.kind == Kind::Interrupted;
    (!is_told).then_some(&error.message)
}

pub fn task_status(status: TaskStatus) -> StyledObject<TaskStatus> {
    let style = match status {
        TaskStatus::Done => Style::new().green(),
        TaskStatus::Failed => Style::new().red(),
        TaskStatus::Blocked | TaskStatus::Paused | TaskStatus::Waiting => Style::new().yellow(),
        TaskStatus::Planned => Style::new().cyan(),
    };
    style.apply_to(status)
}

pub fn node_status(status: NodeStatus) -> StyledObject<String> {
    let style = match status {
        NodeStatus::Ran => Style::new().green(),
        NodeStatus::Cached => Style::new().green().dim(),
        NodeStatus::Failed => Style::new().red(),
        NodeStatus::Skipped => Style::new().dim(),
        NodeStatus::Planned => Style::new().cyan(),
    };
    style.apply_to(status.to_string())
}
