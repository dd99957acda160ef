//! The methods that fill a slot, in order.

use std::path::Path;

use serde_json::json;
use sha2::{Digest, Sha256};

use super::{SessionKind, Skill, Slot};
use crate::error::{Error, Result};
use crate::text;

#[derive(Clone, Debug)]
pub struct Binding {
    pub skills: Vec<Skill>,
}

/// Both slots of a session.
#[derive(Clone, Debug)]
pub struct Bindings {
    pub session: SessionKind,
    pub work: Binding,
    pub review: Binding,
}

impl Bindings {
    pub fn slot(&self, slot: Slot) -> &Binding {
        if slot == Slot::Work { &self.work } else { &self.review }
    }
}

impl Binding {
    /// Refuses a skill that is there twice, and more than `limit` characters of method.
    pub(super) fn new(skills: Vec<Skill>, limit: usize) -> Result<Self> {
        for (at, skill) in skills.iter().enumerate() {
            if skills[..at].iter().any(|other| other.source == skill.source) {
                return Err(Error::failed(format!("`{}` is named twice", skill.reference)));
            }
        }
        let length: usize = skills.iter().map(|skill| skill.text().chars().count()).sum();
        let binding = Self { skills };
        if length > limit {
            let refs = text::list(binding.refs());
            return Err(Error::failed(format!("{refs}: {length} characters, where {limit} fit"))
                .hint("move details from SKILL.md to files beside it, which are read on demand"));
        }
        Ok(binding)
    }

    pub fn refs(&self) -> Vec<String> {
        self.skills.iter().map(|skill| skill.reference.clone()).collect()
    }

    /// Its part in a key: `sha256:` and a hash of the refs, their order and their content.
    pub fn digest(&self) -> String {
        let item = |(position, skill): (usize, &Skill)| {
            let (reference, digest) = (&skill.reference, skill.digest());
            json!({"canonical_ref": reference, "content_digest": digest, "position": position})
        };
        let list = serde_json::Value::from_iter(self.skills.iter().enumerate().map(item));
        format!("sha256:{:x}", Sha256::digest(list.to_string()))
    }

    /// The methods, for a prompt.
    ///
    /// One with further files names its directory under `main`, the main checkout, so that a
    /// reviewer does not look for them in the branch that it judges.
    pub fn methods(&self, main: &Path) -> String {
        let method = |(position, skill): (usize, &Skill)| {
            let mut tag = format!("method position=\"{position}\" ref={}", json!(skill.reference));
            if skill.files.len() > 1 {
                tag += &format!(" root={}", json!(main.join(&skill.source).to_string_lossy()));
            }
            format!("<{tag}>\n{}\n</method>", skill.text())
        };
        text::join(self.skills.iter().enumerate().map(method), "\n\n")
    }
}
