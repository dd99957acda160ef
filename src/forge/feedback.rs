//! What people and bots have said on a pull request.

use jiff::Timestamp;

use super::{Author, Comment, PullState};
use crate::git::CommitId;

#[derive(Clone, Debug)]
pub struct Thread {
    /// All that the forge needs in order to find it again.
    pub id: String,
    pub path: Option<String>,
    pub line: Option<u64>,
    pub is_resolved: bool,
    pub is_outdated: bool,
    pub comments: Vec<Comment>,
}

impl Thread {
    /// Its file and line.
    pub fn place(&self) -> String {
        let path = self.path.as_deref().unwrap_or("the pull request");
        let place = self.line.map_or(path.to_owned(), |line| format!("{path}:{line}"));
        if self.is_outdated { format!("{place} [OUTDATED]") } else { place }
    }
}

#[derive(Clone, Debug)]
pub struct Review {
    pub text: Comment,
    pub state: ReviewState,
    pub commit: Option<CommitId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReviewState {
    /// Begun, and not yet submitted.
    Pending,
    Commented,
    Approved,
    ChangesRequested,
    Dismissed,
}

#[derive(Clone, Debug)]
pub struct Reaction {
    pub is_thumbs_up: bool,
    pub created_at: Timestamp,
    pub user: Option<Author>,
}

/// Everything that has been said on a pull request, at one moment.
#[derive(Clone, Debug)]
pub struct Feedback {
    pub state: PullState,
    pub head: CommitId,
    /// When the head could first have been seen: its commit, or the pull request if that is later.
    pub head_time: Timestamp,
    pub threads: Vec<Thread>,
    pub reviews: Vec<Review>,
    pub comments: Vec<Comment>,
    /// On the pull request and on its last comments.
    pub reactions: Vec<Reaction>,
    pub requested_reviewers: usize,
}

impl Feedback {
    pub fn unresolved(&self) -> impl Iterator<Item = &Thread> {
        self.threads.iter().filter(|thread| !thread.is_resolved)
    }

    /// Each reviewer's last review that is more than a comment.
    pub fn verdicts(&self) -> Vec<&Review> {
        let mut latest: Vec<&Review> = Vec::new();
        for review in &self.reviews {
            if !matches!(review.state, ReviewState::Pending | ReviewState::Commented) {
                latest.retain(|earlier| earlier.text.login() != review.text.login());
                latest.push(review);
            }
        }
        latest
    }

    /// The reviews that ask for changes and that their authors have not withdrawn.
    pub fn change_requests(&self) -> Vec<&Review> {
        let mut latest = self.verdicts();
        latest.retain(|review| review.state == ReviewState::ChangesRequested);
        latest
    }
}
