//! A document's nodes as Markdown. One of an unknown type gives its children, its text or its address.

use jiff::Timestamp;
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use serde_json::Value;

use super::write::OPTIONS;
use crate::text;

pub fn children(node: &Value) -> &[Value] {
    node["content"].as_array().map_or(&[], Vec::as_slice)
}

fn kind(node: &Value) -> &str {
    node["type"].as_str().unwrap_or_default()
}

fn attribute<'a>(node: &'a Value, name: &str) -> &'a str {
    node["attrs"][name].as_str().unwrap_or_default()
}

/// The children of `node`, with a blank line between them.
pub fn blocks(node: &Value) -> String {
    text::join(children(node).iter().map(block).filter(|it| !it.is_empty()), "\n\n")
}

pub fn block(node: &Value) -> String {
    match kind(node) {
        "paragraph" | "caption" => inlines(children(node)),
        "heading" => {
            let level = node["attrs"]["level"].as_u64().unwrap_or(1).clamp(1, 6) as usize;
            format!("{} {}", "#".repeat(level), inlines(children(node)).replace('\n', " "))
        }
        "codeBlock" => {
            let code: String = children(node).iter().filter_map(|it| it["text"].as_str()).collect();
            let fence = "`".repeat(3.max(most_backticks(&code) + 1));
            format!("{fence}{}\n{code}\n{fence}", attribute(node, "language"))
        }
        "bulletList" | "orderedList" | "taskList" | "decisionList" => list(node),
        "blockquote" | "panel" => text::join(
            blocks(node).lines().map(|line| format!("> {line}").trim_end().to_owned()),
            "\n",
        ),
        "rule" => "---".into(),
        "table" => table(node),
        "expand" | "nestedExpand" if !attribute(node, "title").is_empty() => {
            format!("**{}**\n\n{}", escaped(attribute(node, "title")), blocks(node))
        }
        _ if children(node).first().is_some_and(|it| kind(it) == "text") => inlines(children(node)),
        _ if children(node).is_empty() => leaf(node),
        _ => blocks(node),
    }
}

fn list(node: &Value) -> String {
    let first = node["attrs"]["order"].as_u64().unwrap_or(1);
    let item = |(at, item): (usize, &Value)| {
        let is_done = attribute(item, "state") == "DONE";
        let (bullet, words) = match kind(item) {
            // A list of tasks holds its sublists itself.
            "taskList" => return format!("  {}", list(item).replace('\n', "\n  ")),
            "taskItem" | "blockTaskItem" => {
                let words =
                    if kind(item) == "taskItem" { inlines(children(item)) } else { blocks(item) };
                ("- ".to_owned(), format!("[{}] {words}", if is_done { 'x' } else { ' ' }))
            }
            "decisionItem" => ("- ".to_owned(), inlines(children(item))),
            _ if kind(node) == "orderedList" => {
                (format!("{}. ", first.saturating_add(at as u64)), item_blocks(item))
            }
            _ => ("- ".to_owned(), item_blocks(item)),
        };
        let indent = " ".repeat(bullet.len());
        let mut lines = words.split('\n');
        let first = format!("{bullet}{}", lines.next().unwrap_or_default());
        let rest = lines
            .map(|line| if line.is_empty() { String::new() } else { format!("{indent}{line}") });
        text::join([first].into_iter().chain(rest), "\n")
    };
    text::join(children(node).iter().enumerate().map(item), "\n")
}

/// A sublist follows its item's words without a blank line, if Markdown allows that.
fn item_blocks(item: &Value) -> String {
    let mut words = String::new();
    for child in children(item) {
        let starts_at_once = kind(child).ends_with("List")
            && child["attrs"]["order"].as_u64().is_none_or(|first| first == 1);
        if !words.is_empty() {
            words += if starts_at_once { "\n" } else { "\n\n" };
        }
        words += &block(child);
    }
    words
}

fn table(node: &Value) -> String {
    let cell = |cell: &Value| blocks(cell).replace('|', "\\|").replace('\n', "<br>");
    let row = |row: &Value| format!("| {} |", text::join(children(row).iter().map(cell), " | "));
    let mut rows: Vec<_> = children(node).iter().map(row).collect();
    let widths = children(node).iter().map(|row| children(row).len());
    if let (Some(first), Some(most)) = (widths.clone().next(), widths.max()) {
        // Cells beyond the width of the first row would not be shown.
        rows[0] += &" |".repeat(most - first);
        rows.insert(1, format!("|{}", " --- |".repeat(most)));
    }
    rows.join("\n")
}

