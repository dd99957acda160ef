//! Changing keys of a config file while its comments and layout stay.

use std::path::{Path, PathBuf};

use serde_json::Value;
use toml_edit::{DocumentMut, InlineTable, Item, Table, TableLike};

use super::format::Format;
use super::load::{Loaded, parse, read_value};
use super::{raw, yaml};
use crate::error::{Context, Error, Result};
use crate::files::{self, TextFile};

/// A config file with changes that are not saved yet.
pub struct Editor {
    pub path: PathBuf,
    file: TextFile,
    /// What the file holds on disk, if it exists.
    saved: Option<String>,
    value: Value,
}

impl Editor {
    /// Opens a file that may not exist yet.
    pub fn open(path: &Path) -> Result<Self> {
        let file = TextFile::read(path)?;
        let saved = file.as_ref().map(|file| file.text.clone());
        let file = file.unwrap_or_default();
        Ok(Self { path: path.to_owned(), value: read_value(&file.text, path)?, file, saved })
    }

    pub fn text(&self) -> &str {
        &self.file.text
    }

    pub fn is_toml(&self) -> bool {
        Format::of(&self.path) == Format::Toml
    }

    pub fn is_changed(&self) -> bool {
        self.saved.as_deref() != Some(self.text())
    }

    /// The value of `key`, unless it is unset or null.
    pub fn get(&self, key: &[&str]) -> Option<&Value> {
        raw::get(&self.value, key).filter(|value| !value.is_null())
    }

    /// Replaces all of the text.
    pub fn set_text(&mut self, text: &str) -> Result<()> {
        self.value = read_value(text, &self.path)?;
        let text = text.replace("\r\n", "\n");
        let has_crlf = self.file.text.contains("\r\n");
        self.file.text = if has_crlf { text.replace('\n', "\r\n") } else { text };
        Ok(())
    }

    pub fn set(&mut self, key: &[&str], value: impl Into<Value>) -> Result<()> {
        let mut wanted = self.value.clone();
        raw::set(&mut wanted, key, value.into());
        self.change(key, wanted)
    }

    pub fn remove(&mut self, key: &[&str]) -> Result<()> {
        let mut wanted = self.value.clone();
        raw::remove(&mut wanted, key);
        self.change(key, wanted)
    }

    /// Puts a comment above a table of a TOML file, unless it has one.
    pub fn explain(&mut self, key: &[&str], comment: &str) -> Result<()> {
        if !self.is_toml() {
            return Ok(());
        }
        let mut document = self.document()?;
        let table = key
            .iter()
            .try_fold(document.as_table_mut(), |table, part| table.get_mut(part)?.as_table_mut());
        if let Some(decor) = table.map(Table::decor_mut)
            && !decor.prefix().and_then(|it| it.as_str()).is_some_and(|it| it.contains('#'))
        {
            decor.set_prefix(format!("\n# {comment}\n"));
        }
        self.set_text(&document.to_string())
    }

    /// Removes the retired `network_access` wherever it is set, and returns its keys.
    pub fn remove_retired(&mut self) -> Result<Vec<String>> {
        let keys = raw::network_access_keys(&self.value);
        for key in &keys {
            self.remove(&key.iter().map(String::as_str).collect::<Vec<_>>())?;
        }
        Ok(keys.iter().map(|key| key.join(".")).collect())
    }

    /// The config as it would be once saved.
    pub fn load(&self, built_in: &[&str]) -> Result<Loaded> {
        parse(self.text(), self.path.clone(), built_in)
    }

    /// Writes the file, unless it would not load.
    pub fn save(&mut self, built_in: &[&str]) -> Result<()> {
        self.load(built_in)?;
        if self.is_changed() {
            self.file.write(&files::real(&self.path))?;
            self.saved = Some(self.file.text.clone());
        }
        Ok(())
    }

    fn document(&self) -> Result<DocumentMut> {
        self.text().parse::<DocumentMut>().could_not(format_args!("edit `{}`", self.path.display()))
    }

    fn change(&mut self, key: &[&str], wanted: Value) -> Result<()> {
        if wanted == self.value {
            return Ok(());
        }
        let text = if self.is_toml() {
            let mut document = self.document()?;
            update(document.as_table_mut(), key, raw::get(&wanted, key));
            document.to_string()
        } else {
            let mut lines = yaml::Lines::new(self.text());
            lines.update(key, &wanted);
            lines.text()
        };
        if read_value(&text, &self.path).ok() != Some(wanted) {
            let key = key.join(".");
            let path = self.path.display();
            return Err(Error::failed(format!("`{key}` cannot be changed alone in `{path}`"))
                .hint("the file is as it was; make this change by hand"));
        }
        self.set_text(&text)
    }
}

