//! The task file's format: where each task is, and changing one without touching the rest.

use std::ops::Range;
use std::path::Path;

use indexmap::IndexMap;

use crate::comment::{Author, AuthorKind, Comment};
use crate::error::{Error, Result};
use crate::files::line_at;
use crate::markdown::outline;
use crate::tasks::{Closing, Task, TaskId, TaskState};
use crate::text;

const COMMENT: &str = "### Comment — ";

/// Where each task of the file is.
pub struct Document<'a> {
    path: &'a Path,
    text: &'a str,
    sections: IndexMap<&'a str, Vec<Section>>,
}

#[derive(Clone)]
pub struct Section {
    id: TaskId,
    title: String,
    heading: Range<usize>,
    end: usize,
    /// The line of its heading.
    line: usize,
}

/// The id and title of a line such as `## #42 fix: a title`.
pub fn heading(line: &str) -> Option<(&str, &str)> {
    let rest = line.trim_start().strip_prefix("##")?.strip_prefix(char::is_whitespace)?;
    let rest = rest.trim_start().strip_prefix('#')?.trim_start();
    let (id, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    if id.is_empty() || rest.starts_with(char::is_alphanumeric) {
        return None;
    }
    let rest = rest.trim_start();
    Some((id, rest.strip_prefix([':', '-', '–', '—']).unwrap_or(rest).trim()))
}

/// What the value of `state` means, in wade's words or in the usual others.
pub fn state(value: &str) -> Option<(TaskState, Closing)> {
    let value = value.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
    let state = match value.replace(|c: char| !c.is_alphanumeric(), "").as_str() {
        "" | "open" | "todo" | "new" | "reopened" => TaskState::Open,
        "inprogress" | "doing" | "started" | "wip" => TaskState::InProgress,
        "closed" | "done" | "complete" | "completed" | "finished" | "fixed" | "merged"
        | "resolved" => TaskState::Closed,
        "notplanned" | "cancelled" | "canceled" | "wontfix" | "duplicate" => {
            return Some((TaskState::Closed, Closing::NotPlanned));
        }
        _ => return None,
    };
    Some((state, Closing::Landed))
}

impl<'a> Document<'a> {
    pub fn parse(path: &'a Path, text: &'a str) -> Self {
        let mut sections: IndexMap<_, Vec<_>> = IndexMap::new();
        let mut headings = outline::lines(text)
            .filter_map(|line| Some((heading(line.text)?, line.range)))
            .peekable();
        let (mut line, mut counted_to) = (1, 0);
        while let Some(((digits, title), heading)) = headings.next() {
            line += text[counted_to..heading.start].matches('\n').count();
            counted_to = heading.start;
            let end = headings.peek().map_or(text.len(), |(_, next)| next.start);
            if let Ok(id) = digits.parse() {
                sections.entry(digits).or_default().push(Section {
                    id,
                    title: title.to_owned(),
                    heading,
                    end,
                    line,
                });
            }
        }
        Self { path, text, sections }
    }

    pub fn at(&self, offset: usize) -> String {
        format!("{}:{}", self.path.display(), line_at(self.text, offset))
    }

    /// Every task, in the order of the file.
    pub fn tasks(&self) -> impl Iterator<Item = Task> {
        self.sections.values().flatten().map(|section| self.task(section))
    }

    /// The task, with its place in the file.
    pub fn task(&self, section: &Section) -> Task {
        let body = section.body(self.text);
        let first = outline::all_lines(&self.text[body.clone()]).find(|line| !line.text.is_empty());
        let above = section.heading.start..body.start + first.map_or(0, |line| line.range.start);
        let line = section.line + self.text[above].matches('\n').count();
        Task { source: Some((self.path.to_owned(), line)), ..section.task(self.text) }
    }

    pub fn is_empty(&self) -> bool {
        self.sections.is_empty()
    }

    /// The text of each task, with nothing in the place of the task `id`.
    fn around(&self, id: &TaskId) -> impl Iterator<Item = Option<&str>> {
        let sections = self.sections.values().flatten();
        sections.map(move |it| (it.id != *id).then(|| &self.text[it.heading.start..it.end]))
    }

    pub fn has(&self, id: &str) -> bool {
        self.sections.contains_key(id)
    }

    pub fn find(&self, id: &TaskId) -> Result<&Section> {
        match self.sections.get(id.as_str()).map(Vec::as_slice) {
            Some([section]) => self.check_fences(section).map(|()| section),
            Some([first, second, ..]) => {
                let (here, line) =
                    (self.at(second.heading.start), line_at(self.text, first.heading.start));
                Err(Error::usage(format!("{here}: task {id} is also on line {line}"))
                    .hint("give each task its own id"))
            }
            _ => Err(self.missing(id)),
        }
    }

    /// Fails if tasks at the end of the file are hidden.
    pub fn check_end(&self) -> Result<()> {
        self.sections.values().flatten().try_for_each(|section| self.check_fences(section))
    }

    /// A fence that is never closed would make the tasks below it part of this one.
    fn check_fences(&self, section: &Section) -> Result<()> {
        if section.end < self.text.len() {
            return Ok(());
        }
        let body = &self.text[section.heading.end..];
        let Some(block) =
            outline::code_blocks(body).pop().filter(|block| block.end >= body.trim_end().len())
        else {
            return Ok(());
        };
        let code = body[block.clone()].trim_end();
        if !code.ends_with("```")
            && !code.ends_with("~~~")
            && code.lines().any(|line| line.starts_with('#') && heading(line).is_some())
        {
            let at = self.at(section.heading.end + block.start);
            return Err(Error::usage(format!(
                "{at}: this code block is never closed, and hides the tasks below it"
            )));
        }
        Ok(())
    }

    fn missing(&self, id: &TaskId) -> Error {
        let error = Error::usage(format!("there is no task {id} in `{}`", self.path.display()));
        let names_it = |line: &outline::Line<'_>| {
            let rest = line
                .text
                .trim_start()
                .strip_prefix('#')
                .map(|rest| rest.trim_start_matches(['#', ' ', '\t']));
            rest.and_then(|rest| rest.strip_prefix(id.as_str()))
                .is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
        };
        error.hint(match outline::all_lines(self.text).find(names_it) {
            Some(line) if heading(line.text).is_some() => {
                format!("{}: its heading is inside a code block", self.at(line.range.start))
            }
            Some(line) => format!(
                "{}: to be a task, this line must start with `## #{id}`",
                self.at(line.range.start)
            ),
            None if self.sections.is_empty() => {
                format!("a task starts with a heading such as `## #{id} feat: add search`")
            }
            None => format!("it has {}", text::list(self.sections.keys())),
        })
    }
}

