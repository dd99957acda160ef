//! Which files a child may read: all but the hidden ones.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};

use super::Refusal;
use crate::files;

/// Hidden places, and places that stay readable. The rule that is nearest to a file decides, and
/// of two for one path the one that shows it. Names stay visible everywhere.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reads {
    hidden: Vec<PathBuf>,
    shown: Vec<PathBuf>,
}

/// What to do with the files at and below a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    Hide,
    Show,
}

impl Reads {
    /// Hides what these paths lead to, so that no link opens another way in.
    pub fn hide(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        let mut known = HashMap::new();
        self.hidden.extend(paths.into_iter().map(|path| real(&path, &mut known)));
    }

    pub fn show(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        self.shown.extend(paths.into_iter().map(|path| files::real(&path)));
    }

    /// Whether the file at `path`, which holds no link, cannot be read.
    pub fn hides(&self, path: &Path) -> bool {
        let nearest = |rules: &[PathBuf]| {
            let above = rules.iter().filter(|rule| is_within(path, rule));
            above.map(|rule| rule.as_os_str().len()).max()
        };
        nearest(&self.hidden) > nearest(&self.shown)
    }

    /// The refusal that reading `path`, which holds no link, would meet.
    pub fn refuses(&self, path: &Path) -> Option<Refusal> {
        let is_refused =
            self.hides(path) && path.is_file() && access(path, Access::READ_OK).is_ok();
        is_refused.then(|| Refusal::Read(path.to_owned()))
    }

    /// The rules that make a difference, each after those above it.
    pub fn rules(&self) -> Vec<(PathBuf, Rule)> {
        let shown = self.shown.iter().map(|path| (path, Rule::Show));
        let mut all =
            Vec::from_iter(shown.chain(self.hidden.iter().map(|path| (path, Rule::Hide))));
        // The sort is stable, so of two rules for one path the one that shows it is kept.
        all.sort_by_key(|(path, _)| path.as_os_str());
        all.dedup_by_key(|(path, _)| path.as_os_str());
        let mut rules: Vec<(PathBuf, Rule)> = Vec::new();
        for (path, rule) in all {
            let above = rules.iter().rfind(|(above, _)| is_within(path, above));
            if rule != above.map_or(Rule::Show, |(_, inherited)| *inherited) {
                rules.push((path.clone(), rule));
            }
        }
        rules
    }

    /// Whether a hidden path lies below `directory`. Landlock then grants its entries one by one,
    /// so a file that is made there later cannot be read.
    pub fn splits(&self, directory: &Path) -> bool {
        self.hidden.iter().any(|path| is_within(path, directory))
    }
}

/// As [`Path::starts_with`], which is slow to say no, for paths that [`files::real`] has tidied.
fn is_within(path: &Path, base: &Path) -> bool {
    let [whole, start] = [path, base].map(|it| it.as_os_str().as_encoded_bytes());
    whole.starts_with(start) && path.starts_with(base)
}

/// As [`files::real`], for many paths that mostly do not exist and share their directories.
fn real(path: &Path, known: &mut HashMap<OsString, PathBuf>) -> PathBuf {
    if let Some(found) = known.get(path.as_os_str()) {
        return found.clone();
    }
    let found = match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if !path.exists() => real(parent, known).join(name),
        _ => files::real(path),
    };
    known.insert(path.into(), found.clone());
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_rule_decides() {
        let mut reads = Reads::default();
        reads.hide(["/no/main", "/no/main/.git/key", "/no/main/src", "/no/own"].map(PathBuf::from));
        reads.show(["/no/main/.git", "/no/own", "/no/other"].map(PathBuf::from));
        for hidden in ["/no/main/a", "/no/main/.git/key", "/no/main/.gitignore"] {
            assert!(reads.hides(Path::new(hidden)), "{hidden}");
        }
        for shown in ["/no/main/.git/HEAD", "/no/own/a", "/no/mainly", "/no"] {
            assert!(!reads.hides(Path::new(shown)), "{shown}");
        }
        let expected = [
            ("/no/main".into(), Rule::Hide),
            ("/no/main/.git".into(), Rule::Show),
            ("/no/main/.git/key".into(), Rule::Hide),
        ];
        assert_eq!(reads.rules(), expected);
    }

    #[test]
    fn a_path_that_does_not_exist_yet_is_hidden_where_its_links_lead() {
        let directory = tempfile::tempdir().unwrap();
        let root = files::real(directory.path());
        files::ensure(&root.join("dotfiles/key"), b"").unwrap();
        std::os::unix::fs::symlink("dotfiles", root.join("config")).unwrap();
        let paths = ["config/key", "config/a/b", "config/a/c", "config/a/../d", "config", "e/"];
        let paths = paths.map(|path| root.join(path));
        let mut reads = Reads::default();
        reads.hide(paths.clone());
        assert_eq!(reads.hidden, paths.map(|path| files::real(&path)));
    }
}
