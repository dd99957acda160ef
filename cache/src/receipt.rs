//! A step's result, and the signed line that it is stored as.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Digest, FORMAT, Keyring, Manifest, PublicKey};

const MAGIC: &str = "wade-receipt/";

/// The most that one stored receipt may take. A larger one is a miss and is never read whole.
pub(crate) const MAX_BYTES: u64 = 32 << 20;

/// The proof that a step with these inputs gave this output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    /// The inputs.
    pub manifest: Manifest,
    /// The result, in whatever shape the step chose.
    pub output: Value,
    /// Blobs by name. [`Store::gc`](crate::Store::gc) keeps them as long as the receipt.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub blobs: BTreeMap<String, Digest>,
    /// When the step ended, in milliseconds since the Unix epoch.
    pub created_ms: u64,
    /// How long the step took.
    pub duration_ms: u64,
}

/// Why no receipt can be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Miss {
    /// Nothing is stored.
    #[error("there is no receipt")]
    Absent,
    /// What is stored is not an intact receipt for this key.
    #[error("the receipt is damaged: {0}")]
    Damaged(String),
    /// The receipt is intact, but its signer is not trusted.
    #[error("the receipt is signed by {0}, which is not trusted")]
    Untrusted(PublicKey),
    /// The receipt has a format that this version does not know.
    #[error("the receipt has format {0}, and this version reads format {FORMAT}")]
    UnknownFormat(u32),
}

impl Receipt {
    /// A receipt dated now.
    pub fn new(manifest: Manifest, output: impl Into<Value>) -> Self {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let (created_ms, blobs) = (now.as_millis() as u64, BTreeMap::new());
        Self { manifest, output: output.into(), blobs, created_ms, duration_ms: 0 }
    }

    /// Records how long the step took.
    pub fn took(mut self, duration: Duration) -> Self {
        self.duration_ms = duration.as_millis() as u64;
        self
    }

    /// The signed form: the line `wade-receipt/<format> <public key> <signature> <JSON>`.
    pub fn seal(&self, keyring: &Keyring) -> String {
        let json = serde_json::to_string(self).expect("a receipt has only string keys");
        let signature = hex::encode(keyring.sign(&signed_message(&json)));
        format!("{MAGIC}{FORMAT} {} {signature} {json}\n", keyring.public())
    }

    /// Reads a sealed line, if it is intact and `keyring` trusts its signer.
    pub fn open(line: &[u8], keyring: &Keyring) -> Result<Self, Miss> {
        let (receipt, signer) = Self::unseal(line)?;
        if keyring.trusts(&signer) { Ok(receipt) } else { Err(Miss::Untrusted(signer)) }
    }

    /// Like [`Receipt::unseal`], for a line that is filed under `key`.
    pub fn unseal_for(line: &[u8], key: Digest) -> Result<(Self, PublicKey), Miss> {
        let (receipt, signer) = Self::unseal(line)?;
        if receipt.manifest.key() != key {
            return Err(Miss::Damaged("it is filed under another key".into()));
        }
        Ok((receipt, signer))
    }

    /// Reads a sealed line, if it is intact, and says who signed it.
    pub fn unseal(line: &[u8]) -> Result<(Self, PublicKey), Miss> {
        let damaged = |why: &str| Miss::Damaged(why.into());
        let line = str::from_utf8(line).map_err(|_| damaged("it is not text"))?;
        let line = line.strip_suffix('\n').ok_or_else(|| damaged("it is cut short"))?;
        let mut parts = line.splitn(4, ' ');
        let format = parts.next().and_then(|head| head.strip_prefix(MAGIC)?.parse().ok());
        match format.ok_or_else(|| damaged("it has no header"))? {
            FORMAT => {}
            other => return Err(Miss::UnknownFormat(other)),
        }
        let signer = parts.next().and_then(|key| key.parse::<PublicKey>().ok());
        let signature = parts.next().and_then(|digits| hex::FromHex::from_hex(digits).ok());
        match (signer, signature, parts.next()) {
            (Some(signer), Some(signature), Some(json))
                if signer.signed(&signed_message(json), &signature) =>
            {
                let receipt =
                    serde_json::from_str(json).map_err(|error| damaged(&error.to_string()))?;
                Ok((receipt, signer))
            }
            _ => Err(damaged("its signature does not match")),
        }
    }
}

/// What is signed: the header too, so that a signature means nothing in another format.
fn signed_message(json: &str) -> Vec<u8> {
    format!("{MAGIC}{FORMAT} {json}").into_bytes()
}