impl Section {
    /// The metadata comment, which must directly follow the heading.
    fn metadata(&self, text: &str) -> Option<Range<usize>> {
        let rest = text[self.heading.end..self.end].trim_start();
        let inner = rest.strip_prefix("<!--")?.trim_start();
        let is_ours = inner.get(..4)?.eq_ignore_ascii_case("wade")
            && inner[4..].starts_with(|c: char| c.is_whitespace() || c == '-');
        let start = self.end - rest.len();
        is_ours.then_some(start..start + rest.find("-->")? + "-->".len())
    }

    fn fields<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str> {
        let inner =
            self.metadata(text).map(|range| text[range.start + 4..range.end - 3].trim_start());
        inner
            .and_then(|inner| inner.get(4..))
            .unwrap_or_default()
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty())
    }

    pub fn task(&self, text: &str) -> Task {
        let field =
            |name| self.fields(text).find_map(|line| value_of(line, name)).unwrap_or_default();
        let (state, closing) = state(field("state")).unwrap_or((TaskState::Open, Closing::Landed));
        let labels = field("labels")
            .split(',')
            .map(str::trim)
            .filter(|label| !label.is_empty())
            .map(str::to_owned)
            .collect();
        let body = self.body(text);
        Task {
            title: self.title.clone(),
            body: unescape(outline::trim(&text[body.clone()])).replace("\r\n", "\n"),
            comments: text[body.end..self.end].trim().replace("\r\n", "\n"),
            state,
            // Closing is the only way that this file has to say that a task is finished.
            closing: if field("reason").eq_ignore_ascii_case(NOT_PLANNED) {
                Closing::NotPlanned
            } else {
                closing
            },
            labels,
            ..Task::new(self.id.clone())
        }
    }

    /// Between the metadata and the first comment.
    fn body(&self, text: &str) -> Range<usize> {
        let start = self.metadata(text).map_or(self.heading.end, |range| range.end);
        let rest = &text[start..self.end];
        let comments = rest
            .contains(COMMENT)
            .then(|| outline::lines(rest).find(|line| line.text.starts_with(COMMENT)))
            .flatten();
        start..comments.map_or(self.end, |line| start + line.range.start)
    }

    pub fn set_title(&self, text: &mut String, title: &str) {
        let line =
            self.heading.start..self.heading.start + text[self.heading.clone()].trim_end().len();
        replace(text, line, &format!("## #{} {title}", self.id));
    }

    pub fn set_body(&self, text: &mut String, body: &str) {
        let old = self.body(text);
        let before = if text[..old.start].ends_with('\n') { "\n" } else { "\n\n" };
        let after = if old.end == text.len() { "\n" } else { "\n\n" };
        // With no metadata above it, a comment at the start of the body could pass for that.
        let needs_metadata = self.metadata(text).is_none() && body.trim_start().starts_with("<!--");
        let metadata = if needs_metadata { "<!-- wade\nstate: open\n-->\n\n" } else { "" };
        replace(text, old, &format!("{before}{metadata}{}{after}", escape(body)));
    }

    pub fn add_comment(&self, text: &mut String, time: &str, comment: &str) {
        let end = text[..self.end].trim_end().len();
        replace(text, end..end, &format!("\n\n{COMMENT}{time}\n\n{}", escape(comment)));
    }

    /// Sets fields of the metadata comment, keeping its other lines and the rest of the file.
    pub fn set_fields(&self, text: &mut String, fields: &[(&str, String)]) {
        let mut lines: Vec<String> = self.fields(text).map(str::to_owned).collect();
        for (name, value) in fields {
            let line = format!("{name}: {value}").trim_end().to_owned();
            match lines.iter().position(|old| value_of(old, name).is_some()) {
                Some(at) => lines[at] = line,
                None => lines.push(line),
            }
        }
        let comment = format!("<!-- wade\n{}\n-->", lines.join("\n"));
        let (range, new) = match self.metadata(text) {
            Some(range) => (range, comment),
            None if text[..self.heading.end].ends_with('\n') => {
                (self.heading.end..self.heading.end, format!("\n{comment}\n"))
            }
            None => (self.heading.end..self.heading.end, format!("\n\n{comment}\n")),
        };
        replace(text, range, &new);
    }
}

