//! The connection to one repository, and who may do what there.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Instant;

use futures_util::future::try_join_all;
use http::{Method, StatusCode};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Mutex;
use wade_cache::Digest;
use wade_graph::CancellationToken;

use super::Location;
use crate::error::{Error, Result};
use crate::forge::pulse::OpenThreads;
use crate::forge::remembered::Remembered;
use crate::forge::{Access, Author, AuthorKind, Comment, Pull};
use crate::rest::{Endpoint, Rest, segment};
use crate::web::repeatable;

/// Gitea keeps its times in whole seconds.
pub(super) const BLIND: SignedDuration = SignedDuration::from_secs(2);

pub struct Gitea {
    pub(super) location: Location,
    pub(super) rest: Rest,
    pub(super) open_threads: OpenThreads,
    pub(super) participants: Remembered<Vec<Author>>,
    /// The pull requests as they were listed a moment ago.
    pub(super) listing: Mutex<Option<Listing>>,
    /// Held while labels are made, since Gitea would make a second one of the same name.
    pub(super) labelling: Mutex<()>,
    /// What each pull request's statuses were when last read, and whether more are to come.
    pub(super) statuses: RefCell<HashMap<u64, (Digest, bool)>>,
    /// The issues that have changed since this wade started, and the time up to which that is known.
    pub(super) changes: RefCell<(Timestamp, HashMap<u64, Change>)>,
    repository: Remembered<Repository>,
    own_id: Remembered<Option<i64>>,
    writers: Remembered<Vec<i64>>,
}

pub(super) struct Listing {
    pub time: Instant,
    /// As [`Rest::writes`] was then.
    pub writes: u64,
    /// Those of the repository's own branches: all that are open, and the latest others.
    pub pulls: Vec<(Pull, Digest)>,
    pub is_whole: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Change {
    pub updated_at: Timestamp,
    pub is_open: bool,
}

#[derive(Clone, Deserialize)]
pub(super) struct Repository {
    pub id: i64,
    pub default_branch: String,
    pub allow_squash_merge: bool,
    #[serde(default)]
    pub has_actions: bool,
    permissions: Permissions,
}

#[derive(Clone, Deserialize)]
struct Permissions {
    push: bool,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct User {
    /// Below zero for a deleted account, and for Actions.
    pub id: i64,
    pub login: String,
}

impl User {
    pub fn author(&self) -> Author {
        let kind = if self.id < 0 { AuthorKind::App } else { AuthorKind::Person };
        Author { login: self.login.clone(), kind }
    }
}

/// What a comment, a review, a comment of a review and an event have in common.
#[derive(Deserialize)]
pub(super) struct RawComment {
    pub id: u64,
    #[serde(default)]
    pub body: String,
    pub user: Option<User>,
    html_url: String,
    #[serde(alias = "submitted_at")]
    pub created_at: Timestamp,
    updated_at: Timestamp,
}

impl Gitea {
    pub fn connect(location: Location, cancel: &CancellationToken) -> Result<Self> {
        let endpoint = Endpoint {
            name: "Gitea",
            url: location.api.clone(),
            authorization: format!("token {}", location.token()?),
            advice: "set `GITEA_TOKEN` to a writer's token with the scopes `write:repository` and `write:issue`".into(),
            page_size: ("limit", "50"),
        };
        // Early enough for a server whose clock is behind.
        let started = Timestamp::now() - SignedDuration::from_mins(10);
        Ok(Self {
            location,
            rest: Rest::new(endpoint, cancel)?,
            open_threads: OpenThreads::default(),
            participants: Remembered::default(),
            listing: Mutex::default(),
            labelling: Mutex::default(),
            statuses: RefCell::default(),
            changes: RefCell::new((started, HashMap::new())),
            repository: Remembered::default(),
            own_id: Remembered::default(),
            writers: Remembered::default(),
        })
    }

    /// The path of something in the repository.
    pub(super) fn path(&self, rest: impl std::fmt::Display) -> String {
        format!("repos/{}/{}/{rest}", segment(&self.location.owner), segment(&self.location.name))
    }

    pub(super) async fn settings(&self) -> Result<Repository> {
        let ask = async {
            self.rest.find(self.path("").trim_end_matches('/')).await?.ok_or_else(|| {
                Error::usage(format!("the token sees no repository {}", self.location.full_name()))
                    .hint("check the remote, `forge.repository` and whose token it is")
            })
        };
        self.repository.get(ask).await
    }

    pub(super) async fn read_access(&self) -> Result<Access> {
        // A token's scopes show only in a write. This one names no branch, and so makes none.
        let path = self.path("branches");
        let trial =
            repeatable(async || self.rest.send(Method::POST, &path, &json!({})).await).await?;
        match trial.status {
            StatusCode::FORBIDDEN | StatusCode::LOCKED => Ok(Access::Read),
            StatusCode::UNPROCESSABLE_ENTITY => Ok(Access::Write),
            _ if self.settings().await?.permissions.push => Ok(Access::Write),
            _ => Ok(Access::Read),
        }
    }

    pub(super) async fn owns_token(&self, user: &User) -> Result<bool> {
        // That takes the scope `read:user`, which wade can do without.
        let ask = async { Ok(self.rest.read("user", &[]).await?.body["id"].as_i64()) };
        Ok(self.own_id.get(ask).await? == Some(user.id))
    }

    /// Only an administrator may ask for someone's rights, but every writer may ask for this list.
    pub(super) async fn may_push(&self, user: &User) -> Result<bool> {
        let ask = async {
            let writers: Vec<User> = self.rest.get(&self.path("assignees"), &[]).await?;
            Ok(writers.iter().map(|writer| writer.id).collect())
        };
        Ok(self.writers.get(ask).await?.contains(&user.id))
    }

    pub(super) async fn comment_of(&self, raw: &RawComment) -> Result<Comment> {
        let mut comment = Comment {
            id: raw.id.to_string(),
            body: raw.body.clone(),
            url: raw.html_url.clone(),
            created_at: raw.created_at,
            updated_at: raw.updated_at,
            author: raw.user.as_ref().map(User::author),
            ..Comment::default()
        };
        if let Some(user) = &raw.user {
            comment.is_by_member = self.may_push(user).await?;
            comment.is_by_token = self.owns_token(user).await?;
        }
        Ok(comment)
    }

    /// The conversation of an issue or a pull request, which comes in one page.
    pub(super) async fn conversation(&self, number: u64) -> Result<Vec<Comment>> {
        let raw: Vec<RawComment> =
            self.rest.get(&self.path(format_args!("issues/{number}/comments")), &[]).await?;
        try_join_all(raw.iter().map(|raw| self.comment_of(raw))).await
    }

    pub(super) async fn add_comment(&self, number: u64, text: &str) -> Result<()> {
        let path = self.path(format_args!("issues/{number}/comments"));
        self.rest.write::<RawComment>(Method::POST, &path, &json!({"body": text})).await.map(drop)
    }
}
