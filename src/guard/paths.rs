//! Where a write to a path would really land.

use std::collections::HashMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

/// The kernel gives up on a path after as many links.
const MOST_LINKS: usize = 40;

/// The symbolic links on disk, and those that a command would have made or removed by now.
#[derive(Default)]
pub struct Links(HashMap<PathBuf, Option<PathBuf>>);

impl Links {
    /// Notes that `entry` now points at `target`, or is no link any more.
    pub fn set(&mut self, entry: PathBuf, target: Option<PathBuf>) {
        self.0.insert(entry, target);
    }

    /// The absolute `path` with every link followed, even one to a file that does not exist yet.
    pub fn follow(&self, path: &Path) -> PathBuf {
        let mut real = PathBuf::new();
        self.walk(&mut real, path, &mut 0);
        real
    }

    /// The directory entry that `path` names: a link at its end is not followed.
    pub fn entry(&self, path: &Path) -> PathBuf {
        match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) => self.follow(parent).join(name),
            _ => self.follow(path),
        }
    }

    fn walk(&self, real: &mut PathBuf, path: &Path, followed: &mut usize) {
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => drop(real.pop()),
                _ => {
                    real.push(part);
                    if *followed < MOST_LINKS
                        && let Some(target) = self.target(real)
                    {
                        *followed += 1;
                        real.pop();
                        self.walk(real, &target, followed);
                    }
                }
            }
        }
    }

    fn target(&self, path: &Path) -> Option<PathBuf> {
        // `/dev/stdout` and its like would lead to the guard's own descriptors.
        if path == Path::new("/proc/self") || path.parent() == Some(Path::new("/dev")) {
            return None;
        }
        self.0.get(path).cloned().unwrap_or_else(|| fs::read_link(path).ok())
    }
}

/// `path` with `..` taken as `cd` takes it, by the text alone.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(tidy.pop()),
            _ => tidy.push(part),
        }
    }
    tidy
}

/// A path that a tool was given, from `cwd` or, with `~`, from the home directory.
pub fn absolute(cwd: &Path, path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => cwd.join(path),
    }
}
