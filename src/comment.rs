//! What somebody wrote on a task or a pull request, and the marker by which wade knows its own.

use jiff::Timestamp;

/// The kind of marker on what a person had wade post for them.
const RELAYED: &str = "comment";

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
    /// Whether its author is a person who may push to the repository.
    pub is_by_member: bool,
    /// Whether its author is the account whose token wade uses.
    pub is_by_token: bool,
    /// Someone has folded it away, as outdated or off topic.
    pub is_hidden: bool,
    /// `None` for a deleted account.
    pub author: Option<Author>,
}

impl Comment {
    pub fn login(&self) -> &str {
        self.author.as_ref().map_or("ghost", |author| &author.login)
    }

    /// The marker on its last line. A quoted one is none, and nor is a stranger's.
    pub fn marker(&self) -> Option<&str> {
        if !self.is_by_member && !self.is_by_token {
            return None;
        }
        let last = self.body.trim_end().lines().last()?;
        last.strip_prefix("<!-- wade:")?.strip_suffix(" -->")
    }

    /// Whether wade posted this comment under `marker`.
    pub fn has_marker(&self, marker: &str) -> bool {
        self.marker() == Some(marker)
    }

    /// Whether these are wade's own words. The account alone says nothing, as people share it.
    pub fn is_wade_s(&self) -> bool {
        self.marker().is_some_and(|marker| marker.split(':').next() != Some(RELAYED))
    }

    /// Its text, without a marker.
    pub fn words(&self) -> &str {
        let body = self.body.trim();
        match self.marker() {
            Some(_) => body.rsplit_once('\n').map_or("", |(words, _)| words.trim_end()),
            None => body,
        }
    }
}

/// `text` with `marker` hidden on its last line.
pub fn marked(text: &str, marker: &str) -> String {
    format!("{}\n\n<!-- wade:{marker} -->", text.trim_end())
}

/// A marker that no other comment has.
pub fn unique_marker(kind: &str) -> String {
    format!("{kind}:{:016x}", fastrand::u64(..))
}

/// A marker for words that wade posts for a person.
pub fn relayed_marker() -> String {
    unique_marker(RELAYED)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_unquoted_last_marker_of_a_trusted_account_is_wade_s() {
        let by_member =
            |body: &str| Comment { body: body.into(), is_by_member: true, ..Comment::default() };
        let own = marked("Done.", "reply:1");
        assert!(by_member(&own).is_wade_s() && by_member(&own.replace('\n', "\r\n")).is_wade_s());
        assert_eq!(by_member(&own).words(), "Done.");
        assert!(!by_member("No.\n> Done.\n> <!-- wade:reply:1 -->").is_wade_s());
        assert!(!by_member(&format!("{own}\nNot so.")).is_wade_s());
        assert!(!by_member(&marked("Use CSV.", &relayed_marker())).is_wade_s());
        let forged = Comment { body: own, ..Comment::default() };
        assert!(!forged.is_wade_s() && !forged.has_marker("reply:1"));
        assert!(Comment { is_by_token: true, ..forged }.has_marker("reply:1"));
    }
}
