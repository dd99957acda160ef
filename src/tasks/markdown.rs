//! Tasks in one Markdown file, in wade-cli's format.

use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use sha2::{Digest, Sha256};

use super::{IN_PROGRESS, Task, TaskId, TaskState, outline};
use crate::config::Config;
use crate::error::{Context, Error, Result};
use crate::files::{self, TextFile, line_at};
use crate::text;

pub struct Markdown {
    path: PathBuf,
}

impl Markdown {
    pub fn new(config: &Config, main: &Path) -> Self {
        Self {
            path: files::resolve(
                main,
                config.provider.settings.path.as_deref().unwrap_or(Path::new("ISSUES.md")),
            ),
        }
    }

    pub fn read(&self, ids: &[TaskId]) -> Result<Vec<Task>> {
        let file = self.load()?;
        let document = Document::parse(&self.path, &file.text);
        ids.iter().map(|id| Ok(document.find(id)?.task(&file.text))).collect()
    }

    /// Records that work on a task has started, or has reached its end.
    pub fn set_in_progress(&self, id: &TaskId, working: bool) -> Result<()> {
        let _lock = self.lock()?;
        let mut file = self.load()?;
        let section = Document::parse(&self.path, &file.text).find(id)?.clone();
        let task = section.task(&file.text);
        if task.is_marked_in_progress() == working {
            return Ok(());
        }
        let labels = task.labels.iter().map(String::as_str).filter(|&label| label != IN_PROGRESS);
        let mut fields = vec![(
            "labels",
            labels.chain(working.then_some(IN_PROGRESS)).collect::<Vec<_>>().join(", "),
        )];
        if working {
            fields.insert(0, ("state", "in_progress".into()));
        }
        section.set_fields(&mut file.text, &fields);
        file.write(&self.path)
    }

    fn load(&self) -> Result<TextFile> {
        TextFile::read(&self.path)?.ok_or_else(|| {
            Error::usage(format!("there is no task file at `{}`", self.path.display()))
                .hint("create it, with a heading such as `## #1 feat: add search` above each task")
        })
    }

    /// The lock that wade-cli takes too.
    fn lock(&self) -> Result<File> {
        let digest = Sha256::digest(self.path.as_os_str().as_encoded_bytes());
        let path = std::env::temp_dir().join(format!("wade-filelock-{digest:.16x}.lock"));
        let lock = File::options()
            .create(true)
            .append(true)
            .open(&path)
            .and_then(|file| file.lock().map(|()| file));
        lock.could_not(format_args!("lock `{}`", path.display()))
    }
}

/// Where each task of the file is.
struct Document<'a> {
    path: &'a Path,
    text: &'a str,
    sections: IndexMap<&'a str, Vec<Section>>,
}

#[derive(Clone)]
struct Section {
    id: TaskId,
    title: String,
    heading: Range<usize>,
    end: usize,
}

/// The id and title of a line such as `## #42 fix: a title`.
fn heading(line: &str) -> Option<(&str, &str)> {
    let rest = line.trim_start().strip_prefix("##")?.strip_prefix(char::is_whitespace)?;
    let rest = rest.trim_start().strip_prefix('#')?.trim_start();
    let (id, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    if id.is_empty() || rest.starts_with(char::is_alphanumeric) {
        return None;
    }
    let rest = rest.trim_start();
    Some((id, rest.strip_prefix([':', '-', '–', '—']).unwrap_or(rest).trim()))
}

impl<'a> Document<'a> {
    fn parse(path: &'a Path, text: &'a str) -> Self {
        let mut sections: IndexMap<_, Vec<_>> = IndexMap::new();
        let mut headings = outline::lines(text)
            .filter_map(|line| Some((heading(line.text)?, line.range)))
            .peekable();
        while let Some(((digits, title), heading)) = headings.next() {
            let end = headings.peek().map_or(text.len(), |(_, next)| next.start);
            if let Ok(id) = digits.parse() {
                sections.entry(digits).or_default().push(Section {
                    id,
                    title: title.to_owned(),
                    heading,
                    end,
                });
            }
        }
        Self { path, text, sections }
    }

    fn at(&self, offset: usize) -> String {
        format!("{}:{}", self.path.display(), line_at(self.text, offset))
    }

    fn find(&self, id: &TaskId) -> Result<&Section> {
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

    fn task(&self, text: &str) -> Task {
        let field =
            |name| self.fields(text).find_map(|line| value_of(line, name)).unwrap_or_default();
        let state = match field("state").to_lowercase().as_str() {
            "closed" => TaskState::Closed,
            "in_progress" | "in-progress" | "in progress" => TaskState::InProgress,
            _ => TaskState::Open,
        };
        let labels = field("labels")
            .split(',')
            .map(str::trim)
            .filter(|label| !label.is_empty())
            .map(str::to_owned)
            .collect();
        let body = &text[self.metadata(text).map_or(self.heading.end, |range| range.end)..self.end];
        let comments = outline::lines(body).find(|line| line.text.starts_with("### Comment — "));
        let body = body[..comments.map_or(body.len(), |line| line.range.start)]
            .trim()
            .replace("\r\n", "\n");
        Task { id: self.id.clone(), title: self.title.clone(), body, state, labels }
    }

    /// Sets fields of the metadata comment, keeping its other lines and the rest of the file.
    fn set_fields(&self, text: &mut String, fields: &[(&str, String)]) {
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
        let newline = if text[..self.end].contains("\r\n") { "\r\n" } else { "\n" };
        text.replace_range(range, &new.replace('\n', newline));
    }
}

fn value_of<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    line.split_once(':')
        .filter(|(key, _)| key.trim().eq_ignore_ascii_case(name))
        .map(|(_, value)| value.trim())
}
