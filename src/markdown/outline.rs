//! The lines of a Markdown text that are structure, as opposed to examples in code blocks.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag};

pub struct Line<'a> {
    /// Without its line ending.
    pub text: &'a str,
    /// With its line ending.
    pub range: Range<usize>,
}

impl<'a> Line<'a> {
    /// Its words, if it is a heading with exactly these marks, such as `##`.
    pub fn heading(&self, marks: &str) -> Option<&'a str> {
        let rest = self.text.trim_start().strip_prefix(marks)?;
        rest.starts_with(char::is_whitespace).then(|| rest.trim_start())
    }
}

/// Where the code blocks of `text` are.
pub fn code_blocks(text: &str) -> Vec<Range<usize>> {
    if !["```", "~~~", "    ", "\t"].iter().any(|start| text.contains(start)) {
        return Vec::new();
    }
    let is_code =
        |(event, range)| matches!(event, Event::Start(Tag::CodeBlock(_))).then_some(range);
    // HTML that is never closed would hide every fence below it, even those of other tasks.
    Parser::new(&text.replace('<', "x")).into_offset_iter().filter_map(is_code).collect()
}

pub fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    numbered_lines(text).map(|(_, line)| line)
}

/// Like [`lines`], each with how many lines of any kind stand above it.
pub fn numbered_lines(text: &str) -> impl Iterator<Item = (usize, Line<'_>)> {
    let mut code = code_blocks(text).into_iter().peekable();
    all_lines(text).enumerate().filter(move |(_, line)| {
        while code.next_if(|block| block.end <= line.range.start).is_some() {}
        code.peek().is_none_or(|block| line.range.end <= block.start)
    })
}

/// Every line, in a code block or not.
pub fn all_lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    text.split_inclusive('\n').scan(0, |start, line| {
        let range = *start..*start + line.len();
        *start = range.end;
        Some(Line { text: line.trim_end(), range })
    })
}

/// `text` without the blank lines at its start and the space at its end.
pub fn trim(text: &str) -> &str {
    let first = all_lines(text).find(|line| !line.text.is_empty());
    first.map_or("", |line| text[line.range.start..].trim_end())
}

/// The text under the heading `## name`, however its words are styled, up to the next such heading.
pub fn section<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let mut headings = lines(text).filter_map(|line| Some((line.heading("##")?, line.range)));
    let words = |title: &str| {
        let words = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        words.map(str::to_lowercase).collect::<Vec<_>>()
    };
    let (_, start) = headings.find(|(title, _)| words(title) == words(name))?;
    Some(text[start.end..headings.next().map_or(text.len(), |(_, next)| next.start)].trim())
}

/// `text` with every box of its checklists empty.
pub fn untick(text: &str) -> String {
    let mut unticked = text.to_owned();
    if text.contains("[x]") || text.contains("[X]") {
        for (event, range) in Parser::new_ext(text, Options::ENABLE_TASKLISTS).into_offset_iter() {
            if event == Event::TaskListMarker(true) {
                unticked.replace_range(range.end - 2..range.end - 1, " ");
            }
        }
    }
    unticked
}

/// `text` with a closing fence added if it ends inside a code block, so that more can follow it.
pub fn close_fence(text: &str) -> String {
    let followed = format!("{text}\n\n.");
    let open = code_blocks(&followed).pop().filter(|block| block.end == followed.len());
    let fence = open.map(|block| {
        let opening = followed[block].trim_start();
        opening
            .chars()
            .take_while(|&c| "`~".contains(c) && opening.starts_with(c))
            .collect::<String>()
    });
    fence.map_or_else(|| text.to_owned(), |fence| format!("{text}\n{fence}"))
}
