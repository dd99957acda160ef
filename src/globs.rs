//! The two kinds of glob in the config: for a check's files, and for the names of variables.

use std::path::{Path, PathBuf};

use globset::{Glob, GlobBuilder, GlobSet};

use crate::error::{Error, Result};

/// The `inputs` of a check, as patterns from the root of the checkout.
///
/// A pattern that names a directory covers all of it, and one that starts with `!` leaves files
/// out. `*` crosses directories, so that `*.rs` covers more than it might rather than less.
pub struct Inputs {
    /// Two globs for each pattern: itself, and everything below it.
    included: GlobSet,
    excluded: GlobSet,
    patterns: Vec<String>,
}

impl Inputs {
    pub fn new(patterns: &[String]) -> Result<Self> {
        let excluded: Vec<_> =
            patterns.iter().filter_map(|pattern| pattern.strip_prefix('!')).collect();
        let patterns: Vec<_> =
            patterns.iter().filter(|pattern| !pattern.starts_with('!')).cloned().collect();
        let included = path_set(patterns.iter().map(String::as_str))?;
        Ok(Self { included, excluded: path_set(excluded.into_iter())?, patterns })
    }

    pub fn covers(&self, path: &Path) -> bool {
        (self.patterns.is_empty() || self.included.is_match(path)) && !self.excluded.is_match(path)
    }

    /// The positions of the entries that are inputs. The error holds the patterns that matched nothing.
    pub fn select<T>(
        &self,
        entries: &[T],
        path: impl Fn(&T) -> &Path,
    ) -> Result<Vec<usize>, Vec<&str>> {
        let mut used = vec![false; self.patterns.len()];
        let (mut selected, mut matches) = (Vec::new(), Vec::new());
        for (at, entry) in entries.iter().enumerate() {
            self.included.matches_into(path(entry), &mut matches);
            matches.iter().for_each(|glob| used[glob / 2] = true);
            if (self.patterns.is_empty() || !matches.is_empty())
                && !self.excluded.is_match(path(entry))
            {
                selected.push(at);
            }
        }
        let unused = self.patterns.iter().zip(used).filter(|(_, used)| !used);
        let unused: Vec<_> = unused.map(|(pattern, _)| pattern.as_str()).collect();
        if unused.is_empty() { Ok(selected) } else { Err(unused) }
    }
}

/// The directory or file below which all that `pattern` covers lies. `None` if it only leaves out.
pub fn fixed_start(pattern: &str) -> Option<PathBuf> {
    let parts = pattern.split('/').filter(|part| !["", "."].contains(part));
    let fixed = parts.take_while(|part| !part.contains(['*', '?', '[', '{', '\\']));
    (!pattern.starts_with('!')).then(|| fixed.collect())
}

fn path_set<'a>(patterns: impl Iterator<Item = &'a str>) -> Result<GlobSet> {
    set(patterns.flat_map(|pattern| {
        let pattern = pattern.trim_start_matches("./").trim_matches('/');
        [pattern.to_owned(), format!("{pattern}/**")]
            .map(|glob| GlobBuilder::new(&glob).empty_alternates(true).build())
    }))
}

/// A matcher for names, such as `AWS_*`.
pub fn names(patterns: &[String]) -> Result<GlobSet> {
    set(patterns.iter().map(|pattern| Glob::new(pattern)))
}

fn set(globs: impl Iterator<Item = Result<Glob, globset::Error>>) -> Result<GlobSet> {
    globs
        .collect::<Result<Vec<_>, _>>()
        .and_then(GlobSet::new)
        .map_err(|error| Error::usage(error.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn select(patterns: &[&str]) -> Result<Vec<usize>, String> {
        let inputs =
            Inputs::new(&patterns.iter().map(|&pattern| pattern.into()).collect::<Vec<_>>())
                .unwrap();
        let files = ["Cargo.toml", "docs/a.md", "src/a.rs", "src/deep/b.rs"];
        inputs.select(&files, |file| Path::new(file)).map_err(|unused| unused.join(" "))
    }

    #[test]
    fn inputs_as_people_write_them() {
        for pattern in ["src/**", "src", "./src/", "/src/*", "*.rs", "**/*.rs"] {
            assert_eq!(select(&[pattern]), Ok(vec![2, 3]), "{pattern}");
        }
        assert_eq!(select(&["Cargo.*", "src", "!src/deep"]), Ok(vec![0, 2]));
        assert_eq!(select(&["!docs"]), Ok(vec![0, 2, 3]));
        assert_eq!(select(&["src/**", "tset/**"]), Err("tset/**".into()));
    }
}
