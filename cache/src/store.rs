//! Receipts and blobs as plain files, named by their hash.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::atomic::{self, Survives};
use crate::receipt::MAX_BYTES;
use crate::{Digest, Keyring, Miss, Receipt};

/// How exact a receipt's last use is. Recording every hit would make each lookup a write.
const USE_RESOLUTION: Duration = Duration::from_secs(3600);

/// A directory with `receipts/` and `blobs/`. Any number of processes may share it.
#[derive(Clone, Debug)]
pub struct Store {
    pub(crate) receipts: PathBuf,
    pub(crate) blobs: PathBuf,
}

impl Store {
    /// The store in `root`, which is made on the first write.
    pub fn new(root: &Path) -> Self {
        Self { receipts: root.join("receipts"), blobs: root.join("blobs") }
    }

    /// The receipt for `key`, if it and its blobs are intact and it is trusted.
    pub fn get(&self, key: Digest, keyring: &Keyring) -> Result<Receipt, Miss> {
        let file = self.open(key)?;
        let receipt = self.read(&file, key, keyring)?;
        if age(&file).is_some_and(|age| age > USE_RESOLUTION) {
            // A store that cannot be written still answers; its receipts merely look unused.
            file.set_modified(SystemTime::now()).ok();
        }
        Ok(receipt)
    }

    pub(crate) fn read(
        &self,
        file: &File,
        key: Digest,
        keyring: &Keyring,
    ) -> Result<Receipt, Miss> {
        let (receipt, signer) = Receipt::unseal_for(&read_line(file)?, key)?;
        if !keyring.trusts(&signer) {
            return Err(Miss::Untrusted(signer));
        }
        match receipt.blobs.iter().find(|(_, digest)| self.blob(**digest).is_none()) {
            Some((name, _)) => {
                Err(Miss::Damaged(format!("its blob `{name}` is missing or altered")))
            }
            None => Ok(receipt),
        }
    }

    /// The stored line for `key`, unchecked, for passing on.
    pub fn sealed(&self, key: Digest) -> Result<Vec<u8>, Miss> {
        read_line(&self.open(key)?)
    }

    fn open(&self, key: Digest) -> Result<File, Miss> {
        File::open(sharded(&self.receipts, key)).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Miss::Absent,
            _ => Miss::Damaged(error.to_string()),
        })
    }

    /// Signs and stores a receipt, replacing any with the same key.
    pub fn put(&self, receipt: &Receipt, keyring: &Keyring) -> io::Result<()> {
        let path = sharded(&self.receipts, receipt.manifest.key());
        atomic::write(&path, receipt.seal(keyring).as_bytes(), Survives::Crash)
    }

    /// Stores bytes under their digest.
    pub fn put_blob(&self, bytes: &[u8]) -> io::Result<Digest> {
        let digest = Digest::of(bytes);
        atomic::write(&sharded(&self.blobs, digest), bytes, Survives::Crash)?;
        Ok(digest)
    }

    /// The bytes with this digest, unless they are missing or damaged.
    pub fn blob(&self, digest: Digest) -> Option<Vec<u8>> {
        fs::read(sharded(&self.blobs, digest)).ok().filter(|bytes| Digest::of(bytes) == digest)
    }
}

/// `directory/ab/abcd…`: 256 shards keep directories small in a large store.
fn sharded(directory: &Path, digest: Digest) -> PathBuf {
    let name = digest.to_string();
    directory.join(&name[..2]).join(name)
}

pub(crate) fn read_line(file: &File) -> Result<Vec<u8>, Miss> {
    let mut line = Vec::with_capacity(4096);
    file.take(MAX_BYTES)
        .read_to_end(&mut line)
        .map_err(|error| Miss::Damaged(error.to_string()))?;
    Ok(line)
}

pub(crate) fn age(file: &File) -> Option<Duration> {
    file.metadata().ok()?.modified().ok()?.elapsed().ok()
}

pub(crate) fn ignore_missing(result: io::Result<()>) -> io::Result<()> {
    result
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}
