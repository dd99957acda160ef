//! The plan files that a planning tool writes.

mod plan_file;

use std::path::{Path, PathBuf};

pub use plan_file::PlanFile;

use crate::files;

/// Where plans go, from the root of a planning session.
pub const DIRECTORY: &str = ".wade/plans";

/// The files `PLAN*.md` in `directory`, in the order of their names.
pub fn read_all(directory: &Path) -> Vec<(PathBuf, PlanFile)> {
    let is_plan = |name: String| name.starts_with("PLAN") && name.ends_with(".md");
    let mut paths = files::entries(directory);
    paths.retain(|path| is_plan(files::name(path)) && path.is_file());
    paths.into_iter().map(|path| (path.clone(), PlanFile::read(&path))).collect()
}
