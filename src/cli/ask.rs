//! Questions for a person at a terminal.
//!
//! Without one nothing waits: each question takes its default. Long lines wrap, and are laid out
//! again for the terminal's width at every key.

use std::io::{self, IsTerminal};

use inquire::{Confirm, InquireError, MultiSelect, Select, Text};

use crate::cli::output::format::literal;
use crate::error::{Error, Result};
use crate::sandbox::environment::is_inside_agent;

/// Whether someone can see a question and answer it. An agent's terminal has nobody at it.
pub fn is_possible() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal() && !is_inside_agent()
}

/// Yes or no. A question about anything destructive must pass `false`.
pub fn confirm(question: &str, default: bool) -> Result<bool> {
    if !is_possible() {
        return Ok(default);
    }
    Confirm::new(&literal(question)).with_default(default).prompt().map_err(unanswered)
}

/// The position of one of `options`, of which the first is the default.
pub fn pick(question: &str, options: &[impl AsRef<str>]) -> Result<usize> {
    if !is_possible() && !options.is_empty() {
        return Ok(0);
    }
    let question = literal(question);
    let picker = Select::new(&question, labels(options)?).with_page_size(page_size());
    Ok(picker.raw_prompt().map_err(unanswered)?.index)
}

/// The positions of any number of `options`, starting from those in `chosen`.
pub fn pick_several(
    question: &str,
    options: &[impl AsRef<str>],
    chosen: &[usize],
) -> Result<Vec<usize>> {
    if !is_possible() || options.is_empty() {
        return Ok(chosen.to_vec());
    }
    let question = literal(question);
    let picker = MultiSelect::new(&question, labels(options)?).with_default(chosen);
    let picked = picker.with_page_size(page_size()).raw_prompt().map_err(unanswered)?;
    Ok(picked.iter().map(|option| option.index).collect())
}

/// One trimmed line. `initial` is there to be edited, so the answer can be empty.
pub fn text(question: &str, initial: &str) -> Result<String> {
    if !is_possible() {
        return Ok(initial.to_owned());
    }
    let answer = Text::new(&literal(question)).with_initial_value(initial).prompt();
    Ok(answer.map_err(unanswered)?.trim().to_owned())
}

fn labels(options: &[impl AsRef<str>]) -> Result<Vec<String>> {
    if options.is_empty() {
        return Err(Error::failed("there is nothing to choose from"));
    }
    Ok(options.iter().map(|option| literal(option.as_ref())).collect())
}

/// Leaves room for every option to wrap once.
fn page_size() -> usize {
    usize::from(console::Term::stderr().size().0.saturating_sub(3) / 2).clamp(3, 15)
}

fn unanswered(error: InquireError) -> Error {
    match error {
        InquireError::OperationCanceled => Error::failed("cancelled"),
        InquireError::OperationInterrupted => Error::interrupted(),
        other => Error::failed(format!("could not ask: {other}")),
    }
}
