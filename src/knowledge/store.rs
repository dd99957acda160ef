//! The knowledge files of one checkout, and every change to them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::document::{self, Entry, PRELUDE};
use super::{Direction, Draft, Filter, Tag, ratings};
use crate::config::Knowledge;
use crate::error::{Error, Result};
use crate::files::{self, TextFile, lock};

/// A worktree with this file is deleted after its session, so its votes are staged.
pub const THROWAWAY_MARKER: &str = ".wade/throwaway-session";
const STAGED: &str = ".wade/knowledge-ratings-staged.jsonl";

pub struct Store {
    root: PathBuf,
    pub file: PathBuf,
    pub(super) log: PathBuf,
    legacy: PathBuf,
    pub(super) staged: PathBuf,
}

impl Store {
    /// Refuses files that a link leads out of the checkout at `root`.
    pub fn new(root: &Path, config: &Knowledge) -> Result<Self> {
        let root = files::real(root);
        let inside = |path: PathBuf| {
            let real = files::real(&root.join(&path));
            if real.starts_with(&root) {
                return Ok(real);
            }
            Err(Error::failed(format!("`{}` leads out of the project", path.display()))
                .hint("replace the link with a file, or change `knowledge.path`"))
        };
        Ok(Self {
            file: inside(config.file())?,
            log: inside(config.ratings_file())?,
            legacy: inside(config.legacy_ratings_file())?,
            staged: inside(STAGED.into())?,
            root,
        })
    }

    pub fn is_throwaway(&self) -> bool {
        self.root.join(THROWAWAY_MARKER).exists()
    }

    /// Whether the first vote will turn the legacy totals into seeds.
    pub fn awaits_migration(&self) -> bool {
        self.legacy.exists() && !self.log.exists()
    }

    /// Creates the knowledge file unless it exists, and says whether it did.
    pub fn create(&self) -> Result<bool> {
        let _lock = lock(&self.file)?;
        if self.file.exists() {
            return Ok(false);
        }
        files::write_for_people(&self.file, PRELUDE.as_bytes()).map(|()| true)
    }

    /// The matching entries as Markdown, which is empty if there are none.
    pub fn search(&self, filter: &Filter) -> Result<String> {
        let mut log = if self.awaits_migration() { self.seeds()? } else { read_log(&self.log)? };
        log.push('\n');
        log += &read_log(&self.staged)?;
        Ok(filter.apply(&self.read()?.text, &log))
    }

    /// The tags of one entry, or of all of them in order.
    pub fn tags(&self, id: Option<&str>) -> Result<Vec<String>> {
        let text = self.read()?.text;
        if let Some(id) = id {
            return Ok(find(&text, id)?.tags().map(str::to_owned).collect());
        }
        let entries = document::entries(&text);
        let tags: std::collections::BTreeSet<_> = entries.iter().flat_map(Entry::tags).collect();
        Ok(tags.into_iter().map(str::to_owned).collect())
    }

    /// Appends an entry, and returns its id.
    pub fn add(&self, draft: &Draft, supersedes: Option<&str>) -> Result<String> {
        let id = format!("{:012x}", fastrand::u64(..1 << 48));
        let entry = draft.render(&id, jiff::Timestamp::now().strftime("%Y-%m-%d"))?;
        if let Some(old) = supersedes {
            find(&self.read()?.text, old)?;
        }
        self.create()?;
        let _lock = lock(&self.file)?;
        let mut file = self.read()?;
        let ending = if file.text.contains("\r\n") { "\r\n" } else { "\n" };
        while !file.text.is_empty() && !file.text.ends_with(&ending.repeat(2)) {
            file.text += ending;
        }
        file.text += &entry.replace('\n', ending);
        find(&file.text, &id).map_err(|_| {
            Error::failed(format!("`{}` ends inside a code block", self.file.display()))
                .hint("close its last code fence, and add the entry again")
        })?;
        file.write(&self.file)?;
        if let Some(old) = supersedes {
            self.record(&ratings::supersession(old, &id))?;
        }
        Ok(id)
    }

