//! Approvals and requests for changes, which GitLab keeps as states and not as texts.

use futures_util::future::try_join3;
use jiff::Timestamp;
use serde::Deserialize;

use super::Gitlab;
use super::client::User;
use super::notes::{self, Note};
use super::requests::Request;
use crate::error::Result;
use crate::forge::{Comment, Feedback, Review, ReviewState};
use crate::git::CommitId;

const APPROVED: &str = "approved this merge request";
const REQUESTED_CHANGES: &str = "requested changes";

#[derive(Deserialize)]
struct Approvals {
    approved_by: Vec<Reviewer>,
}

#[derive(Deserialize)]
struct Reviewer {
    user: User,
    #[serde(default)]
    state: String,
}

#[derive(Deserialize)]
struct Commit {
    #[serde(default)]
    committed_date: Timestamp,
}

/// The head that the merge request had at `events[at]`, if that can be told.
fn head_at(events: &[&Note], at: usize, head: CommitId, committed: Timestamp) -> Option<CommitId> {
    let is_push = |note: &&&Note| note.body.starts_with("added ") && note.body.contains(" commit");
    match events[at..].iter().find(is_push) {
        // Its last link compares with the version before. The titles of commits come earlier.
        Some(push) => {
            let link =
                push.body.lines().last()?.strip_prefix("[Compare with previous version](")?;
            link.split_once("start_sha=")?.1.get(..40)?.parse().ok()
        }
        // The note on a push comes a moment after the new head does.
        None => (committed <= events[at].created_at).then_some(head),
    }
}

impl Gitlab {
    pub(super) async fn read_feedback(&self, number: u64) -> Result<Feedback> {
        // Before the notes, so that they tell of every push up to this head.
        let request = self.request(number).await?;
        let path = self.request_path(number, "");
        let (discussions, reviewers, committed) =
            try_join3(self.discussions(&path), self.reviewers(&request), self.committed(number))
                .await?;
        let events = notes::events(&discussions);
        let mut approvers = Vec::new();
        if events.iter().any(|note| note.body == APPROVED) {
            approvers =
                self.rest.get::<Approvals>(&format!("{path}/approvals"), &[]).await?.approved_by;
        }
        let objectors = reviewers.iter().filter(|it| it.state == "requested_changes");
        let verdicts = (approvers.iter().map(|it| (&it.user, APPROVED, ReviewState::Approved)))
            .chain(
                objectors.map(|it| (&it.user, REQUESTED_CHANGES, ReviewState::ChangesRequested)),
            );

        let mut reviews = Vec::new();
        for (user, words, state) in verdicts {
            let is_theirs = |note: &&Note| note.author.id == user.id && note.body == words;
            reviews.push(match events.iter().rposition(is_theirs) {
                Some(at) => Review {
                    text: self.comment_of(events[at], &request.web_url).await?,
                    commit: head_at(&events, at, request.head(), committed),
                    state,
                },
                None => Review { text: self.silence_of(user).await?, commit: None, state },
            });
        }
        reviews.sort_by_key(|review| review.text.created_at);
        let is_awaited = |it: &&Reviewer| matches!(&*it.state, "unreviewed" | "review_started");
        Ok(Feedback {
            state: request.state(),
            head: request.head(),
            head_time: committed.max(request.created_at),
            threads: self.threads_in(&discussions, &request).await?,
            reviews,
            comments: self.conversation(&discussions, &request.web_url).await?,
            reactions: Vec::new(),
            requested_reviewers: reviewers.iter().filter(is_awaited).count(),
        })
    }

    /// The text of a verdict that has left no note.
    async fn silence_of(&self, user: &User) -> Result<Comment> {
        Ok(Comment {
            id: format!("verdict-{}", user.id),
            is_by_member: self.may_push(user).await?,
            author: Some(user.author()),
            ..Default::default()
        })
    }

    async fn reviewers(&self, request: &Request) -> Result<Vec<Reviewer>> {
        if request.reviewers.is_empty() {
            return Ok(Vec::new());
        }
        self.rest.list(&self.request_path(request.iid, "/reviewers"), &[]).await
    }

    /// When the head was committed.
    async fn committed(&self, number: u64) -> Result<Timestamp> {
        let path = self.request_path(number, "/commits");
        let newest: Vec<Commit> = self.rest.get(&path, &[("per_page", "1")]).await?;
        Ok(newest.first().map(|commit| commit.committed_date).unwrap_or_default())
    }
}
