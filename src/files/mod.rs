//! Reading and replacing files, with errors that name them.

mod stamp;
mod text_file;

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;
use std::{env, io};

use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
pub use stamp::{Changed, Stamp};
pub use text_file::{TextFile, line_at};
use wade_cache::atomic::{self, Survives};

use crate::error::{Context, Result};
use crate::text;

/// The file's bytes, or `None` if it does not exist.
pub fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        result => result.map(Some).could_not(format_args!("read `{}`", path.display())),
    }
}

pub fn write(path: &Path, bytes: &[u8], survives: Survives) -> Result<()> {
    atomic::write(path, bytes, survives).could_not(format_args!("write `{}`", path.display()))
}

/// Writes a file of the project's. A new one gets the usual mode, where [`write`] keeps it private.
pub fn write_for_people(path: &Path, bytes: &[u8]) -> Result<()> {
    make_parent(path)?;
    let create = File::options().create(true).append(true).open(path);
    create.could_not(format_args!("write `{}`", path.display()))?;
    write(path, bytes, Survives::PowerLoss)
}

/// Writes the file unless it has these bytes already, and says whether it wrote.
pub fn ensure(path: &Path, bytes: &[u8]) -> Result<bool> {
    let differs = read(path)?.is_none_or(|old| old != bytes);
    if differs {
        write(path, bytes, Survives::Crash)?;
    }
    Ok(differs)
}

/// A JSON file of wade's own that can be made again. One that is damaged reads as missing.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    Ok(read(path)?.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
}

/// A JSON file of wade's own that some protection rests on, so that damage is an error.
///
/// `without_it` tells a person what comes of setting the file aside.
pub fn read_vital_json<T: DeserializeOwned>(path: &Path, without_it: &str) -> Result<Option<T>> {
    let parse = |bytes: Vec<u8>| {
        serde_json::from_slice(&bytes).could_not(format_args!("read `{}`", path.display()))
    };
    read(path).and_then(|bytes| bytes.map(parse).transpose()).map_err(|error| {
        let aside = path.with_added_extension("damaged");
        error.hint(without_it).next(format!("mv {}", text::shell_line([path, &aside])))
    })
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_vec(value).could_not(format_args!("encode `{}`", path.display()))?;
    write(path, &json, Survives::Crash)
}

pub fn make_dir(path: &Path) -> Result<()> {
    fs::create_dir_all(path).could_not(format_args!("create `{}`", path.display()))
}

pub fn make_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), make_dir)
}

/// Removes a file that may not exist.
pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result.could_not(format_args!("remove `{}`", path.display())),
    }
}

/// Deletes a directory with all that is in it, even where a tool such as Go made parts read-only.
pub fn remove_tree(directory: &Path) -> Result<()> {
    let removed = fs::remove_dir_all(directory).or_else(|_| {
        let mut pending = vec![directory.to_owned()];
        while let Some(path) = pending.pop() {
            if path.symlink_metadata().is_ok_and(|it| it.is_dir()) {
                fs::set_permissions(&path, fs::Permissions::from_mode(0o700)).ok();
                pending.extend(entries(&path));
            }
        }
        fs::remove_dir_all(directory)
    });
    removed.could_not(format_args!("remove `{}`", directory.display()))
}

/// Deletes whatever is at `path`, if anything.
pub fn remove_any(path: &Path) -> Result<()> {
    if Stamp::at(path) == Some(Stamp::DIRECTORY) { remove_tree(path) } else { remove(path) }
}

/// Whether `root` holds these files and, but for `.git`, nothing else: not even an empty directory.
pub fn holds_exactly(root: &Path, files: &HashSet<PathBuf>) -> bool {
    let directories: HashSet<_> = files.iter().flat_map(|file| file.ancestors().skip(1)).collect();
    let mut found = 0;
    let walk = walkdir::WalkDir::new(root).min_depth(1).into_iter();
    for entry in walk.filter_entry(|entry| entry.file_name() != ".git") {
        let Ok(entry) = entry else { return false };
        let path = entry.path().strip_prefix(root).expect("the walk starts there");
        match entry.file_type().is_dir() {
            true if directories.contains(path) => {}
            false if files.contains(path) => found += 1,
            _ => return false,
        }
    }
    found == files.len()
}

