//! Linear's issues and comments, and what they are to wade.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::client::{Linear, Page};
use super::operations::{ISSUE, MORE_CHILDREN, MORE_LABELS, MORE_RELATIONS};
use crate::comment::{Author, AuthorKind, Comment};
use crate::error::{Error, Result};
use crate::tasks::{Closing, Task, TaskId, TaskState, has_label, rich_text};

/// The types of the states in which an issue is over.
pub const FINISHED: [&str; 3] = ["completed", "canceled", "duplicate"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Issue {
    pub id: String,
    pub identifier: String,
    pub previous_identifiers: Vec<String>,
    title: String,
    description: Option<String>,
    url: String,
    pub created_at: Timestamp,
    pub trashed: Option<bool>,
    pub team: TeamKey,
    pub state: Category,
    parent: Option<Other>,
    pub labels: Page<Label>,
    children: Page<Other>,
    inverse_relations: Page<Relation>,
}

#[derive(Deserialize)]
pub struct TeamKey {
    pub key: String,
}

/// Each team names its states as it likes. Only their types mean anything.
#[derive(Deserialize)]
pub struct Category {
    pub r#type: String,
}

#[derive(Deserialize)]
pub struct Label {
    pub id: String,
    pub name: String,
}

#[derive(Deserialize)]
struct Other {
    identifier: String,
    trashed: Option<bool>,
    state: Option<Category>,
}

/// `issue` does something to the issue that has this among its inverse relations.
#[derive(Deserialize)]
struct Relation {
    r#type: String,
    issue: Other,
}

impl Category {
    pub fn is_finished(&self) -> bool {
        FINISHED.contains(&self.r#type.as_str())
    }
}

impl Other {
    fn id(&self) -> Option<TaskId> {
        if self.trashed == Some(true) { None } else { self.identifier.parse().ok() }
    }
}

impl Linear {
    /// The issue with this key, which may be an earlier one, or this UUID.
    pub(super) async fn issue(&self, id: &str) -> Result<Option<Issue>> {
        let found = self.look_up(ISSUE, json!({"id": id}), "/issue").await?;
        match found {
            Some(issue) => self.whole(issue).await.map(Some),
            None => Ok(None),
        }
    }

    /// `issue` with all of its labels, children and relations.
    pub(super) async fn whole(&self, mut issue: Issue) -> Result<Issue> {
        let id = || json!({"id": issue.id});
        self.complete(&mut issue.labels, MORE_LABELS, id(), "/issue/labels").await?;
        self.complete(&mut issue.children, MORE_CHILDREN, id(), "/issue/children").await?;
        self.complete(
            &mut issue.inverse_relations,
            MORE_RELATIONS,
            id(),
            "/issue/inverseRelations",
        )
        .await?;
        Ok(issue)
    }
}

impl Issue {
    pub fn task(&self) -> Result<Task> {
        let id = self.identifier.parse().map_err(Error::failed)?;
        let (state, closing) = match self.state.r#type.as_str() {
            "completed" => (TaskState::Closed, Closing::Landed),
            "canceled" | "duplicate" => (TaskState::Closed, Closing::NotPlanned),
            "started" => (TaskState::InProgress, Closing::Landed),
            _ => (TaskState::Open, Closing::Landed),
        };
        let blockers = self.inverse_relations.nodes.iter().filter(|it| it.r#type == "blocks");
        let is_open = |child: &&Other| !child.state.as_ref().is_some_and(Category::is_finished);
        // The rest of the address is the title, which may hold other keys.
        let url = self.url.split_once(&format!("/{}/", self.identifier));
        let url = url.map_or(self.url.clone(), |(start, _)| format!("{start}/{}", self.identifier));
        Ok(Task {
            title: self.title.clone(),
            body: rich_text::with_hidden_markers(self.description.as_deref().unwrap_or_default()),
            state,
            closing,
            labels: self.labels.nodes.iter().map(|label| label.name.clone()).collect(),
            url: Some(url),
            handle: self.id.clone(),
            is_linked_by_key: true,
            blocked_by: blockers.filter_map(|it| it.issue.id()).collect(),
            parent: self.parent.as_ref().and_then(Other::id),
            children: self.children.nodes.iter().filter_map(Other::id).collect(),
            open_children: self
                .children
                .nodes
                .iter()
                .filter(is_open)
                .filter_map(Other::id)
                .collect(),
            ..Task::new(id)
        })
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RawComment {
    id: String,
    body: String,
    url: String,
    created_at: Timestamp,
    updated_at: Timestamp,
    user: Option<User>,
    /// Someone without an account, who wrote through Slack or a help desk.
    external_user: Option<User>,
    bot_actor: Option<serde::de::IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct User {
    pub display_name: String,
    is_me: bool,
    pub guest: bool,
    app: bool,
}

impl From<RawComment> for Comment {
    fn from(raw: RawComment) -> Self {
        let is_relayed = raw.external_user.is_some() || raw.bot_actor.is_some();
        let own = raw.user.as_ref().filter(|_| raw.external_user.is_none());
        let author = |user: &User| Author {
            login: user.display_name.clone(),
            kind: if user.app { AuthorKind::App } else { AuthorKind::Person },
        };
        Self {
            is_by_member: !is_relayed && own.is_some_and(|user| !user.guest && !user.app),
            is_by_token: own.is_some_and(|user| user.is_me),
            author: raw.external_user.as_ref().or(own).map(author),
            body: rich_text::with_hidden_markers(&raw.body),
            id: raw.id,
            url: raw.url,
            created_at: raw.created_at,
            updated_at: raw.updated_at,
            ..Self::default()
        }
    }
}

/// One entry of an issue's history.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub created_at: Timestamp,
    /// Linear adds further edits to an entry for a while.
    pub updated_at: Timestamp,
    updated_description: Option<bool>,
    to_title: Option<String>,
    added_labels: Option<Vec<LabelName>>,
    actor: Option<User>,
    description_updated_by: Option<Vec<User>>,
}

#[derive(Deserialize)]
struct LabelName {
    name: String,
}

impl Change {
    pub fn adds_one_of(&self, labels: &[String]) -> bool {
        let mut added = self.added_labels.iter().flatten();
        added.any(|label| has_label(labels, &label.name))
    }

    /// A guest who changed the text with it.
    pub fn guest_editor(&self) -> Option<&str> {
        let is_edit = self.updated_description == Some(true) || self.to_title.is_some();
        let mut editors = self.actor.iter().chain(self.description_updated_by.iter().flatten());
        editors.find(|user| is_edit && user.guest).map(|user| user.display_name.as_str())
    }
}
