//! Ed25519 keys: one to sign with, and those whose signatures count.

use std::path::Path;
use std::str::FromStr;
use std::{fmt, fs, io};

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};

use crate::{Digest, atomic};

const PUBLIC_PREFIX: &str = "ed25519:";
const SECRET_PREFIX: &str = "ed25519-secret:";

/// Text that is not a key. It never repeats the text, which may be a secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected `{prefix}` and 64 hex digits")]
pub struct BadKey {
    prefix: &'static str,
}

fn decode(text: &str, prefix: &'static str) -> Result<[u8; 32], BadKey> {
    let digits = text.trim().strip_prefix(prefix).ok_or(BadKey { prefix })?;
    hex::FromHex::from_hex(digits).map_err(|_| BadKey { prefix })
}

/// The public half of a key, written `ed25519:<64 hex digits>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PublicKey([u8; 32]);

impl PublicKey {
    pub(crate) fn signed(&self, message: &[u8], signature: &[u8; 64]) -> bool {
        VerifyingKey::from_bytes(&self.0)
            .and_then(|key| key.verify_strict(message, &Signature::from_bytes(signature)))
            .is_ok()
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PUBLIC_PREFIX}{}", hex::encode(self.0))
    }
}

impl FromStr for PublicKey {
    type Err = BadKey;

    fn from_str(text: &str) -> Result<Self, BadKey> {
        decode(text, PUBLIC_PREFIX).map(Self)
    }
}

/// The secret half of a key, written `ed25519-secret:<64 hex digits>`.
pub struct SecretKey(SigningKey);

impl SecretKey {
    /// A new random key.
    pub fn generate() -> io::Result<Self> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(|error| io::Error::other(error.to_string()))?;
        Ok(Self(SigningKey::from_bytes(&seed)))
    }

    /// The key in the file `path`, which is made, for its owner only, if it does not exist.
    ///
    /// Processes that race to make the file all get the same key.
    pub fn load_or_create(path: &Path) -> io::Result<Self> {
        if !path.try_exists()? {
            let text = format!("{SECRET_PREFIX}{}\n", hex::encode(Self::generate()?.0.to_bytes()));
            let draft = atomic::draft(path, text.as_bytes())?;
            draft.as_file().sync_data()?;
            if let Err(failure) = draft.persist_noclobber(path)
                && failure.error.kind() != io::ErrorKind::AlreadyExists
            {
                return Err(failure.error);
            }
        }
        fs::read_to_string(path)?
            .parse()
            .map_err(|bad| io::Error::new(io::ErrorKind::InvalidData, bad))
    }

    /// The public half.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key().to_bytes())
    }
}

impl FromStr for SecretKey {
    type Err = BadKey;

    fn from_str(text: &str) -> Result<Self, BadKey> {
        decode(text, SECRET_PREFIX).map(|seed| Self(SigningKey::from_bytes(&seed)))
    }
}

/// A key to sign with, and the other keys whose receipts count as well.
pub struct Keyring {
    own: SecretKey,
    others: Vec<PublicKey>,
}

impl Keyring {
    /// Signs with `own`, and trusts it and `others`.
    pub fn new(own: SecretKey, others: impl IntoIterator<Item = PublicKey>) -> Self {
        Self { own, others: others.into_iter().collect() }
    }

    /// The key that this keyring signs with.
    pub fn public(&self) -> PublicKey {
        self.own.public()
    }

    /// Every key whose receipts count, its own first.
    pub fn trusted(&self) -> Vec<PublicKey> {
        let others = self.others.iter().copied().filter(|key| *key != self.public());
        [self.public()].into_iter().chain(others).collect()
    }

    /// Whether receipts signed by `key` count.
    pub fn trusts(&self, key: &PublicKey) -> bool {
        *key == self.public() || self.others.contains(key)
    }

    /// A digest that only this keyring can compute, so it gives nothing to guess a secret against.
    pub fn private_digest(&self, bytes: &[u8]) -> Digest {
        Digest(blake3::keyed_hash(&self.derive("wade-cache private digest 1"), bytes))
    }

    /// A secret for one purpose, which tells nothing of the key or of those for other purposes.
    pub(crate) fn derive(&self, purpose: &str) -> [u8; 32] {
        blake3::derive_key(purpose, self.own.0.as_bytes())
    }

    pub(crate) fn sign(&self, message: &[u8]) -> [u8; 64] {
        self.own.0.sign(message).to_bytes()
    }
}
