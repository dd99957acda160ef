//! Files with their modes and links, kept as one file that is named by its digest.
//!
//! Each entry is its mode, the length of its path and the length of its content, in little-endian
//! order, and then the path and the content. A link's content is its target.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, SystemTime};

use rayon::prelude::*;

use crate::store::ignore_missing;
use crate::{Digest, Freed, atomic};

const KIND: u32 = 0o170_000;
const DIRECTORY: u32 = 0o040_000;
const FILE: u32 = 0o100_000;
const LINK: u32 = 0o120_000;
const PERMISSIONS: u32 = 0o777;

/// A directory of bundles. Any number of processes may share it.
#[derive(Clone, Debug)]
pub struct Bundles {
    directory: PathBuf,
}

/// A bundle that has been found intact.
pub struct Bundle {
    file: File,
    entries: Vec<Entry>,
    /// The permissions that a new file has been seen to get, whatever the umask.
    unmasked: AtomicU32,
}

struct Entry {
    path: PathBuf,
    mode: u32,
    offset: u64,
    length: u64,
}

impl Bundles {
    /// The bundles in `directory`, which is made on the first write.
    pub fn new(directory: PathBuf) -> Self {
        Self { directory }
    }

    /// Stores the files, links and directories at `paths` below `root`. Links are not followed.
    pub fn put(&self, root: &Path, paths: &[PathBuf]) -> io::Result<Digest> {
        let draft = atomic::draft(&self.directory.join("draft"), b"")?;
        let mut writer = BufWriter::new(draft.as_file());
        for path in paths {
            append(&mut writer, &root.join(path), path)?;
        }
        writer.flush()?;
        drop(writer);
        let digest = Digest::of_reader(draft.reopen()?)?;
        draft.persist(self.directory.join(digest.to_string()))?;
        Ok(digest)
    }

    /// The bundle with this digest, unless it is missing or damaged.
    pub fn get(&self, digest: Digest) -> Option<Bundle> {
        let file = File::open(self.directory.join(digest.to_string())).ok()?;
        if Digest::of_reader(&file).ok()? != digest {
            return None;
        }
        file.set_modified(SystemTime::now()).ok();
        Some(Bundle { entries: read_entries(&file).ok()?, file, unmasked: AtomicU32::new(0) })
    }

    /// Deletes the bundles not used within `keep`, and the least recently used past `most_bytes`.
    pub fn trim(&self, keep: Duration, most_bytes: u64) -> io::Result<Freed> {
        let mut bundles = Vec::new();
        for entry in fs::read_dir(&self.directory).into_iter().flatten().flatten() {
            let Ok(metadata) = entry.metadata() else { continue };
            let age = metadata.modified()?.elapsed().unwrap_or_default();
            bundles.push((age, metadata.len(), entry.path()));
        }
        bundles.sort();
        let (mut kept, mut freed) = (0, Freed::default());
        for (age, bytes, path) in bundles {
            // The newest stays whatever its size, or it could never be restored.
            if age < keep && (kept == 0 || kept + bytes <= most_bytes) {
                kept += bytes;
            } else {
                ignore_missing(fs::remove_file(path))?;
                freed = Freed { files: freed.files + 1, bytes: freed.bytes + bytes };
            }
        }
        Ok(freed)
    }
}

fn append(writer: &mut impl Write, source: &Path, path: &Path) -> io::Result<()> {
    let metadata = source.symlink_metadata()?;
    let (length, content): (u64, Box<dyn Read>) = match metadata.mode() & KIND {
        FILE => (metadata.len(), Box::new(File::open(source)?)),
        LINK => {
            let target = fs::read_link(source)?.into_os_string().into_vec();
            (target.len() as u64, Box::new(io::Cursor::new(target)))
        }
        DIRECTORY => (0, Box::new(io::empty())),
        // A socket or a pipe holds nothing.
        _ => return Ok(()),
    };
    let name = path.as_os_str().as_bytes();
    for number in [u64::from(metadata.mode() & (KIND | PERMISSIONS)), name.len() as u64, length] {
        writer.write_all(&number.to_le_bytes())?;
    }
    writer.write_all(name)?;
    if io::copy(&mut content.take(length), writer)? != length {
        return Err(io::Error::other(format!("`{}` changed while it was read", path.display())));
    }
    Ok(())
}

fn read_entries(file: &File) -> io::Result<Vec<Entry>> {
    fn number(reader: &mut impl Read) -> io::Result<u64> {
        let mut bytes = [0; 8];
        reader.read_exact(&mut bytes).map(|()| u64::from_le_bytes(bytes))
    }
    let mut reader = BufReader::with_capacity(64 << 10, file);
    reader.rewind()?;
    let (mut entries, mut offset) = (Vec::new(), 0);
    while !reader.fill_buf()?.is_empty() {
        let mode = number(&mut reader)? as u32;
        let name_length = number(&mut reader)?;
        let length = number(&mut reader)?;
        let mut name = Vec::new();
        (&mut reader).take(name_length).read_to_end(&mut name)?;
        reader.seek_relative(length as i64)?;
        offset += 24 + name_length;
        entries.push(Entry { path: OsString::from_vec(name).into(), mode, offset, length });
        offset += length;
    }
    Ok(entries)
}

