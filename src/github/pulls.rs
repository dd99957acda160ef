//! Finding, opening and changing pull requests.

use futures_util::join;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::parse;
use super::operation::{Operation, items, nodes, text};
use super::{Comment, Github};
use crate::error::{Error, Result};
use crate::git::Sha;
use crate::web::{exactly_once, repeatable};

pub(super) const ORIGIN: &str = "isCrossRepository headRepositoryOwner { login }";
pub(super) const FIELDS: &str =
    "id number url title body state isDraft baseRefName headRefName headRefOid";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum PullState {
    Open,
    Closed,
    Merged,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pull {
    pub id: String,
    pub number: u64,
    pub url: String,
    pub title: String,
    pub body: String,
    pub state: PullState,
    pub is_draft: bool,
    #[serde(rename = "baseRefName")]
    pub base: String,
    #[serde(rename = "headRefName")]
    pub branch: String,
    #[serde(rename = "headRefOid")]
    pub head: Sha,
    /// The last hundred of a ready pull request, where they were asked for.
    #[serde(default, deserialize_with = "nodes")]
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

    pub fn is(&self, wanted: &NewPull) -> bool {
        (&self.title, &self.base, self.is_draft) == (&wanted.title, &wanted.base, wanted.is_draft)
            && self.body.trim_end() == wanted.body.trim_end()
    }
}

impl Github {
    /// The open pull request of `branch` or, if it has none, its latest.
    pub async fn pull_of(&self, branch: &str, with_comments: bool) -> Result<Option<Pull>> {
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
            .map(parse)
            .collect::<Result<Vec<Pull>>>()?;
        Ok(pulls.into_iter().min_by_key(|pull| !pull.is_open()))
    }

    pub async fn pull(&self, number: u64) -> Result<Pull> {
        let found = self
            .read(self.numbered(number, &format!("pullRequest(number: $number) {{ {FIELDS} }}")))
            .await?;
        if found["pullRequest"].is_null() {
            return Err(Error::failed(format!(
                "there is no pull request #{number} in {}",
                self.location.full_name()
            )));
        }
        parse(&found["pullRequest"])
    }

    /// The open pull requests into `base` or, with none, those of wade's own remote.
    pub async fn open_pulls(&self, base: Option<&str>) -> Result<Vec<Pull>> {
        let query = format!(
            "pullRequests(baseRefName: $base, states: [OPEN], first: 100, after: $after)
                {{ nodes {{ {FIELDS} {ORIGIN} }} pageInfo {{ hasNextPage endCursor }} }}"
        );
        let pulls = self
            .read_pages(self.in_repository(&query).with("base", "String", base), "/pullRequests")
            .await?;
        // Every pull request into a branch is closed with it, whoever opened it.
        pulls.iter().filter(|pull| base.is_some() || self.is_ours(pull)).map(parse).collect()
    }

    /// Anyone's fork may have a branch of the same name.
    pub(super) fn is_ours(&self, pull: &Value) -> bool {
        match &self.location.fork_owner {
            Some(owner) => text(&pull["headRepositoryOwner"]["login"]).eq_ignore_ascii_case(owner),
            None => pull["isCrossRepository"] != true,
        }
    }

    /// Opens a pull request for `branch`. If one turns out to be open already, that is returned.
    pub async fn open_pull(&self, branch: &str, new: &NewPull) -> Result<Pull> {
        let head = self
            .location
            .fork_owner
            .as_ref()
            .map_or(branch.to_owned(), |owner| format!("{owner}:{branch}"));
        let repository = self.repository_id().await?;
        let create = async |draft: bool| {
            let input = json!({
                "repositoryId": repository,
                "headRefName": head,
                "baseRefName": new.base,
                "title": new.title,
                "body": new.body,
                "draft": draft,
            });
            let create = Operation::mutation(
                "createPullRequest",
                "CreatePullRequestInput!",
                input,
                &format!("pullRequest {{ {FIELDS} }}"),
            );
            exactly_once(
                async || parse(&self.write(create.clone()).await?["pullRequest"]),
                async || Ok(self.pull_of(branch, false).await?.filter(Pull::is_open)),
            )
            .await
        };
        match create(new.is_draft).await {
            Err(error) if error.message.contains("Draft pull requests are not supported") => {
                create(false).await
            }
            result => result,
        }
    }

    /// Changes what differs between `pull`, as it was read just now, and `wanted`. Sent once.
    pub async fn change_pull(&self, pull: &Pull, wanted: &NewPull) -> Result<Pull> {
        let mut input = json!({"pullRequestId": pull.id});
        for (field, old, new) in [
            ("title", &pull.title, &wanted.title),
            ("body", &pull.body, &wanted.body),
            ("baseRefName", &pull.base, &wanted.base),
        ] {
            if old != new {
                input[field] = json!(new);
            }
        }
        let differs = input.as_object().is_some_and(|fields| fields.len() > 1);
        let update = differs.then(|| {
            Operation::mutation("updatePullRequest", "UpdatePullRequestInput!", input, "")
        });
        let ready = (pull.is_draft && !wanted.is_draft).then(|| {
            Operation::mutation(
                "markPullRequestReadyForReview",
                "MarkPullRequestReadyForReviewInput!",
                json!({"pullRequestId": pull.id}),
                "",
            )
        });
        let send = async |mutation: Option<Operation>| match mutation {
            Some(mutation) => self.write(mutation).await.map(drop),
            None => Ok(()),
        };
        let (updated, readied) = join!(send(update), send(ready));
        updated.and(readied)?;
        let NewPull { title, body, base, is_draft } = wanted.clone();
        Ok(Pull { title, body, base, is_draft: is_draft && pull.is_draft, ..pull.clone() })
    }

    /// Applies `edit` to the text that a pull request has now, which is read again for each try.
    pub async fn edit_body(
        &self,
        number: u64,
        edit: impl Fn(&str) -> Result<String>,
    ) -> Result<Pull> {
        repeatable(async || {
            let pull = self.pull(number).await?;
            let Pull { title, base, is_draft, .. } = pull.clone();
            let wanted = NewPull { title, body: edit(&pull.body)?, base, is_draft };
            self.change_pull(&pull, &wanted).await
        })
        .await
    }

    pub async fn retarget(&self, pull: &Pull, base: &str) -> Result<()> {
        let input = json!({"pullRequestId": pull.id, "baseRefName": base});
        self.write_repeatable(Operation::mutation(
            "updatePullRequest",
            "UpdatePullRequestInput!",
            input,
            "",
        ))
        .await
        .map(drop)
    }
}
