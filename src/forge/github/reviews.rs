//! Reading reviews, threads and reactions.

use futures_util::future::try_join_all;
use futures_util::join;
use jiff::Timestamp;
use serde_json::Value;

use super::client::parse;
use super::comments::{COMMENT, author, comment};
use super::operation::{Operation, items};
use super::{Github, pulls};
use crate::error::Result;
use crate::forge::{Comment, Feedback, Reaction, Review, ReviewState, Thread};

const PAGE: &str = "pageInfo { hasNextPage endCursor }";

fn review(review: &Value) -> Review {
    let state = match review["state"].as_str() {
        Some("PENDING") => ReviewState::Pending,
        Some("APPROVED") => ReviewState::Approved,
        Some("CHANGES_REQUESTED") => ReviewState::ChangesRequested,
        Some("DISMISSED") => ReviewState::Dismissed,
        _ => ReviewState::Commented,
    };
    Review { text: comment(review), state, commit: parse(&review["commit"]["oid"]).ok() }
}

fn reaction(reaction: &Value) -> Result<Reaction> {
    Ok(Reaction {
        is_thumbs_up: reaction["content"] == "THUMBS_UP",
        created_at: parse(&reaction["createdAt"])?,
        user: author(&reaction["user"]),
    })
}

impl Github {
    pub(super) async fn read_feedback(&self, number: u64) -> Result<Feedback> {
        let reactions = "reactions(last: 30) { nodes { content createdAt user { login } } }";
        let overview = format!(
            "state createdAt headRefOid commits(last: 1) {{ nodes {{ commit {{ committedDate }} }} }}
             reviewRequests(first: 1) {{ totalCount }} {reactions}
             comments(last: 10) {{ nodes {{ {reactions} }} }}"
        );
        let reviews = format!(
            "reviews(first: $page, after: $after)
                {{ nodes {{ {COMMENT} state commit {{ oid }} }} {PAGE} }}"
        );
        let (overview, reviews, threads, comments) = join!(
            self.read(self.in_pull(number, &overview)),
            self.read_pages(self.in_pull(number, &reviews), "/pullRequest/reviews"),
            self.read_threads(number),
            self.read_comments(number),
        );
        let pull = &overview?["pullRequest"];
        let reacted = [pull]
            .into_iter()
            .chain(items(&pull["comments"]))
            .flat_map(|subject| items(&subject["reactions"]));
        let committed: Option<Timestamp> =
            parse(&pull["commits"]["nodes"][0]["commit"]["committedDate"])?;
        let mut reviews: Vec<_> = reviews?.iter().map(review).collect();
        self.vouch(reviews.iter_mut().map(|review| &mut review.text)).await?;
        Ok(Feedback {
            reviews,
            state: pulls::state(pull)?,
            head: parse(&pull["headRefOid"])?,
            head_time: committed.unwrap_or_default().max(parse(&pull["createdAt"])?),
            threads: threads?,
            comments: comments?,
            reactions: reacted.map(reaction).collect::<Result<_>>()?,
            requested_reviewers: pull["reviewRequests"]["totalCount"].as_u64().unwrap_or(0)
                as usize,
        })
    }

    pub(super) async fn read_threads(&self, number: u64) -> Result<Vec<Thread>> {
        let query = format!(
            "reviewThreads(first: $page, after: $after) {{ nodes {{ id path line isResolved isOutdated
                comments(first: 20) {{ nodes {{ {COMMENT} state }} {PAGE} }} }} {PAGE} }}"
        );
        let listed =
            self.read_pages(self.in_pull(number, &query), "/pullRequest/reviewThreads").await?;
        let complete = async |listed: &Value| {
            let id: String = parse(&listed["id"])?;
            let comments = if listed["comments"]["pageInfo"]["hasNextPage"] == true {
                self.read_thread(&id).await?
            } else {
                self.published(items(&listed["comments"])).await?
            };
            Result::<_>::Ok(Thread {
                id,
                path: parse(&listed["path"])?,
                line: parse(&listed["line"])?,
                is_resolved: parse(&listed["isResolved"])?,
                is_outdated: parse(&listed["isOutdated"])?,
                comments,
            })
        };
        let mut threads = try_join_all(listed.iter().map(complete)).await?;
        threads.retain(|thread| !thread.comments.is_empty());
        Ok(threads)
    }

    pub(super) async fn read_thread(&self, id: &str) -> Result<Vec<Comment>> {
        let query = format!(
            "node(id: $id) {{ ... on PullRequestReviewThread {{
                comments(first: $page, after: $after) {{ nodes {{ {COMMENT} state }} {PAGE} }} }} }}"
        );
        let query = Operation::new(query).with("id", "ID!", id);
        self.published(self.read_pages(query, "/comments").await?.iter()).await
    }

    /// The token's owner also sees the comments of a review that they have not submitted.
    async fn published(&self, all: impl Iterator<Item = &Value>) -> Result<Vec<Comment>> {
        let mut comments: Vec<_> = all.filter(|it| it["state"] != "PENDING").map(comment).collect();
        self.vouch(&mut comments).await.map(|()| comments)
    }
}
