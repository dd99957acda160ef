//! The entries of a knowledge file, as views of its text.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use crate::error::{Error, Result};
use crate::markdown::outline;
use crate::tasks::TaskId;

pub const PRELUDE: &str = "# Project Knowledge\n\nWhat earlier work has taught us. \
                           Search it with `wade knowledge get --search WORDS`.\n";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tag(String);

impl FromStr for Tag {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let is_word = |word: &str| {
            !word.is_empty() && word.bytes().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
        };
        if text.len() <= 30 && text.split('-').all(is_word) {
            return Ok(Self(text.into()));
        }
        Err(Error::failed(format!("`{text}` cannot be a tag"))
            .hint("use up to 30 lowercase letters, digits and single dashes, as in `git-hooks`"))
    }
}

impl Tag {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

pub struct Entry<'a> {
    /// An entry written by hand may have none, and then cannot be rated or tagged.
    pub id: Option<&'a str>,
    /// Without its `##`, and without a score that was pasted in with it.
    pub heading: &'a str,
    pub heading_range: Range<usize>,
    /// Without the closing rule.
    pub body: &'a str,
}

pub fn entries(text: &str) -> Vec<Entry<'_>> {
    let mut headings =
        outline::lines(text).filter_map(|line| Some((line.heading("##")?, line))).peekable();
    let mut entries = Vec::new();
    while let Some((whole, line)) = headings.next() {
        let end = headings.peek().map_or(text.len(), |(_, next)| next.range.start);
        let mut fields = whole.split('|').map(str::trim);
        let id = fields.next().filter(|id| is_id(id) && fields.next().is_some_and(is_date));
        let scored = whole.strip_suffix(']').and_then(|it| it.rsplit_once(" ["));
        let heading = scored
            .filter(|(start, score)| {
                start.contains('|') && score.starts_with('+') && !score.contains('|')
            })
            .map_or(whole, |it| it.0.trim_end());
        let start = line.range.start + line.text.len() - whole.len();
        let body = text[line.range.end..end].trim_end();
        let unruled = body.strip_suffix("---").filter(|it| it.is_empty() || it.ends_with('\n'));
        let body = unruled.unwrap_or(body).trim_end().trim_start_matches(['\r', '\n']);
        entries.push(Entry { id, heading, heading_range: start..start + heading.len(), body });
    }
    entries
}

fn tags_in(field: &str) -> Option<&str> {
    let (name, tags) = field.split_once(':')?;
    name.trim().eq_ignore_ascii_case("tags").then_some(tags)
}

fn is_id(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|c| c.is_ascii_alphanumeric() || b"_-".contains(&c))
}

fn is_date(text: &str) -> bool {
    let fits = |(c, form): (u8, u8)| if form == b'-' { c == form } else { c.is_ascii_digit() };
    text.len() >= 10 && text.bytes().zip(*b"0000-00-00").all(fits)
}

impl<'a> Entry<'a> {
    pub fn tags(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let field = self.heading.split('|').skip(1).find_map(tags_in);
        field.unwrap_or_default().split(',').map(str::trim).filter(|tag| !tag.is_empty())
    }

    /// The heading with these tags, and every other field as it was.
    pub fn heading_with(&self, tags: &[&str]) -> String {
        let mut fields: Vec<_> = self.heading.split('|').map(str::trim).collect();
        let at = match fields.iter().position(|field| tags_in(field).is_some()) {
            Some(at) => at..at + 1,
            None => fields.len().min(3)..fields.len().min(3),
        };
        let field = format!("tags: {}", tags.join(", "));
        fields.splice(at, (!tags.is_empty()).then_some(field.as_str()));
        fields.join(" | ")
    }
}

/// An entry that is about to be added.
pub struct Draft<'a> {
    pub session: &'a str,
    pub task: Option<&'a TaskId>,
    pub tags: &'a [Tag],
    pub body: &'a str,
}

impl Draft<'_> {
    /// The entry's text, refused if it would not read back as exactly one entry.
    pub(super) fn render(&self, id: &str, date: impl fmt::Display) -> Result<String> {
        let body = self.body.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let body = body.trim_end().trim_start_matches('\n');
        if body.is_empty() {
            return Err(Error::failed("the entry is empty")
                .next("echo 'What you learnt.' | wade knowledge add -s implementation"));
        }
        let mut heading = format!("## {id} | {date} | {}", self.session);
        let tags: indexmap::IndexSet<_> = self.tags.iter().map(Tag::as_str).collect();
        if !tags.is_empty() {
            heading += &format!(" | tags: {}", Vec::from_iter(tags).join(", "));
        }
        if let Some(task) = self.task {
            heading += &format!(" | Issue #{task}");
        }
        let text = format!("{heading}\n\n{body}\n\n---\n");
        let followed = format!("{text}\n## next\n");
        match &entries(&followed)[..] {
            [_, next] if next.heading == "next" && next.body.is_empty() => Ok(text),
            _ => Err(Error::failed("the text would not stay one entry")
                .hint("write headings with `###`, and close every code fence")),
        }
    }
}
