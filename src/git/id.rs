//! The ids of git objects, of SHA-1 or SHA-256. All are stored and shown as their full hex digits.

use std::fmt;
use std::str::FromStr;

use git2::{ObjectFormat, Oid};
use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(into = "String", try_from = "String")]
        pub struct $name(pub(super) Oid);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = git2::Error;

            fn from_str(hex: &str) -> Result<Self, git2::Error> {
                parse(hex).map(Self)
            }
        }

        impl TryFrom<String> for $name {
            type Error = git2::Error;

            fn try_from(hex: String) -> Result<Self, git2::Error> {
                hex.parse()
            }
        }

        impl From<$name> for String {
            fn from(id: $name) -> Self {
                id.to_string()
            }
        }
    };
}

id!(CommitId);
id!(TreeId);
id!(
    /// What an entry of a tree points at: a file's content, a tree, or a submodule's commit.
    ObjectId
);

fn parse(hex: &str) -> Result<Oid, git2::Error> {
    let format = match hex.len() {
        40 => ObjectFormat::Sha1,
        64 => ObjectFormat::Sha256,
        _ => return Err(git2::Error::from_str(&format!("`{hex}` is not an object id"))),
    };
    Oid::from_str_ext(hex, format)
}

impl CommitId {
    /// The id with which git says "no commit".
    pub const NONE: Self = Self(Oid::ZERO_SHA1);

    pub fn short(self) -> String {
        self.to_string()[..7].to_owned()
    }

    /// Whether this is the id with which git says "no commit".
    pub fn is_zero(self) -> bool {
        self.0.is_zero()
    }
}

/// A tree, or a commit that stands for its tree.
pub trait Treeish: Copy {
    fn oid(self) -> Oid;
}

impl Treeish for CommitId {
    fn oid(self) -> Oid {
        self.0
    }
}

impl Treeish for TreeId {
    fn oid(self) -> Oid {
        self.0
    }
}
