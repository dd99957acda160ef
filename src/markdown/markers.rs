//! Lines between two markers in a file, which prove that wade or wade-cli wrote them.

use std::ops::Range;

use super::outline;

pub struct Markers {
    pub start: &'static str,
    pub end: &'static str,
}

/// What wade-cli adds to `AGENTS.md` and `CLAUDE.md`.
pub const POINTER: Markers =
    Markers { start: "<!-- wade:pointer:start -->", end: "<!-- wade:pointer:end -->" };
/// What wade-cli adds to `.gitignore`.
pub const IGNORES: Markers = Markers { start: "# wade:worktree:start", end: "# wade:worktree:end" };

impl Markers {
    /// The marked parts of `text`. A marker that lacks its partner, or is an example, marks nothing.
    fn spans(&self, text: &str) -> Vec<Range<usize>> {
        let (mut spans, mut open) = (Vec::new(), None);
        for line in outline::lines(text) {
            if line.text.starts_with(self.start) {
                open = Some(line.range.start);
            } else if let Some(start) = open.take_if(|_| line.text == self.end) {
                spans.push(start..line.range.end);
            }
        }
        spans
    }

    /// Takes the marked lines out of `text`, and returns them.
    pub fn take_from(&self, text: &mut String) -> String {
        let spans = self.spans(text);
        let taken = spans.iter().map(|span| &text[span.clone()]).collect();
        for span in spans.into_iter().rev() {
            text.replace_range(span, "");
        }
        taken
    }
}
