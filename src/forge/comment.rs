//! Comments, and posting one exactly once.

use jiff::Timestamp;

use super::body;
use crate::error::Result;
use crate::secrets;
use crate::web::exactly_once;

#[derive(Clone, Debug)]
pub struct Author {
    pub login: String,
    pub kind: AuthorKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AuthorKind {
    Person,
    App,
    Unknown,
}

/// A comment in a conversation or a thread, or the text of a review.
#[derive(Clone, Debug, Default)]
pub struct Comment {
    pub id: String,
    pub body: String,
    pub url: String,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    /// Whether its author is an owner, a member or a collaborator of the repository.
    pub is_by_member: bool,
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

fn hidden(marker: &str) -> String {
    format!("<!-- wade:{marker} -->")
}

/// A marker that no other comment has.
pub fn unique_marker(kind: &str) -> String {
    format!("{kind}:{:016x}", fastrand::u64(..))
}

/// Posts `text` with a hidden `marker`, by which it is found in `list` if the reply is lost.
pub(super) async fn post_once(
    text: &str,
    marker: &str,
    send: impl AsyncFn(&str) -> Result<()>,
    list: impl AsyncFn() -> Result<Vec<Comment>>,
) -> Result<()> {
    let text = format!("{}\n\n{}", secrets::mask(text.trim_end()), hidden(marker));
    body::check_size("the comment", &text)?;
    let look = async || Ok(list().await?.iter().any(|it| it.has_marker(marker)).then_some(()));
    exactly_once(async || send(&text).await, look).await
}
