//! A session of commands as text, with what differs from run to run filtered out.

use std::cell::RefCell;
use std::path::Path;

use regex_lite::Regex;
use serde_json::Value;

use crate::support::{Outcome, World};

/// One playing of a scenario, in a world of its own.
pub struct Transcript {
    pub world: World,
    format: Format,
    entries: RefCell<Vec<Entry>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Text,
    Json,
}

enum Entry {
    Note(String),
    Command { args: String, outcome: Outcome, format: Format },
}

/// Plays `scenario` with and without `--json`, and compares both with `snapshots/<name>.txt`.
#[track_caller]
pub fn snapshot(name: &str, config: &str, scenario: impl Fn(&Transcript)) {
    let [text, json] = [Format::Text, Format::Json].map(|format| {
        let transcript =
            Transcript { world: super::world(config), format, entries: RefCell::default() };
        scenario(&transcript);
        transcript.entries.take()
    });
    let entries = text.iter().zip(&json).map(|(text, json)| render(text, json));
    super::assert_snapshot(name, &entries.collect::<Vec<_>>().join("\n"));
}

impl Transcript {
    /// Tells the snapshot's reader what happened between two commands.
    pub fn note(&self, note: &str) {
        self.entries.borrow_mut().push(Entry::Note(note.into()));
    }

    /// Records a command that takes `--json`.
    pub fn run(&self, args: &str) {
        self.run_in(&self.world.repo, args);
    }

    pub fn run_in(&self, directory: &Path, args: &str) {
        self.record(directory, args, self.format);
    }

    /// Records a command's dry run, and then the command.
    pub fn plan_and_run(&self, args: &str) {
        self.run(&format!("{args} --dry-run"));
        self.run(args);
    }

    /// Records a command that has no `--json`.
    pub fn plain(&self, args: &str) {
        self.plain_in(&self.world.repo, args);
    }

    pub fn plain_in(&self, directory: &Path, args: &str) {
        self.record(directory, args, Format::Text);
    }

    fn record(&self, directory: &Path, args: &str, format: Format) {
        let flag = if format == Format::Json { " --json" } else { "" };
        let mut outcome = self.world.wade_in(directory, &format!("{args}{flag}"));
        outcome.out = self.filter(&compact_json(&outcome.out).unwrap_or(outcome.out));
        outcome.err = self.filter(&group_by_task(&outcome.err));
        self.entries.borrow_mut().push(Entry::Command { args: args.into(), outcome, format });
    }

    fn filter(&self, text: &str) -> String {
        let mut text = text.replace(self.world.root.to_str().unwrap(), "[root]");
        for (pattern, replacement) in [
            (r"\b[0-9a-f]{64}\b", "[key]"),
            (r"\b([0-9a-f]{7})[0-9a-f]{33}\b", "$1[…]"),
            (r#""duration_ms":\d+"#, r#""duration_ms":0"#),
            (r"\b(\d+ms|\d+\.\ds|\d+m\d\ds|\d+s)\b", "[time]"),
            (r"127\.0\.0\.1:\d+", "[server]"),
            (r"warning: on this system a confined program can still .*\n", ""),
        ] {
            text = Regex::new(pattern).unwrap().replace_all(&text, replacement).into_owned();
        }
        mask_time_column(&text)
    }
}

fn render(text: &Entry, json: &Entry) -> String {
    let (args, outcome) = match text {
        Entry::Note(note) => return format!("# {note}\n"),
        Entry::Command { args, outcome, .. } => (args, outcome),
    };
    let mut rendered = format!("$ wade {args}\nexit {}\n", outcome.code.unwrap());
    let mut section = |title: &str, body: &str| {
        if !body.is_empty() {
            rendered += &format!("--- {title}\n{body}");
        }
    };
    section("stdout", &outcome.out);
    section("stderr", &outcome.err);
    if let Entry::Command { outcome: with_json, format: Format::Json, .. } = json {
        assert_eq!(with_json.code, outcome.code, "`--json` changes the exit of `{args}`");
        section("stdout with --json", &with_json.out);
        if with_json.err != outcome.err {
            section("stderr with --json", &with_json.err);
        }
    }
    rendered
}

/// A JSON object with one line for each of its fields, and for each item of a list.
fn compact_json(text: &str) -> Option<String> {
    let object: serde_json::Map<String, Value> = serde_json::from_str(text).ok()?;
    let mut lines = String::new();
    for (name, value) in object {
        match value {
            Value::Array(items) if !items.is_empty() => {
                lines += &format!("\"{name}\":\n");
                lines.extend(items.iter().map(|item| format!("  {item}\n")));
            }
            value => lines += &format!("\"{name}\":{value}\n"),
        }
    }
    Some(lines)
}

/// Tasks run side by side, so only the order of each task's own `[id] …` lines is fixed.
fn group_by_task(text: &str) -> String {
    let task = |line: &str| Some(line.strip_prefix('[')?.split_once("] ")?.0.to_owned());
    let mut lines: Vec<_> = text.split_inclusive('\n').collect();
    for run in lines.chunk_by_mut(|one, next| task(one).is_some() && task(next).is_some()) {
        run.sort_by_key(|line| task(line));
    }
    lines.concat()
}

/// A time sets the width of its column, and one below a millisecond shows as `-`.
fn mask_time_column(text: &str) -> String {
    let gap = Regex::new(" {2,}").unwrap();
    let mut column = None;
    let mut masked = String::new();
    for line in text.lines() {
        let mut cells: Vec<_> = gap.split(line).collect();
        if let Some(heading) = cells.iter().position(|cell| *cell == "TIME") {
            column = Some(heading);
        } else if let Some(cell) = column.and_then(|column| cells.get_mut(column)) {
            *cell = "[time]";
        } else {
            column = None;
        }
        masked += &if column.is_some() { cells.join("  ") } else { line.to_owned() };
        masked.push('\n');
    }
    masked
}
