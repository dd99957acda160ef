//! Everything that reaches the terminal. Stdout is data, and stderr is progress.

pub mod actions;
pub mod feedback;
pub mod format;
pub mod graph;
mod live;
pub mod markdown;
mod progress;
pub mod summary;
mod table;

use std::io::{self, Write};

use console::{Term, style};
pub use progress::Progress;
pub use table::Table;

use crate::error::Error;

/// Prints a line of data. A reader that has gone away, such as `head`, ends wade quietly.
pub fn data(text: impl AsRef<str>) {
    bytes(format!("{}\n", actions::defused(text.as_ref())).as_bytes());
}

pub fn bytes(bytes: &[u8]) {
    let mut stdout = io::stdout().lock();
    if let Err(error) = stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        std::process::exit(i32::from(error.kind() != io::ErrorKind::BrokenPipe));
    }
}

pub fn json(value: &impl serde::Serialize) {
    let text = serde_json::to_string_pretty(value).expect("reports have only string keys");
    // The same string to a JSON reader, and no command to the runner of GitHub Actions.
    data(text.replace("##[", "#\\u0023["));
}

/// Prints a line of progress. A closed stderr never ends a run.
pub fn note(text: impl AsRef<str>) {
    io::stderr().write_all(format!("{}\n", actions::defused(text.as_ref())).as_bytes()).ok();
}

pub fn warn(text: &str) {
    note(warning(text));
}

fn warning(text: &str) -> String {
    format!("{} {}", style("warning:").for_stderr().yellow().bold(), format::literal(text))
}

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
