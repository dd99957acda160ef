//! Writing to stdout and stderr.

use std::borrow::Cow;
use std::env;
use std::io::{self, Write};
use std::sync::LazyLock;

use console::{Term, style};

use super::format::literal;
use super::wrap;

/// Prints a line of data. A reader that has gone away, such as `head`, ends wade quietly.
pub fn data(text: impl AsRef<str>) {
    bytes(format!("{}\n", defused(text.as_ref())).as_bytes());
}

/// Like [`data`], for sentences.
pub fn prose(text: impl AsRef<str>) {
    data(wrap::fitted(text.as_ref(), &Term::stdout()));
}

pub fn bytes(bytes: &[u8]) {
    let mut stdout = io::stdout().lock();
    if let Err(error) = stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        std::process::exit(i32::from(error.kind() != io::ErrorKind::BrokenPipe));
    }
}

/// Prints a directory for the shell function to enter, byte for byte.
pub fn path(directory: &std::path::Path) {
    bytes(&[directory.as_os_str().as_encoded_bytes(), b"\n"].concat());
}

pub fn json(value: &impl serde::Serialize) {
    let text = serde_json::to_string_pretty(value).expect("reports have only string keys");
    // The same string to a JSON reader, and no command to the runner of GitHub Actions.
    data(text.replace("##[", "#\\u0023["));
}

/// Prints a line of progress. A closed stderr never ends a run.
pub fn note(text: impl AsRef<str>) {
    let text = wrap::fitted(text.as_ref(), &Term::stderr());
    io::stderr().write_all(format!("{}\n", defused(&text)).as_bytes()).ok();
}

pub fn warn(text: &str) {
    note(warning(text));
}

pub(super) fn warning(text: &str) -> String {
    format!("{} {}", style("warning:").for_stderr().yellow().bold(), literal(text))
}

static IS_IN_ACTIONS: LazyLock<bool> =
    LazyLock::new(|| env::var("GITHUB_ACTIONS").is_ok_and(|value| value == "true"));

pub fn is_in_actions() -> bool {
    *IS_IN_ACTIONS
}

/// Keeps the runner of GitHub Actions from reading anyone's text as a workflow command.
pub fn defused(text: &str) -> Cow<'_, str> {
    if !is_in_actions() || !(text.contains("::") || text.contains("##[")) {
        return text.into();
    }
    let line = |line: &str| {
        format!("{}{line}", if line.trim_start().starts_with("::") { "| " } else { "" })
    };
    text.split_inclusive(['\n', '\r']).map(line).collect::<String>().replace("##[", "## [").into()
}