    pub fn rate(&self, id: &str, direction: Direction) -> Result<()> {
        find(&self.read()?.text, id)?;
        self.record(&ratings::vote(id, direction))
    }

    /// Gives an entry a tag, and says whether it lacked it.
    pub fn add_tag(&self, id: &str, tag: &Tag) -> Result<bool> {
        self.retag(id, |tags| {
            if !tags.iter().any(|it| it == tag.as_str()) {
                tags.push(tag.as_str().into());
            }
        })
    }

    /// Takes a tag off an entry, and says whether it had it.
    pub fn remove_tag(&self, id: &str, tag: &str) -> Result<bool> {
        self.retag(id, |tags| tags.retain(|it| it != tag))
    }

    fn retag(&self, id: &str, change: impl FnOnce(&mut Vec<String>)) -> Result<bool> {
        let _lock = lock(&self.file)?;
        let mut file = self.read()?;
        let entry = find(&file.text, id)?;
        let mut tags = entry.tags().map(str::to_owned).collect();
        change(&mut tags);
        if entry.tags().eq(&tags) {
            return Ok(false);
        }
        let heading = entry.heading_with(&Vec::from_iter(tags.iter().map(String::as_str)));
        let range = entry.heading_range;
        file.text.replace_range(range, &heading);
        file.write(&self.file).map(|()| true)
    }

    fn record(&self, line: &str) -> Result<()> {
        if !self.is_throwaway() {
            return self.extend_log(&[line]).map(drop);
        }
        let _lock = lock(&self.staged)?;
        append(&self.staged, files::read(&self.staged)?.unwrap_or_default(), &[line]).map(drop)
    }

    /// Adds the lines that the log lacks, and counts them. A new log starts with the legacy seeds.
    pub(super) fn extend_log(&self, lines: &[&str]) -> Result<usize> {
        let _lock = lock(&self.log)?;
        let present = files::read(&self.log)?.map_or_else(|| self.seeds().map(Vec::from), Ok)?;
        append(&self.log, present, lines)
    }

    pub(super) fn read(&self) -> Result<TextFile> {
        Ok(TextFile::read(&self.file)?.unwrap_or_default())
    }

    fn seeds(&self) -> Result<String> {
        let Some(legacy) = TextFile::read(&self.legacy)? else { return Ok(String::new()) };
        ratings::seeds(&legacy.text).map_err(|error| {
            Error::failed(format!("`{}` does not hold ratings", self.legacy.display()))
                .detail(error.to_string())
                .hint("repair the file, or delete it to start the votes again")
        })
    }
}

fn find<'a>(text: &'a str, id: &str) -> Result<Entry<'a>> {
    document::entries(text).into_iter().find(|entry| entry.id == Some(id)).ok_or_else(|| {
        Error::failed(format!("no knowledge entry has the id `{id}`"))
            .next("wade knowledge get --no-filter")
    })
}

/// A log that may not exist. A damaged byte costs only its own line.
pub(super) fn read_log(path: &Path) -> Result<String> {
    let bytes = files::read(path)?.unwrap_or_default();
    let mut text = String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    if text.starts_with('\u{feff}') {
        text.remove(0);
    }
    Ok(text)
}

fn append(path: &Path, mut bytes: Vec<u8>, lines: &[&str]) -> Result<usize> {
    let present = String::from_utf8_lossy(&bytes).into_owned();
    let ending = if present.contains("\r\n") { "\r\n" } else { "\n" };
    let known: HashSet<_> = present.lines().collect();
    let new: Vec<_> = lines.iter().copied().filter(|line| !known.contains(line)).collect();
    if !new.is_empty() {
        let gap = if present.is_empty() || present.ends_with('\n') { "" } else { ending };
        bytes.extend(format!("{gap}{}{ending}", new.join(ending)).bytes());
        files::write_for_people(path, &bytes)?;
    }
    Ok(new.len())
}
