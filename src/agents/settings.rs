//! A tool's own files in the user's directories.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;
use wade_cache::Digest;

use crate::files;

/// The first of these variables that has a value.
pub fn first_set(variables: &[&'static str]) -> Option<&'static str> {
    variables.iter().copied().find(|name| env::var_os(name).is_some_and(|value| !value.is_empty()))
}

/// A JSON or TOML file. One that is missing or damaged is null.
pub fn document(path: &Path) -> Value {
    let text = fs::read_to_string(path).unwrap_or_default();
    // JSON with comments on lines of their own, and with commas at the ends, is YAML without them.
    let lenient = || {
        let code: String =
            text.split_inclusive('\n').filter(|it| !it.trim().starts_with("//")).collect();
        serde_saphyr::from_str(&code).ok().filter(Value::is_object)
    };
    let strict = serde_json::from_str(&text).ok().or_else(|| toml::from_str(&text).ok());
    strict.or_else(lenient).unwrap_or_default()
}

/// The JSON lines of a transcript that hold `word`. The others are not parsed.
pub fn lines_with(path: &Path, word: &'static str) -> impl Iterator<Item = Value> + use<> {
    let lines = fs::File::open(path).into_iter().flat_map(|file| BufReader::new(file).lines());
    let lines = lines.map_while(Result::ok).filter(move |line| line.contains(word));
    lines.filter_map(|line| serde_json::from_str(&line).ok())
}

/// Settings through which a tool runs programs, or gets hosts and variables.
pub struct Watched {
    pub path: PathBuf,
    /// The keys that matter. With none, all of the file or directory does.
    keys: &'static [&'static str],
}

impl Watched {
    pub fn keys(path: PathBuf, keys: &'static [&'static str]) -> Self {
        Self { path, keys }
    }

    pub fn whole(path: PathBuf) -> Self {
        Self { path, keys: &[] }
    }

    /// The keys that matter and are set, each as JSON.
    pub fn values(&self) -> Vec<String> {
        if self.keys.is_empty() {
            return Vec::new();
        }
        let document = document(&self.path);
        let set = self.keys.iter().filter_map(|key| Some((key, document.get(key)?)));
        set.map(|(key, value)| format!("{key}={value}")).collect()
    }

    pub fn digest(&self) -> Digest {
        if self.keys.is_empty() {
            let files = files::entries(&self.path).into_iter().chain([self.path.clone()]);
            return Digest::of_parts(files.filter_map(|file| fs::read(file).ok()));
        }
        Digest::of_parts(self.values())
    }
}

/// The name under which Claude and Cursor keep what they know of the directory `root`.
pub fn project_name(root: &Path) -> String {
    let root = root.to_string_lossy();
    root.trim_end_matches('/').replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}