fn update(table: &mut dyn TableLike, key: &[&str], value: Option<&Value>) {
    match (key, value.and_then(toml_value)) {
        ([], _) => {}
        ([name], None) => drop(table.remove(name)),
        ([name], Some(mut new)) => match table.get_mut(name).and_then(Item::as_value_mut) {
            Some(old) => {
                if let (Some(items), Some(kept)) = (old.as_array_mut(), new.as_array()) {
                    let has = |list: &toml_edit::Array, item: &toml_edit::Value| {
                        item.is_str() && list.iter().any(|it| it.as_str() == item.as_str())
                    };
                    // A list that only loses items keeps the comments of the others.
                    if kept.iter().all(|item| has(items, item)) {
                        return items.retain(|item| has(kept, item));
                    }
                }
                *new.decor_mut() = old.decor().clone();
                *old = new;
            }
            None => drop(table.insert(name, Item::Value(new))),
        },
        ([name, rest @ ..], _) => {
            if !table.contains_key(name) {
                let mut new = Table::new();
                new.set_implicit(true);
                table.insert(name, Item::Table(new));
            }
            if let Some(inner) = table.get_mut(name).and_then(Item::as_table_like_mut) {
                update(inner, rest, value);
            }
        }
    }
}

/// TOML has no null.
pub(super) fn toml_value(value: &Value) -> Option<toml_edit::Value> {
    Some(match value {
        Value::Null => return None,
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => number.as_i64().map_or(number.as_f64()?.into(), Into::into),
        Value::String(text) => text.into(),
        Value::Array(items) => items.iter().filter_map(toml_value).collect(),
        Value::Object(table) => {
            let entries = table.iter().filter_map(|(name, it)| Some((name, toml_value(it)?)));
            entries.collect::<InlineTable>().into()
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn edited(name: &str, text: &str, key: &str, value: Value) -> String {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join(name);
        std::fs::write(&path, text).unwrap();
        let mut editor = Editor::open(&path).unwrap();
        let key = Vec::from_iter(key.split('.'));
        if value.is_null() { editor.remove(&key) } else { editor.set(&key, value) }.unwrap();
        editor.text().to_owned()
    }

    #[test]
    fn yaml_changes_only_where_it_must() {
        #[rustfmt::skip]
        let cases = [
            ("# top\nk:\n    a: 1 # why\n\n# next\nz: 1\n", "k.b", json!(true), "# top\nk:\n    a: 1 # why\n    b: true\n\n# next\nz: 1\n"),
            ("k:\r\n  a: 'x # y' # why\r\n", "k.a", json!("no"), "k:\r\n  a: \"no\"  # why\r\n"),
            ("k: {a: 1} # why\n", "k.b", json!("x y"), "k: {a: 1, b: \"x y\"}  # why\n"),
            ("k:\nz: 1", "k.a", json!(1), "k: {a: 1}\nz: 1\n"),
            ("# only\n", "k.a", json!(1), "# only\nk:\n  a: 1\n"),
            ("k:\n  a:\n  b: 2\n", "k.a", json!(null), "k:\n  b: 2\n"),
            ("k:\n  a: 1\n", "k.a", json!(null), "k: {}\n"),
            ("k:\n- a # why\n- b\nz: 1\n", "k", json!(["a"]), "k:\n- a # why\nz: 1\n"),
        ];
        for (text, key, value, expected) in cases {
            assert_eq!(edited(".wade.yml", text, key, value), expected);
        }
    }

    #[test]
    fn toml_keeps_comments() {
        let text = "# top\n[k]\n# above\na = 1 # why\n";
        assert_eq!(edited("wade.toml", text, "k.a", json!(2)), text.replace('1', "2"));
        assert_eq!(edited("wade.toml", text, "m.n.a", json!(2)), format!("{text}\n[m.n]\na = 2\n"));
        let inline = edited("wade.toml", "k = { a = 1 } # why\n", "k.b.c", json!(2));
        assert!(inline.contains("c = 2") && inline.ends_with("} # why\n"), "{inline}");
    }
}
