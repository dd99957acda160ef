//! Jira's issues and comments, and what they are to wade.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::adf;
use super::client::{Jira, User, quoted};
use crate::comment::{Author, AuthorKind, Comment};
use crate::error::{Error, Result};
use crate::tasks::{Closing, Task, TaskId, TaskState};

#[derive(Deserialize)]
pub struct Issue {
    pub id: String,
    pub key: String,
    pub fields: Fields,
    #[serde(default)]
    pub properties: Value,
}

/// A linked issue has only some of them.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    summary: String,
    pub description: Value,
    pub status: Status,
    resolution: Option<Named>,
    labels: Vec<String>,
    issuelinks: Vec<Link>,
    parent: Option<Box<Issue>>,
    subtasks: Vec<Issue>,
    issuetype: IssueType,
    pub updated: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    pub name: String,
    status_category: Category,
}

#[derive(Default, Deserialize)]
struct Category {
    key: String,
}

#[derive(Deserialize)]
pub struct Named {
    #[serde(default)]
    pub id: String,
    pub name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IssueType {
    pub id: String,
    pub name: String,
    pub subtask: bool,
    /// Above zero for an epic.
    pub hierarchy_level: i32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Link {
    r#type: Named,
    /// In a link that blocks, this is the blocker.
    inward_issue: Option<Issue>,
}

impl Issue {
    pub const FIELDS: &str =
        "summary,description,status,resolution,labels,issuelinks,parent,subtasks,issuetype";

    pub fn task_id(&self) -> Option<TaskId> {
        self.key.parse().ok()
    }
}

impl Status {
    /// Each site names its statuses as it likes. Only their categories mean anything.
    pub fn state(&self) -> TaskState {
        match self.status_category.key.as_str() {
            "done" => TaskState::Closed,
            "indeterminate" => TaskState::InProgress,
            _ => TaskState::Open,
        }
    }
}

impl Jira {
    pub(super) async fn task(&self, issue: &Issue) -> Result<Task> {
        let fields = &issue.fields;
        let id =
            issue.task_id().ok_or_else(|| Error::failed("Jira sent an issue without a key"))?;
        let mut in_epic: Vec<Issue> = Vec::new();
        if fields.issuetype.hierarchy_level > 0 {
            let jql = format!("parent = {} ORDER BY created ASC", quoted(&issue.key));
            in_epic = self.search(&jql, "status").await?;
            in_epic.retain(|child| fields.subtasks.iter().all(|known| known.id != child.id));
        }
        let children = || fields.subtasks.iter().chain(&in_epic);
        let is_open = |child: &&Issue| child.fields.status.state() != TaskState::Closed;
        let blocking = fields
            .issuelinks
            .iter()
            .filter(|it| it.r#type.name.eq_ignore_ascii_case(&self.names.blocks_link));
        // Only names tell "won't do" from done.
        let mut names = fields.resolution.iter().map(|it| &it.name).chain([&fields.status.name]);
        Ok(Task {
            title: fields.summary.clone(),
            body: adf::markdown(&fields.description),
            state: fields.status.state(),
            closing: if names.any(|name| Closing::is_a_drop(name)) {
                Closing::NotPlanned
            } else {
                Closing::Landed
            },
            labels: fields.labels.clone(),
            url: Some(format!("{}/browse/{}", self.site, issue.key)),
            handle: issue.id.clone(),
            is_linked_by_key: true,
            blocked_by: blocking.filter_map(|link| link.inward_issue.as_ref()?.task_id()).collect(),
            parent: fields.parent.as_ref().and_then(|parent| parent.task_id()),
            children: children().filter_map(Issue::task_id).collect(),
            open_children: children().filter(is_open).filter_map(Issue::task_id).collect(),
            ..Task::new(id)
        })
    }

    pub(super) async fn to_comment(&self, task: &Task, raw: RawComment) -> Result<Comment> {
        let user = raw.author.unwrap_or_default();
        let kind = if user.account_type == "app" { AuthorKind::App } else { AuthorKind::Person };
        Ok(Comment {
            url: format!("{}/browse/{}?focusedCommentId={}", self.site, task.id, raw.id),
            id: raw.id,
            body: adf::markdown(&raw.body),
            created_at: raw.created,
            updated_at: raw.updated,
            is_by_member: self.is_member(&user).await?,
            is_by_token: user.account_id == self.account().await?,
            author: Some(Author { login: user.display_name, kind }),
            ..Comment::default()
        })
    }
}

#[derive(Deserialize)]
pub struct RawComment {
    pub id: String,
    pub body: Value,
    pub author: Option<User>,
    created: Timestamp,
    updated: Timestamp,
}

/// One entry of an issue's history.
#[derive(Deserialize)]
pub struct Change {
    pub author: Option<User>,
    items: Vec<ChangedField>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ChangedField {
    field: String,
    from_string: Option<String>,
    to_string: Option<String>,
}

impl Change {
    pub fn adds_one_of(&self, labels: &[String]) -> bool {
        let has = |all: &Option<String>, label: &str| {
            all.iter().flat_map(|all| all.split(' ')).any(|it| it.eq_ignore_ascii_case(label))
        };
        let mut changes = self.items.iter().filter(|item| item.field == "labels");
        changes.any(|it| {
            labels.iter().any(|label| has(&it.to_string, label) && !has(&it.from_string, label))
        })
    }

    pub fn edits_the_text(&self) -> bool {
        self.items.iter().any(|item| ["summary", "description"].contains(&item.field.as_str()))
    }
}
