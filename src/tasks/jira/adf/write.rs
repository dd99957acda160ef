//! Markdown as a document's nodes. What the format forbids in a place keeps at least its words there.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};
use serde_json::{Value, json};
use uuid::Uuid;

pub const OPTIONS: Options =
    Options::ENABLE_TABLES.union(Options::ENABLE_TASKLISTS).union(Options::ENABLE_STRIKETHROUGH);
/// What is nested deeper is taken as part of its surroundings.
const DEEPEST: usize = 40;

/// The parser's events, with what is between a start and its end as children.
enum Part<'a> {
    Whole(Tag<'a>, Vec<Part<'a>>),
    Leaf(Event<'a>),
}

/// Where a block stands. Only the document itself takes every kind.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Document,
    Item,
    Quote,
}

pub fn blocks(markdown: &str) -> Vec<Value> {
    convert(&parts(&mut Parser::new_ext(markdown, OPTIONS), 0), Place::Document)
}

fn parts<'a>(events: &mut Parser<'a>, depth: usize) -> Vec<Part<'a>> {
    let (mut found, mut passed_over) = (Vec::new(), 0);
    while let Some(event) = events.next() {
        match event {
            Event::Start(_) if depth == DEEPEST => passed_over += 1,
            Event::Start(tag) => found.push(Part::Whole(tag, parts(events, depth + 1))),
            Event::End(_) if passed_over > 0 => passed_over -= 1,
            Event::End(_) => break,
            leaf => found.push(Part::Leaf(leaf)),
        }
    }
    found
}

fn node(kind: &str, content: Vec<Value>) -> Value {
    json!({"type": kind, "content": content})
}

fn is_inline(part: &Part<'_>) -> bool {
    match part {
        Part::Whole(tag, _) => matches!(
            tag,
            Tag::Emphasis | Tag::Strong | Tag::Strikethrough | Tag::Link { .. } | Tag::Image { .. }
        ),
        Part::Leaf(event) => *event != Event::Rule,
    }
}

fn paragraph(parts: &[Part<'_>]) -> Value {
    node("paragraph", inlines(parts, &[]))
}

fn convert(parts: &[Part<'_>], place: Place) -> Vec<Value> {
    let mut nodes = Vec::new();
    for run in parts.chunk_by(|a, b| is_inline(a) && is_inline(b)) {
        match &run[0] {
            first if is_inline(first) => nodes.push(paragraph(run)),
            Part::Whole(tag, inner) => nodes.extend(block(tag, inner, place)),
            Part::Leaf(_) if place == Place::Document => nodes.push(json!({"type": "rule"})),
            Part::Leaf(_) => nodes.push(node("paragraph", vec![text("---", &[])])),
        }
    }
    nodes
}

/// The same, for a node that may not be empty.
fn contents(parts: &[Part<'_>], place: Place) -> Vec<Value> {
    let nodes = convert(parts, place);
    if nodes.is_empty() { vec![paragraph(&[])] } else { nodes }
}

fn block(tag: &Tag<'_>, inner: &[Part<'_>], place: Place) -> Vec<Value> {
    let is_free = place == Place::Document;
    vec![match tag {
        Tag::Heading { level, .. } if is_free => {
            json!({"type": "heading", "attrs": {"level": *level as u8}, "content": inlines(inner, &[])})
        }
        Tag::Heading { .. } => node("paragraph", inlines(inner, &[json!({"type": "strong"})])),
        Tag::BlockQuote(_) if is_free => node("blockquote", contents(inner, Place::Quote)),
        Tag::CodeBlock(kind) => code_block(kind, inner),
        Tag::List(None) if place != Place::Quote && is_checklist(inner) => checklist(inner),
        Tag::List(first) => {
            let item = |item: &Part<'_>| node("listItem", contents(inside(item), Place::Item));
            let items: Vec<_> = inner.iter().map(item).collect();
            match first {
                Some(first) => {
                    json!({"type": "orderedList", "attrs": {"order": first}, "content": items})
                }
                None => node("bulletList", items),
            }
        }
        Tag::Table(_) if is_free => node("table", inner.iter().map(row).collect()),
        Tag::Paragraph | Tag::HtmlBlock | Tag::TableCell => paragraph(inner),
        _ => return convert(inner, place),
    }]
}

fn inside<'a, 'b>(part: &'a Part<'b>) -> &'a [Part<'b>] {
    match part {
        Part::Whole(_, inner) => inner,
        Part::Leaf(_) => &[],
    }
}

fn code_block(kind: &CodeBlockKind<'_>, inner: &[Part<'_>]) -> Value {
    let words = |part: &Part<'_>| match part {
        Part::Leaf(Event::Text(text)) => text.to_string(),
        _ => String::new(),
    };
    let code: String = inner.iter().map(words).collect();
    let code = code.strip_suffix('\n').unwrap_or(&code);
    let mut block = node("codeBlock", Vec::from_iter((!code.is_empty()).then(|| text(code, &[]))));
    if let CodeBlockKind::Fenced(language) = kind
        && !language.is_empty()
    {
        block["attrs"] = json!({"language": &**language});
    }
    block
}

