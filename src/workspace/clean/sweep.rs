//! Removing from a clean checkout all that its commit, its setup and its build tools do not account for.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::error::Result;
use crate::files::{self, Stamp};

/// The directories that package managers install into.
#[rustfmt::skip]
const INSTALLS: &[&str] = &["node_modules", ".venv", "venv", "vendor", ".bundle", "Pods", ".pixi"];

/// Python writes it on import, and checks it against its source.
const BYTECODE: &str = "__pycache__";

/// The untracked files that a setup left, as it left them.
#[derive(Default, Serialize, Deserialize)]
pub struct Made(HashMap<String, Stamp>);

fn is_install(path: &Path) -> bool {
    path.iter().any(|part| INSTALLS.iter().any(|name| part == *name))
}

impl Made {
    /// All at and below the `untracked` paths, but for the directories that are `kept`.
    pub fn read(root: &Path, untracked: &[PathBuf], kept: &[PathBuf]) -> Self {
        let mut made = HashMap::new();
        let inside = |entry: &walkdir::DirEntry| {
            entry.path().strip_prefix(root).expect("the walk starts there").to_owned()
        };
        for start in untracked {
            let walk = WalkDir::new(root.join(start)).follow_root_links(false).into_iter();
            let counts = |entry: &walkdir::DirEntry| {
                entry.file_name() != BYTECODE && !kept.contains(&inside(entry))
            };
            for entry in walk.filter_entry(counts).flatten() {
                let name = inside(&entry).to_string_lossy().into_owned();
                made.extend(Stamp::at(entry.path()).map(|stamp| (name, stamp)));
            }
        }
        Self(made)
    }

    /// Whether the installs, and whether all the rest, are as the setup left them.
    pub fn is_intact(&self, root: &Path) -> (bool, bool) {
        let (mut installs, mut rest) = (true, true);
        for (path, stamp) in &self.0 {
            if Stamp::at(&root.join(path)) != Some(*stamp) {
                *(if is_install(Path::new(path)) { &mut installs } else { &mut rest }) = false;
            }
        }
        (installs, rest)
    }

    /// Only the installs, with the directories that lead to them.
    pub fn installs(&self) -> Self {
        let mut installs = HashMap::new();
        for (path, stamp) in self.0.iter().filter(|(path, _)| is_install(Path::new(path))) {
            installs.insert(path.clone(), *stamp);
            let above = Path::new(path).ancestors().skip(1).filter(|it| !is_install(it));
            installs.extend(above.map(|it| (it.to_string_lossy().into_owned(), Stamp::DIRECTORY)));
        }
        Self(installs)
    }

    /// Removes all else at and below `path`, but for the directories that are `kept`.
    pub fn sweep(&self, root: &Path, path: &Path, kept: &[PathBuf]) -> Result<()> {
        let is_made = self.0.contains_key(&*path.to_string_lossy());
        if Stamp::at(&root.join(path)) != Some(Stamp::DIRECTORY) {
            return if is_made { Ok(()) } else { files::remove(&root.join(path)) };
        }
        if kept.iter().any(|it| path.starts_with(it)) {
            return Ok(());
        }
        if is_made || kept.iter().any(|it| it.starts_with(path) && root.join(it).is_dir()) {
            for entry in files::entries(&root.join(path)) {
                let inner = path.join(entry.file_name().expect("an entry has a name"));
                if !(is_install(path) && inner.ends_with(BYTECODE)) {
                    self.sweep(root, &inner, kept)?;
                }
            }
            return Ok(());
        }
        files::remove_tree(&root.join(path))
    }
}
