//! The task file's format: where each task is, and changing one without touching the rest.

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::comment::{Author, AuthorKind, Comment};
use crate::error::{Error, Result};
use crate::files::{TextFile, line_at};
use crate::markdown::outline;
use crate::tasks::{Closing, Task, TaskId, TaskState};
use crate::text;

const COMMENT: &str = "### Comment — ";

/// The file, and where each of its tasks is.
pub struct Document {
    path: PathBuf,
    file: TextFile,
    sections: Vec<Section>,
    /// Which of the sections have each id.
    by_id: HashMap<TaskId, Vec<usize>>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Section {
    pub id: TaskId,
    pub title: String,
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
    let mut word = value.to_lowercase();
    word.retain(char::is_alphanumeric);
    let state = match word.as_str() {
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

/// The tasks that start in one part of `text`, which itself starts on `first_line`.
fn sections_in(text: &str, part: Range<usize>, first_line: usize) -> Vec<Section> {
    let mut sections: Vec<Section> = Vec::new();
    for (index, line) in outline::numbered_lines(&text[part.clone()]) {
        let Some((digits, title)) = heading(line.text) else { continue };
        let Ok(id) = digits.parse() else { continue };
        let heading = part.start + line.range.start..part.start + line.range.end;
        if let Some(previous) = sections.last_mut() {
            previous.end = heading.start;
        }
        let line = first_line + index;
        sections.push(Section { id, title: title.to_owned(), heading, end: part.end, line });
    }
    sections
}

impl Document {
    pub fn parse(path: &Path, file: TextFile) -> Self {
        let sections = sections_in(&file.text, 0..file.text.len(), 1);
        let mut by_id: HashMap<_, Vec<_>> = HashMap::with_capacity(sections.len());
        for (at, section) in sections.iter().enumerate() {
            by_id.entry(section.id.clone()).or_default().push(at);
        }
        Self { path: path.to_owned(), file, sections, by_id }
    }

    pub fn file(&self) -> &TextFile {
        &self.file
    }

    pub fn sections(&self) -> &[Section] {
        &self.sections
    }

    pub fn at(&self, offset: usize) -> String {
        format!("{}:{}", self.path.display(), line_at(&self.file.text, offset))
    }

    /// Every task, in the order of the file.
    pub fn tasks(&self) -> impl Iterator<Item = Task> {
        self.sections.iter().map(|section| self.task(section))
    }

    /// The task, with its place in the file.
    pub fn task(&self, section: &Section) -> Task {
        let text = &self.file.text;
        let (task, body_start) = section.read(text);
        let line = section.line + text[section.heading.start..body_start].matches('\n').count();
        Task { source: Some((self.path.clone(), line)), ..task }
    }

    /// The first task with this id, whatever else is wrong with the file.
    pub fn first(&self, id: &TaskId) -> Option<&Section> {
        self.by_id.get(id).map(|places| &self.sections[places[0]])
    }

    pub fn find(&self, id: &TaskId) -> Result<&Section> {
        self.position(id).map(|at| &self.sections[at])
    }

    fn position(&self, id: &TaskId) -> Result<usize> {
        match self.by_id.get(id).map(Vec::as_slice) {
            Some(&[at]) => {
                if at + 1 == self.sections.len() {
                    self.check_end()?;
                }
                Ok(at)
            }
            Some(&[first, second, ..]) => {
                let here = self.at(self.sections[second].heading.start);
                let line = self.sections[first].line;
                Err(Error::usage(format!("{here}: task {id} is also on line {line}"))
                    .hint("give each task its own id"))
            }
            _ => Err(self.missing(id)),
        }
    }

    /// Changes one task, and says whether that changed the text. A change that would make, hide or
    /// alter another task is refused.
    pub fn edit(
        &mut self,
        id: &TaskId,
        change: impl FnOnce(&Section, &mut String),
    ) -> Result<bool> {
        let at = self.position(id)?;
        let mut text = self.file.text.clone();
        change(&self.sections[at], &mut text);
        if text == self.file.text {
            return Ok(false);
        }
        self.follow_edit(at, text).map(|()| true)
    }

    /// Takes on `text`, in which only the section `at` differs, by parsing just its surroundings.
    fn follow_edit(&mut self, at: usize, text: String) -> Result<()> {
        let (old, edited) = (&self.file.text, &self.sections[at]);
        let moved = |offset: usize| offset + text.len() - old.len();
        // A heading at the margin ends every list and paragraph, so the parser starts afresh there.
        let is_at_margin = |section: &Section| old[section.heading.clone()].starts_with("## ");
        let (start, first_line) = match self.sections[..=at].iter().rfind(|it| is_at_margin(it)) {
            Some(above) => (above.heading.start, above.line),
            None => (0, 1),
        };
        let below = self.sections[at + 1..].iter().find(|it| is_at_margin(it));
        let end = below.map_or(old.len(), |below| below.heading.end);

        let first = self.sections.partition_point(|it| it.heading.start < start);
        let last = self.sections.partition_point(|it| it.heading.start < end);
        let expected = self.sections[first..last].iter().map(|it| match it.heading.start {
            offset if offset < edited.end => (&it.id, offset),
            offset => (&it.id, moved(offset)),
        });
        let mut found = sections_in(&text, start..moved(end), first_line);
        if !found.iter().map(|it| (&it.id, it.heading.start)).eq(expected) {
            let (place, id) = (self.at(edited.heading.start), &edited.id);
            return Err(Error::usage(format!(
                "{place}: changing task {id} would affect other tasks"
            ))
            .hint("close its comments and code fences, each on a line of its own"));
        }

        let (old_end, new_end) = (edited.end, moved(edited.end));
        let old_lines = old[edited.heading.start..old_end].matches('\n').count();
        let new_lines = text[edited.heading.start..new_end].matches('\n').count();
        self.sections[at] = found.swap_remove(at - first);
        for later in &mut self.sections[at + 1..] {
            later.heading = moved(later.heading.start)..moved(later.heading.end);
            later.end = moved(later.end);
            later.line = later.line + new_lines - old_lines;
        }
        self.file.text = text;
        Ok(())
    }

    /// Fails if a fence that is never closed makes the tasks below it part of the last one.
    pub fn check_end(&self) -> Result<()> {
        let Some(section) = self.sections.last() else { return Ok(()) };
        let body = &self.file.text[section.heading.end..];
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
        error.hint(match outline::all_lines(&self.file.text).find(names_it) {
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
            None => format!("it has {}", text::list(self.sections.iter().map(|it| &it.id))),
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
        self.read(text).0
    }

    /// The task, and the offset at which the first line of its body starts.
    fn read(&self, text: &str) -> (Task, usize) {
        let fields: Vec<_> = self.fields(text).filter_map(name_and_value).collect();
        let field = |wanted: &str| {
            let found = fields.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
            found.map_or("", |(_, value)| value)
        };
        let (state, closing) = state(field("state")).unwrap_or((TaskState::Open, Closing::Landed));
        let labels = field("labels")
            .split(',')
            .map(str::trim)
            .filter(|label| !label.is_empty())
            .map(str::to_owned)
            .collect();
        let body = self.body(text);
        let words = outline::trim(&text[body.clone()]);
        let start = body.start + text[body.clone()].trim_end().len() - words.len();
        let task = Task {
            title: self.title.clone(),
            body: with_line_feeds(unescape(words)),
            comments: with_line_feeds(text[body.end..self.end].trim().to_owned()),
            state,
            // Closing is the only way that this file has to say that a task is finished.
            closing: if field("reason").eq_ignore_ascii_case(NOT_PLANNED) {
                Closing::NotPlanned
            } else {
                closing
            },
            labels,
            ..Task::new(self.id.clone())
        };
        (task, start)
    }

    /// Between the metadata and the first comment.
    fn body(&self, text: &str) -> Range<usize> {
        let start = self.metadata(text).map_or(self.heading.end, |range| range.end);
        let rest = &text[start..self.end];
        if !rest.contains(COMMENT) {
            return start..self.end;
        }
        let comments = outline::lines(rest).find(|line| line.text.starts_with(COMMENT));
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
            let is_it = |(old, _): (&str, &str)| old.eq_ignore_ascii_case(name);
            match lines.iter().position(|old| name_and_value(old).is_some_and(is_it)) {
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

/// The comments of a task, from the text that follows its body. Who can write the file can push.
pub fn comments(text: &str) -> Vec<Comment> {
    let headings: Vec<_> =
        outline::lines(text).filter(|line| line.text.starts_with(COMMENT)).collect();
    let ends = headings.iter().skip(1).map(|next| next.range.start).chain([text.len()]);
    let mut seen: HashMap<&str, u32> = HashMap::new();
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
    if !body.contains("\\#") {
        return body;
    }
    for at in structure_in(&body).into_iter().rev() {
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

fn name_and_value(line: &str) -> Option<(&str, &str)> {
    line.split_once(':').map(|(name, value)| (name.trim(), value.trim()))
}

fn with_line_feeds(text: String) -> String {
    if text.contains('\r') { text.replace("\r\n", "\n") } else { text }
}
