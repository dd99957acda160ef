//! A run as it goes: a live line for each task on a terminal, and plain lines elsewhere.

use std::cell::RefCell;
use std::time::Duration;

use console::Term;

use super::format::{self, literal};
use super::live::Live;
use crate::engine::{Event, NodeKind, NodeStatus};

const FRAME: Duration = Duration::from_millis(100);

pub enum Progress {
    Live(RefCell<Live>),
    Plain,
    /// Only what takes long, for a command that is mostly over in a moment.
    Brief,
    /// Warnings and notes only, for a command whose result is all that matters.
    Quiet,
}

impl Progress {
    /// All that happens, in the best way that stderr can show it.
    pub fn full() -> Self {
        let can_draw =
            Term::stderr().is_term() && std::env::var("TERM").is_ok_and(|term| term != "dumb");
        if can_draw { Self::Live(RefCell::default()) } else { Self::Plain }
    }

    pub fn observe(&self, event: Event<'_>) {
        match (self, event) {
            // The end of its task follows at once, or another try, and says what comes of it.
            (_, Event::NodeEnded { report, .. })
                if report.kind == NodeKind::Merge && report.status == NodeStatus::Failed => {}
            (Self::Live(live), event) => live.borrow_mut().observe(event),
            (_, Event::Warning(warning)) => super::warn(warning),
            (_, Event::Note(words)) => super::note(format::literal_lines(words)),
            (Self::Plain, event) => plain(event).iter().for_each(|line| super::note(literal(line))),
            (Self::Brief, event @ (Event::Working { .. } | Event::Waiting { .. })) => {
                Self::Plain.observe(event)
            }
            (Self::Quiet | Self::Brief, _) => {}
        }
    }

    /// Keeps the view moving while `work` runs, and takes it away afterwards.
    pub async fn show<T>(&self, work: impl Future<Output = T>) -> T {
        let Self::Live(live) = self else { return work.await };
        let mut work = std::pin::pin!(work);
        loop {
            match tokio::time::timeout(FRAME, &mut work).await {
                Ok(result) => {
                    live.borrow_mut().close();
                    return result;
                }
                Err(_) => live.borrow_mut().draw(),
            }
        }
    }
}

fn plain(event: Event<'_>) -> Option<String> {
    match event {
        Event::Began { headline, .. } => Some(headline).filter(|headline| !headline.is_empty()),
        Event::Working { row, node, detail: "" }
            if node.starts_with("check") || node.starts_with("setup") =>
        {
            Some(format!("[{row}] {node} started"))
        }
        Event::Working { row, node, detail } if !detail.is_empty() => {
            Some(format!("[{row}] {node} started: {detail}"))
        }
        Event::NodeEnded { row, report } => match report.status {
            NodeStatus::Ran if !matches!(report.kind, NodeKind::Task | NodeKind::Hooks) => {
                Some(format!(
                    "[{row}] {} done in {}",
                    report.label,
                    format::duration(report.duration_ms)
                ))
            }
            NodeStatus::Failed => Some(format!(
                "[{row}] {} failed: {}",
                report.label,
                report.reason.as_deref().unwrap_or_default()
            )),
            _ => None,
        },
        Event::Waiting { row, what } => Some(format!("[{row}] waiting for {what}")),
        Event::TaskEnded(task) => {
            let why = format::obstacle(task).map(|why| format!(": {why}")).unwrap_or_default();
            Some(format!("[{}] {}{why}", task.id, format::standing(task)))
        }
        _ => None,
    }
}
