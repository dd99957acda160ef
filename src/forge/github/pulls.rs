//! Reading pull requests.

use std::sync::LazyLock;

use serde_json::Value;

use super::Github;
use super::client::parse;
use super::comments::comment;
use super::operation::{Operation, items};
use crate::error::{Error, Result};
use crate::forge::{Pull, PullState};
use crate::web::text;

pub(super) const ORIGIN: &str = "isCrossRepository headRepositoryOwner { login }";
pub(super) const FIELDS: &str =
    "id number url title body state isDraft baseRefName headRefName headRefOid";

/// Selects, on an issue, the pull requests that name it.
pub(super) static MENTIONED_BY: LazyLock<String> = LazyLock::new(|| {
    format!(
        "mentionedBy: timelineItems(last: 10, itemTypes: [CROSS_REFERENCED_EVENT]) {{
        nodes {{ ... on CrossReferencedEvent {{ isCrossRepository
            source {{ ... on PullRequest {{ {FIELDS} {ORIGIN} }} }} }} }} }}"
    )
});

pub(super) const MADE_DRAFT: &str = "madeDraft: timelineItems(last: 1, itemTypes: [CONVERT_TO_DRAFT_EVENT]) { nodes { __typename } }";

pub(super) fn state(pull: &Value) -> Result<PullState> {
    match pull["state"].as_str() {
        Some("OPEN") => Ok(PullState::Open),
        Some("CLOSED") => Ok(PullState::Closed),
        Some("MERGED") => Ok(PullState::Merged),
        _ => Err(Error::failed("GitHub sent a pull request without a state")),
    }
}

/// A missing field is an error, so that a text which was not read is never taken for an empty one.
pub(super) fn pull(pull: &Value) -> Result<Pull> {
    Ok(Pull {
        id: parse(&pull["id"])?,
        number: parse(&pull["number"])?,
        url: parse(&pull["url"])?,
        title: parse(&pull["title"])?,
        body: parse(&pull["body"])?,
        state: state(pull)?,
        is_draft: parse(&pull["isDraft"])?,
        was_made_draft: items(&pull["madeDraft"]).next().is_some(),
        base: parse(&pull["baseRefName"])?,
        branch: parse(&pull["headRefName"])?,
        head: parse(&pull["headRefOid"])?,
        comments: items(&pull["comments"]).map(comment).collect(),
    })
}

/// Whether a pull request is wanted with [`Pull::comments`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Comments {
    With,
    Without,
}

impl Github {
    pub(super) fn in_pull(&self, number: u64, selection: &str) -> Operation {
        self.numbered(number, &format!("pullRequest(number: $number) {{ {selection} }}"))
    }

    pub(super) async fn find_pull(&self, branch: &str, comments: Comments) -> Result<Option<Pull>> {
        let with_comments = comments == Comments::With;
        // One that came with its issue has no comments, which matter only once it is ready.
        let mentioned = self.mentions.borrow_mut().take(branch);
        if let Some(pull) = mentioned.filter(|it| !with_comments || it.is_draft || !it.is_open()) {
            return Ok(Some(pull));
        }
        let query = format!(
            "pullRequests(headRefName: $branch, first: 10,
                orderBy: {{field: CREATED_AT, direction: DESC}}) {{ nodes {{ {FIELDS} {ORIGIN}
                comments(last: 100) @include(if: $comments) {{ nodes {{ body }} }} }} }}"
        );
        let query = self.in_repository(&query).with("branch", "String!", branch);
        let found = self.read(query.with("comments", "Boolean!", with_comments)).await?;
        let pulls = items(&found["pullRequests"])
            .filter(|pull| self.is_ours(pull))
            .map(pull)
            .collect::<Result<Vec<Pull>>>()?;
        Ok(pulls.into_iter().min_by_key(|pull| !pull.is_open()))
    }

    /// Anyone's fork may have a branch of the same name.
    pub(super) fn is_ours(&self, pull: &Value) -> bool {
        match &self.location.fork_owner {
            Some(owner) => text(&pull["headRepositoryOwner"]["login"]).eq_ignore_ascii_case(owner),
            None => pull["isCrossRepository"] != true,
        }
    }

    /// The pull requests of wade's own remote that name `issue`, which are kept for a moment.
    pub(super) fn note_mentions(&self, issue: &Value) -> Vec<Pull> {
        let mut pulls: Vec<Pull> = items(&issue["mentionedBy"])
            .filter(|event| event["isCrossRepository"] != true && self.is_ours(&event["source"]))
            .filter_map(|event| pull(&event["source"]).ok())
            .collect();
        // The last one for a branch stays: the open one, or else the latest.
        pulls.sort_by_key(|pull| (pull.is_open(), pull.number));
        let own =
            pulls.iter().filter(|pull| pull.branch.contains(&format!("/{}", issue["number"])));
        own.for_each(|pull| self.mentions.borrow_mut().keep(pull.clone()));
        pulls
    }
}
