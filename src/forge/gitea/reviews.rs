//! Reviews, and the threads that their comments make up.
//!
//! Gitea's API has no threads. As on its pages, one is all the comments on one line. Nor can the API
//! resolve one, so a last comment with wade's marker stands for that.

use futures_util::future::{try_join_all, try_join3};
use http::Method;
use indexmap::IndexMap;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::Gitea;
use super::client::{RawComment, User};
use crate::comment::marked;
use crate::error::{Error, Result};
use crate::forge::{self, Feedback, ReviewState, Thread};

const RESOLVED: &str = "resolved";

#[derive(Deserialize)]
pub(super) struct Review {
    #[serde(flatten)]
    pub raw: RawComment,
    state: String,
    commit_id: String,
    dismissed: bool,
    /// Whether it counts for the rules of a protected branch.
    pub official: bool,
    comments_count: u64,
}

impl Review {
    /// `None` for what is only a request for a review.
    pub fn state(&self) -> Option<ReviewState> {
        match &*self.state {
            "REQUEST_REVIEW" => None,
            "PENDING" => Some(ReviewState::Pending),
            "APPROVED" | "REQUEST_CHANGES" if self.dismissed => Some(ReviewState::Dismissed),
            "APPROVED" => Some(ReviewState::Approved),
            "REQUEST_CHANGES" => Some(ReviewState::ChangesRequested),
            _ => Some(ReviewState::Commented),
        }
    }
}

#[derive(Deserialize)]
struct Remark {
    #[serde(flatten)]
    raw: RawComment,
    #[serde(flatten)]
    place: Place,
    resolver: Option<User>,
}

/// One of its lines is zero.
#[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
struct Place {
    path: String,
    position: u64,
    original_position: u64,
}

#[derive(Deserialize)]
struct Commit {
    created: Timestamp,
}

impl Gitea {
    /// Oldest first. Unless it is asked for a page, Gitea sends them all.
    pub(super) async fn reviews(&self, number: u64) -> Result<Vec<Review>> {
        self.rest.get(&self.pull_path(number, "/reviews"), &[]).await
    }

    pub(super) async fn read_feedback(&self, number: u64) -> Result<Feedback> {
        let (request, all, comments) =
            try_join3(self.request(number), self.reviews(number), self.conversation(number))
                .await?;
        let head = request.head.commit();
        let mut reviews = Vec::new();
        for review in &all {
            let Some(state) = review.state() else { continue };
            let mut text = self.comment_of(&review.raw).await?;
            // Reviews and comments are counted apart.
            text.id.insert_str(0, "review-");
            reviews.push(forge::Review { text, state, commit: review.commit_id.parse().ok() });
        }
        let quick = [("stat", "false"), ("verification", "false"), ("files", "false")];
        let commit: Commit =
            self.rest.get(&self.path(format_args!("git/commits/{head}")), &quick).await?;
        let threads = self.threads_in(number, &all).await?.into_iter().map(|(_, thread)| thread);
        Ok(Feedback {
            state: request.state(),
            head,
            head_time: commit.created.max(request.created_at),
            threads: threads.collect(),
            reviews,
            comments,
            reactions: Vec::new(),
            requested_reviewers: all.iter().filter(|review| review.state().is_none()).count(),
        })
    }

    pub(super) async fn read_threads(&self, number: u64) -> Result<Vec<Thread>> {
        let threads = self.threads_in(number, &self.reviews(number).await?).await?;
        Ok(threads.into_iter().map(|(_, thread)| thread).collect())
    }

    async fn threads_in(&self, number: u64, reviews: &[Review]) -> Result<Vec<(Place, Thread)>> {
        let read = async |review: &Review| {
            let path = self.pull_path(number, &format!("/reviews/{}/comments", review.raw.id));
            self.rest.get::<Vec<Remark>>(&path, &[]).await
        };
        let has_some =
            |it: &&Review| it.comments_count > 0 && it.state() != Some(ReviewState::Pending);
        let remarks = try_join_all(reviews.iter().filter(has_some).map(read)).await?;
        let mut remarks: Vec<_> = remarks.into_iter().flatten().collect();
        remarks.sort_by_key(|remark| remark.raw.id);

        let mut threads: IndexMap<Place, Thread> = IndexMap::new();
        for Remark { raw, place, resolver } in remarks {
            let comment = self.comment_of(&raw).await?;
            let thread = threads.entry(place.clone()).or_insert_with(|| Thread {
                id: format!("{number}/{}", raw.id),
                line: Some(place.position.max(place.original_position)),
                path: Some(place.path),
                is_resolved: resolver.is_some(),
                is_outdated: false,
                comments: Vec::new(),
            });
            thread.comments.push(comment);
        }
        for thread in threads.values_mut() {
            thread.is_resolved |=
                thread.comments.last().is_some_and(|last| last.has_marker(RESOLVED));
        }
        self.open_threads.note(number, threads.values());
        Ok(threads.into_iter().collect())
    }

    pub(super) async fn thread(&self, id: &str) -> Result<Thread> {
        Ok(self.locate(id).await?.thread)
    }

    async fn locate(&self, id: &str) -> Result<Located> {
        let missing = || {
            Error::failed(format!("`{id}` is not a review thread in {}", self.location.full_name()))
        };
        let number =
            id.split_once('/').and_then(|(number, _)| number.parse().ok()).ok_or_else(missing)?;
        let reviews = self.reviews(number).await?;
        let mut threads = self.threads_in(number, &reviews).await?.into_iter();
        let (place, thread) = threads.find(|(_, thread)| thread.id == id).ok_or_else(missing)?;
        let mut has_pending = false;
        for review in reviews.iter().filter(|it| it.state() == Some(ReviewState::Pending)) {
            // An administrator sees other people's too.
            has_pending |= self.comment_of(&review.raw).await?.is_by_token;
        }
        Ok(Located { number, place, thread, has_pending })
    }

    pub(super) async fn add_reply(&self, thread: &str, text: &str) -> Result<()> {
        self.add_remark(&self.locate(thread).await?, text).await
    }

    pub(super) async fn mark_resolved(&self, thread: &str) -> Result<()> {
        match self.locate(thread).await? {
            located if located.thread.is_resolved => Ok(()),
            located => self.add_remark(&located, &marked("Resolved.", RESOLVED)).await,
        }
    }

    async fn add_remark(&self, located: &Located, text: &str) -> Result<()> {
        let Located { number, place, .. } = located;
        if located.has_pending {
            return Err(Error::blocked(format!(
                "you have a pending review on pull request #{number}, which a reply would submit"
            ))
            .hint("submit or delete that review first"));
        }
        let remark = json!({
            "path": place.path, "new_position": place.position, "old_position": place.original_position, "body": text,
        });
        let review = json!({"event": "COMMENT", "comments": [remark]});
        self.rest.change(Method::POST, &self.pull_path(*number, "/reviews"), &review).await
    }
}

/// A thread, with what it takes to add to it.
struct Located {
    number: u64,
    place: Place,
    thread: Thread,
    /// Whether the token's account has begun a review.
    has_pending: bool,
}
