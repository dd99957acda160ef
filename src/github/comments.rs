//! Comments on issues and pull requests, each posted exactly once.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::client::parse;
use super::operation::Operation;
use super::{Github, body};
use crate::error::Result;
use crate::web::exactly_once;

pub(super) const COMMENT: &str =
    "id body url createdAt updatedAt authorAssociation author { __typename login }";

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Author {
    pub login: String,
    #[serde(rename = "__typename", default)]
    pub kind: String,
}

/// A comment in a conversation or a thread, or the text of a review.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Comment {
    pub id: String,
    pub body: String,
    pub url: String,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub author_association: String,
    /// `None` for a deleted account.
    pub author: Option<Author>,
}

impl Comment {
    pub fn login(&self) -> &str {
        self.author.as_ref().map_or("ghost", |author| &author.login)
    }

    /// Whether wade posted this comment under `marker`.
    pub fn has_marker(&self, marker: &str) -> bool {
        self.body.trim_end().ends_with(&hidden(marker))
    }
}

pub(super) fn hidden(marker: &str) -> String {
    format!("<!-- wade:{marker} -->")
}

impl Github {
    /// The whole conversation of an issue or pull request.
    pub async fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        let page = format!(
            "comments(first: 100, after: $after)
                {{ nodes {{ {COMMENT} }} pageInfo {{ hasNextPage endCursor }} }}"
        );
        let query = format!(
            "issueOrPullRequest(number: $number) {{
                ... on Issue {{ {page} }} ... on PullRequest {{ {page} }} }}"
        );
        let query = self.numbered(number, &query);
        self.read_pages(query, "/issueOrPullRequest/comments").await?.iter().map(parse).collect()
    }

    /// Posts a comment that ends in a hidden `marker`, by which it is found if the reply is lost.
    pub async fn comment(
        &self,
        subject_id: &str,
        number: u64,
        text: &str,
        marker: &str,
    ) -> Result<()> {
        let text = format!("{}\n\n{}", text.trim_end(), hidden(marker));
        body::check_size("the comment", &text)?;
        let post = Operation::mutation(
            "addComment",
            "AddCommentInput!",
            json!({"subjectId": subject_id, "body": text}),
            "",
        );
        exactly_once(
            async || self.write(post.clone()).await.map(drop),
            async || {
                Ok(self
                    .comments(number)
                    .await?
                    .iter()
                    .any(|comment| comment.has_marker(marker))
                    .then_some(()))
            },
        )
        .await
    }
}

/// A marker that no other comment has.
pub fn unique_marker(kind: &str) -> String {
    format!("{kind}:{:016x}", fastrand::u64(..))
}
