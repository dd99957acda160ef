//! The Atlassian Document Format, in which Jira keeps text, to and from Markdown.

mod read;
#[cfg(test)]
mod tests;
mod write;

use serde_json::{Value, json};

use crate::markdown::outline;
use crate::tasks::rich_text;

/// A document, or null, as Markdown.
pub fn markdown(document: &Value) -> String {
    rich_text::with_hidden_markers(&read::blocks(document))
}

/// `markdown` as a document.
///
/// Markdown cannot hold panels, attachments or mentions. So each block of `old` whose text is still
/// there is kept as it is stored, and only the rest is converted.
pub fn document(markdown: &str, old: &Value) -> Value {
    let text = rich_text::with_visible_markers(&markdown.replace("\r\n", "\n"));
    let code = outline::code_blocks(&text);
    let (mut content, mut done) = (Vec::new(), 0);
    let mut follows_kept = false;
    for block in read::children(old) {
        let words = read::block(block);
        let is_whole = |&at: &usize| {
            let (before, after) = (&text[..at], &text[at + words.len()..]);
            (before.trim().is_empty() || before.ends_with("\n\n"))
                && (after.trim().is_empty() || after.starts_with("\n\n"))
                && !code.iter().any(|code| code.start < at && at < code.end)
        };
        if words.is_empty() {
            content.extend(follows_kept.then(|| block.clone()));
            continue;
        }
        let found = text[done..].match_indices(&words).map(|(at, _)| done + at).find(is_whole);
        follows_kept = found.is_some();
        if let Some(at) = found {
            content.extend(write::blocks(&text[done..at]));
            content.push(block.clone());
            done = at + words.len();
        }
    }
    content.extend(write::blocks(&text[done..]));
    json!({"type": "doc", "version": 1, "content": content})
}
