//! A change as a reviewer reads it. All source is shown whole, or the change is refused.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use encoding_rs::UTF_8;
use regex_lite::Regex;

use crate::error::{Error, Result};
use crate::git::{Entry, FileChange, Repo, Treeish, hunks};
use crate::text;
use crate::workspace::is_lockfile;

const MOST_MIB: usize = 4;

/// Files that are programs or settings even if most of their bytes are not text.
#[rustfmt::skip]
const SOURCE_ENDINGS: &[&str] = &[
    "bash", "bat", "c", "cc", "cjs", "cmd", "cpp", "cs", "css", "go", "h", "html", "java", "js", "json", "jsx", "kt",
    "lua", "mjs", "php", "pl", "ps1", "py", "rb", "rs", "sh", "sql", "svg", "swift", "toml", "ts", "tsx", "vbs",
    "xml", "yaml", "yml", "zsh",
];

/// The change from `old` to `new`. Only deleted files, lockfiles and binary data are summarised.
pub fn shown(repo: &Repo, old: impl Treeish, new: impl Treeish) -> Result<String> {
    let mut changes = repo.changes(old, new)?;
    let moves = repo.moves(old, new, &changes)?;
    for (from, to) in &moves {
        let entry =
            changes.iter().find(|change| change.path == *from).and_then(|change| change.old);
        changes.retain(|change| change.path != *from);
        changes
            .iter_mut()
            .filter(|change| change.path == *to)
            .for_each(|change| change.old = entry);
    }
    let mut parts = Vec::new();
    for change in &changes {
        let from = moves.iter().find(|(_, to)| *to == change.path).map_or(&change.path, |it| &it.0);
        let (before, after) = (name(from), name(&change.path));
        let mut heading = format!("diff --git a/{before} b/{after}\n");
        let mode = |entry: Option<Entry>| entry.map(|entry| entry.mode);
        match (mode(change.old), mode(change.new)) {
            (None, Some(new)) => heading += &format!("new file mode {new:o}\n"),
            (Some(old), Some(new)) if old != new => {
                heading += &format!("old mode {old:o}\nnew mode {new:o}\n")
            }
            _ => {}
        }
        parts.push((heading, body(repo, change)?));
    }
    let size = |parts: &[(String, String)]| {
        parts.iter().map(|(one, other)| one.len() + other.len()).sum::<usize>()
    };
    if size(&parts) > MOST_MIB << 20 {
        for (change, (_, body)) in changes.iter().zip(&mut parts) {
            if repo.is_marked_undiffable(&change.path) {
                *body = "The project marks this file as generated, and it is too large to show.\n"
                    .into();
            }
        }
    }
    if size(&parts) > MOST_MIB << 20 {
        return Err(Error::failed(format!(
            "the change is over {MOST_MIB} MiB, which is too much to review"
        ))
        .hint("split it, or mark generated files `-diff` in the main checkout's .gitattributes"));
    }
    Ok(parts.into_iter().flat_map(<[String; 2]>::from).collect())
}

/// On one line, whatever it holds.
fn name(path: &Path) -> String {
    let name = path.to_string_lossy();
    if name.contains(char::is_control) { format!("{name:?}") } else { name.into_owned() }
}

fn body(repo: &Repo, change: &FileChange) -> Result<String> {
    let read = |entry: Option<Entry>| match entry {
        Some(entry) if entry.is_submodule() => {
            Ok(format!("Subproject commit {}\n", entry.id).into())
        }
        Some(entry) => repo.content(entry),
        None => Ok(Vec::new()),
    };
    let (old, new) = (read(change.old)?, read(change.new)?);
    let before = as_text(&change.path, &old).unwrap_or_default();
    if change.new.is_none() {
        return Ok(format!(
            "The file is deleted. It had {}.\n",
            text::count(before.lines().count(), "line")
        ));
    }
    let Some(after) = as_text(&change.path, &new) else {
        return Ok(format!("Binary data of {} bytes, which were {}.\n", new.len(), old.len()));
    };
    let hunks = hunks(before.as_bytes(), after.as_bytes(), 3)?;
    if hunks.is_empty() && old != new {
        return Ok("Only the file's encoding changes.\n".into());
    }
    let mut body = String::new();
    for hunk in hunks {
        body += &format!(
            "@@ -{} +{} @@\n{}",
            hunk.old.start,
            hunk.new_start,
            String::from_utf8_lossy(&hunk.lines)
        );
    }
    let is_plain = change.new.is_some_and(|entry| entry.mode == 0o100_644);
    if is_lockfile(&change.path) && is_plain {
        return Ok(lockfile_summary(&body, &before, &after));
    }
    Ok(body)
}

/// The text of a file, in UTF-8 or UTF-16 and with any NUL made visible. `None` for binary data.
fn as_text(path: &Path, bytes: &[u8]) -> Option<String> {
    let text = UTF_8.decode(bytes).0;
    if !text.contains('\0') {
        return Some(text.into_owned());
    }
    let is_odd =
        |c: &char| *c == char::REPLACEMENT_CHARACTER || (c.is_control() && !c.is_whitespace());
    let letters = || text.chars().filter(|&c| c != '\0');
    let is_source = text.starts_with("#!")
        || path
            .extension()
            .is_some_and(|it| SOURCE_ENDINGS.iter().any(|end| it.eq_ignore_ascii_case(end)));
    if !is_source && letters().filter(is_odd).count() * 20 >= letters().count() {
        return None;
    }
    // UTF-16 with no byte order mark has a NUL beside nearly every letter.
    let is_wide = letters().count() * 3 < text.chars().count() * 2;
    Some(text.replace('\0', if is_wide { "" } else { "␀" }))
}

/// What matters of a lockfile is how much moves, and whether anything comes from somewhere new.
fn lockfile_summary(diff: &str, before: &str, after: &str) -> String {
    static ADDRESS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"[a-z+]+://[^/\s"']+"#).expect("the pattern is valid"));
    let sources = |text| ADDRESS.find_iter(text).map(|it| it.as_str()).collect::<BTreeSet<_>>();
    let count = |sign| diff.lines().filter(|line| line.starts_with(sign)).count();
    let mut summary = format!(
        "A lockfile, with {} added and {} removed. Read it if you need to.\n",
        text::count(count('+'), "line"),
        count('-'),
    );
    let new: Vec<_> = sources(after).difference(&sources(before)).copied().take(50).collect();
    if !new.is_empty() {
        summary += &format!("It names sources that it did not before: {}\n", new.join(", "));
    }
    summary
}