/// The value of the field `reason` on a task that was closed without being done.
pub const NOT_PLANNED: &str = "not_planned";

/// `text` with one task changed. A change that would make, hide or alter another is refused.
pub fn edit(
    path: &Path,
    text: &str,
    id: &TaskId,
    change: impl FnOnce(&Section, &mut String),
) -> Result<String> {
    let (before, mut changed) = (Document::parse(path, text), text.to_owned());
    let section = before.find(id)?;
    change(section, &mut changed);
    if !before.around(id).eq(Document::parse(path, &changed).around(id)) {
        let at = before.at(section.heading.start);
        return Err(Error::usage(format!("{at}: changing task {id} would affect other tasks"))
            .hint("close its comments and code fences, each on a line of its own"));
    }
    Ok(changed)
}

/// The comments of a task, from the text that follows its body. Who can write the file can push.
pub fn comments(text: &str) -> Vec<Comment> {
    let headings: Vec<_> =
        outline::lines(text).filter(|line| line.text.starts_with(COMMENT)).collect();
    let ends = headings.iter().skip(1).map(|next| next.range.start).chain([text.len()]);
    let mut seen: IndexMap<&str, u32> = IndexMap::new();
    let comment = |(heading, end): (&outline::Line<'_>, usize)| {
        let time = text[heading.range.clone()].trim().trim_start_matches(COMMENT);
        // Its place among those of one minute, so that deleting an old comment renames no other.
        let place = *seen.entry(time).and_modify(|count| *count += 1).or_default();
        Comment {
            id: format!("{time} {place}"),
            body: unescape(outline::trim(&text[heading.range.end..end])),
            is_by_member: true,
            author: Some(Author { login: "a colleague".into(), kind: AuthorKind::Person }),
            ..Comment::default()
        }
    };
    headings.iter().zip(ends).map(comment).collect()
}

/// Adds a task at the end of the file.
pub fn append(text: &mut String, task: &Task) {
    let gap = if text.ends_with('\n') { "\n" } else { "\n\n" };
    let labels = format!("labels: {}", task.labels.join(", "));
    let section = format!(
        "{gap}## #{} {}\n\n<!-- wade\nstate: open\n{}\n-->\n\n{}",
        task.id,
        task.title,
        labels.trim_end(),
        escape(&task.body)
    );
    replace(text, text.len()..text.len(), &format!("{}\n", section.trim_end()));
}

/// Replaces part of the file, in the file's own line endings.
fn replace(text: &mut String, range: Range<usize>, new: &str) {
    let is_crlf = text.find('\n').is_some_and(|at| text[..at].ends_with('\r'));
    text.replace_range(range, &if is_crlf { new.replace('\n', "\r\n") } else { new.to_owned() });
}

/// Whether a line of a body would be read as the start of a task or a comment, once unescaped.
fn is_structure(line: &str) -> bool {
    let line = line.trim_start().trim_start_matches('\\');
    heading(line).is_some() || line.starts_with(COMMENT)
}

/// Makes a text safe to be a body: no line of it starts a task, and no fence of it stays open.
fn escape(body: &str) -> String {
    let mut body = outline::trim(&body.replace("\r\n", "\n")).to_owned();
    let mut due = structure_in(&body);
    while !due.is_empty() {
        due.iter().rev().for_each(|&at| body.insert(at, '\\'));
        // An escaped heading is a paragraph, which can change what is code below it.
        due = structure_in(&body);
        due.retain(|&at| !body[at..].starts_with('\\'));
    }
    outline::close_fence(&body)
}

fn unescape(body: &str) -> String {
    let mut body = body.to_owned();
    for at in if body.contains("\\#") { structure_in(&body) } else { Vec::new() }.into_iter().rev()
    {
        if body[at..].starts_with('\\') {
            body.remove(at);
        }
    }
    body
}

fn structure_in(body: &str) -> Vec<usize> {
    let lines = outline::lines(body).filter(|line| is_structure(line.text));
    lines.map(|line| line.range.start + line.text.len() - line.text.trim_start().len()).collect()
}

fn value_of<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    line.split_once(':')
        .filter(|(key, _)| key.trim().eq_ignore_ascii_case(name))
        .map(|(_, value)| value.trim())
}
