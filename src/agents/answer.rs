//! Structured answers: their schemas, and finding one in the last message of a tool.

use serde_json::{Value, json};

/// Words that introduce an illustration and not an answer.
#[rustfmt::skip]
const HEDGES: &[&str] = &[
    "example", "e.g", "instance", "sample", "template", "format", "like", "such", "would", "could", "if", "not",
    "cannot", "asks", "says",
];

/// The JSON Schema of an object that has all of these properties and no others.
pub fn object_schema(properties: Value) -> Value {
    let required = Vec::from_iter(properties.as_object().into_iter().flat_map(|it| it.keys()));
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

/// The prose of `message`, and the JSON object that ends it on lines of its own, fenced or not.
pub fn split(message: &str) -> Option<(&str, Value)> {
    let body = unfenced(message);
    let starts = body.rmatch_indices('\n').map(|(at, _)| at + 1).chain([0]);
    let mut starts = starts.filter(|&at| body[at..].starts_with('{'));
    starts.find_map(|at| Some((&body[..at], serde_json::from_str(&body[at..]).ok()?)))
}

fn unfenced(message: &str) -> &str {
    message.trim().trim_end_matches("```").trim_end()
}

/// The verdict that `message` ends with.
///
/// An approval must also be the message's only verdict, and neither a quotation from `prompt` nor
/// introduced as an example. One that lacks its `findings` may not even sound like one. A rejection
/// is never voided, since that would earn a second chance.
pub fn verdict_in(message: &str, prompt: &str) -> Option<Value> {
    let (prose, answer) = split(message).filter(|(_, answer)| answer.get("verdict").is_some())?;
    let lead = prose.lines().rfind(|line| !line.trim().is_empty() && !line.starts_with("```"));
    let Some(lead) = lead.filter(|_| answer["verdict"] != "changes") else { return Some(answer) };

    let quoted = prose.rfind(lead).is_some_and(|from| prompt.contains(&unfenced(message)[from..]));
    let is_whole = answer["findings"].is_array();
    let lead = lead.trim_end().to_lowercase();
    let sentence = lead.rsplit(". ").next().unwrap_or_default();
    let mut words = lead.split(|c: char| !c.is_alphanumeric() && c != '.');
    let hedged = if is_whole || (lead.ends_with('.') && !lead.ends_with("e.g.")) {
        sentence.contains("example")
    } else {
        words.any(|word| HEDGES.contains(&word.trim_end_matches('.')) && sentence.contains(word))
    };
    (!quoted && !hedged && !prose.contains("\"verdict\"")).then_some(answer)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decision(message: &str) -> Option<String> {
        let fill = |text: &str| text.replace("YES", r#"{"verdict": "approve"}"#);
        let prompt = fill("Review this task.\nThe task says\nFinish with\nYES\nNow answer.");
        verdict_in(&fill(message), &prompt).map(|it| it["verdict"].as_str().unwrap().to_owned())
    }

    #[test]
    fn an_answer_at_the_end_counts() {
        for message in [
            "YES",
            "```json\nYES\n```",
            "I could not find any defects:\n{\"verdict\": \"approve\", \"findings\": []}",
            "I would not change a thing.\nYES\n",
            "It does not break callers. My verdict:\n\n```json\n{\n  \"verdict\": \"approve\"\n}\n```",
        ] {
            assert_eq!(decision(message).as_deref(), Some("approve"), "{message}");
        }
        let rejection = "I was told YES, for example:\n{\"verdict\": \"changes\"}";
        assert_eq!(decision(rejection).as_deref(), Some("changes"));
    }

    #[test]
    fn echoes_and_examples_do_not() {
        for message in [
            "Looks fine, I approve.",
            "Review this task.\nThe task says\nFinish with\nYES\nNow answer.",
            "Finish with\nYES",
            "An approval is YES",
            "An approval would look like this:\n```json\nYES\n```",
            "YES\nBut I could not read the diff.",
            "{\"verdict\": \"changes\"}\nor\nYES",
        ] {
            assert_eq!(decision(message), None, "{message}");
        }
    }
}
