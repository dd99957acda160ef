//! A pull request, which GitLab calls a merge request.

use super::Comment;
use crate::git::CommitId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PullState {
    Open,
    Closed,
    Merged,
}

#[derive(Clone, Debug)]
pub struct Pull {
    /// What the forge's API calls it, where that is not its number.
    pub id: String,
    pub number: u64,
    pub url: String,
    pub title: String,
    pub body: String,
    pub state: PullState,
    pub is_draft: bool,
    /// Someone has turned it into a draft. Only [`Forge::pull`](super::Forge::pull) finds that out.
    pub was_made_draft: bool,
    pub base: String,
    pub branch: String,
    pub head: CommitId,
    /// The last hundred of a ready pull request, where they were asked for.
    pub comments: Vec<Comment>,
}

/// What a pull request should be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewPull {
    pub title: String,
    pub body: String,
    pub base: String,
    pub is_draft: bool,
}

impl Pull {
    pub fn is_open(&self) -> bool {
        self.state == PullState::Open
    }

    /// What it is now, for a change to start from.
    pub fn as_new(&self) -> NewPull {
        let Self { title, body, base, is_draft, .. } = self.clone();
        NewPull { title, body, base, is_draft }
    }

    pub fn is(&self, wanted: &NewPull) -> bool {
        (&self.title, &self.base, self.is_draft) == (&wanted.title, &wanted.base, wanted.is_draft)
            && self.body.trim_end() == wanted.body.trim_end()
    }
}

/// The message of a squash.
pub struct Squash {
    pub subject: String,
    pub body: String,
}
