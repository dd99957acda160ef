//! A list of tasks in a sentence, such as `#42 (the schema), #43 and the API in #44`.

use super::reference::{Names, Word};
use crate::tasks::TaskId;

/// Words that may stand before a task's name and add nothing to it.
#[rustfmt::skip]
const FILLERS: &[&str] = &[
    "issue", "issues", "task", "tasks", "ticket", "tickets", "pr", "prs", "pull", "request", "both", "also", "on",
    "by", "the",
];

/// Words that say that there is nothing to list.
const NOTHING: &[&str] = &["none", "nothing", "no", "n/a", "na", "nil", "nope", "nobody"];

/// Words after which a name is only mentioned, or stands in another relation.
#[rustfmt::skip]
const MENTIONS: &[&str] = &[
    "not", "like", "unlike", "see", "cf", "before", "blocks", "blocking", "unblocks", "related", "relates", "part",
    "replaces", "supersedes", "closes", "fixes", "independent", "dependents", "enables",
];

/// Words that make a name the subject of a new clause, as in `#1, and #3 will follow`.
const VERBS: &[&str] = &["is", "was", "will", "can", "should", "may", "has", "depends", "follows"];

/// How far a name may stand from the start of its item.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// In running text, words before a name may change what it means.
    Start,
    /// After a label or in a list item, they describe the task.
    Anywhere,
}

#[derive(Default)]
pub struct List {
    pub tasks: Vec<TaskId>,
    /// Tasks that the provider does not have.
    pub elsewhere: Vec<String>,
    /// It holds a name that may or may not belong to it.
    pub is_unclear: bool,
    /// It starts with a word such as "none" or "see", and so lists nothing.
    pub is_declined: bool,
}

impl List {
    /// Reads `words` up to the end of their first sentence.
    pub fn read(words: &[Word], reach: Reach, names: &Names) -> Self {
        let mut list = Self::default();
        let first_word = words.iter().find(|word| ![Word::Open, Word::Pause].contains(word));
        if first_word.is_some_and(|word| is_one_of(word, NOTHING) || is_one_of(word, MENTIONS)) {
            list.is_declined = true;
            return list;
        }
        let words = without_notes(words);
        let mut has_drifted = false;
        for item in words.split(|word| *word == Word::Separator) {
            let end = item.iter().position(|word| is_one_of(word, MENTIONS));
            let before_the_mention = &item[..end.unwrap_or(item.len())];
            if has_drifted {
                list.is_unclear |= before_the_mention.iter().any(is_name);
            } else {
                list.read_item(before_the_mention, reach, names);
            }
            // After "not #1," or "it depends on the weather," a name may belong to another clause.
            has_drifted |= end.is_some_and(|end| item[end..].iter().any(is_name))
                || (reach == Reach::Start
                    && list.is_empty()
                    && !list.is_unclear
                    && !item.is_empty());
        }
        list
    }

    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty() && self.elsewhere.is_empty()
    }

    fn read_item(&mut self, item: &[Word], reach: Reach, names: &Names) {
        let is_filler = |word: &&Word| **word == Word::Pause || is_one_of(word, FILLERS);
        let (fillers, item) = item.split_at(item.iter().take_while(is_filler).count());
        if let [Word::Bare(id), rest @ ..] = item {
            let is_announced =
                fillers.last().is_some_and(|word| is_one_of(word, &["issue", "task"]));
            if is_announced || matches!(rest, [] | [Word::Pause, ..]) {
                if names.could_be_a_task(id) {
                    self.tasks.push(id.clone());
                } else {
                    self.is_unclear = true;
                }
                return;
            }
        }
        let Some(first) = item.iter().position(is_name) else { return };
        let is_bracketed = first > 0 && item[first - 1] == Word::Open;
        let named = item[first..].iter().take_while(|word| is_name(word)).count();
        let (named, rest) = item[first..].split_at(named);
        let starts_a_clause =
            !self.is_empty() && rest.first().is_some_and(|it| is_one_of(it, VERBS));
        if starts_a_clause || (first > 0 && !is_bracketed && reach == Reach::Start) {
            self.is_unclear = true;
            return;
        }
        for name in named {
            match name {
                Word::Task(id) => self.tasks.push(id.clone()),
                Word::Elsewhere(name) => self.elsewhere.push(name.clone()),
                _ => {}
            }
        }
        // A title after a dash may name other tasks. `#1 or #2` and `#1–#4` leave a doubt.
        let is_range = matches!(rest, [Word::Pause, last] if is_name(last));
        let mut before_a_title = rest.iter().take_while(|word| **word != Word::Pause);
        self.is_unclear |= is_range || before_a_title.any(is_name);
    }
}

/// The first sentence without its notes in brackets. Brackets that hold only names stay open, as
/// the name of what stands before them: `the schema (#42)`.
fn without_notes(words: &[Word]) -> Vec<Word> {
    let mut kept: Vec<Word> = Vec::new();
    let mut words = words.iter();
    let mut item_has_a_name = false;
    while let Some(word) = words.next() {
        match word {
            Word::FullStop | Word::Close => break,
            Word::Open => {
                let note = bracketed(&mut words);
                let is_names = note.iter().all(|word| {
                    is_name(word) || **word == Word::Separator || is_one_of(word, FILLERS)
                });
                if is_names && !item_has_a_name {
                    kept.push(Word::Open);
                    kept.extend(note.into_iter().filter(|word| is_name(word)).cloned());
                    item_has_a_name = kept.last().is_some_and(is_name);
                }
            }
            word => {
                item_has_a_name = *word != Word::Separator && (item_has_a_name || is_name(word));
                kept.push(word.clone());
            }
        }
    }
    kept.dedup_by(|next, previous| *next == Word::Open && *previous == Word::Open);
    if kept.last() == Some(&Word::Open) {
        kept.pop();
    }
    kept
}

/// Takes the words up to the bracket that closes the one just taken.
fn bracketed<'a>(words: &mut impl Iterator<Item = &'a Word>) -> Vec<&'a Word> {
    let mut depth = 1;
    let inside = words.take_while(|word| {
        match word {
            Word::Open => depth += 1,
            Word::Close => depth -= 1,
            _ => {}
        }
        depth > 0
    });
    inside.collect()
}

pub fn is_name(word: &Word) -> bool {
    matches!(word, Word::Task(_) | Word::Elsewhere(_))
}

fn is_one_of(word: &Word, choices: &[&str]) -> bool {
    matches!(word, Word::Other(word) if choices.contains(&word.as_str()))
}
