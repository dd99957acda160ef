//! Reading a YAML file, and changing single entries of it and no other line.
//!
//! A change follows indentation and parses no more than one line. The caller reads the result back,
//! and refuses a layout that was misjudged.

use std::ops::Range;

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::DuplicateKeyPolicy;

use super::raw;

/// Reads YAML as wade-cli does: of two equal keys, the later one wins.
pub(super) fn read<T: DeserializeOwned>(text: &str) -> Result<T, serde_saphyr::Error> {
    let options = serde_saphyr::options! { duplicate_keys: DuplicateKeyPolicy::PassThrough };
    serde_saphyr::from_str_with_options(text, options)
}

/// The lines of a file, without their endings.
pub(super) struct Lines(Vec<String>);

/// An entry of a block mapping, from its key to the last line of its value.
struct Entry {
    lines: Range<usize>,
    indent: usize,
    /// Whether its value is a mapping whose entries have lines of their own.
    is_block: bool,
}

impl Lines {
    pub fn new(text: &str) -> Self {
        Self(text.lines().map(str::to_owned).collect())
    }

    pub fn text(&self) -> String {
        self.0.iter().map(|line| format!("{line}\n")).collect()
    }

    /// Rewrites the entry that holds `key` to agree with `wanted`, the new value of the whole file.
    pub fn update(&mut self, key: &[&str], wanted: &Value) {
        let mut within = 0..self.0.len();
        for depth in 1..=key.len() {
            let (name, value) = (key[depth - 1], raw::get(wanted, &key[..depth]));
            let Some(entry) = self.entry(within.clone(), name) else {
                let content: Vec<_> =
                    within.clone().filter(|&at| is_content(&self.0[at])).collect();
                let indent = content.first().map_or(0, |&at| indent(&self.0[at]));
                let end = content.last().filter(|_| depth > 1).map_or(within.end, |at| at + 1);
                self.0.splice(end..end, value.into_iter().flat_map(|it| block(name, it, indent)));
                return;
            };
            let has_entries = value.and_then(Value::as_object).is_some_and(|it| !it.is_empty());
            if entry.is_block && has_entries && depth < key.len() {
                within = entry.lines.start + 1..entry.lines.end;
                continue;
            }
            return self.replace(&entry, name, value);
        }
    }

    fn replace(&mut self, entry: &Entry, name: &str, value: Option<&Value>) {
        let old = &self.0[entry.lines.clone()];
        let is_kept = |line: &&String| {
            let item = line.trim_start().strip_prefix("- ").map(serde_saphyr::from_str::<Value>);
            item.is_none_or(|item| {
                item.is_ok_and(|item| {
                    value.and_then(Value::as_array).is_some_and(|it| it.contains(&item))
                })
            })
        };
        // A list that only loses items keeps the lines of the others.
        let shortened: Vec<_> = old.iter().filter(is_kept).cloned().collect();
        let reads_as = serde_saphyr::from_str::<Value>(&shortened.join("\n")).ok();
        let new = if value.is_some() && reads_as.as_ref().and_then(|it| it.get(name)) == value {
            shortened
        } else {
            let pad = " ".repeat(entry.indent);
            let own = comment(&old[0]).filter(|_| value.is_some()).map(|it| format!("  {it}"));
            let others = old.iter().skip(usize::from(value.is_some())).filter_map(|it| comment(it));
            let line = value.map(|it| format!("{name}: {}{}", flow(it), own.unwrap_or_default()));
            others.map(str::to_owned).chain(line).map(|line| format!("{pad}{line}")).collect()
        };
        self.0.splice(entry.lines.clone(), new);
    }

    fn entry(&self, within: Range<usize>, name: &str) -> Option<Entry> {
        let content = within.filter(|&at| is_content(&self.0[at]));
        let level = indent(&self.0[content.clone().next()?]);
        let start = content.clone().rfind(|&at| {
            let key =
                self.0[at].split_once(':').map(|(key, _)| key.trim().trim_matches(['"', '\'']));
            indent(&self.0[at]) == level && key == Some(name)
        })?;
        let starts_with = |at: usize, marks: &[char]| self.0[at].trim_start().starts_with(marks);
        let below: Vec<_> = content
            .skip_while(|&at| at <= start)
            .take_while(|&at| indent(&self.0[at]) > level || starts_with(at, &['-']))
            .collect();
        let rest = self.0[start].split_once(':')?.1.trim();
        let is_block = (rest.is_empty() || rest.starts_with(['#', '&']))
            && below.first().is_some_and(|&at| !starts_with(at, &['-', '{', '[']));
        Some(Entry { lines: start..below.last().unwrap_or(&start) + 1, indent: level, is_block })
    }
}

/// The comment on a line, from its `#`. One inside quotes is part of the value.
pub(super) fn comment(line: &str) -> Option<&str> {
    if line.trim_start().starts_with('#') {
        return Some(line.trim());
    }
    let read = |text: &str| serde_saphyr::from_str::<Value>(text).ok();
    let mut marks = line.match_indices('#').filter(|(at, _)| line[..*at].ends_with([' ', '\t']));
    marks.find(|(at, _)| read(&line[..*at]) == read(line)).map(|(at, _)| line[at..].trim_end())
}

fn is_content(line: &str) -> bool {
    !line.trim().is_empty() && !line.trim_start().starts_with('#') && line.trim_end() != "---"
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn block(name: &str, value: &Value, indent: usize) -> Vec<String> {
    let start = format!("{}{name}:", " ".repeat(indent));
    match value.as_object().filter(|table| !table.is_empty()) {
        Some(table) => std::iter::once(start)
            .chain(table.iter().flat_map(|(name, value)| block(name, value, indent + 2)))
            .collect(),
        None => vec![format!("{start} {}", flow(value))],
    }
}

/// A value on one line.
fn flow(value: &Value) -> String {
    let is_plain = |text: &str| {
        text.chars().all(|c| c.is_ascii_alphanumeric() || "._/-".contains(c))
            && serde_saphyr::from_str::<Value>(text).is_ok_and(|read| read == *value)
    };
    match value {
        Value::Object(table) => {
            let entries = table.iter().map(|(name, value)| format!("{name}: {}", flow(value)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
        }
        Value::Array(items) => {
            format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", "))
        }
        Value::String(text) if is_plain(text) => text.clone(),
        _ => value.to_string(),
    }
}
