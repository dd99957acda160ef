//! How an agent that may write ends: with a summary and replies, a question, or a refusal.

use serde_json::{Value, json};

use super::Reply;
use super::answer::{object_schema, split};

const KEYS: [&str; 4] = ["summary", "question", "declined", "threads"];

/// Why an agent has stopped short, in its own words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Question(String),
    Declined(String),
}

impl Stop {
    pub fn words(&self) -> &str {
        let (Self::Question(words) | Self::Declined(words)) = self;
        words
    }
}

/// The JSON Schema that tools are asked to follow. A strict API takes no optional key.
pub fn schema() -> Value {
    let thread = object_schema(
        json!({"id": {"type": "string"}, "reply": {"type": "string"}, "resolved": {"type": "boolean"}}),
    );
    object_schema(json!({
        "summary": {"type": "string", "description": "What you did."},
        "question": {"type": ["string", "null"], "description": "Null, unless you cannot go on without an answer."},
        "declined": {"type": ["string", "null"], "description": "Null, unless the task should not be done: then why."},
        "threads": {"type": "array", "items": thread, "description": "Empty, unless you were given comments to answer."},
    }))
}

/// The same for a tool that holds the model to it, where a key that is left out is no mistake.
pub fn lenient_schema() -> Value {
    let mut schema = schema();
    schema["required"] = json!([]);
    schema
}

impl Reply {
    pub fn stop(&self) -> Option<Stop> {
        let words = |key: &str| {
            let words = self.answer.as_ref()?[key].as_str()?.trim();
            // Models write these where they mean null.
            let is_blank = ["", "null", "none", "n/a", "false"]
                .iter()
                .any(|it| words.eq_ignore_ascii_case(it));
            (!is_blank).then(|| words.to_owned())
        };
        words("question").map(Stop::Question).or(words("declined").map(Stop::Declined))
    }

    /// Takes the report from the structured output or, failing that, off the end of the last message.
    pub(super) fn read_report(&mut self) {
        if let Some((prose, report)) = split(&self.summary).filter(|(_, it)| is_report(it)) {
            let prose = prose.trim_end().trim_end_matches("```json").trim_end_matches("```");
            self.summary = prose.trim_end().to_owned();
            self.answer.get_or_insert(report);
        }
        let summary = self.answer.as_ref().and_then(|answer| answer["summary"].as_str());
        if let Some(summary) = summary.filter(|it| !it.trim().is_empty()) {
            self.summary = summary.to_owned();
        }
    }
}

fn is_report(answer: &Value) -> bool {
    answer
        .as_object()
        .is_some_and(|it| !it.is_empty() && it.keys().all(|key| KEYS.contains(&key.as_str())))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(message: &str) -> (Option<Stop>, String) {
        let mut reply = Reply { summary: message.into(), ..Reply::default() };
        reply.read_report();
        (reply.stop(), reply.summary)
    }

    #[test]
    fn a_report_counts_only_at_the_end_and_leaves_the_summary() {
        let asked = Some(Stop::Question("CSV?".into()));
        assert_eq!(
            read("I read it.\n```json\n{\"question\": \"CSV?\"}\n```"),
            (asked, "I read it.".into())
        );
        assert_eq!(
            read(r#"{"summary": "Done.", "question": "None", "declined": null}"#),
            (None, "Done.".into())
        );
        for message in [
            "{\"question\": \"CSV?\"}\nis what the API takes.",
            "It takes:\n{\"question\": \"a\", \"id\": 1}",
        ] {
            assert_eq!(read(message), (None, message.into()));
        }
    }
}
