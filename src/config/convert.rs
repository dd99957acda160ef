//! A `.wade.yml` as a `wade.toml`, with its comments.

use std::path::Path;

use serde_json::{Map, Value};
use toml_edit::{DocumentMut, Item, Key, Table};

use super::edit::toml_value;
use super::format::Format;
use super::load::{examine, parse, read_value};
use super::locate::line_of;
use super::validate::Severity;
use super::{raw, yaml};
use crate::error::Result;

/// The TOML for the YAML `text`, and a message for each setting that it leaves out.
pub fn to_toml(text: &str, path: &Path, built_in: &[&str]) -> Result<(String, Vec<String>)> {
    parse(text, path.to_owned(), built_in)?;
    let mut value = read_value(text, path)?;
    // Read as TOML, so that what only YAML may hold is found too.
    let (_, problems) = examine(value.clone(), Format::Toml, built_in);
    raw::normalise(&mut value);
    let mut left_out = Vec::new();
    for problem in problems {
        let is_dropped = match problem.severity {
            Severity::Unknown => true,
            Severity::Tolerated => problem.key[0] != "provider",
            _ => false,
        };
        if is_dropped && raw::remove(&mut value, &problem.key).is_some() {
            left_out.push(problem.message);
        }
    }

    let mut comments = Comments { text, left: text.lines().map(yaml::comment).collect() };
    let root = comments.table(value.as_object().unwrap_or(&Map::new()), &[]);
    let mut document = DocumentMut::from(root);
    let rest: String = comments.left.iter().flatten().map(|it| format!("{it}\n")).collect();
    if !rest.is_empty() {
        document.set_trailing(format!("\n{rest}"));
    }
    Ok((document.to_string().trim_start().to_owned(), left_out))
}

struct Comments<'a> {
    text: &'a str,
    /// For each line, its comment, until that has found a place.
    left: Vec<Option<&'a str>>,
}

impl Comments<'_> {
    fn table(&mut self, entries: &Map<String, Value>, parent: &[String]) -> Table {
        let mut table = Table::new();
        for (name, value) in entries {
            let path = [parent, std::slice::from_ref(name)].concat();
            let comment = self.take(&path);
            let mut key = Key::new(name);
            let is_tier = path.len() == 3 && path[0] == "models";
            let item = match value.as_object() {
                Some(entries) if !is_tier => {
                    let mut inner = self.table(entries, &path);
                    inner.set_implicit(comment.is_empty());
                    inner.decor_mut().set_prefix(format!("\n{comment}"));
                    Item::Table(inner)
                }
                _ => {
                    key.leaf_decor_mut().set_prefix(comment);
                    toml_value(value).map_or(Item::None, Item::Value)
                }
            };
            table.insert_formatted(&key, item);
        }
        table
    }

    /// The comments on the line of `key` and directly above it.
    fn take(&mut self, key: &[String]) -> String {
        let Some(line) = line_of(self.text, Format::Yaml, key) else { return String::new() };
        let before: Vec<_> = self.text.lines().take(line - 1).collect();
        let is_spare = |line: &&&str| line.trim().is_empty() || line.trim_start().starts_with('#');
        let above = before.iter().rev().take_while(is_spare).count();
        let comments = self.left.get_mut(before.len() - above..line).unwrap_or_default();
        comments.iter_mut().filter_map(Option::take).map(|it| format!("{it}\n")).collect()
    }
}
