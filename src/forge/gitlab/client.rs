//! The connection to one project, and who may do what there.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use wade_graph::CancellationToken;

use super::Location;
use crate::error::{Error, Result};
use crate::forge::pulse::OpenThreads;
use crate::forge::remembered::Remembered;
use crate::forge::{Access, Author, AuthorKind};
use crate::rest::{Endpoint, Rest, segment};

/// The lowest level that may push.
const DEVELOPER: u32 = 30;

pub struct Gitlab {
    pub(super) location: Location,
    pub(super) rest: Rest,
    pub(super) open_threads: OpenThreads,
    pub(super) participants: Remembered<Vec<Author>>,
    /// Only such a token can say what its scopes are.
    is_personal_token: bool,
    project: Remembered<Project>,
    own_id: Remembered<u64>,
    rights: RefCell<HashMap<u64, Rc<Remembered<bool>>>>,
}

#[derive(Clone, Deserialize)]
pub(super) struct Project {
    pub id: u64,
    #[serde(default)]
    archived: bool,
    #[serde(default)]
    permissions: Permissions,
    pub only_allow_merge_if_pipeline_succeeds: Option<bool>,
}

#[derive(Clone, Default, Deserialize)]
struct Permissions {
    project_access: Option<Member>,
    group_access: Option<Member>,
}

#[derive(Clone, Deserialize)]
struct Member {
    access_level: u32,
}

#[derive(Clone, Debug, Deserialize)]
pub(super) struct User {
    pub id: u64,
    pub username: String,
}

impl User {
    pub fn author(&self) -> Author {
        // The accounts behind the tokens of projects and groups are named like `project_7_bot_3f`.
        let words: Vec<_> = self.username.split('_').collect();
        let is_bot = matches!(words[..], ["project" | "group", _, "bot", ..]);
        let kind = if is_bot { AuthorKind::App } else { AuthorKind::Person };
        Author { login: self.username.clone(), kind }
    }
}

impl Gitlab {
    pub async fn connect(location: Location, cancel: &CancellationToken) -> Result<Self> {
        let token = location.token().await?;
        let endpoint = Endpoint {
            name: "GitLab",
            url: location.api.clone(),
            authorization: format!("Bearer {token}"),
            advice:
                "set `GITLAB_TOKEN` to a Developer's or a Maintainer's token with the scope `api`"
                    .into(),
            page_size: ("per_page", "100"),
        };
        Ok(Self {
            location,
            rest: Rest::new(endpoint, cancel)?,
            open_threads: OpenThreads::default(),
            participants: Remembered::default(),
            is_personal_token: token.starts_with("glpat-"),
            project: Remembered::default(),
            own_id: Remembered::default(),
            rights: RefCell::default(),
        })
    }

    /// The path of something in the project.
    pub(super) fn path(&self, rest: impl std::fmt::Display) -> String {
        format!("projects/{}/{rest}", segment(&self.location.project))
    }

    /// The address at which people see something of the project.
    pub(super) fn page(&self, rest: impl std::fmt::Display) -> String {
        let Location { api, project, .. } = &self.location;
        format!("{}{project}/-/{rest}", api.as_str().trim_end_matches("api/v4"))
    }

    /// The issues or the merge requests that have these numbers.
    pub(super) async fn numbered<T: DeserializeOwned>(
        &self,
        kind: &str,
        numbers: &[u64],
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for numbers in numbers.chunks(100) {
            let numbers: Vec<_> = numbers.iter().map(u64::to_string).collect();
            let query: Vec<_> = numbers.iter().map(|number| ("iids[]", &**number)).collect();
            all.extend(self.rest.list(&self.path(kind), &query).await?);
        }
        Ok(all)
    }

    pub(super) async fn project(&self) -> Result<Project> {
        let ask = async {
            self.rest.find(self.path("").trim_end_matches('/')).await?.ok_or_else(|| {
                Error::usage(format!("the token sees no project {}", self.location.full_name()))
                    .hint("check the remote, `forge.repository` and whose token it is")
            })
        };
        self.project.get(ask).await
    }

    pub(super) async fn read_access(&self) -> Result<Access> {
        #[derive(Deserialize)]
        struct Token {
            scopes: Vec<String>,
        }
        let Project { archived, permissions, .. } = self.project().await?;
        let levels = [permissions.project_access, permissions.group_access];
        // An administrator, or a member of a group that the project is shared with, may have neither.
        let level = levels.into_iter().flatten().map(|member| member.access_level).max();
        let mut may_write = !archived && level.is_none_or(|level| level >= DEVELOPER);
        if may_write && self.is_personal_token {
            let token = self.rest.find::<Token>("personal_access_tokens/self").await?;
            may_write = token.is_none_or(|token| token.scopes.iter().any(|scope| scope == "api"));
        }
        Ok(if may_write { Access::Write } else { Access::Read })
    }

    pub(super) async fn owns_token(&self, user: &User) -> Result<bool> {
        let ask = async { Ok(self.rest.get::<User>("user", &[]).await?.id) };
        Ok(self.own_id.get(ask).await? == user.id)
    }

    pub(super) async fn may_push(&self, user: &User) -> Result<bool> {
        let known = self.rights.borrow_mut().entry(user.id).or_default().clone();
        let ask = async {
            // Without `all`, those who are members through a group are missed.
            let path = self.path(format_args!("members/all/{}", user.id));
            let member = self.rest.find::<Member>(&path).await?;
            Ok(member.is_some_and(|member| member.access_level >= DEVELOPER))
        };
        known.get(ask).await
    }
}
