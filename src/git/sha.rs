//! The id of a git object.

use std::fmt;
use std::str::FromStr;

use git2::{ObjectFormat, Oid};
use serde::{Deserialize, Serialize};

/// A full object id, of SHA-1 or SHA-256.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Sha(pub(super) Oid);

impl Sha {
    pub fn short(self) -> String {
        self.to_string()[..7].to_owned()
    }

    /// Whether this is the id with which git says "no object".
    pub fn is_zero(self) -> bool {
        self.0.is_zero()
    }
}

impl fmt::Display for Sha {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl FromStr for Sha {
    type Err = git2::Error;

    fn from_str(hex: &str) -> Result<Self, git2::Error> {
        let format = match hex.len() {
            40 => ObjectFormat::Sha1,
            64 => ObjectFormat::Sha256,
            _ => return Err(git2::Error::from_str(&format!("`{hex}` is not an object id"))),
        };
        Oid::from_str_ext(hex, format).map(Self)
    }
}

impl TryFrom<String> for Sha {
    type Error = git2::Error;

    fn try_from(hex: String) -> Result<Self, git2::Error> {
        hex.parse()
    }
}

impl From<Sha> for String {
    fn from(sha: Sha) -> Self {
        sha.to_string()
    }
}
