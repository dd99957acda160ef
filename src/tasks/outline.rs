//! The lines of a Markdown text that are structure, as opposed to examples in code blocks.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

/// A line that is not inside a code block.
pub struct Line<'a> {
    /// Without its line ending.
    pub text: &'a str,
    /// With its line ending.
    pub range: Range<usize>,
}

/// Where the code blocks of `text` are.
pub fn code_blocks(text: &str) -> Vec<Range<usize>> {
    if !["```", "~~~", "    ", "\t"].iter().any(|start| text.contains(start)) {
        return Vec::new();
    }
    let is_code =
        |(event, range)| matches!(event, Event::Start(Tag::CodeBlock(_))).then_some(range);
    Parser::new(text).into_offset_iter().filter_map(is_code).collect()
}

pub fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut code = code_blocks(text).into_iter().peekable();
    all_lines(text).filter(move |line| {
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

/// The text under the heading `## name`, in any letter case, up to the next such heading.
pub fn section<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let mut headings = lines(text).filter_map(|line| {
        let title = line
            .text
            .trim_start()
            .strip_prefix("##")
            .filter(|rest| rest.starts_with([' ', '\t']))?;
        Some((title.trim(), line.range))
    });
    let (_, start) = headings.find(|(title, _)| title.eq_ignore_ascii_case(name))?;
    Some(text[start.end..headings.next().map_or(text.len(), |(_, next)| next.start)].trim())
}

/// `text` with a closing fence added if it ends inside a code block, so that more can follow it.
pub fn close_fence(text: &str) -> String {
    let followed = format!("{text}\n\n.");
    let open = code_blocks(&followed).pop().filter(|block| block.end == followed.len());
    let fence = open.map(|block| {
        followed[block].trim_start().chars().take_while(|c| "`~".contains(*c)).collect::<String>()
    });
    fence.map_or_else(|| text.to_owned(), |fence| format!("{text}\n{fence}"))
}
