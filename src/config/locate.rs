//! The line on which a key of the config stands.

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use toml::de::{DeTable, DeValue};

use super::format::Format;
use super::yaml;
use crate::files::line_at;

/// The line of `key`, or of as much of its path as is written.
pub(super) fn line_of(text: &str, format: Format, key: &[String]) -> Option<usize> {
    let root = match format {
        Format::Toml => Outline::of_toml(DeTable::parse(text).ok()?.get_ref(), text),
        Format::Yaml => yaml::read(text).ok()?,
    };
    let (mut outline, mut line) = (&root, None);
    for part in key {
        let Some((at, inner)) = outline.keys.get(part) else { break };
        (outline, line) = (inner, Some(*at));
    }
    line
}

/// A key that a YAML table has twice.
pub(super) struct Repeat {
    /// With the tables above it, as in `ai.effort`.
    pub key: String,
    pub earlier_line: usize,
    pub line: usize,
}

pub(super) fn repeated_keys(yaml: &str) -> Vec<Repeat> {
    let mut repeats = yaml::read::<Outline>(yaml).unwrap_or_default().repeats;
    repeats.sort_by_key(|repeat| repeat.line);
    repeats
}

#[derive(Default)]
struct Outline {
    /// The keys of a table, each with its line and its own keys.
    keys: IndexMap<String, (usize, Outline)>,
    /// In this table and below it.
    repeats: Vec<Repeat>,
}

impl Outline {
    fn of_toml(table: &DeTable<'_>, text: &str) -> Self {
        let entries = table.iter().map(|(key, value)| {
            let inner = match value.get_ref() {
                DeValue::Table(table) => Self::of_toml(table, text),
                _ => Self::default(),
            };
            (key.get_ref().to_string(), (line_at(text, key.span().start), inner))
        });
        Self { keys: entries.collect(), repeats: Vec::new() }
    }
}

impl<'de> Deserialize<'de> for Outline {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

macro_rules! leaves {
    ($($method:ident($($value:ty)?)),*) => {
        $(fn $method<E>(self $(, _: $value)?) -> Result<Self, E> { Ok(self) })*
    };
}

impl<'de> Visitor<'de> for Outline {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("any value")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, mut inner)) =
            map.next_entry::<serde_saphyr::Spanned<String>, Self>()?
        {
            let (line, key) = (key.referenced.line() as usize, key.value);
            for repeat in inner.repeats.drain(..) {
                self.repeats.push(Repeat { key: format!("{key}.{}", repeat.key), ..repeat });
            }
            if let Some((earlier_line, _)) = self.keys.insert(key.clone(), (line, inner)) {
                self.repeats.push(Repeat { key, earlier_line, line });
            }
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self, A::Error> {
        IgnoredAny.visit_seq(items).map(|_| self)
    }

    leaves!(
        visit_unit(),
        visit_none(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );
}
