//! Text for a tracker that keeps rich text, and that acts on the keys of its tasks.

use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

use crate::markdown::outline;
use crate::text::BREAK;

/// `text` with each of wade's hidden markers as a line of code, since rich text has no comments.
pub fn with_visible_markers(text: &str) -> String {
    respell(text, |line| {
        let marker = line.strip_prefix("<!-- wade:")?.strip_suffix(" -->")?;
        Some(format!("`wade:{marker}`"))
    })
}

/// The reverse of [`with_visible_markers`].
pub fn with_hidden_markers(text: &str) -> String {
    respell(text, |line| {
        let marker = line.strip_prefix("`wade:")?.strip_suffix('`')?;
        (!marker.contains(['`', '>'])).then(|| format!("<!-- wade:{marker} -->"))
    })
}

fn respell(text: &str, spelling: impl Fn(&str) -> Option<String>) -> String {
    let mut respelled = text.to_owned();
    for line in Vec::from_iter(outline::lines(text)).into_iter().rev() {
        if let Some(new) = spelling(line.text) {
            respelled.replace_range(line.range.start..line.range.start + line.text.len(), &new);
        }
    }
    respelled
}

/// An agent's text, in which no key links or closes a task and nothing mentions a person.
///
/// A key of `project` counts in any case, as it does to the trackers.
pub fn without_keys(text: &str, project: &str) -> String {
    static KEY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([A-Za-z][A-Za-z0-9]*)-(\d)").expect("the pattern is valid"));
    let broken = KEY.replace_all(text, |key: &Captures<'_>| {
        let is_key = key[1].eq_ignore_ascii_case(project) || !key[1].contains(char::is_lowercase);
        if is_key { format!("{}{BREAK}-{}", &key[1], &key[2]) } else { key[0].to_owned() }
    });
    broken.replace("[~", &format!("[{BREAK}~")).replace("/profiles/", &format!("/pro{BREAK}files/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markers_show_and_hide_again_but_not_in_code() {
        let text = "A.\n\n<!-- wade:deps:start -->\n\n```\n`wade:x`\n```\n\n<!-- wade:deps:end -->";
        let visible = with_visible_markers(text);
        assert_eq!(visible, "A.\n\n`wade:deps:start`\n\n```\n`wade:x`\n```\n\n`wade:deps:end`");
        assert_eq!(with_hidden_markers(&visible), text);
    }

    #[test]
    fn keys_and_mentions_lose_their_powers() {
        let text = "Fixes OPS-7, eng-8, https://t.test/issue/ENG-9 for [~me], in step-2.";
        assert_eq!(
            without_keys(text, "ENG").replace(BREAK, "|"),
            "Fixes OPS|-7, eng|-8, https://t.test/issue/ENG|-9 for [|~me], in step-2."
        );
    }
}
