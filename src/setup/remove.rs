//! Taking out of the main checkout what wade can prove that it wrote.

use std::fs;
use std::path::{Path, PathBuf};

use super::init::{SETUP_SCRIPT, is_own_script};
use crate::config::{TOML_FILE, YAML_FILE};
use crate::error::Result;
use crate::files::{self, TextFile};
use crate::git::Repo;
use crate::knowledge::merging::{ATTRIBUTES, attributes_file};
use crate::markdown::markers::{IGNORES, Markers, POINTER};

const OLD_IGNORES: Markers = Markers { start: "# wade:start", end: "# wade:end" };

pub enum Removal {
    File(PathBuf),
    /// wade's blocks in a file, with the text that stays.
    Blocks(PathBuf, TextFile),
}

impl Removal {
    pub fn apply(&self) -> Result<()> {
        match self {
            Self::File(path) => {
                files::remove(path)?;
                if let Some(own) = path.parent().filter(|it| it.ends_with(".wade")) {
                    // This fails, as it should, while anything else is in there.
                    fs::remove_dir(own).ok();
                }
                Ok(())
            }
            Self::Blocks(path, rest) => rest.write(path),
        }
    }

    pub fn describe(&self, root: &Path) -> String {
        let (start, path) = match self {
            Self::File(path) => ("", path),
            Self::Blocks(path, _) => ("wade's block in ", path),
        };
        format!("{start}{}", path.strip_prefix(root).unwrap_or(path).display())
    }
}

/// The blocks that early versions of wade-cli put in the main checkout.
pub fn legacy(repo: &Repo) -> Vec<Removal> {
    let places: [(_, &[_]); 3] = [
        ("AGENTS.md", &[POINTER]),
        ("CLAUDE.md", &[POINTER]),
        (".gitignore", &[OLD_IGNORES, IGNORES]),
    ];
    places.iter().filter_map(|(name, blocks)| without(repo.main.root.join(name), blocks)).collect()
}

/// All of wade in a project, but for tasks, knowledge, journals and worktrees.
pub fn everything(repo: &Repo, config: Option<&Path>) -> Vec<Removal> {
    let main = &repo.main.root;
    let configs = config
        .into_iter()
        .flat_map(|it| [TOML_FILE, YAML_FILE].map(|name| it.with_file_name(name)));
    let mut paths: Vec<_> = configs.filter(|path| path.exists()).collect();
    let holds = |name: &str, is_own: fn(&str) -> bool| {
        Some(main.join(name)).filter(|path| plain_file(path).is_some_and(|file| is_own(&file.text)))
    };
    paths.extend(holds(SETUP_SCRIPT, is_own_script));
    if let Some(marker) = holds(".wade/.wade-managed", |text| text.contains("# Managed by wade")) {
        paths.push(marker);
        // It stays while it has other files to hide.
        if fs::read_dir(main.join(".wade")).is_ok_and(|entries| entries.count() == 2) {
            paths.extend(holds(".wade/.gitignore", |text| text.trim() == "*"));
        }
    }
    let attributes = [main.join(".gitattributes"), attributes_file(repo)];
    let attributes = attributes.into_iter().filter_map(|path| without(path, &[ATTRIBUTES]));
    paths.into_iter().map(Removal::File).chain(legacy(repo)).chain(attributes).collect()
}

fn without(path: PathBuf, blocks: &[Markers]) -> Option<Removal> {
    let mut file = plain_file(&path)?;
    let taken: String = blocks.iter().map(|markers| markers.take_from(&mut file.text)).collect();
    (!taken.is_empty()).then_some(Removal::Blocks(path, file))
}

/// What is behind a link, or is not text, proves nothing.
fn plain_file(path: &Path) -> Option<TextFile> {
    if files::real(path) == path { TextFile::read(path).ok()? } else { None }
}
