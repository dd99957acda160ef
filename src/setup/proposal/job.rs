//! A job of a project's CI, whichever service runs it.

use indexmap::IndexMap;
use serde_json::Value;

/// What a job is for if it is no test of a change, going by its name.
#[rustfmt::skip]
const OTHER_PURPOSES: &[&str] = &[
    "deploy", "publish", "release", "preview", "pages", "bench", "benchmark", "benchmarks",
    "codspeed", "fuzz", "codeql", "nightly", "canary", "msrv", "miri", "minimal", "downstream",
    "autofix", "reproducible",
];

/// A variable has no value where only the CI service knows it.
pub type Variables = IndexMap<String, Option<String>>;

#[derive(Default)]
pub struct Job {
    /// The file that defines it.
    pub origin: String,
    pub steps: Vec<Step>,
    /// Whether it repeats a job for another row of its matrix.
    pub is_further_row: bool,
    /// Whether CI starts a database or the like for it.
    pub has_services: bool,
    /// Whether it is handed what an earlier job built.
    pub takes_artifacts: bool,
    /// What it hands on.
    pub artifacts: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Step {
    pub name: String,
    pub script: String,
    pub directory: String,
    /// Those of the step itself, and those that it inherits.
    pub own: Variables,
    pub inherited: Variables,
}

pub fn has_other_purpose(name: &str) -> bool {
    name.to_lowercase().split(|c: char| !c.is_alphanumeric()).any(|it| OTHER_PURPOSES.contains(&it))
}

/// A scalar as CI would put it into a command.
pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// The items of a list, or a lone value.
pub fn each(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}
