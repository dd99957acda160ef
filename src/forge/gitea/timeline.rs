//! What has happened to an issue or a pull request.

use jiff::Timestamp;
use serde::Deserialize;

use super::Gitea;
use super::client::{RawComment, User};
use super::labels::Label;
use crate::error::Result;

#[derive(Deserialize)]
pub(super) struct Event {
    #[serde(flatten)]
    pub raw: RawComment,
    #[serde(rename = "type")]
    pub kind: String,
    pub old_title: String,
    pub new_title: String,
    pub label: Option<Label>,
    /// What mentioned it, and with which effect.
    pub ref_issue: Option<Issue>,
    pub ref_action: String,
}

#[derive(Deserialize)]
pub(super) struct Issue {
    pub number: u64,
    pub title: String,
    pub body: String,
    pub state: String,
    pub html_url: String,
    pub labels: Vec<Label>,
    pub comments: u64,
    pub user: User,
    pub updated_at: Timestamp,
    pub repository: Home,
    /// Pull requests are issues too.
    pub pull_request: Option<Merge>,
}

#[derive(Deserialize)]
pub(super) struct Home {
    pub id: i64,
    pub full_name: String,
}

#[derive(Deserialize)]
pub(super) struct Merge {
    pub merged: bool,
}

impl Issue {
    pub fn is_open(&self) -> bool {
        self.state == "open"
    }

    pub fn label_names(&self) -> Vec<String> {
        self.labels.iter().map(|label| label.name.clone()).collect()
    }
}

impl Gitea {
    /// Oldest first. Unless it is asked for a page, Gitea sends them all.
    pub(super) async fn timeline(&self, number: u64) -> Result<Vec<Event>> {
        let path = self.path(format_args!("issues/{number}/timeline"));
        Ok(self.rest.get::<Option<_>>(&path, &[]).await?.unwrap_or_default())
    }
}
