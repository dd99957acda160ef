//! Plain notes: what a knowledge file holds above its first entry.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

use crate::markdown::outline;

/// A paragraph or a list item, with the code that follows it.
pub struct Note<'a> {
    /// The line of the heading that it stands under.
    pub heading: &'a str,
    pub text: &'a str,
}

pub fn notes(file: &str) -> Vec<Note<'_>> {
    let first_entry = outline::lines(file).find(|line| line.heading("##").is_some());
    let text = &file[..first_entry.map_or(file.len(), |line| line.range.start)];
    let mut found: Vec<(&str, Range<usize>)> = Vec::new();
    let (mut heading, mut read_to) = ("", 0);
    for (event, range) in Parser::new(text).into_offset_iter() {
        let Event::Start(tag) = event else { continue };
        if range.start < read_to || matches!(tag, Tag::List(_)) {
            continue;
        }
        read_to = range.end;
        match (tag, found.last_mut()) {
            (Tag::Heading { .. }, _) => heading = text[range].trim(),
            (Tag::CodeBlock(_), Some((above, note))) if *above == heading => note.end = range.end,
            _ => found.push((heading, range)),
        }
    }
    let mut notes: Vec<_> = found
        .into_iter()
        .map(|(heading, range)| Note { heading, text: text[range].trim_end() })
        .collect();
    if notes.first().is_some_and(is_prelude) {
        notes.remove(0);
    }
    notes
}

/// What wade and wade-cli put at the top of a new file.
fn is_prelude(note: &Note<'_>) -> bool {
    note.heading == "# Project Knowledge" && note.text.contains("`wade knowledge ")
}
