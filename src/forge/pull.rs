//! A pull request, which GitLab calls a merge request.

use serde_json::Value;

use super::Comment;
use crate::git::CommitId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PullState {
    Open,
    Closed,
    Merged,
}

#[derive(Clone, Debug)]
pub struct Pull {
    /// What the forge's API calls it, where that is not its number.
    pub id: String,
    pub number: u64,
    pub url: String,
    pub title: String,
    pub body: String,
    pub state: PullState,
    pub is_draft: bool,
    /// Someone has turned it into a draft. Only [`Forge::pull`](super::Forge::pull) finds that out.
    pub was_made_draft: bool,
    pub base: String,
    pub branch: String,
    pub head: CommitId,
    /// The last hundred of a ready pull request, where they were asked for.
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

    /// What it is now, for a change to start from.
    pub fn as_new(&self) -> NewPull {
        let Self { title, body, base, is_draft, .. } = self.clone();
        NewPull { title, body, base, is_draft }
    }

    /// The fields that differ from `wanted`, for a forge on which a draft is a kind of title.
    ///
    /// `names` are the forge's for the title, the body and the base, and the two functions give its
    /// forms of the first two.
    pub(super) fn changes(
        &self,
        wanted: &NewPull,
        names: [&str; 3],
        title: fn(&str, bool) -> String,
        body: fn(&str) -> String,
    ) -> Option<Value> {
        let old = [title(&self.title, self.is_draft), body(&self.body), self.base.clone()];
        let is_draft = self.is_draft && wanted.is_draft;
        let new = [title(&wanted.title, is_draft), body(&wanted.body), wanted.base.clone()];
        let fields = names.into_iter().zip(new).zip(old).filter(|((_, new), old)| new != old);
        let fields: Vec<_> = fields.map(|(field, _)| field).collect();
        (!fields.is_empty()).then(|| fields.into_iter().collect())
    }

    pub fn is(&self, wanted: &NewPull) -> bool {
        (&self.title, &self.base, self.is_draft) == (&wanted.title, &wanted.base, wanted.is_draft)
            && self.body.trim_end() == wanted.body.trim_end()
    }
}

/// The message of a squash.
pub struct Squash {
    pub subject: String,
    pub body: String,
}

/// `title` without the `prefixes` that it starts with, in any case.
pub(super) fn without_prefixes<'a>(title: &'a str, prefixes: &[&str]) -> &'a str {
    let starts = |prefix: &&&str| {
        title.get(..prefix.len()).is_some_and(|it| it.eq_ignore_ascii_case(prefix))
    };
    match prefixes.iter().find(starts) {
        Some(prefix) => without_prefixes(title[prefix.len()..].trim_start(), prefixes),
        None => title,
    }
}