/// `path` or, if something is there, `path.2`, `path.3` and so on.
pub fn unused_name(path: &Path) -> PathBuf {
    let numbered = (2..).map(|number: u32| path.with_added_extension(number.to_string()));
    let mut names = [path.to_owned()].into_iter().chain(numbered);
    names.find(|name| name.symlink_metadata().is_err()).expect("some number is unused")
}

/// Moves a file, a link or a directory, to another file system if need be.
pub fn relocate(from: &Path, to: &Path) -> Result<()> {
    make_parent(to)?;
    if fs::rename(from, to).is_ok() {
        return Ok(());
    }
    let action = || format!("move `{}` to `{}`", from.display(), to.display());
    let kind = from.symlink_metadata().could_not(action())?.file_type();
    if kind.is_dir() {
        let mut inside = fs::read_dir(from).could_not(action())?.flatten();
        fs::set_permissions(from, fs::Permissions::from_mode(0o700)).ok();
        inside.try_for_each(|it| relocate(&it.path(), &to.join(it.file_name())))?;
        return fs::remove_dir(from).could_not(action());
    }
    if kind.is_symlink() {
        fs::read_link(from).and_then(|target| symlink(target, to)).could_not(action())?;
    } else if kind.is_file() {
        fs::copy(from, to).could_not(action())?;
    }
    remove(from)
}

/// The kind of lock that keeps other writers off a file that people edit. wade-cli and confined
/// agents take it too.
pub const EDIT_LOCK: &str = "filelock";

/// Takes the [`EDIT_LOCK`], and holds up the thread until it is free.
pub fn lock(path: &Path) -> Result<File> {
    let file = lock_file(EDIT_LOCK, path)?;
    file.lock().map(|()| file).could_not(format_args!("lock `{}`", path.display()))
}

/// Takes one kind of lock on `path`, and lets other tasks go on until it is free.
pub async fn wait_for_lock(kind: &str, path: &Path) -> Result<File> {
    let file = lock_file(kind, path)?;
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => tokio::time::sleep(Duration::from_millis(20)).await,
            result => {
                return result.map(|()| file).could_not(format_args!("lock `{}`", path.display()));
            }
        }
    }
}

/// The file, not yet locked, that stands for one kind of lock on `path`.
fn lock_file(kind: &str, path: &Path) -> Result<File> {
    let digest = Sha256::digest(path.as_os_str().as_encoded_bytes());
    let lock = env::temp_dir().join(format!("wade-{kind}-{digest:.16x}.lock"));
    let file = File::options().create(true).append(true).open(&lock);
    file.could_not(format_args!("open `{}`", lock.display()))
}

/// What a directory holds, in order. One that cannot be read holds nothing.
pub fn entries(directory: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// The last part of a path, as text.
pub fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn current_dir() -> Result<PathBuf> {
    env::current_dir().could_not("read the current directory")
}

/// The running wade.
pub fn program() -> Result<PathBuf> {
    env::current_exe().could_not("find the wade program")
}

/// The directory that `variable` names, or else `default`, which may start with `~`.
pub fn directory(variable: &str, default: &str) -> PathBuf {
    let moved = env::var_os(variable)
        .filter(|path| Path::new(path).is_absolute() || Path::new(path).starts_with("~"));
    resolve(Path::new("/"), moved.unwrap_or(default.into()))
}

/// A path from the config: `~` is the home directory, and a relative one starts at `base`.
pub fn resolve(base: &Path, path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    match (path.strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => real(&home.join(rest)),
        _ => real(&base.join(path)),
    }
}

/// Whether `path` stays below the directory that it starts from.
pub fn is_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// An absolute path with links and `..` resolved, even where its end does not exist yet.
pub fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| {
        let mut parts = path.components();
        match parts.next_back() {
            Some(Component::Normal(name)) => real(parts.as_path()).join(name),
            Some(Component::ParentDir) => {
                let mut parent = real(parts.as_path());
                parent.pop();
                parent
            }
            _ => path.to_owned(),
        }
    })
}
