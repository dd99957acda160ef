//! The tasks that a text says must come first.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::list::{List, Reach};
use super::reference::{Names, Word};
use super::{Reading, shown_lines};
use crate::markdown::shown::{Role, ShownLine};
use crate::tasks::Task;

/// Every phrase holds one of these, so that most texts need no parsing.
const STEMS: [&str; 7] = ["depend", "deps", "block", "requi", "need", "wait", "after"];

static PHRASE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?ix) \b(?:
            (?<verb> depend(?:s|ent|ant|ing)?[\ _-]?(?:up)?on | blocked[\ _-]?(?:by|on) )
          | (?<noun> dependenc(?:y|ies) | depends | deps | blockers? | pre-?requisites? )
          | (?<weak> requires | needs | wait(?:s|ing)\ (?:on|for) )
          | (?<label> after )
        )\b (?:\ (?:issues?|tasks?)\b(?:\(s\))?\ ?(?::|$))? (?:\ ?\([a-z\ ]*\))? [\ *_?]* (?<colon>[:：])?",
    )
    .expect("the pattern is valid")
});

/// Lines under a heading or label such as "Blocked by".
#[derive(Clone, Copy)]
enum Section {
    Heading,
    /// It holds the items that are in more lists than this, and lines that start with a name.
    Label {
        depth: usize,
    },
}

pub fn read(task: &Task) -> Reading {
    let mut reader =
        Reader { names: Names::around(task), reading: Reading::default(), section: None };
    let lowercase = task.body.to_lowercase();
    if STEMS.iter().any(|stem| lowercase.contains(stem)) {
        for line in shown_lines(&task.body) {
            reader.read_line(&line);
        }
    }
    reader.reading
}

struct Reader {
    names: Names,
    reading: Reading,
    section: Option<Section>,
}

impl Reader {
    fn read_line(&mut self, line: &ShownLine) {
        let section = self.section.take();
        let mut has_a_phrase = false;
        // The limit keeps a line of nothing but phrases from taking quadratic time.
        for phrase in PHRASE.captures_iter(&line.text).take(32) {
            has_a_phrase |= self.read_phrase(line, &phrase);
        }
        match section {
            _ if line.role == Role::Heading => {}
            Some(Section::Heading) if has_a_phrase => self.section = self.section.or(section),
            Some(section) if !has_a_phrase => self.read_in_section(line, section),
            _ => {}
        }
    }

    /// Reads what follows a phrase such as "depends on", and says whether it was about this task.
    fn read_phrase(&mut self, line: &ShownLine, phrase: &regex_lite::Captures<'_>) -> bool {
        let whole = phrase.get(0).expect("a match has a range");
        let (before, after) = (&line.text[..whole.start()], &line.text[whole.end()..]);
        let is_verb = phrase.name("verb").is_some();
        let has_colon = whole.as_str().contains([':', '：']);
        let words = self.names.words(after);
        let reach = if has_colon { Reach::Anywhere } else { Reach::Start };
        let mut list = List::read(&words, reach, &self.names);
        match subject(before) {
            Subject::ThisTask => {}
            Subject::Other if is_verb && !list.is_empty() => {
                self.reading.add_doubt(line);
                return false;
            }
            Subject::Other | Subject::Negated => return false,
        }
        let is_label = has_colon || (words.is_empty() && phrase.name("label").is_none());
        if !is_verb && !is_label {
            // "Requires #42" is a dependency, and "Needs tests like those of #42" is a sentence.
            let starts_with_a_name = words.iter().take(2).any(super::list::is_name);
            if phrase.name("label").is_some() || !starts_with_a_name {
                return false;
            }
            list.is_unclear &= !list.is_empty();
        }
        if words.is_empty() && line.role == Role::Heading {
            self.section = Some(Section::Heading);
        } else if line.role != Role::Row && matches!(words[..], [] | [.., Word::Separator]) {
            self.section = Some(Section::Label { depth: line.depth });
        }
        self.reading.add(list, line);
        true
    }

    fn read_in_section(&mut self, line: &ShownLine, section: Section) {
        let top = match section {
            Section::Heading => 0,
            Section::Label { depth } => depth,
        };
        let is_item = matches!(line.role, Role::Item | Role::Box { .. });
        if is_item && line.depth <= top && top > 0 {
            return;
        }
        let reach = if is_item && line.depth <= top + 1 { Reach::Anywhere } else { Reach::Start };
        let list = List::read(&self.names.words(&line.text), reach, &self.names);
        let is_prose = line.depth <= top && !is_item;
        let is_another_label = line.text.ends_with(':') && list.is_empty();
        let goes_on = match section {
            _ if !is_prose => true,
            // "This needs:" introduces the list, and "Blocks:" another one.
            Section::Heading => !list.is_declined,
            Section::Label { .. } => !list.is_empty() && !is_another_label,
        };
        if goes_on {
            self.section = Some(section);
            self.reading.add(list, line);
        }
    }
}

enum Subject {
    ThisTask,
    Negated,
    Other,
}

/// What depends, given the words before "depends on".
fn subject(before: &str) -> Subject {
    #[rustfmt::skip]
    const THIS_TASK: &[&str] = &[
        "this", "it", "its", "it's", "we", "task", "issue", "ticket", "story", "one", "work", "change", "feature",
        "pr", "is", "are", "also", "still", "currently", "now", "and", "but", "note", "that", "hard", "only",
    ];
    const NEGATIONS: &[&str] = &["no", "not", "nothing", "never", "none", "without", "was", "were"];
    let clause = before.rsplit(['.', '!', '?', '(', '[', ':', ';', ',', '—', '–', '|', '·']).next();
    let clause = clause.unwrap_or_default().rsplit(" - ").next().unwrap_or_default().to_lowercase();
    let words: Vec<_> = clause
        .split(|c: char| !c.is_alphanumeric() && !"'’".contains(c))
        .filter(|word| !word.is_empty())
        .collect();
    let is_negation =
        |word: &&str| NEGATIONS.contains(word) || word.ends_with("n't") || word.ends_with("n’t");
    if words.iter().any(is_negation) {
        Subject::Negated
    } else if words.iter().all(|word| THIS_TASK.contains(word)) && words.last() != Some(&"that") {
        Subject::ThisTask
    } else {
        Subject::Other
    }
}
