//! What a task's text says of other tasks: which come first, and which it tracks.

use std::collections::HashMap;
use std::sync::LazyLock;

use indexmap::IndexSet;
use regex_lite::Regex;

use super::{Task, TaskId};
use crate::markdown::outline;

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// The ids in a list such as `#42, #43 and #44`, up to the first word that is not one.
fn leading_ids(list: &str) -> impl Iterator<Item = TaskId> {
    let words = list.split(|c: char| c.is_whitespace() || ",;&+`*".contains(c));
    let words = words.filter(|word| {
        !["", "and", "issue", "issues", "task", "tasks"].contains(&word.to_lowercase().as_str())
    });
    words.map_while(|word| {
        word.trim_end_matches(['.', ')', '_', ':']).strip_prefix('#')?.parse().ok()
    })
}

/// What one task depends on, and which depend on it.
#[derive(Default, serde::Serialize)]
pub struct Links {
    pub depends_on: Vec<TaskId>,
    pub blocks: Vec<TaskId>,
}

/// The links of those of `tasks` that have any.
pub fn links(tasks: &[Task]) -> HashMap<TaskId, Links> {
    let mut links: HashMap<TaskId, Links> = HashMap::new();
    // A provider's links may use its own id for a task that people know by another.
    let ids: HashMap<_, _> = tasks.iter().map(|task| (task.handle.as_str(), &task.id)).collect();
    let known_as = |id: TaskId| ids.get(id.as_str()).map_or(id, |&id| id.clone());
    for task in tasks {
        for parent in task.dependencies().into_iter().map(known_as).collect::<IndexSet<_>>() {
            links.entry(parent.clone()).or_default().blocks.push(task.id.clone());
            links.entry(task.id.clone()).or_default().depends_on.push(parent);
        }
    }
    links
}

impl Task {
    /// The tasks that must come first, from the provider's links and from lines of the text.
    pub fn dependencies(&self) -> Vec<TaskId> {
        // At the start of a line or sentence only, so that "no longer depends on #7" is none.
        static PHRASE: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"(?i)(?:^[\s>*_#+-]*(?:\[[ x]\]\s*)?|[.!(]\s*[*_]*)(?:(?:this|it)(?: task| issue| one)?(?: is)? )?(?:depends[ -]on|blocked[ -]by)[\s:*_]*",
            )
        });
        let mut ids: IndexSet<TaskId> = self.blocked_by.iter().cloned().collect();
        let lowercase = self.body.to_lowercase();
        if !lowercase.contains("depends") && !lowercase.contains("blocked") {
            return ids.into_iter().collect();
        }
        let mut in_list = false;
        for line in outline::lines(&self.body).map(|line| line.text).filter(|line| !line.is_empty())
        {
            let item = line.trim_start().strip_prefix(['-', '*']).filter(|_| in_list);
            let item = item.map(|item| {
                ["[ ]", "[x]", "[X]"]
                    .iter()
                    .fold(item.trim_start(), |item, tick| item.trim_start_matches(tick))
            });
            ids.extend(item.into_iter().flat_map(leading_ids));
            in_list = item.is_some();
            for phrase in PHRASE.find_iter(line) {
                ids.extend(leading_ids(&line[phrase.end()..]));
                in_list = phrase.end() == line.len();
            }
        }
        ids.into_iter().collect()
    }

    pub fn is_tracking(&self) -> bool {
        self.title
            .trim_start()
            .get(..9)
            .is_some_and(|start| start.eq_ignore_ascii_case("Tracking:"))
    }

    /// A tracking issue's children: its checklist or, with none, every task that it names.
    pub fn tracked(&self, with_checked: bool) -> Vec<TaskId> {
        static ITEM: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"^\s*[-*+]\s+\[([ xX])\]\s+[`*]*(?:#([\w-]+)|(\d+)\b)?"));
        static REFERENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?:^|[^\w/&])#(\d+)\b"));
        let lines: Vec<_> = outline::all_lines(&self.body).map(|line| line.text).collect();
        let prose: IndexSet<_> = outline::lines(&self.body).map(|line| line.text).collect();
        // An indented checklist is a code block to Markdown, and a checklist to its author.
        let outside_fences =
            lines.iter().filter(|line| line.starts_with([' ', '\t']) || prose.contains(*line));
        let items: Vec<_> = outside_fences.filter_map(|line| ITEM.captures(line)).collect();
        let named: Vec<_> = match items.is_empty() {
            true => [self.title.as_str()]
                .iter()
                .chain(&prose)
                .flat_map(|line| REFERENCE.captures_iter(line))
                .filter_map(|found| found.get(1))
                .collect(),
            false => items
                .iter()
                .filter(|item| with_checked || &item[1] == " ")
                .filter_map(|item| item.get(2).or(item.get(3)))
                .collect(),
        };
        let named = named.into_iter().filter_map(|id| id.as_str().parse().ok());
        let all: IndexSet<TaskId> =
            named.chain(self.children.iter().cloned()).filter(|id| *id != self.id).collect();
        all.into_iter().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn task(body: &str) -> Task {
        Task {
            title: "Tracking: work".into(),
            body: body.into(),
            ..Task::new("9".parse().unwrap())
        }
    }

    fn joined(ids: Vec<TaskId>) -> String {
        ids.iter().map(TaskId::as_str).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn dependencies_as_people_write_them() {
        for (body, expected) in [
            ("Depends on #1", "1"),
            ("**Depends on:** #1, #2\n**Blocks:** #3", "1 2"),
            ("- blocked by: #1 and #2, like #3 was\r\n", "1 2"),
            ("Add it. This depends on #DEV-1.", "DEV-1"),
            ("## Blocked by\n\n- #1\n- [ ] #2 the parser\n\nSee #3.\n- #4", "1 2"),
            ("It no longer depends on #1. Nothing is blocked by #2.", ""),
            ("```\nDepends on #1\n```", ""),
            ("Depends on acme/other#1", ""),
        ] {
            assert_eq!(joined(task(body).dependencies()), expected, "{body}");
        }
    }

    #[test]
    fn a_checklist_wins_over_mentions() {
        let listed = task(
            "See #7.\n\n- [ ] #1 — a\n- [x] #2 — b\n  - [ ] `#3`\n- [ ] 4\n\n```mermaid\nA[\"#8\"]\n```",
        );
        assert_eq!(
            [joined(listed.tracked(false)), joined(listed.tracked(true))],
            ["1 3 4", "1 2 3 4"]
        );
        assert_eq!(joined(task("Do #1, then #2; not a/b#3 or #9.").tracked(false)), "1 2");
    }
}