fn row(row: &Part<'_>) -> Value {
    let kind =
        if matches!(row, Part::Whole(Tag::TableHead, _)) { "tableHeader" } else { "tableCell" };
    node(
        "tableRow",
        inside(row).iter().map(|cell| node(kind, vec![paragraph(inside(cell))])).collect(),
    )
}

/// An item's box, its words, and what follows them.
fn boxed<'a, 'b>(item: &'a Part<'b>) -> Option<(bool, &'a [Part<'b>], &'a [Part<'b>])> {
    let (words, rest) = match inside(item) {
        [Part::Whole(Tag::Paragraph, words), rest @ ..] => (&words[..], rest),
        all => all.split_at(all.iter().take_while(|part| is_inline(part)).count()),
    };
    match words {
        [Part::Leaf(Event::TaskListMarker(is_ticked)), words @ ..] => {
            Some((*is_ticked, words, rest))
        }
        _ => None,
    }
}

/// Jira's checklists hold only words and further checklists.
fn is_checklist(items: &[Part<'_>]) -> bool {
    let is_sublist =
        |part: &Part<'_>| matches!(part, Part::Whole(Tag::List(None), it) if is_checklist(it));
    items.iter().all(|item| boxed(item).is_some_and(|(_, _, rest)| rest.iter().all(is_sublist)))
}

fn checklist(items: &[Part<'_>]) -> Value {
    let (mut content, id) = (Vec::new(), || Uuid::new_v4().to_string());
    for (is_ticked, words, sublists) in items.iter().filter_map(boxed) {
        let attrs = json!({"localId": id(), "state": if is_ticked { "DONE" } else { "TODO" }});
        content.push(json!({"type": "taskItem", "attrs": attrs, "content": inlines(words, &[])}));
        content.extend(sublists.iter().map(|sublist| checklist(inside(sublist))));
    }
    json!({"type": "taskList", "attrs": {"localId": id()}, "content": content})
}

fn text(words: &str, marks: &[Value]) -> Value {
    let mut text = json!({"type": "text", "text": words});
    if !marks.is_empty() {
        text["marks"] = json!(marks);
    }
    text
}

fn inlines(parts: &[Part<'_>], marks: &[Value]) -> Vec<Value> {
    let mut nodes = Vec::new();
    add_inlines(&mut nodes, parts, marks);
    nodes.pop_if(|last| last["type"] == "hardBreak");
    nodes
}

fn add_inlines(nodes: &mut Vec<Value>, parts: &[Part<'_>], marks: &[Value]) {
    let with = |mark: Value| {
        let others = marks.iter().filter(|other| other["type"] != mark["type"]).cloned();
        others.chain([mark.clone()]).collect::<Vec<_>>()
    };
    for part in parts {
        match part {
            Part::Whole(Tag::Emphasis, inner) => {
                add_inlines(nodes, inner, &with(json!({"type": "em"})))
            }
            Part::Whole(Tag::Strong, inner) => {
                add_inlines(nodes, inner, &with(json!({"type": "strong"})))
            }
            Part::Whole(Tag::Strikethrough, inner) => {
                add_inlines(nodes, inner, &with(json!({"type": "strike"})))
            }
            Part::Whole(
                tag @ (Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }),
                inner,
            ) => {
                if matches!(tag, Tag::Image { .. }) {
                    add_text(nodes, "!", marks);
                }
                let marks = with(json!({"type": "link", "attrs": {"href": &**dest_url}}));
                add_text(nodes, if inner.is_empty() { dest_url } else { "" }, &marks);
                add_inlines(nodes, inner, &marks);
            }
            Part::Whole(_, inner) => add_inlines(nodes, inner, marks),
            Part::Leaf(Event::Code(code)) => {
                // Code can be a link, and nothing else.
                let mut marks = with(json!({"type": "code"}));
                marks.retain(|mark| mark["type"] == "link" || mark["type"] == "code");
                add_text(nodes, code, &marks);
            }
            Part::Leaf(Event::Text(words) | Event::InlineHtml(words) | Event::Html(words)) => {
                add_text(nodes, words, marks)
            }
            Part::Leaf(Event::TaskListMarker(is_ticked)) => {
                add_text(nodes, if *is_ticked { "[x] " } else { "[ ] " }, marks)
            }
            Part::Leaf(_) => add_text(nodes, "\n", marks),
        }
    }
}

/// The format has no empty text, and a node of its own for a new line.
fn add_text(nodes: &mut Vec<Value>, words: &str, marks: &[Value]) {
    for (at, line) in words.split('\n').enumerate() {
        if at > 0 {
            nodes.push(json!({"type": "hardBreak"}));
        }
        let new = text(line, marks);
        match nodes.last_mut() {
            _ if line.is_empty() => {}
            Some(last) if last["type"] == "text" && last["marks"] == new["marks"] => {
                if let Value::String(earlier) = &mut last["text"] {
                    *earlier += line;
                }
            }
            _ => nodes.push(new),
        }
    }
}
