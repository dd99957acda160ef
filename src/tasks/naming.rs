//! The names that a task has in git, the same as wade-cli gives it.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::{Task, TaskId};

pub fn branch(prefix: &str, task: &Task) -> String {
    match slug(&linking_nothing(task)).as_str() {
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

/// The title with `ENG-7` as `ENG7`, where a branch or a pull request would link that task too.
fn linking_nothing(task: &Task) -> String {
    let Some(project) = task.linking_project() else { return task.title.clone() };
    let key = Regex::new(&format!(r"(?i)\b({project})[^a-z0-9]+(\d)"))
        .expect("an id has no special character");
    key.replace_all(&task.title, "$1$2").into_owned()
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
    let tidied = kind.to_lowercase() + rest;
    if tidied != title && is_conventional(&tidied) { tidied } else { title }
}

/// The task's title as the subject of a commit or pull request, with a type if it has none.
pub fn subject(task: &Task) -> String {
    subject_after(task, &[])
}

/// Like [`subject`], where the type may come from the messages of the task's commits, oldest first.
pub fn subject_after(task: &Task, messages: &[&str]) -> String {
    let title = closing_nothing(&tidy(&linking_nothing(task)));
    if is_conventional(&title) {
        return title;
    }
    let is_bug = |text: &str| {
        let mut words = text.split(|c: char| !c.is_alphanumeric());
        words.any(|word| word.eq_ignore_ascii_case("bug"))
    };
    let conventional = messages.iter().filter(|message| is_conventional(message));
    let types: Vec<_> = conventional.filter_map(|it| it.split([':', '(', '!']).next()).collect();
    let kind = if title.to_lowercase().starts_with("fix") || task.labels.iter().any(|it| is_bug(it))
    {
        "fix"
    } else {
        // A test may come first, but the work is named by what it is for.
        let main = ["feat", "fix"].into_iter().find(|kind| types.contains(kind));
        main.or(types.first().copied()).unwrap_or("feat")
    };
    let title = if title.is_empty() { format!("task {}", task.id) } else { title };
    closing_nothing(&format!("{kind}: {title}"))
}

pub const ADDRESSED: &str = "fix: address review comments";
pub const FIXED: &str = "fix: address checks and review";

pub fn scaffold(id: &TaskId) -> String {
    format!("chore: scaffold branch for #{id}")
}

/// Whether a commit's subject is one that wade writes for any task, and so says nothing of it.
pub fn is_routine(subject: &str) -> bool {
    [ADDRESSED, FIXED, "chore: scaffold branch for ", "chore: update files that "]
        .iter()
        .any(|start| subject.starts_with(start))
}

/// Whether a message or a pull request's text names the task, as `#42`, by its address, or as wade
/// names one that is not the forge's.
pub fn mentions(text: &str, id: &TaskId) -> bool {
    let before_a_key = if id.as_str().contains('-') { "|Closes |Part of " } else { "" };
    let id = regex_lite::escape(id.as_str());
    let pattern = format!(r"(?:(?:^|[^\w/])#|/issues/|Implements task [`\[]{before_a_key}){id}\b");
    Regex::new(&pattern).expect("the id is escaped").is_match(text)
}

/// A pattern for the words with which some forge closes, or reopens, the issue that follows.
pub const CLOSING_WORDS: &str = "clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?|reopen(?:s|ed)?";

/// `subject` with "fixes #7" made "fixes issue 7", since a commit's subject would close that issue.
pub fn closing_nothing(subject: &str) -> String {
    static CLOSES: LazyLock<Regex> = LazyLock::new(|| {
        let keyword = format!(r"\b(?:{CLOSING_WORDS}):?\s*");
        let reference = r"(?:([\w.-]+/[\w.-]+)?#|gh-|https?://[^/\s]+/(\S+)/(?:issues|pull)/)";
        Regex::new(&format!(r"(?i)({keyword})(?:issues? +)?{reference}(\d+)"))
            .expect("the pattern is valid")
    });
    // Most subjects hold no number, and the pattern is slow.
    if !subject.contains(|c: char| c.is_ascii_digit()) {
        return subject.to_owned();
    }
    let disarmed = CLOSES.replace_all(subject, |found: &regex_lite::Captures<'_>| {
        let repository = found.get(2).or(found.get(3)).map(|it| format!(" of {}", it.as_str()));
        format!("{} issue {}{}", found[1].trim_end(), &found[4], repository.unwrap_or_default())
    });
    disarmed.into_owned()
}

/// Whether the name alone shows that `branch`, which has the task's id, is the task's, perhaps under
/// an earlier title. `feat/404-page` may be about HTTP.
pub fn is_named_after(branch: &str, prefix: &str, task: &Task) -> bool {
    let rest = branch.get(prefix.len() + 1 + task.id.as_str().len()..).unwrap_or_default();
    let (rest, title) = (rest.trim_start_matches('-').to_lowercase(), slug(&task.title));
    let is_type = |word: &str| is_conventional(&format!("{word}: x"));
    let is_telling = |word: &&str| word.len() > 2 && !is_type(word) && *word != "the";
    let words = rest.split('-').filter(is_telling);
    let shared = words.filter(|word| title.split('-').any(|it| it == *word)).count();
    let starts_with_type = rest.split_once('-').is_some_and(|(first, _)| is_type(first));
    // People write `404-fix-layout` too, but only wade writes `feat/404-feat-…`.
    branch == self::branch(prefix, task)
        || rest.starts_with("feat-")
        || shared + usize::from(starts_with_type) >= 2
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
    fn a_subject_closes_nothing_and_takes_its_type_from_the_work() {
        let subject = |title: &str, messages: &[&str]| {
            subject_after(
                &Task { title: title.into(), ..Task::new("9".parse().unwrap()) },
                messages,
            )
        };
        assert_eq!(subject("feat: a, closes #7, like #8", &[]), "feat: a, closes issue 7, like #8");
        assert_eq!(subject("feat: implementing issue #7", &[]), "feat: implementing issue 7");
        assert_eq!(subject("Fixes a/b#7", &[]), "fix: Fixes issue 7 of a/b");
        assert_eq!(subject("#7 is back", &["test: a", "fix(ui): b"]), "fix: issue 7 is back");
        assert_eq!(subject("Explain it", &["wip", "docs: a"]), "docs: Explain it");
        assert_eq!(subject("Search", &["fix: a", "feat: b"]), "feat: Search");
    }

    #[test]
    fn a_branch_is_a_task_s_by_more_than_its_number() {
        let task =
            Task { title: "fix: rotate the tokens".into(), ..Task::new("404".parse().unwrap()) };
        for name in ["-fix-rotate-the-tokens", "-feat-old-title", "-rotate-tokens", "-fix-tokens"] {
            assert!(is_named_after(&format!("feat/404{name}"), "feat", &task), "{name}");
        }
        for name in ["", "-page", "-fix-layout", "-tokens-page", "-fix-the-page"] {
            assert!(!is_named_after(&format!("feat/404{name}"), "feat", &task), "{name}");
        }
        assert!(mentions("Closes #404.", &task.id) && mentions("Implements task `404`", &task.id));
        assert!(!mentions("A 404 page, like a/b#404 and #4040", &task.id));
    }

    #[test]
    fn a_number_matches_only_as_a_whole_id() {
        let id = "4".parse().unwrap();
        assert!(is_branch_of("feat/4-x", "feat", &id) && is_branch_of("feat/4", "feat", &id));
        assert!(!is_branch_of("feat/42-x", "feat", &id) && !is_branch_of("fix/4-x", "feat", &id));
    }
}
