//! The line on which a key of the config stands.

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use toml::de::{DeTable, DeValue};

use super::format::Format;
use crate::files::line_at;

/// The line of `key`, or of as much of its path as is written.
pub(super) fn line_of(text: &str, format: Format, key: &[String]) -> Option<usize> {
    let root = match format {
        Format::Toml => Outline::of_toml(DeTable::parse(text).ok()?.get_ref(), text),
        Format::Yaml => serde_saphyr::from_str(text).ok()?,
    };
    let (mut outline, mut line) = (&root, None);
    for part in key {
        let Some((at, inner)) = outline.0.get(part) else { break };
        (outline, line) = (inner, Some(*at));
    }
    line
}

/// The keys of a table, each with its line and its own keys.
#[derive(Default)]
struct Outline(IndexMap<String, (usize, Outline)>);

impl Outline {
    fn of_toml(table: &DeTable<'_>, text: &str) -> Self {
        let entries = table.iter().map(|(key, value)| {
            let inner = match value.get_ref() {
                DeValue::Table(table) => Self::of_toml(table, text),
                _ => Self::default(),
            };
            (key.get_ref().to_string(), (line_at(text, key.span().start), inner))
        });
        Self(entries.collect())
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
        while let Some((key, inner)) = map.next_entry::<serde_saphyr::Spanned<String>, Self>()? {
            self.0.insert(key.value, (key.referenced.line() as usize, inner));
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
