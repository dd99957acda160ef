//! The plan files that a planning tool writes.

mod plan_file;

use std::fs;
use std::path::{Path, PathBuf};

pub use plan_file::PlanFile;

/// Where plans go, from the root of a planning session.
pub const DIRECTORY: &str = ".wade/plans";

/// The files `PLAN*.md` in `directory`, in the order of their names.
pub fn read_all(directory: &Path) -> Vec<(PathBuf, PlanFile)> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let is_plan = |name: &str| name.starts_with("PLAN") && name.ends_with(".md");
    let plans = entries.filter(|entry| is_plan(&entry.file_name().to_string_lossy()));
    let mut paths: Vec<_> = plans.map(|entry| entry.path()).filter(|path| path.is_file()).collect();
    paths.sort();
    paths.into_iter().map(|path| (path.clone(), PlanFile::read(&path))).collect()
}
