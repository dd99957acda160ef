//! Warming a new checkout with a copy of another's build directory.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use crate::files::{self, Stamp};

/// Some file systems keep times only to this precision.
const TICK: Duration = Duration::from_secs(2);

/// Copies `directory` from the first of `donors` that has it, unless the checkout at `root` has.
/// A failure costs only a build.
pub fn seed(root: &Path, directory: &Path, donors: &[PathBuf]) {
    let (to, draft) = (root.join(directory), root.with_added_extension("wade-seed"));
    if to.symlink_metadata().is_ok() || files::real(&to) != to {
        return;
    }
    // git writes this file before any that is tracked.
    let Ok(made) = root.join(".git").metadata().and_then(|it| it.modified()) else { return };
    for from in donors.iter().map(|donor| donor.join(directory)) {
        let is_copied = from.is_dir()
            && files::real(&from) == from
            && files::remove_any(&draft).is_ok()
            && copy(&from, &draft, made).is_ok();
        if is_copied && files::make_parent(&to).is_ok() && fs::rename(&draft, &to).is_ok() {
            return;
        }
    }
    files::remove_any(&draft).ok();
}

/// A build tool takes what is newer than a source for up to date, so the copy is made older than
/// `sources`. Its files keep their order in time.
fn copy(from: &Path, to: &Path, sources: SystemTime) -> io::Result<()> {
    let before = list(from)?;
    let newest = before.iter().flat_map(|(_, file)| file.modified()).max().unwrap_or(sources);
    let shift = (newest + TICK).duration_since(sources).unwrap_or_default();
    for (path, file) in &before {
        let copy = to.join(path.strip_prefix(from).expect("the walk starts there"));
        if file.is_dir() {
            fs::create_dir(copy)?;
        } else if file.is_symlink() {
            symlink(fs::read_link(path)?, copy)?;
        } else if file.is_file() {
            // A reflink, where the file system has them.
            fs::copy(path, &copy)?;
            File::open(&copy)?.set_modified(file.modified()? - shift)?;
        }
    }
    // With no change meanwhile, the copy is what a crash would leave, which build tools get over.
    let stamps = |files: &[(PathBuf, Metadata)]| {
        Stamp::digest(files.iter().map(|(path, file)| (path.as_path(), Stamp::of(file))))
    };
    if stamps(&before) != stamps(&list(from)?) {
        return Err(io::Error::other("a build is under way"));
    }
    Ok(())
}

fn list(directory: &Path) -> io::Result<Vec<(PathBuf, Metadata)>> {
    let is_cargo_s = directory.join(".rustc_info.json").exists();
    // rustc's own cache is of no use at another path.
    let is_useful = |it: &walkdir::DirEntry| !(is_cargo_s && it.file_name() == "incremental");
    let mut files = Vec::new();
    for entry in WalkDir::new(directory).sort_by_file_name().into_iter().filter_entry(is_useful) {
        let entry = entry?;
        files.push((entry.path().to_owned(), entry.metadata()?));
    }
    Ok(files)
}
