//! Everything that reaches the terminal. Stdout is data, and stderr is progress.

pub mod actions;
pub mod feedback;
pub mod format;
pub mod graph;
mod live;
pub mod markdown;
mod progress;
mod streams;
pub mod summary;
mod table;
pub mod wrap;

use console::{Term, style};
pub use progress::Progress;
pub use streams::{bytes, data, defused, is_in_actions, json, note, path, prose, warn};
pub use table::Table;

use crate::error::Error;

/// An error under `label`: its message, evidence, hint and next command.
pub fn error(label: &str, error: &Error) -> String {
    let mut text = format!(
        "{} {}",
        style(format!("{label}:")).for_stderr().red().bold(),
        format::literal(&error.message)
    );
    for line in error.detail.iter().flat_map(|detail| detail.lines()) {
        text += &format!("\n  {} {}", style("|").for_stderr().dim(), format::literal(line));
    }
    for (label, advice) in [("hint:", &error.hint), ("next:", &error.next)] {
        if let Some(advice) = advice {
            text +=
                &format!("\n  {} {}", style(label).for_stderr().cyan(), format::literal(advice));
        }
    }
    text
}

/// The width to fit data into, if it goes to a terminal.
pub fn width() -> Option<usize> {
    Term::stdout().size_checked().map(|(_, columns)| columns.into())
}
