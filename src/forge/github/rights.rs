//! Who may push. What GitHub calls an author does not tell: a member may only read, and to an
//! app's token a private member is a stranger.

use futures_util::future::try_join_all;
use http::StatusCode;

use super::Github;
use crate::error::Result;
use crate::forge::{AuthorKind, Comment};

impl Github {
    /// `None` where the token may not ask.
    pub(super) async fn may_push(&self, login: &str) -> Result<Option<bool>> {
        let known = self.rights.borrow_mut().entry(login.to_owned()).or_default().clone();
        let ask = async {
            let reply = self.transport.get(&["collaborators", login, "permission"], &[]).await?;
            let permission = reply.body["permission"].as_str();
            Ok(match reply.status {
                StatusCode::OK => Some(matches!(permission, Some("admin" | "maintain" | "write"))),
                StatusCode::NOT_FOUND => Some(false),
                _ => None,
            })
        };
        known.get(ask).await
    }

    /// Settles [`Comment::is_by_member`], which so far rests on what GitHub calls each author.
    pub(super) async fn vouch<'a>(
        &self,
        comments: impl IntoIterator<Item = &'a mut Comment>,
    ) -> Result<()> {
        let settle = async |comment: &mut Comment| {
            let Some(author) = comment.author.as_ref().filter(|it| it.kind == AuthorKind::Person)
            else {
                comment.is_by_member = false;
                return Ok(());
            };
            if !(comment.is_by_token && comment.is_wade_s()) {
                comment.is_by_member =
                    self.may_push(&author.login).await?.unwrap_or(comment.is_by_member);
            }
            Ok(())
        };
        try_join_all(comments.into_iter().map(settle)).await.map(drop)
    }
}
