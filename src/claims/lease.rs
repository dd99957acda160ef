//! Who has a task, and until when. It travels as the message of a commit with no files.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use wade_cache::Digest;

use crate::error::Result;
use crate::git::{CommitId, Repo, Settings};
use crate::project::Project;
use crate::{files, text};

pub const TERM: Duration = Duration::from_secs(300);
const MAX_COMMIT: usize = 16 << 10;

#[derive(Clone, Serialize, Deserialize)]
pub struct Lease {
    clone: String,
    user: String,
    pub until: Timestamp,
}

/// This clone's name. A copy of its directory has another.
fn clone_name(project: &Project) -> Result<String> {
    let path = project.state.root().join("clone");
    let seed = match files::read(&path)? {
        Some(seed) => seed,
        None => {
            let seed = uuid::Uuid::new_v4().to_string().into_bytes();
            files::ensure(&path, &seed).map(|_| seed)?
        }
    };
    Ok(format!("{:.12}", Digest::of_parts([&seed[..], path.as_os_str().as_encoded_bytes()])))
}

impl Lease {
    /// This clone's, from now.
    pub fn new(project: &Project, settings: &Settings) -> Result<Self> {
        let user = settings.get("user.name").unwrap_or("somebody").to_owned();
        Ok(Self { clone: clone_name(project)?, user, until: Timestamp::now() + TERM })
    }

    /// `None` for a commit that is no lease. Anyone who may push can have made it.
    pub fn read(repo: &Repo, commit: CommitId) -> Option<Self> {
        serde_json::from_str(&repo.bounded_message(commit, MAX_COMMIT).ok()?).ok()
    }

    pub fn write(&self, repo: &Repo) -> Result<CommitId> {
        repo.commit_files(None, &[], &serde_json::json!(self).to_string(), MAX_COMMIT)
    }

    pub fn is_of(&self, project: &Project) -> bool {
        clone_name(project).is_ok_and(|own| own == self.clone)
    }

    pub fn is_live(&self) -> bool {
        self.until > Timestamp::now()
    }

    /// Such as "Ada's clone 3fa1c2".
    pub fn holder(&self) -> String {
        format!("{}'s clone {:.6}", text::start_of(&self.user, 60), self.clone)
    }
}
