//! What one wade command did.

use std::collections::BTreeSet;
use std::process::{Child, Output};

use serde_json::Value;

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
    }
}

/// Waits for the command to end.
impl From<Child> for Outcome {
    fn from(child: Child) -> Self {
        child.wait_with_output().unwrap().into()
    }
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn stdout_has(self, text: &str) -> Self {
        assert!(self.out.contains(text), "no {text:?} on stdout:\n{}\n{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn stderr_has(self, text: &str) -> Self {
        assert!(self.err.contains(text), "no {text:?} on stderr:\n{}\n{}", self.err, self.out);
        self
    }

    /// What an older kernel cannot confine is said by every run, and does not count.
    #[track_caller]
    pub fn warns_of_nothing(self) -> Self {
        let mut said = self.err.lines().filter(|line| !line.starts_with("warning: on this system"));
        assert!(!said.any(|line| line.contains("warning")), "{}", self.err);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out)
            .unwrap_or_else(|error| panic!("{error} in\n{}\n{}", self.out, self.err))
    }

    /// A text field of a task in the JSON summary.
    #[track_caller]
    pub fn task(&self, id: &str, field: &str) -> String {
        let json = self.json();
        let task = json["tasks"]
            .as_array()
            .unwrap()
            .iter()
            .find(|task| task["id"] == id)
            .expect("the task is listed");
        task[field].as_str().unwrap_or_default().to_owned()
    }

    /// The statuses of the nodes of one kind, but for `skipped`, joined by spaces.
    #[track_caller]
    pub fn statuses(&self, kind: &str) -> String {
        let json = self.json();
        let nodes = json["nodes"].as_array().unwrap().iter().filter(|node| node["kind"] == kind);
        let statuses: BTreeSet<_> = nodes
            .filter_map(|node| node["status"].as_str())
            .filter(|it| *it != "skipped")
            .collect();
        Vec::from_iter(statuses).join(" ")
    }
}