/// A mark stays open for as long as the nodes have it, so that neighbours share its signs.
fn inlines(nodes: &[Value]) -> String {
    let (mut out, mut open) = (String::new(), Vec::<(&str, String)>::new());
    let close_from = |out: &mut String, open: &mut Vec<(&str, String)>, depth: usize| {
        // Emphasis that ends in a space is none.
        let spaces = out.split_off(out.trim_end().len());
        open.drain(depth..).rev().for_each(|(_, closing)| *out += &closing);
        *out += &spaces;
    };
    for node in nodes {
        let marks = node["marks"].as_array().map_or(&[][..], Vec::as_slice);
        let mut signs: Vec<_> = marks.iter().filter_map(|mark| signs(mark, node)).collect();
        let words = match node["text"].as_str() {
            Some(code) if marks.iter().any(|mark| kind(mark) == "code") => code_span(code),
            Some(words) => escaped(words),
            None => leaf(node),
        };
        let kept = open.iter().take_while(|sign| signs.contains(sign)).count();
        close_from(&mut out, &mut open, kept);
        signs.retain(|sign| !open.contains(sign) && !words.trim().is_empty());
        let start = words.trim_start();
        out += &words[..words.len() - start.len()];
        signs.iter().for_each(|(opening, _)| out += opening);
        out += start;
        open.extend(signs);
    }
    close_from(&mut out, &mut open, 0);
    out.trim().to_owned()
}

/// What opens and closes a mark. Markdown has none for colours and the like.
fn signs(mark: &Value, node: &Value) -> Option<(&'static str, String)> {
    let address = attribute(mark, "href");
    Some(match kind(mark) {
        "strong" => ("**", "**".into()),
        "em" => ("*", "*".into()),
        "strike" => ("~~", "~~".into()),
        "link" if node["text"] == address && address.contains("://") => return None,
        "link" if address.contains([' ', '(', ')']) => ("[", format!("](<{address}>)")),
        "link" => ("[", format!("]({address})")),
        _ => return None,
    })
}

fn leaf(node: &Value) -> String {
    let first =
        |names: &[&str]| names.iter().map(|name| attribute(node, name)).find(|it| !it.is_empty());
    match kind(node) {
        "hardBreak" => "\n".into(),
        "placeholder" => String::new(),
        "media" | "mediaInline" => {
            format!("(attachment: {})", first(&["alt", "url", "id"]).unwrap_or_default())
        }
        "date" => {
            let at = attribute(node, "timestamp")
                .parse()
                .ok()
                .and_then(|it| Timestamp::from_millisecond(it).ok());
            at.map(|at| at.strftime("%Y-%m-%d").to_string()).unwrap_or_default()
        }
        _ => first(&["text", "url", "shortName"]).unwrap_or_default().to_owned(),
    }
}

fn most_backticks(code: &str) -> usize {
    code.split(|c| c != '`').map(str::len).max().unwrap_or_default()
}

fn code_span(code: &str) -> String {
    let fence = "`".repeat(most_backticks(code) + 1);
    let gap = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{gap}{code}{gap}{fence}")
}

/// `words` as they are, unless Markdown would read something into them.
fn escaped(words: &str) -> String {
    let mut read = String::new();
    for event in Parser::new_ext(words, OPTIONS) {
        match event {
            Event::Text(text) | Event::InlineHtml(text) | Event::Html(text) => read += &text,
            Event::SoftBreak => read.push('\n'),
            Event::Start(Tag::Paragraph | Tag::HtmlBlock)
            | Event::End(TagEnd::Paragraph | TagEnd::HtmlBlock) => {}
            _ => read.push('\0'),
        }
    }
    if read.trim() == words.trim() {
        return words.to_owned();
    }
    let mut escaped = String::new();
    for c in words.chars() {
        let line = escaped.rsplit('\n').next().unwrap_or_default().trim_start();
        let starts_a_block = match c {
            '#' | '>' | '-' | '+' | '=' => line.is_empty(),
            '.' | ')' => !line.is_empty() && line.bytes().all(|byte| byte.is_ascii_digit()),
            _ => false,
        };
        if starts_a_block || "\\`*_[]<~&|".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}
