//! The conversation of an issue or a pull request.

use serde_json::{Value, json};

use super::Github;
use super::client::parse;
use super::operation::Operation;
use crate::error::Result;
use crate::forge::{Author, AuthorKind, Comment};
use crate::web::text;

pub(super) const COMMENT: &str = "id body url createdAt updatedAt viewerDidAuthor isMinimized authorAssociation author { __typename login }";

pub(super) fn author(account: &Value) -> Option<Author> {
    let kind = match account["__typename"].as_str() {
        Some("Bot") => AuthorKind::App,
        Some(_) => AuthorKind::Person,
        None => AuthorKind::Unknown,
    };
    Some(Author { login: account["login"].as_str()?.to_owned(), kind })
}

/// Whether GitHub calls the author of an issue or a comment one of the repository's people.
pub(super) fn is_by_associate(item: &Value) -> bool {
    matches!(item["authorAssociation"].as_str(), Some("OWNER" | "MEMBER" | "COLLABORATOR"))
}

/// Reads whichever fields of [`COMMENT`] were asked for.
pub(super) fn comment(comment: &Value) -> Comment {
    Comment {
        id: text(&comment["id"]),
        body: text(&comment["body"]),
        url: text(&comment["url"]),
        created_at: parse(&comment["createdAt"]).unwrap_or_default(),
        updated_at: parse(&comment["updatedAt"]).unwrap_or_default(),
        is_by_member: is_by_associate(comment),
        is_by_token: comment["viewerDidAuthor"] == true,
        is_hidden: comment["isMinimized"] == true,
        author: author(&comment["author"]),
    }
}

impl Github {
    pub(super) async fn read_comments(&self, number: u64) -> Result<Vec<Comment>> {
        let page = format!(
            "comments(first: $page, after: $after)
                {{ nodes {{ {COMMENT} }} pageInfo {{ hasNextPage endCursor }} }}"
        );
        let query = format!(
            "issueOrPullRequest(number: $number) {{
                ... on Issue {{ {page} }} ... on PullRequest {{ {page} }} }}"
        );
        let query = self.numbered(number, &query);
        let found = self.read_pages(query, "/issueOrPullRequest/comments").await?;
        let mut comments: Vec<_> = found.iter().map(comment).collect();
        self.vouch(&mut comments).await.map(|()| comments)
    }

    pub(super) async fn add_comment(&self, subject_id: &str, text: &str) -> Result<()> {
        let input = json!({"subjectId": subject_id, "body": text});
        self.write(Operation::mutation("addComment", input)).await.map(drop)
    }
}
