//! The ways in which a line of text names a task.

use url::Url;

use crate::tasks::{Task, TaskId};

/// A word of a line, or a mark that structures it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Word {
    /// A task of this project, as in `#42` or by its address.
    Task(TaskId),
    /// A task that this project's provider does not have, as in `acme/other#42`.
    Elsewhere(String),
    /// `42` or `DEV-12`, which names a task only where nothing else makes sense.
    Bare(TaskId),
    /// A comma, `and` or the like.
    Separator,
    /// A colon or a dash, before a note.
    Pause,
    Open,
    Close,
    FullStop,
    /// Any other word, in lowercase.
    Other(String),
}

/// Where a task is, as its address says.
#[derive(PartialEq, Eq)]
struct Address {
    host: String,
    /// In lowercase. A tracker has none.
    repository: Option<String>,
    id: TaskId,
}

impl Address {
    fn parse(text: &str) -> Option<Self> {
        let url = Url::parse(text).ok()?;
        let host = url.host_str()?.trim_start_matches("www.").to_owned();
        let path: Vec<_> = url.path_segments()?.filter(|part| !["", "-"].contains(part)).collect();
        if let ["t", .., id] = path[..]
            && host.ends_with("clickup.com")
        {
            return Some(Self { host, repository: None, id: id.parse().ok()? });
        }
        if let Some([_, key]) = path.windows(2).find(|it| ["issue", "browse"].contains(&it[0]))
            && key_of(key).is_some()
        {
            return Some(Self { host, repository: None, id: key.parse().ok()? });
        }
        let kinds = ["issues", "pull", "pulls"];
        let at = 2 + path.get(2..)?.iter().position(|part| kinds.contains(part))?;
        let id = path.get(at + 1).filter(|id| is_number(id))?.parse().ok()?;
        Some(Self { host, repository: Some(path[..at].join("/").to_lowercase()), id })
    }
}

pub fn is_address(text: &str) -> bool {
    Address::parse(text).is_some()
}

/// What names mean in the text of one task.
pub struct Names {
    home: Option<Address>,
    /// The `DEV` of a task named `DEV-12`.
    key: Option<String>,
    has_numbers: bool,
}

impl Names {
    pub fn around(task: &Task) -> Self {
        Self {
            home: task.url.as_deref().and_then(Address::parse),
            key: key_of(task.id.as_str()).map(str::to_owned),
            has_numbers: is_number(task.id.as_str()),
        }
    }

    /// Whether the provider could have a task with this bare name.
    pub fn could_be_a_task(&self, id: &TaskId) -> bool {
        is_number(id.as_str()) == self.has_numbers
    }

    pub fn words(&self, line: &str) -> Vec<Word> {
        let mut words = Vec::new();
        for chunk in line.split(' ') {
            let mut rest = chunk;
            while let Some(first) = rest.chars().next() {
                let end = rest.find(|c| mark(c).is_some()).unwrap_or(rest.len());
                if end == 0 {
                    words.extend(mark(first));
                    rest = &rest[first.len_utf8()..];
                } else {
                    self.push_word(&rest[..end], &mut words);
                    rest = &rest[end..];
                }
            }
        }
        words
    }

    fn push_word(&self, text: &str, words: &mut Vec<Word>) {
        let word = text.trim_end_matches(|c: char| !c.is_alphanumeric());
        let ending = &text[word.len()..];
        let word = word.trim_start_matches(|c: char| !c.is_alphanumeric() && !"#＃".contains(c));
        if word.starts_with('#') {
            // `#42/#43` is a list.
            words.extend(word.split('/').map(|part| self.word(part)));
        } else if !word.is_empty() {
            words.push(self.word(word));
        }
        if ending.contains(['.', '!', '?', '。']) {
            words.push(Word::FullStop);
        } else if ending.contains([':', '-']) {
            words.push(Word::Pause);
        } else if ending == "/" && word.is_empty() {
            words.push(Word::Separator);
        }
    }

    fn word(&self, word: &str) -> Word {
        match self.name(word) {
            Some(name) => name,
            None if word.eq_ignore_ascii_case("and") => Word::Separator,
            None => Word::Other(word.to_lowercase()),
        }
    }

    fn name(&self, word: &str) -> Option<Word> {
        if let Some(address) = Address::parse(word) {
            let is_home = match &self.home {
                Some(home) => home.host == address.host && home.repository == address.repository,
                None => address.repository.is_none() && !self.has_numbers,
            };
            return Some(if is_home {
                Word::Task(address.id)
            } else {
                Word::Elsewhere(word.into())
            });
        }
        if let Some((repository, id)) = word.split_once(['#', '＃']) {
            let id = id.split(['\'', '’']).next()?;
            return self.numbered(repository, id.parse().ok()?);
        }
        let id: TaskId = word.parse().ok()?;
        match key_of(word) {
            Some("GH") if self.has_numbers => Some(Word::Task(word["GH-".len()..].parse().ok()?)),
            Some(key) if self.key.as_deref() == Some(key) => Some(Word::Task(id)),
            Some(_) => Some(Word::Bare(id)),
            None => is_number(word).then_some(Word::Bare(id)),
        }
    }

    /// `#42`, `PR#42` or `owner/repository#42`.
    fn numbered(&self, repository: &str, id: TaskId) -> Option<Word> {
        if !id.as_str().contains(|c: char| c.is_ascii_digit()) || repository.contains(':') {
            return None;
        }
        let repository = repository.to_lowercase();
        let home = self.home.as_ref().and_then(|home| home.repository.as_deref());
        if ["", "issue", "task", "pr"].contains(&&*repository) || home == Some(&repository) {
            return Some(Word::Task(id));
        }
        is_number(id.as_str()).then(|| Word::Elsewhere(format!("{repository}#{id}")))
    }
}

fn mark(c: char) -> Option<Word> {
    match c {
        ',' | ';' | '&' | '+' | '，' | '、' => Some(Word::Separator),
        '—' | '–' | '：' => Some(Word::Pause),
        '(' | '[' | '（' => Some(Word::Open),
        ')' | ']' | '）' => Some(Word::Close),
        _ => None,
    }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The `DEV` of `DEV-12`.
fn key_of(name: &str) -> Option<&str> {
    let (key, number) = name.rsplit_once('-')?;
    let is_key = key.starts_with(|c: char| c.is_ascii_uppercase())
        && !key.contains(|c: char| c.is_ascii_lowercase());
    (is_key && is_number(number)).then_some(key)
}
