//! Lines of the task file that look like a task's heading or state, and are not read as one.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::document::{self, Document};
use crate::markdown::outline;
use crate::tasks::TaskState;

/// A warning for each, with its line.
pub fn warnings(document: &Document) -> Vec<String> {
    let text = &document.file().text;
    let mut found: Vec<(usize, String)> = Vec::new();
    let mut previous = "";
    let mut is_in_metadata = false;
    for line in outline::lines(text).filter(|line| !line.text.is_empty()) {
        let (offset, words) = (line.range.start, line.text.trim_start());
        if is_metadata_start(words) {
            is_in_metadata = true;
            if document::heading(previous).is_none() && !looks_like_a_heading(previous) {
                let message = "this comment is ignored, since it does not follow a heading such as `## #42 …`";
                found.push((offset, message.into()));
            }
        }
        if is_in_metadata {
            found.extend(unread_state(words).map(|message| (offset, message)));
            is_in_metadata = !words.contains("-->");
        } else if words.starts_with('#')
            && document::heading(words).is_none()
            && looks_like_a_heading(words)
        {
            let words = crate::text::start_of(words, 60);
            found.push((offset, format!("`{words}` starts no task; write `## #NUMBER title`")));
        }
        previous = line.text;
    }
    if found.is_empty() && document.sections().is_empty() {
        let mut content = outline::all_lines(text).filter(|line| !line.text.is_empty());
        if let Some(line) = content.find(|line| line.heading("#").is_none()) {
            let message = "the file holds no task; start each with a heading such as `## #1 feat: add search`";
            found.push((line.range.start, message.into()));
        }
    }
    found
        .into_iter()
        .map(|(offset, message)| format!("{}: {message}", document.at(offset)))
        .collect()
}

fn is_metadata_start(line: &str) -> bool {
    let inner = line.strip_prefix("<!--").unwrap_or_default().trim_start();
    inner.split_whitespace().next().is_some_and(|word| word.eq_ignore_ascii_case("wade"))
}

/// `## 43 Title`, `### #43`, `## Task 43` or `## [#43]`, but not a numbered step such as `## 1. Read`.
fn looks_like_a_heading(line: &str) -> bool {
    static HEADING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?ix) ^(?: \#{1,6} \ [\[(*_~`\ ]* (?:issue\ |task\ )? [\#＃] (?:[a-z]+-)? \d+ \b
                       | \#{2,3} \d+ \b
                       | \#\# \ + [\[(*_]* (?:issue\ |task\ )? (?:[a-z]+-)? \d+ [\])*_]* (?:[:\ ]|$) )",
        )
        .expect("the pattern is valid")
    });
    HEADING.is_match(&line.replace(char::is_whitespace, " "))
}

/// What is wrong with a line of metadata that is meant to give the state.
fn unread_state(line: &str) -> Option<String> {
    let line = line.strip_prefix("<!--").unwrap_or(line);
    let line = line.strip_suffix("-->").unwrap_or(line).trim();
    let line = line.strip_prefix("wade").unwrap_or(line).trim_start();
    let (name, value) = line.split_once([':', '='])?;
    let (name, value) = (name.trim(), value.trim());
    let is_state = name.eq_ignore_ascii_case("state") && line.contains(':');
    match document::state(value) {
        None if is_state => Some(format!(
            "the state `{value}` is read as open; write `open`, `in_progress` or `closed`"
        )),
        Some((TaskState::Closed, _)) if !is_state && is_like_state(&name.to_lowercase()) => {
            Some(format!("`{line}` does not close the task; write `state: closed`"))
        }
        _ => None,
    }
}

fn is_like_state(name: &str) -> bool {
    name == "status" || strsim::damerau_levenshtein(name, "state") <= 1
}
