//! A reviewer's answer. Nothing but a valid one counts as a review.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::answer::object_schema;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Approve,
    Changes,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub message: String,
    pub path: Option<String>,
    pub line: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    pub verdict: Decision,
    pub findings: Vec<Finding>,
}

impl Verdict {
    /// The JSON Schema that tools are asked to follow.
    pub fn schema() -> Value {
        let mut finding = object_schema(json!({
            "message": {"type": "string"},
            "path": {"type": ["string", "null"]},
            "line": {"type": ["integer", "null"]},
        }));
        finding["required"] = json!(["message"]);
        object_schema(json!({
            "verdict": {"type": "string", "enum": ["approve", "changes"]},
            "findings": {"type": "array", "items": finding},
        }))
    }

    /// The decision must be exact. Findings are read generously, so that a sloppy one cannot void
    /// a rejection and earn the change a second chance.
    pub fn from_answer(answer: &Value) -> Option<Self> {
        let verdict = Decision::deserialize(answer.get("verdict")?).ok()?;
        let finding = |item: &Value| {
            let message = item["message"]
                .as_str()
                .or(item.as_str())
                .map_or_else(|| item.to_string(), str::to_owned);
            let path = item["path"].as_str().map(str::to_owned);
            Finding {
                message: text::start_of(&message, 16 << 10),
                path,
                line: item["line"].as_u64(),
            }
        };
        let mut findings: Vec<_> =
            answer["findings"].as_array().into_iter().flatten().take(200).map(finding).collect();
        if verdict == Decision::Changes && findings.is_empty() {
            findings.push(finding(
                &answer["summary"].as_str().unwrap_or("The reviewer gave no reason.").into(),
            ));
        }
        Some(Self { verdict, findings })
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.path, self.line) {
            (Some(path), Some(line)) => write!(f, "{path}:{line}: {}", self.message),
            (Some(path), None) => write!(f, "{path}: {}", self.message),
            (None, _) => f.write_str(&self.message),
        }
    }
}

impl Finding {
    /// Findings as a Markdown list.
    pub fn list<'a>(findings: impl IntoIterator<Item = &'a Self>) -> String {
        text::join(findings.into_iter().map(|finding| format!("- {finding}")), "\n")
    }
}
