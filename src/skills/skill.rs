//! One skill: a directory with a `SKILL.md`, read whole.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use sha2::{Digest, Sha256};

use crate::error::{Context, Error, Result};
use crate::files;
use crate::markdown::outline;

pub(super) const MAIN_FILE: &str = "SKILL.md";

const MAX_FILES: usize = 256;
const MAX_FILE_BYTES: u64 = 1 << 20;
const MAX_BYTES: u64 = 4 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct File {
    pub bytes: Vec<u8>,
    pub executable: bool,
}

impl From<String> for File {
    fn from(text: String) -> Self {
        Self { bytes: text.into_bytes(), executable: false }
    }
}

/// Files by their relative paths.
pub(super) type Files = BTreeMap<String, File>;

#[derive(Clone, Debug)]
pub struct Skill {
    /// The ref that it goes by.
    pub reference: String,
    /// Its directory in the project. For a built-in one, its name.
    pub source: String,
    pub(super) files: Files,
}

impl Skill {
    /// Reads `directory`, from `root`, out of which no link may lead.
    pub(super) fn read(reference: String, root: &Path, directory: &Path) -> Result<Self> {
        let mut reader =
            Reader { root: &files::real(root), files: Files::new(), bytes: 0, visited: 0 };
        let unusable = |why: &str| Error::failed(format!("`{reference}` cannot be used: {why}"));
        if !root.join(directory).join(MAIN_FILE).is_file() {
            return Err(unusable(&format!("`{}` has no {MAIN_FILE}", directory.display())));
        }
        reader.read(&root.join(directory), "").map_err(|error| unusable(&error.message))?;
        let source = directory.to_string_lossy().into_owned();
        let skill = Self { reference: reference.clone(), source, files: reader.files };
        if skill.text().is_empty() {
            return Err(unusable(&format!("its {MAIN_FILE} is empty, or not UTF-8")));
        }
        Ok(skill)
    }

    pub fn name(&self) -> &str {
        self.source.rsplit('/').next().unwrap_or_default()
    }

    pub fn digest(&self) -> String {
        digest(&self.files)
    }

    /// The method, without its front matter.
    pub fn text(&self) -> &str {
        self.parts().1.trim()
    }

    pub fn description(&self) -> String {
        let matter =
            serde_saphyr::from_str::<serde_json::Value>(self.parts().0).unwrap_or_default();
        let words = matter["description"].as_str().unwrap_or_default().split_whitespace();
        words.collect::<Vec<_>>().join(" ")
    }

    fn parts(&self) -> (&str, &str) {
        let text = self.files.get(MAIN_FILE).and_then(|file| str::from_utf8(&file.bytes).ok());
        let text = text.unwrap_or_default().trim_start_matches('\u{feff}');
        let mut rules = outline::all_lines(text).filter(|line| line.text == "---");
        match (rules.next(), rules.next()) {
            (Some(open), Some(close)) if open.range.start == 0 => {
                (&text[open.range.end..close.range.start], &text[close.range.end..])
            }
            _ => ("", text),
        }
    }
}

/// Covers each path and content in order, each after its length.
pub(super) fn digest(files: &Files) -> String {
    let mut hasher = Sha256::new();
    for part in files.iter().flat_map(|(path, file)| [path.as_bytes(), &file.bytes]) {
        hasher.update((part.len() as u64).to_be_bytes());
        hasher.update(part);
    }
    format!("sha256:{:x}", hasher.finalize())
}

struct Reader<'a> {
    root: &'a Path,
    files: Files,
    bytes: u64,
    /// Directories, which a loop of links would make endless.
    visited: usize,
}

impl Reader<'_> {
    fn read(&mut self, path: &Path, name: &str) -> Result<()> {
        let refuse = |why: String| Err(Error::failed(why));
        let shown = path.strip_prefix(self.root).unwrap_or(path).display();
        let real = path.canonicalize().could_not(format_args!("follow `{shown}`"))?;
        if !real.starts_with(self.root) {
            return refuse(format!("`{shown}` leads out of the project"));
        }
        let metadata = fs::metadata(&real).could_not(format_args!("read `{shown}`"))?;
        if metadata.is_dir() {
            self.visited += 1;
            if self.visited > MAX_FILES {
                return refuse(format!("it has more than {MAX_FILES} directories"));
            }
            for entry in fs::read_dir(&real).could_not(format_args!("read `{shown}`"))? {
                let entry = entry.could_not(format_args!("read `{shown}`"))?;
                let inner = Path::new(name).join(entry.file_name());
                if !inner.ends_with(".git") {
                    self.read(&entry.path(), &inner.to_string_lossy())?;
                }
            }
            return Ok(());
        }
        self.bytes += metadata.len();
        if !metadata.is_file() {
            return refuse(format!("`{shown}` is not a plain file"));
        } else if metadata.len() > MAX_FILE_BYTES {
            return refuse(format!("`{shown}` is larger than 1 MiB"));
        } else if self.bytes > MAX_BYTES || self.files.len() == MAX_FILES {
            return refuse(format!("it has more than {MAX_FILES} files or 4 MiB"));
        }
        let bytes = fs::read(&real).could_not(format_args!("read `{shown}`"))?;
        let executable = metadata.permissions().mode() & 0o100 != 0;
        self.files.insert(name.to_owned(), File { bytes, executable });
        Ok(())
    }
}
