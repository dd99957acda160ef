//! Reading and replacing files, with errors that name them.

use std::fs::{self, File};
use std::io;
use std::path::{Component, Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};
use wade_cache::atomic::{self, Survives};

use crate::error::{Context, Error, Result};

/// A file that people edit: its text, and the byte order mark to write it back with.
#[derive(Default)]
pub struct TextFile {
    pub text: String,
    mark: Option<&'static Encoding>,
}

impl TextFile {
    pub fn read(path: &Path) -> Result<Option<Self>> {
        read(path)?.map(|bytes| Self::decode(&bytes, path)).transpose()
    }

    pub fn decode(bytes: &[u8], path: &Path) -> Result<Self> {
        let (text, _, malformed) = UTF_8.decode(bytes);
        if malformed {
            let line = line_at(&text, text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
            let message = format!("{}:{line}: this line is not UTF-8", path.display());
            return Err(Error::usage(message).hint("save the file as UTF-8"));
        }
        Ok(Self { text: text.into_owned(), mark: Encoding::for_bom(bytes).map(|(mark, _)| mark) })
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        write(path, &self.bytes(), Survives::PowerLoss)
    }

    pub fn bytes(&self) -> Vec<u8> {
        let marked = format!("\u{feff}{}", self.text);
        match self.mark {
            Some(mark) if mark == UTF_16LE => {
                marked.encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
            Some(mark) if mark == UTF_16BE => {
                marked.encode_utf16().flat_map(u16::to_be_bytes).collect()
            }
            Some(_) => marked.into_bytes(),
            None => self.text.clone().into_bytes(),
        }
    }
}

/// The line, counting from one, that holds the byte at `offset`.
pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text.as_bytes()[..offset].iter().filter(|&&byte| byte == b'\n').count()
}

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

/// Writes the file unless it has these bytes already, and says whether it wrote.
pub fn ensure(path: &Path, bytes: &[u8]) -> Result<bool> {
    let differs = read(path)?.is_none_or(|old| old != bytes);
    if differs {
        write(path, bytes, Survives::Crash)?;
    }
    Ok(differs)
}

/// A JSON file of wade's own. One that is missing or damaged reads as `None`.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    Ok(read(path)?.and_then(|bytes| serde_json::from_slice(&bytes).ok()))
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_vec(value).could_not(format_args!("encode `{}`", path.display()))?;
    write(path, &json, Survives::Crash)
}

pub fn make_dir(path: &Path) -> Result<()> {
    fs::create_dir_all(path).could_not(format_args!("create `{}`", path.display()))
}

/// Removes a file that may not exist.
pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result.could_not(format_args!("remove `{}`", path.display())),
    }
}

/// Keeps other writers off a file that people edit. wade-cli and confined agents take it too.
pub fn lock(path: &Path) -> Result<File> {
    let file = lock_file("filelock", path)?;
    file.lock().map(|()| file).could_not(format_args!("lock `{}`", path.display()))
}

/// The file, not yet locked, that stands for one kind of lock on `path`.
pub fn lock_file(kind: &str, path: &Path) -> Result<File> {
    let digest = Sha256::digest(path.as_os_str().as_encoded_bytes());
    let lock = std::env::temp_dir().join(format!("wade-{kind}-{digest:.16x}.lock"));
    let file = File::options().create(true).append(true).open(&lock);
    file.could_not(format_args!("open `{}`", lock.display()))
}

/// A path from the config: `~` is the home directory, and a relative one starts at `base`.
pub fn resolve(base: &Path, path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => real(&home.join(rest)),
        _ => real(&base.join(path)),
    }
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
