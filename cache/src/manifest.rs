//! The named inputs of a step, which give both its key and the explanation of a miss.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{Digest, FORMAT};

/// Everything that decides the result of a step.
///
/// Values are stored in the clear: put in the [`Digest`] of anything private or large.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    kind: String,
    fields: BTreeMap<String, String>,
}

/// A field that differs between two manifests. `None` means that the field is absent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    /// The field's name.
    pub field: String,
    /// Its earlier value.
    pub before: Option<String>,
    /// Its present value.
    pub after: Option<String>,
}

impl Manifest {
    /// A manifest with no fields. Steps of different kinds never share a key.
    pub fn new(kind: impl Into<String>) -> Self {
        Self { kind: kind.into(), fields: BTreeMap::new() }
    }

    /// Sets a field. The order of setting does not affect the key.
    pub fn with(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.fields.insert(name.into(), value.to_string());
        self
    }

    /// Sets several fields.
    pub fn with_all(
        self,
        fields: impl IntoIterator<Item = (impl Into<String>, impl ToString)>,
    ) -> Self {
        fields.into_iter().fold(self, |manifest, (name, value)| manifest.with(name, value))
    }

    /// The kind of step.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    /// Every field, by name.
    pub fn fields(&self) -> &BTreeMap<String, String> {
        &self.fields
    }

    /// The value of a field.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.fields.get(name).map(String::as_str)
    }

    /// The hash of the format version, the kind and every field.
    pub fn key(&self) -> Digest {
        let format = format!("wade-manifest/{FORMAT}");
        let fields = self.fields.iter().flat_map(|(name, value)| [name, value]);
        Digest::of_parts([&format, &self.kind].into_iter().chain(fields))
    }

    /// The fields that differ from `earlier`, by name.
    pub fn diff(&self, earlier: &Self) -> Vec<Change> {
        let names: BTreeSet<_> = self.fields.keys().chain(earlier.fields.keys()).collect();
        let change = |name: &String| Change {
            field: name.clone(),
            before: earlier.fields.get(name).cloned(),
            after: self.fields.get(name).cloned(),
        };
        names.into_iter().filter(|name| self.get(name) != earlier.get(name)).map(change).collect()
    }
}
