//! Replacing a file so that a reader, or a crash, sees the old content or the new.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

/// What a write has to survive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Survives {
    /// The death of the process. Enough for anything that can be computed again.
    Crash,
    /// A power cut too, at the price of waiting for the disk.
    PowerLoss,
}

/// Writes `path`, making its directory if need be. A file that exists keeps its mode.
pub fn write(path: &Path, bytes: &[u8], survives: Survives) -> io::Result<()> {
    let draft = draft(path, bytes)?;
    if let Ok(old) = fs::metadata(path) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    if survives == Survives::PowerLoss {
        draft.as_file().sync_data()?;
    }
    draft.persist(path)?;
    Ok(())
}

/// A private temporary file with `bytes`, beside `path` so that it can be renamed there.
pub fn draft(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let directory = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(directory)?;
    let mut file = NamedTempFile::new_in(directory)?;
    file.write_all(bytes)?;
    Ok(file)
}
