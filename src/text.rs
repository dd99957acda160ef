//! Small pieces of wording that messages share.

use std::fmt::Display;
use std::path::Path;

/// Invisible, and enough to keep a service from reading a word as a mention, a key or a command.
pub const BREAK: &str = "\u{200b}";

/// `1 task`, `2 tasks`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn join(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// The first few items in backticks, and how many more there are.
pub fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    const SHOWN: usize = 8;
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(SHOWN).map(|item| format!("`{item}`")).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Like [`list`], for paths.
pub fn paths<'a>(paths: impl IntoIterator<Item = &'a (impl AsRef<Path> + 'a + ?Sized)>) -> String {
    list(paths.into_iter().map(|path| path.as_ref().display()))
}

/// "did you mean …?" for a name that looks like a typing mistake, else the valid names.
pub fn suggest(name: &str, valid: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let valid: Vec<String> = valid.into_iter().map(|name| name.as_ref().to_owned()).collect();
    let name = name.to_lowercase();
    let scored =
        valid.iter().map(|other| (strsim::jaro_winkler(&name, &other.to_lowercase()), other));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, nearest)) if score > 0.8 => format!("did you mean `{nearest}`?"),
        Some(_) => format!("expected one of {}", list(&valid)),
        None => "none is defined".into(),
    }
}

/// The last `count` lines that are not blank.
pub fn last_lines(text: &str, count: usize) -> String {
    let mut lines: Vec<_> =
        text.lines().rev().filter(|line| !line.trim().is_empty()).take(count).collect();
    lines.reverse();
    lines.join("\n")
}

/// As much of the end of a program's output as an error shows.
pub fn ending(output: &str) -> String {
    last_lines(end_of(output, 4000), 20)
}

/// The end of `text`, at most `bytes` long.
pub fn end_of(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// The start of `text`, with an ellipsis if it is longer than `bytes`.
pub fn start_of(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(bytes)])
}

/// A path as one word of a shell command.
pub fn shell_word(path: impl AsRef<Path>) -> String {
    shlex::try_quote(&path.as_ref().to_string_lossy()).expect("a path holds no NUL").into_owned()
}

/// Words as a shell command.
pub fn shell_line(words: impl IntoIterator<Item = impl AsRef<Path>>) -> String {
    join(words.into_iter().map(shell_word), " ")
}

/// `text` as the content of a quoted Mermaid label.
pub fn mermaid_label(text: &str) -> String {
    let escape = |c: char| match c {
        _ if c.is_control() => " ".into(),
        _ if c.is_alphanumeric() || " /:@._-".contains(c) => c.to_string(),
        _ => format!("#{};", c as u32),
    };
    text.chars().map(escape).collect()
}
