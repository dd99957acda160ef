//! Merging knowledge from several branches, and noticing when that went wrong.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{Store, document};
use crate::config::Knowledge;
use crate::error::{Error, Result};
use crate::files::{self, TextFile, line_at};
use crate::git::Repo;
use crate::markdown::markers::Markers;
use crate::markdown::outline;

pub const ATTRIBUTES: Markers =
    Markers { start: "# wade:knowledge:start", end: "# wade:knowledge:end" };

/// The attributes that all worktrees share and no commit holds.
pub fn attributes_file(repo: &Repo) -> PathBuf {
    repo.common.join("info/attributes")
}

/// Makes git keep both sides when branches add to the knowledge files. Off, it undoes that.
pub fn use_union(repo: &Repo, config: &Knowledge) -> Result<()> {
    let path = attributes_file(repo);
    let old = TextFile::read(&path)?.unwrap_or_default().text;
    let mut text = old.clone();
    ATTRIBUTES.take_from(&mut text);
    if config.enabled {
        let rules =
            [config.file(), config.ratings_file()].map(|file| pattern(&file) + " merge=union\n");
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text += &format!("{}\n{}{}\n", ATTRIBUTES.start, rules.concat(), ATTRIBUTES.end);
    }
    if text == old { Ok(()) } else { files::ensure(&path, text.as_bytes()).map(drop) }
}

/// A pattern for exactly this path.
fn pattern(path: &Path) -> String {
    let escape = |c: char| match c {
        '*' | '?' | '[' | '\\' => format!("\\{c}"),
        c if c.is_whitespace() => "[[:space:]]".into(),
        c => c.into(),
    };
    format!("/{}", path.to_string_lossy().chars().map(escape).collect::<String>())
}

/// The gate: the knowledge file of the checkout at `root` has no id twice and no conflict marker.
pub fn check(root: &Path, config: &Knowledge) -> Result<()> {
    if !config.enabled {
        return Ok(());
    }
    let (text, name) = (Store::new(root, config)?.read()?.text, config.file());
    let at = |offset: usize| format!("{}:{}", name.display(), line_at(&text, offset));
    // `=======` alone is also how Markdown underlines a heading.
    let is_marker =
        |line: &str| ["<<<<<<<", ">>>>>>>"].contains(&line.split(' ').next().unwrap_or(""));
    let markers = outline::lines(&text).filter(|line| is_marker(line.text));
    let mut faults: Vec<_> =
        markers.map(|line| format!("{}: a conflict marker", at(line.range.start))).collect();
    let mut seen = HashSet::new();
    for entry in document::entries(&text) {
        if let Some(id) = entry.id.filter(|id| !seen.insert(*id)) {
            faults.push(format!("{}: a second entry `{id}`", at(entry.heading_range.start)));
        }
    }
    if faults.is_empty() {
        return Ok(());
    }
    Err(Error::failed(format!("`{}` was damaged by a merge", name.display()))
        .detail(faults.join("\n"))
        .hint("keep one entry for each id, remove the markers, and commit"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_gate_names_repeated_ids_and_markers_but_not_examples() {
        let directory = tempfile::tempdir().unwrap();
        let check = |text: &str, enabled| {
            std::fs::write(directory.path().join("KNOWLEDGE.md"), text).unwrap();
            check(directory.path(), &Knowledge { enabled, path: None })
                .err()
                .and_then(|it| it.detail)
        };
        let entry = "## a | 2026-01-01 | plan\n";
        assert_eq!(
            check(&format!("{entry}```\n<<<<<<< HEAD\n{entry}```\nTitle\n=======\n"), true),
            None
        );
        let damaged = format!("{entry}<<<<<<< HEAD\n{entry}");
        let expected = "KNOWLEDGE.md:2: a conflict marker\nKNOWLEDGE.md:3: a second entry `a`";
        assert_eq!(check(&damaged, true).as_deref(), Some(expected));
        assert_eq!(check(&damaged, false), None);
    }
}
