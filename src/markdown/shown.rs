//! A Markdown text as its reader sees it: lines of words, without markup, comments or examples.

use std::sync::LazyLock;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use regex_lite::Regex;

/// One line on the page.
#[derive(Debug, PartialEq, Eq)]
pub struct ShownLine {
    /// Its words with single spaces between them.
    pub text: String,
    /// Where it starts in the source.
    pub offset: usize,
    pub role: Role,
    /// How many lists it is in.
    pub depth: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Heading,
    /// The first line of a list item without a box.
    Item,
    Box {
        is_ticked: bool,
    },
    /// A table's row, with `: ` between its cells.
    Row,
    Prose,
}

/// The lines of `source`. A link is its address where `keeps_address` says so, and else its words.
pub fn lines(source: &str, keeps_address: impl Fn(&str) -> bool) -> Vec<ShownLine> {
    let source = &with_plain_spaces(source);
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS | Options::ENABLE_STRIKETHROUGH;
    let mut page = Page { lines: Vec::new(), open: None, role: Role::Prose, depth: 0 };
    let mut events = Parser::new_ext(source, options).into_offset_iter();
    while let Some((event, range)) = events.next() {
        let mut skip_to = |end: TagEnd| {
            events.by_ref().find(|(event, _)| *event == Event::End(end));
        };
        match event {
            Event::Text(text) => page.write(&text, range.start),
            // Code of several words is an example, and a single word is only emphasised.
            Event::Code(code) if code.contains(' ') => page.write("…", range.start),
            Event::Code(code) => page.write(&code, range.start),
            Event::InlineHtml(tag) if tag.to_lowercase().starts_with("<br") => page.end_line(),
            Event::SoftBreak | Event::HardBreak => page.end_line(),
            Event::TaskListMarker(is_ticked) => page.role = Role::Box { is_ticked },
            Event::Start(Tag::Link { dest_url, .. }) if keeps_address(&dest_url) => {
                page.write(&format!(" {dest_url} "), range.start);
                skip_to(TagEnd::Link);
            }
            Event::Start(tag @ (Tag::Strikethrough | Tag::Image { .. })) => skip_to(tag.to_end()),
            Event::Start(Tag::CodeBlock(kind)) => {
                if kind == CodeBlockKind::Indented {
                    page.write_indented_boxes(&source[range.clone()], range.start);
                }
                skip_to(TagEnd::CodeBlock);
            }
            Event::Start(Tag::HtmlBlock) => page.write_html(&source[range.clone()], range.start),
            Event::Start(Tag::Heading { .. }) => page.begin(Role::Heading),
            Event::Start(Tag::Item) => page.begin(Role::Item),
            Event::Start(Tag::TableHead | Tag::TableRow) => page.begin(Role::Row),
            Event::Start(Tag::TableCell) if page.open.is_some() => page.write(": ", range.start),
            Event::Start(Tag::List(_)) => {
                page.begin(Role::Prose);
                page.depth += 1;
            }
            Event::End(TagEnd::List(_)) => page.depth -= 1,
            Event::End(
                TagEnd::Paragraph
                | TagEnd::Heading(_)
                | TagEnd::Item
                | TagEnd::TableHead
                | TagEnd::TableRow,
            ) => page.end_line(),
            _ => {}
        }
    }
    page.lines
}

/// A no-break space after a bullet or a box would keep it from being one. Two spaces take as many
/// bytes, and at the start of a line they could make code.
fn with_plain_spaces(source: &str) -> String {
    let mut plain = String::with_capacity(source.len());
    for c in source.chars() {
        if c == '\u{a0}' && plain.ends_with(|last: char| !last.is_whitespace()) {
            plain += "  ";
        } else {
            plain.push(c);
        }
    }
    plain
}

struct Page {
    lines: Vec<ShownLine>,
    /// The offset and the text of the line that is being written.
    open: Option<(usize, String)>,
    role: Role,
    depth: usize,
}

impl Page {
    fn write(&mut self, text: &str, offset: usize) {
        let is_invisible =
            |c| matches!(c, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' | '\u{ad}');
        let (_, line) = self.open.get_or_insert((offset, String::new()));
        line.extend(text.chars().filter(|&c| !is_invisible(c)));
    }

    fn begin(&mut self, role: Role) {
        self.end_line();
        self.role = role;
    }

    fn end_line(&mut self) {
        if let Some((offset, text)) = self.open.take() {
            let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
            if !text.is_empty() {
                self.lines.push(ShownLine { text, offset, role: self.role, depth: self.depth });
            }
        }
        self.role = Role::Prose;
    }

    /// An indented checklist is a code block to Markdown, and a checklist to its author.
    fn write_indented_boxes(&mut self, code: &str, offset: usize) {
        for line in super::outline::all_lines(code) {
            let item = line.text.trim_start().strip_prefix(['-', '*', '+']).unwrap_or_default();
            let Some((tick @ ("[ ]" | "[x]" | "[X]"), text)) =
                item.trim_start().split_at_checked(3)
            else {
                continue;
            };
            self.begin(Role::Box { is_ticked: tick != "[ ]" });
            self.write(&text.replace(['`', '*'], ""), offset + line.range.start);
            self.end_line();
        }
    }

    /// What stands between the tags of a block such as `<details>`.
    fn write_html(&mut self, html: &str, offset: usize) {
        static UNSEEN: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?s)<!--.*?(?:-->|$)|<pre\b.*?(?:</pre>|$)|</?[a-zA-Z][^>]*>")
                .expect("the pattern is valid")
        });
        // Blanks keep each line where it was.
        let text = UNSEEN.replace_all(html, |unseen: &regex_lite::Captures<'_>| {
            unseen[0].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect::<String>()
        });
        for line in super::outline::all_lines(&text) {
            self.write(&line.text.replace("&nbsp;", " "), offset + line.range.start);
            self.end_line();
        }
    }
}
