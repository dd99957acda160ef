//! The secret values that this process knows, and masking them.
//!
//! They are kept for the whole process, like the environment that most of them come from, so that
//! no log, journal or comment can be written past them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use aho_corasick::{AhoCorasick, MatchKind};
use walkdir::WalkDir;

use super::{formats, values};

/// A shorter value would turn up by chance.
const SHORTEST: usize = 8;
/// A larger copied file is data, not settings.
const LARGEST_FILE: u64 = 256 << 10;
const MASK: &[u8] = b"***";

static SOURCES: Mutex<Sources> =
    Mutex::new(Sources { values: BTreeMap::new(), files: Vec::new(), known: None });

struct Sources {
    /// Each value, with what it is.
    values: BTreeMap<String, String>,
    files: Vec<PathBuf>,
    /// Built on first use, since most commands have nothing to mask.
    known: Option<Arc<Known>>,
}

fn sources() -> MutexGuard<'static, Sources> {
    SOURCES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Adds a value, such as a token from another program's login. `what` names it in a finding.
pub fn remember(value: &str, what: &str) {
    let mut sources = sources();
    if sources.values.insert(value.into(), what.into()).is_none() {
        sources.known = None;
    }
}

/// Adds the secrets in these files and directories.
pub fn remember_files(paths: impl IntoIterator<Item = PathBuf>) {
    let mut sources = sources();
    sources.files.extend(paths);
    sources.known = None;
}

/// A secret in a text.
pub struct Match {
    /// Such as "the value of `NPM_TOKEN`".
    pub what: String,
    pub range: Range<usize>,
}

/// Every known value and every token in `text`, in order.
pub fn find(text: &[u8]) -> Vec<Match> {
    let known = {
        let mut sources = sources();
        let known = sources.known.take().unwrap_or_else(|| Arc::new(Known::gather(&sources)));
        sources.known.insert(known).clone()
    };
    let values = known.matcher.find_iter(text).map(|found| Match {
        what: known.names[found.pattern().as_usize()].clone(),
        range: found.range(),
    });
    let tokens =
        formats::tokens(text).map(|token| Match { what: token.kind.into(), range: token.range });
    let mut matches: Vec<_> = values.chain(tokens).collect();
    matches.sort_by_key(|found| found.range.start);
    matches
}

pub fn mask_bytes(text: &[u8]) -> Vec<u8> {
    let (mut masked, mut copied_to) = (Vec::with_capacity(text.len()), 0);
    for Match { range, .. } in find(text) {
        if range.start >= copied_to {
            masked.extend_from_slice(&text[copied_to..range.start]);
            masked.extend_from_slice(MASK);
        }
        copied_to = copied_to.max(range.end);
    }
    masked.extend_from_slice(&text[copied_to..]);
    masked
}

/// `text` with `***` for each secret.
pub fn mask(text: &str) -> String {
    String::from_utf8_lossy(&mask_bytes(text.as_bytes())).into_owned()
}

/// Masks every string of a JSON value.
pub fn mask_json(value: &mut serde_json::Value) {
    match value {
        serde_json::Value::String(text) => *text = mask(text),
        serde_json::Value::Array(items) => items.iter_mut().for_each(mask_json),
        serde_json::Value::Object(fields) => fields.values_mut().for_each(mask_json),
        _ => {}
    }
}

struct Known {
    matcher: AhoCorasick,
    /// What each of its patterns is.
    names: Vec<String>,
}

impl Known {
    fn gather(sources: &Sources) -> Self {
        let mut all = sources.values.clone();
        for (name, value) in std::env::vars_os() {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            let what = format!("the value of `{name}`");
            all.extend(values::of_setting(&name, &value).into_iter().map(|it| (it, what.clone())));
        }
        for path in sources.files.iter().flat_map(|path| small_files(path)) {
            let text = std::fs::read_to_string(&path).unwrap_or_default();
            let what = format!("a value from `{}`", crate::files::name(&path));
            all.extend(values::of_file(&text).into_iter().map(|it| (it, what.clone())));
        }
        all.retain(|value, _| value.chars().count() >= SHORTEST);
        let matcher =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(all.keys());
        Self { matcher: matcher.expect("the values are small"), names: all.into_values().collect() }
    }
}

/// The limit keeps a copied `node_modules` from being read whole.
fn small_files(path: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(path).max_depth(2).follow_links(true).into_iter().flatten().take(64);
    let is_small = |file: std::fs::Metadata| file.is_file() && file.len() <= LARGEST_FILE;
    entries.filter(move |it| it.metadata().is_ok_and(is_small)).map(walkdir::DirEntry::into_path)
}
