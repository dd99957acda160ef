//! Passes over a whole store, in parallel: verifying, collecting garbage and clearing.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rayon::iter::Either;
use rayon::prelude::*;

use crate::store::{age, ignore_missing, read_line};
use crate::{Digest, Keyring, Miss, Receipt, Store};

/// A file this young may belong to a write in progress: a draft, or a blob before its receipt.
const IN_FLIGHT: Duration = Duration::from_secs(60);

/// What [`Store::verify`] found.
#[derive(Debug, Default)]
pub struct Audit {
    /// How many receipts were read.
    pub receipts: usize,
    /// How many blobs were read.
    pub blobs: usize,
    /// The files that cannot be used, in path order, each with the reason.
    pub faults: Vec<(PathBuf, String)>,
}

/// What was deleted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Freed {
    /// How many files.
    pub files: usize,
    /// Their total size.
    pub bytes: u64,
}

impl Store {
    /// Checks every receipt's signature, key and blobs, and every blob's digest.
    pub fn verify(&self, keyring: &Keyring) -> io::Result<Audit> {
        let named = |directory| -> io::Result<Vec<_>> {
            Ok(files(directory)?.into_iter().filter(|path| name(path).is_some()).collect())
        };
        let (receipts, blobs) = (named(&self.receipts)?, named(&self.blobs)?);
        let bad_receipts = receipts
            .par_iter()
            .filter_map(|path| Some((path.clone(), self.load(path, keyring).err()?.to_string())));
        let bad_blobs = blobs
            .par_iter()
            .filter(|path| !blob_is_intact(path))
            .map(|path| (path.clone(), "the blob does not match its digest".to_owned()));
        let mut faults: Vec<_> = bad_receipts.chain(bad_blobs).collect();
        faults.sort();
        Ok(Audit { receipts: receipts.len(), blobs: blobs.len(), faults })
    }

    /// Deletes what is damaged, receipts not used within `keep`, and blobs that no receipt names.
    ///
    /// A receipt from an untrusted key or a later format may serve another reader, so only age
    /// removes it, and its blobs stay with it.
    pub fn gc(&self, keyring: &Keyring, keep: Duration) -> io::Result<Freed> {
        let (dead, live): (Vec<PathBuf>, Vec<Vec<Digest>>) = files(&self.receipts)?
            .into_par_iter()
            .partition_map(|path| match self.load(&path, keyring) {
                _ if name(&path).is_none() && !older_than(&path, IN_FLIGHT) => {
                    Either::Right(vec![])
                }
                Err(Miss::Damaged(_)) => Either::Left(path),
                _ if older_than(&path, keep) => Either::Left(path),
                Ok(receipt) => Either::Right(receipt.blobs.into_values().collect()),
                Err(_) => Either::Right(mentioned_digests(&path)),
            });
        let live: HashSet<Digest> = live.into_iter().flatten().collect();
        let dead_blobs = files(&self.blobs)?.into_par_iter().filter(|path| match name(path) {
            Some(_) if !blob_is_intact(path) => true,
            Some(digest) if live.contains(&digest) => false,
            _ => older_than(path, IN_FLIGHT.min(keep)),
        });
        delete(dead.into_par_iter().chain(dead_blobs))
    }

    /// The key of every receipt.
    pub fn keys(&self) -> io::Result<Vec<Digest>> {
        Ok(files(&self.receipts)?.iter().filter_map(|path| name(path)).collect())
    }

    /// Deletes every receipt and blob.
    pub fn clear(&self) -> io::Result<Freed> {
        delete(files(&self.receipts)?.into_par_iter().chain(files(&self.blobs)?))
    }

    fn load(&self, path: &Path, keyring: &Keyring) -> Result<Receipt, Miss> {
        let key = name(path).ok_or_else(|| Miss::Damaged("its name is not a key".into()))?;
        let file = File::open(path).map_err(|error| Miss::Damaged(error.to_string()))?;
        self.read(&file, key, keyring)
    }
}

fn files(directory: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    if directory.try_exists()? {
        for shard in fs::read_dir(directory)? {
            let shard = shard?;
            if shard.file_type()?.is_dir() {
                for file in fs::read_dir(shard.path())? {
                    files.push(file?.path());
                }
            }
        }
    }
    Ok(files)
}

fn name(path: &Path) -> Option<Digest> {
    path.file_name()?.to_str()?.parse().ok()
}

/// Every digest in a receipt's text, which finds its blobs even in a format that is unknown here.
fn mentioned_digests(path: &Path) -> Vec<Digest> {
    let line = File::open(path).ok().and_then(|file| read_line(&file).ok()).unwrap_or_default();
    let words = line.split(|byte| !byte.is_ascii_hexdigit());
    words.filter_map(|word| str::from_utf8(word).ok()?.parse().ok()).collect()
}

fn blob_is_intact(path: &Path) -> bool {
    File::open(path).and_then(Digest::of_reader).is_ok_and(|digest| name(path) == Some(digest))
}

fn older_than(path: &Path, limit: Duration) -> bool {
    File::open(path).ok().and_then(|file| age(&file)).is_some_and(|age| age >= limit)
}

fn delete(paths: impl ParallelIterator<Item = PathBuf>) -> io::Result<Freed> {
    paths
        .map(|path| {
            let bytes = fs::metadata(&path).map_or(0, |metadata| metadata.len());
            ignore_missing(fs::remove_file(&path)).map(|()| Freed { files: 1, bytes })
        })
        .try_reduce(Freed::default, |a, b| {
            Ok(Freed { files: a.files + b.files, bytes: a.bytes + b.bytes })
        })
}
