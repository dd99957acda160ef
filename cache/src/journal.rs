//! An ordered file of receipts for work that cannot be done again for free.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::atomic::{self, Survives};
use crate::{Keyring, Miss, Receipt};

/// Why a journal cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum JournalError {
    /// The file could not be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// An entry cannot be used.
    #[error("line {line}: {why}")]
    Entry {
        /// Its line, counting from one.
        line: usize,
        /// What is wrong with it.
        why: Miss,
    },
}

/// Sealed receipts, one per line, oldest first. The caller keeps writers apart.
#[derive(Clone, Debug)]
pub struct Journal {
    path: PathBuf,
}

impl Journal {
    /// The journal in the file `path`, which is made on the first write.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into() }
    }

    /// The file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Every entry. One that is damaged or untrusted is an error, since skipping it would
    /// silently repeat or forget what it records.
    pub fn read(&self, keyring: &Keyring) -> Result<Vec<Receipt>, JournalError> {
        let Some(bytes) = self.bytes()? else { return Ok(Vec::new()) };
        if bytes.is_empty() {
            return Err(JournalError::Entry { line: 1, why: Miss::Damaged("it is empty".into()) });
        }
        let open = |(at, line)| {
            Receipt::open(line, keyring).map_err(|why| JournalError::Entry { line: at + 1, why })
        };
        lines(&bytes).enumerate().map(open).collect()
    }

    /// Adds an entry, durably.
    pub fn append(&self, receipt: &Receipt, keyring: &Keyring) -> io::Result<()> {
        let mut bytes = self.bytes()?.unwrap_or_default();
        bytes.extend(receipt.seal(keyring).as_bytes());
        atomic::write(&self.path, &bytes, Survives::PowerLoss)
    }

    /// Keeps only the usable entries, after copying the whole file to `<name>.damaged`.
    pub fn salvage(&self, keyring: &Keyring) -> io::Result<()> {
        let Some(bytes) = self.bytes()? else { return Ok(()) };
        atomic::write(&self.path.with_added_extension("damaged"), &bytes, Survives::PowerLoss)?;
        let usable: Vec<_> =
            lines(&bytes).filter(|line| Receipt::open(line, keyring).is_ok()).collect();
        if usable.is_empty() {
            return fs::remove_file(&self.path);
        }
        atomic::write(&self.path, &usable.concat(), Survives::PowerLoss)
    }

    fn bytes(&self) -> io::Result<Option<Vec<u8>>> {
        match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            result => result.map(Some),
        }
    }
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n')
}
