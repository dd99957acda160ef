//! The tasks that a tracking issue lists.

use super::list::{List, Reach, is_name};
use super::reference::{Names, Word};
use super::{Reading, shown_lines};
use crate::markdown::shown::{Role, ShownLine};
use crate::tasks::{Task, TaskId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Items {
    Unticked,
    All,
}

/// The items of its checklist or, if it has none, every task that it names.
pub fn read(task: &Task, wanted: Items) -> Reading {
    let (names, lines) = (Names::around(task), shown_lines(&task.body));
    let mut reading = Reading::default();
    if !lines.iter().any(|line| matches!(line.role, Role::Box { .. })) {
        let texts = std::iter::once(&task.title).chain(lines.iter().map(|line| &line.text));
        for word in texts.flat_map(|text| names.words(text)) {
            if let Word::Task(id) = word {
                reading.tasks.insert(id);
            }
        }
        return reading;
    }
    for line in &lines {
        match line.role {
            Role::Box { is_ticked: true } if wanted == Items::Unticked => {}
            Role::Box { .. } => reading.add(item(line, &names), line),
            // Its author may have forgotten the box.
            Role::Item
                if line.depth == 1 && names.words(&line.text).first().is_some_and(is_name) =>
            {
                reading.add_doubt(line);
            }
            _ => {}
        }
    }
    reading
}

/// The tasks with which unticked items start, as in `- [ ] #42 Login`.
pub fn leading_items(task: &Task) -> Vec<TaskId> {
    let names = Names::around(task);
    let is_unticked = |line: &ShownLine| matches!(line.role, Role::Box { is_ticked: false });
    let leading = |line: ShownLine| match names.words(&line.text).into_iter().next() {
        Some(Word::Task(id)) => Some(id),
        _ => None,
    };
    shown_lines(&task.body).into_iter().filter(is_unticked).filter_map(leading).collect()
}

/// The body with the boxes ticked whose tasks are all `done`, and whether an empty box is left.
pub fn with_ticks(task: &Task, done: &[TaskId]) -> (String, bool) {
    let (names, mut body, mut is_left) = (Names::around(task), task.body.clone(), false);
    for line in
        shown_lines(&task.body).iter().filter(|it| it.role == Role::Box { is_ticked: false })
    {
        let tasks = item(line, &names).tasks;
        let before = task.body.get(..line.offset).unwrap_or_default();
        let start = before.rfind('\n').map_or(0, |at| at + 1);
        let place = task.body[start..].lines().next().and_then(|it| it.find("[ ]"));
        match place {
            Some(at) if !tasks.is_empty() && tasks.iter().all(|id| done.contains(id)) => {
                body.replace_range(start + at..start + at + 3, "[x]");
            }
            _ => is_left = true,
        }
    }
    (body, is_left)
}

/// An item stands for the tasks that it starts with, or else for the one that it names.
fn item(line: &ShownLine, names: &Names) -> List {
    let words = names.words(&line.text);
    let is_listed = |word: &&Word| is_name(word) || **word == Word::Separator;
    let leading = words.iter().take_while(is_listed).count();
    if leading > 0 {
        return List::read(&words[..leading], Reach::Start, names);
    }
    let names_in_all = words.iter().filter(|word| is_name(word)).count();
    let ends_in_a_name = match &words[..] {
        [.., Word::Pause, name] | [.., Word::Open, name, Word::Close] => is_name(name),
        _ => false,
    };
    if names_in_all == 1 && ends_in_a_name {
        let name: Vec<_> = words.into_iter().filter(is_name).collect();
        return List::read(&name, Reach::Start, names);
    }
    // Only a number that is all of the item, or that a title follows, can be a task's.
    let first_item = words.split(|word| *word == Word::Separator).next().unwrap_or_default();
    let is_count = matches!(words[..], [Word::Bare(_), Word::Separator, ..]);
    let mut list =
        if is_count { List::default() } else { List::read(first_item, Reach::Start, names) };
    list.is_unclear |= list.is_empty() && names_in_all > 0;
    list
}
