//! Telling that a file has changed, without reading it.

use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use wade_cache::Digest;
use walkdir::WalkDir;

/// A time of change by the file system's own clock, which no program can set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Changed(i64, i64);

impl Changed {
    pub fn of(file: &Metadata) -> Self {
        Self(file.ctime(), file.ctime_nsec())
    }

    /// The present moment, which is read by writing the file `clock`.
    pub fn now(clock: &Path) -> std::io::Result<Self> {
        clock.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        Ok(Self::of(&std::fs::File::create(clock)?.metadata()?))
    }

    /// `None` if nothing is there. A link is not followed.
    pub fn at(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().map(|file| Self::of(&file))
    }
}

/// A file's inode, size, mode and time of change. All directories have the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp([u64; 5]);

impl Stamp {
    pub const DIRECTORY: Self = Self([0; 5]);

    pub fn of(file: &Metadata) -> Self {
        if file.is_dir() {
            return Self::DIRECTORY;
        }
        // No program can set the time of change, but another hard link moves it.
        let (seconds, nanoseconds) = match file.nlink() {
            1 => (file.ctime(), file.ctime_nsec()),
            _ => (file.mtime(), file.mtime_nsec()),
        };
        Self([file.ino(), file.len(), file.mode().into(), seconds as u64, nanoseconds as u64])
    }

    /// `None` if nothing is there. A link is not followed.
    pub fn at(path: &Path) -> Option<Self> {
        path.symlink_metadata().ok().map(|file| Self::of(&file))
    }

    pub fn digest<'a>(files: impl IntoIterator<Item = (&'a Path, Self)>) -> Digest {
        Digest::of_parts(files.into_iter().map(|(path, Self(numbers))| {
            [numbers.map(u64::to_le_bytes).as_flattened(), path.as_os_str().as_bytes()].concat()
        }))
    }

    /// The digest of all that is at and below `path`, which may itself be a link.
    pub fn below(path: &Path, depth: usize) -> Digest {
        let entries = WalkDir::new(path.canonicalize().unwrap_or_default())
            .max_depth(depth)
            .sort_by_file_name();
        let stamped = |entry: walkdir::DirEntry| Some((Self::at(entry.path())?, entry.into_path()));
        let files: Vec<_> = entries.into_iter().flatten().filter_map(stamped).collect();
        Self::digest(files.iter().map(|(stamp, path)| (path.as_path(), *stamp)))
    }
}
