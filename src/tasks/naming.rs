//! The names that a task has in git, the same as wade-cli gives it.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::{Task, TaskId};

pub fn branch(prefix: &str, task: &Task) -> String {
    match slug(&task.title).as_str() {
        "" => format!("{prefix}/{}-task", task.id),
        slug => format!("{prefix}/{}-{slug}", task.id),
    }
}

/// Whether `branch` is one of the task's, under any title that it has had.
pub fn is_branch_of(branch: &str, prefix: &str, id: &TaskId) -> bool {
    let rest = branch
        .strip_prefix(prefix)
        .and_then(|rest| rest.strip_prefix('/')?.strip_prefix(id.as_str()));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
}

fn slug(title: &str) -> String {
    let title = title.lines().next().unwrap_or_default().to_lowercase();
    let words: Vec<_> =
        title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut slug = words.join("-");
    if slug.len() > 50 {
        slug.truncate(50);
        let end =
            slug.rfind('-').filter(|&dash| dash > 25).unwrap_or(slug.trim_end_matches('-').len());
        slug.truncate(end);
    }
    slug
}

pub fn is_conventional(title: &str) -> bool {
    static TITLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(feat|fix|docs|refactor|chore|style|perf|test|ci|build|revert|update)(\([^)]+\))?!?:\s+\S")
            .expect("the pattern is valid")
    });
    TITLE.is_match(title)
}

/// A title on one line, with its type in lowercase as in `feat: add search`.
pub fn tidy(title: &str) -> String {
    let title = title.replace(|c: char| c.is_control() || c == '\u{a0}', " ").trim().to_owned();
    let (kind, rest) = title.split_at(title.find([':', '(', '!']).unwrap_or(0));
    Some(kind.to_lowercase() + rest).filter(|tidied| is_conventional(tidied)).unwrap_or(title)
}

/// The task's title as the subject of a commit or pull request, with a type if it has none.
pub fn subject(task: &Task) -> String {
    let title = tidy(&task.title);
    let is_fix = title.to_lowercase().starts_with("fix")
        || task.labels.iter().any(|label| label.eq_ignore_ascii_case("bug"));
    match title.as_str() {
        "" => format!("feat: task {}", task.id),
        _ if is_conventional(&title) => title,
        _ => format!("{}: {title}", if is_fix { "fix" } else { "feat" }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slugs_match_wade_cli() {
        assert_eq!(slug("feat: add the thing"), "feat-add-the-thing");
        assert_eq!(slug("--force ../up..lock @{x}"), "force-up-lock-x");
        assert_eq!(
            slug(&"very long title ".repeat(9)),
            "very-long-title-very-long-title-very-long-title"
        );
        assert_eq!(slug(&format!("a {}", "b".repeat(60))).len(), 50);
        assert_eq!(slug("添加"), "");
    }

    #[test]
    fn a_number_matches_only_as_a_whole_id() {
        let id = "4".parse().unwrap();
        assert!(is_branch_of("feat/4-x", "feat", &id) && is_branch_of("feat/4", "feat", &id));
        assert!(!is_branch_of("feat/42-x", "feat", &id) && !is_branch_of("fix/4-x", "feat", &id));
    }
}