impl Bundle {
    /// The paths that it holds.
    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.entries.iter().map(|entry| entry.path.as_path())
    }

    /// Writes the entries below `root`, in place of files at their paths, and never through a link.
    pub fn restore(&self, root: &Path) -> io::Result<()> {
        let mut made = HashSet::new();
        for entry in &self.entries {
            let path = entry.path.as_path();
            if !path.components().all(|part| matches!(part, Component::Normal(_))) {
                return Err(io::Error::other(format!("`{}` leads outside", path.display())));
            }
            let is_directory = entry.mode & KIND == DIRECTORY;
            let directories: Vec<_> = path.ancestors().skip(usize::from(!is_directory)).collect();
            for directory in directories.into_iter().rev().skip(1) {
                if made.insert(directory) {
                    make_directory(&root.join(directory))?;
                }
            }
        }
        self.entries.par_iter().try_for_each(|entry| self.write(entry, &root.join(&entry.path)))
    }

    fn write(&self, entry: &Entry, path: &Path) -> io::Result<()> {
        if entry.mode & KIND == DIRECTORY {
            return Ok(());
        }
        // A file that is there may be a hard link to another, so it is replaced and not written.
        match self.create(entry, path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                fs::remove_file(path)?;
                self.create(entry, path)
            }
            created => created,
        }
    }

    fn create(&self, entry: &Entry, path: &Path) -> io::Result<()> {
        let mut buffer = vec![0; entry.length.min(1 << 20) as usize];
        if entry.mode & KIND == LINK {
            self.file.read_exact_at(&mut buffer, entry.offset)?;
            return symlink(OsString::from_vec(buffer), path);
        }
        let mode = entry.mode & PERMISSIONS;
        let mut file = File::options().write(true).create_new(true).mode(mode).open(path)?;
        let mut done = 0;
        while done < entry.length {
            buffer.truncate((entry.length - done) as usize);
            self.file.read_exact_at(&mut buffer, entry.offset + done)?;
            file.write_all(&buffer)?;
            done += buffer.len() as u64;
        }
        if mode & !self.unmasked.load(Ordering::Relaxed) != 0 {
            self.unmasked.fetch_or(file.metadata()?.mode() & PERMISSIONS, Ordering::Relaxed);
            file.set_permissions(Permissions::from_mode(mode))?;
        }
        Ok(())
    }
}

fn make_directory(path: &Path) -> io::Result<()> {
    match fs::create_dir(path) {
        Err(_) if path.symlink_metadata().is_ok_and(|it| it.is_dir()) => Ok(()),
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
            Err(io::Error::other(format!("`{}` is not a directory", path.display())))
        }
        made => made,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_come_back_with_modes_and_links_and_never_through_one() {
        let directory = tempfile::tempdir().unwrap();
        let [from, to, outside, store] =
            ["from", "to", "outside", "store"].map(|name| directory.path().join(name));
        for path in [&from.join("dist/empty"), &to, &outside] {
            fs::create_dir_all(path).unwrap();
        }
        let large: Vec<u8> = (0..3_000_001_u32).map(|at| (at % 251) as u8).collect();
        fs::write(from.join("dist/app"), &large).unwrap();
        fs::set_permissions(from.join("dist/app"), Permissions::from_mode(0o775)).unwrap();
        symlink("app", from.join("dist/link")).unwrap();
        let bundles = Bundles::new(store.clone());
        let paths = ["dist/app", "dist/empty", "dist/link"].map(PathBuf::from);
        let digest = bundles.put(&from, &paths).unwrap();
        let bundle = bundles.get(digest).unwrap();

        symlink(&outside, to.join("dist")).unwrap();
        assert!(bundle.restore(&to).is_err());
        assert_eq!(fs::read_dir(&outside).unwrap().count(), 0);

        fs::remove_file(to.join("dist")).unwrap();
        bundle.restore(&to).and_then(|()| bundle.restore(&to)).unwrap();
        assert_eq!(fs::read(to.join("dist/link")).unwrap(), large);
        assert_eq!(to.join("dist/app").metadata().unwrap().mode() & PERMISSIONS, 0o775);
        assert!(to.join("dist/empty").is_dir() && to.join("dist/link").is_symlink());

        bundles.put(&from, &paths[1..]).unwrap();
        assert_eq!(bundles.trim(Duration::MAX, 1 << 30).unwrap().files, 0);
        fs::write(store.join(digest.to_string()), "damaged").unwrap();
        assert!(bundles.get(digest).is_none());
        assert_eq!(bundles.trim(Duration::MAX, 1).unwrap().files, 1);
    }
}
