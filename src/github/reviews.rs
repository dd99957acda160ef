//! What people and bots have said on a pull request, and answering its threads.

use futures_util::future::join_all;
use futures_util::join;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::parse;
use super::comments::{Author, COMMENT, hidden};
use super::operation::{Operation, items, nodes, text};
use super::{Comment, Github, PullState, body};
use crate::error::{Error, Result};
use crate::git::Sha;
use crate::web::exactly_once;

const PAGE: &str = "pageInfo { hasNextPage endCursor }";

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Thread {
    pub id: String,
    pub path: Option<String>,
    pub line: Option<u64>,
    pub is_resolved: bool,
    pub is_outdated: bool,
    #[serde(deserialize_with = "nodes")]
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
    /// Such as `APPROVED`, `CHANGES_REQUESTED` or `PENDING`.
    pub state: String,
    pub commit: Option<Sha>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reaction {
    pub content: String,
    pub created_at: Timestamp,
    pub user: Option<Author>,
}

/// Everything that has been said on a pull request, at one moment.
#[derive(Clone, Debug)]
pub struct Feedback {
    pub state: PullState,
    pub head: Sha,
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

    /// The reviews that ask for changes and that their authors have not withdrawn.
    pub fn change_requests(&self) -> Vec<&Review> {
        let decisive: Vec<_> = self
            .reviews
            .iter()
            .filter(|it| {
                matches!(it.state.as_str(), "APPROVED" | "CHANGES_REQUESTED" | "DISMISSED")
            })
            .collect();
        let is_latest = |at: usize| {
            decisive[at + 1..].iter().all(|later| later.text.login() != decisive[at].text.login())
        };
        (0..decisive.len())
            .filter(|&at| decisive[at].state == "CHANGES_REQUESTED" && is_latest(at))
            .map(|at| decisive[at])
            .collect()
    }
}

fn oid(commit: &Value) -> Option<Sha> {
    commit["oid"].as_str()?.parse().ok()
}

impl Github {
    fn in_pull(&self, number: u64, selection: &str) -> Operation {
        self.numbered(number, &format!("pullRequest(number: $number) {{ {selection} }}"))
    }

    pub async fn feedback(&self, number: u64) -> Result<Feedback> {
        let reactions = "reactions(last: 30) { nodes { content createdAt user { login } } }";
        let overview = format!(
            "state createdAt headRefOid commits(last: 1) {{ nodes {{ commit {{ committedDate }} }} }}
             reviewRequests(first: 1) {{ totalCount }} {reactions}
             comments(last: 10) {{ nodes {{ {reactions} }} }}"
        );
        let reviews = format!(
            "reviews(first: 100, after: $after)
                {{ nodes {{ {COMMENT} state commit {{ oid }} }} {PAGE} }}"
        );
        let (overview, reviews, threads, comments) = join!(
            self.read(self.in_pull(number, &overview)),
            self.read_pages(self.in_pull(number, &reviews), "/pullRequest/reviews"),
            self.threads(number),
            self.comments(number),
        );
        let pull = &overview?["pullRequest"];
        let review = |review: &Value| {
            Ok(Review {
                text: parse(review)?,
                state: text(&review["state"]),
                commit: oid(&review["commit"]),
            })
        };
        let reacted = [pull]
            .into_iter()
            .chain(items(&pull["comments"]))
            .flat_map(|subject| items(&subject["reactions"]));
        let committed: Option<Timestamp> =
            parse(&pull["commits"]["nodes"][0]["commit"]["committedDate"])?;
        Ok(Feedback {
            reviews: reviews?.iter().map(review).collect::<Result<_>>()?,
            state: parse(&pull["state"])?,
            head: parse(&pull["headRefOid"])?,
            head_time: committed.unwrap_or_default().max(parse(&pull["createdAt"])?),
            threads: threads?,
            comments: comments?,
            reactions: reacted.map(parse).collect::<Result<_>>()?,
            requested_reviewers: pull["reviewRequests"]["totalCount"].as_u64().unwrap_or(0)
                as usize,
        })
    }

    /// Every thread, with every comment.
    pub async fn threads(&self, number: u64) -> Result<Vec<Thread>> {
        let query = format!(
            "reviewThreads(first: 100, after: $after) {{ nodes {{ id path line isResolved isOutdated
                comments(first: 20) {{ nodes {{ {COMMENT} }} {PAGE} }} }} {PAGE} }}"
        );
        let listed =
            self.read_pages(self.in_pull(number, &query), "/pullRequest/reviewThreads").await?;
        let complete = async |listed: &Value| {
            let mut thread: Thread = parse(listed)?;
            if listed["comments"]["pageInfo"]["hasNextPage"] == true {
                thread.comments = self.thread_comments(&thread.id).await?;
            }
            Ok(thread)
        };
        join_all(listed.iter().map(complete)).await.into_iter().collect()
    }

    async fn thread_comments(&self, id: &str) -> Result<Vec<Comment>> {
        let query = format!(
            "node(id: $id) {{ ... on PullRequestReviewThread {{
                comments(first: 100, after: $after) {{ nodes {{ {COMMENT} }} {PAGE} }} }} }}"
        );
        self.read_pages(Operation::new(query).with("id", "ID!", id), "/comments")
            .await?
            .iter()
            .map(parse)
            .collect()
    }

    /// Replies with a hidden `marker`, by which the reply is found if GitHub's answer is lost.
    pub async fn reply(&self, thread: &str, text: &str, marker: &str) -> Result<()> {
        let text = format!("{text}\n\n{}", hidden(marker));
        body::check_size("the reply", &text)?;
        let input = json!({"pullRequestReviewThreadId": thread, "body": text});
        let post = Operation::mutation(
            "addPullRequestReviewThreadReply",
            "AddPullRequestReviewThreadReplyInput!",
            input,
            "",
        );
        exactly_once(
            async || self.write(post.clone()).await.map(drop),
            async || {
                Ok(self
                    .thread_comments(thread)
                    .await?
                    .iter()
                    .any(|comment| comment.has_marker(marker))
                    .then_some(()))
            },
        )
        .await
    }

    pub async fn resolve(&self, thread: &str) -> Result<()> {
        let resolve = Operation::mutation(
            "resolveReviewThread",
            "ResolveReviewThreadInput!",
            json!({"threadId": thread}),
            "",
        );
        self.write_repeatable(resolve).await.map(drop)
    }

    /// Refuses an id that is not a review thread of this repository.
    pub async fn check_thread(&self, thread: &str) -> Result<()> {
        let query = Operation::new(
            "node(id: $id) { ... on PullRequestReviewThread { repository { nameWithOwner } } }",
        )
        .with("id", "ID!", thread);
        let repository = self.location.full_name();
        if text(&self.read(query).await?["repository"]["nameWithOwner"])
            .eq_ignore_ascii_case(&repository)
        {
            return Ok(());
        }
        Err(Error::failed(format!("`{thread}` is not a review thread in {repository}")))
    }

    /// Everyone who has reviewed, commented on or reacted to the latest pull requests.
    pub async fn recent_participants(&self) -> Result<Vec<Author>> {
        let by = "nodes { author { __typename login } }";
        let query = format!(
            "pullRequests(first: 20, orderBy: {{field: CREATED_AT, direction: DESC}}) {{ nodes {{
                reviews(first: 30) {{ {by} }} comments(first: 30) {{ {by} }}
                reactions(first: 10) {{ nodes {{ author: user {{ login }} }} }} }} }}"
        );
        let found = self.read(self.in_repository(&query)).await?;
        let said = items(&found["pullRequests"]).flat_map(|pull| {
            ["reviews", "comments", "reactions"].into_iter().flat_map(|list| items(&pull[list]))
        });
        said.map(|item| &item["author"]).filter(|author| !author.is_null()).map(parse).collect()
    }
}
