//! Which files a child may read: all but the hidden ones.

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
        self.hidden.extend(paths.into_iter().map(|path| files::real(&path)));
    }

    pub fn show(&mut self, paths: impl IntoIterator<Item = PathBuf>) {
        self.shown.extend(paths.into_iter().map(|path| files::real(&path)));
    }

    /// Whether the file at `path`, which holds no link, cannot be read.
    pub fn hides(&self, path: &Path) -> bool {
        let nearest = |rules: &[PathBuf]| {
            let above = rules.iter().filter(|rule| path.starts_with(rule));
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
        let mut paths: Vec<&PathBuf> = self.hidden.iter().chain(&self.shown).collect();
        paths.sort();
        paths.dedup();
        let mut rules: Vec<(PathBuf, Rule)> = Vec::new();
        for path in paths {
            let rule = if self.shown.contains(path) { Rule::Show } else { Rule::Hide };
            let above = rules.iter().rfind(|(above, _)| path.starts_with(above));
            if rule != above.map_or(Rule::Show, |(_, inherited)| *inherited) {
                rules.push((path.clone(), rule));
            }
        }
        rules
    }

    /// Whether a hidden path lies below `directory`. Landlock then grants its entries one by one,
    /// so a file that is made there later cannot be read.
    pub fn splits(&self, directory: &Path) -> bool {
        self.hidden.iter().any(|path| path.starts_with(directory))
    }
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
}
