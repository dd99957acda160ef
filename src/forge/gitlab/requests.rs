//! Merge requests.

use http::{Method, StatusCode};
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::json;

use super::client::User;
use super::{Gitlab, escape};
use crate::error::{Error, Result};
use crate::forge::pull::without_prefixes;
use crate::forge::{NewPull, Pull, PullState};
use crate::git::CommitId;
use crate::rest::{Query, complaint};
use crate::web::Reply;

/// GitLab moves the time of an issue or a merge request for a note at most once a minute.
pub(super) const BLIND: SignedDuration = SignedDuration::from_secs(65);

const DRAFT_PREFIXES: [&str; 3] = ["draft:", "[draft]", "(draft)"];

#[derive(Debug, Deserialize)]
pub(super) struct Request {
    pub iid: u64,
    pub web_url: String,
    title: String,
    description: Option<String>,
    state: String,
    pub source_branch: String,
    pub target_branch: String,
    pub source_project_id: Option<u64>,
    pub target_project_id: u64,
    /// Missing while one is prepared, and if its branch had no commit.
    sha: Option<CommitId>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    #[serde(default)]
    pub user_notes_count: u64,
    #[serde(default)]
    pub reviewers: Vec<User>,
    #[serde(default)]
    pub detailed_merge_status: String,
    // A list has none of these.
    pub head_pipeline: Option<Pipeline>,
    pub user: Option<Rights>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Pipeline {
    pub id: u64,
    pub sha: CommitId,
    #[serde(rename = "ref")]
    pub reference: String,
    pub status: String,
}

#[derive(Debug, Deserialize)]
pub(super) struct Rights {
    pub can_merge: bool,
}

impl Request {
    pub fn state(&self) -> PullState {
        match &*self.state {
            "merged" => PullState::Merged,
            "closed" => PullState::Closed,
            // It is `locked` while it is being merged.
            _ => PullState::Open,
        }
    }

    pub fn head(&self) -> CommitId {
        self.sha.unwrap_or(CommitId::NONE)
    }

    pub fn is_from_fork(&self) -> bool {
        self.source_project_id != Some(self.target_project_id)
    }

    pub fn is_draft(&self) -> bool {
        without_draft(&self.title) != self.title
    }

    pub fn pull(&self) -> Pull {
        Pull {
            id: self.iid.to_string(),
            number: self.iid,
            url: self.web_url.clone(),
            title: without_draft(&self.title).to_owned(),
            body: escape::incoming(self.description.as_deref().unwrap_or_default()),
            state: self.state(),
            is_draft: self.is_draft(),
            was_made_draft: false,
            base: self.target_branch.clone(),
            branch: self.source_branch.clone(),
            head: self.head(),
            comments: Vec::new(),
        }
    }
}

fn without_draft(title: &str) -> &str {
    without_prefixes(title, &DRAFT_PREFIXES)
}

/// Being a draft is only a prefix of the title.
fn title(title: &str, is_draft: bool) -> String {
    if is_draft { format!("Draft: {title}") } else { title.to_owned() }
}

impl Gitlab {
    pub(super) fn request_path(&self, number: u64, rest: &str) -> String {
        self.path(format_args!("merge_requests/{number}{rest}"))
    }

    pub(super) async fn request(&self, number: u64) -> Result<Request> {
        self.rest.find(&self.request_path(number, "")).await?.ok_or_else(|| {
            Error::failed(format!(
                "there is no merge request !{number} in {}",
                self.location.project
            ))
        })
    }

    /// Newest first.
    pub(super) async fn requests(&self, query: Query<'_>) -> Result<Vec<Request>> {
        let listed = self.rest.list(&self.path("merge_requests"), query).await;
        if listed.is_err() {
            // A project that does not exist is the better reason.
            self.project().await?;
        }
        listed
    }

    pub(super) async fn create_request(&self, branch: &str, new: &NewPull) -> Result<Pull> {
        let body = json!({
            "source_branch": branch, "target_branch": new.base, "squash": true,
            "title": title(&new.title, new.is_draft), "description": escape::outgoing(&new.body),
        });
        let is_unnoticed = async |reply: &Reply| {
            reply.status == StatusCode::BAD_REQUEST && complaint(reply).contains("source_branch")
        };
        let path = self.path("merge_requests");
        let reply = self.rest.send_patiently(Method::POST, &path, &body, is_unnoticed).await?;
        Ok(self.rest.accept::<Request>(reply)?.pull())
    }

    pub(super) async fn change_request(&self, pull: &Pull, wanted: &NewPull) -> Result<()> {
        let changes = pull.changes(
            wanted,
            ["title", "description", "target_branch"],
            title,
            escape::outgoing,
        );
        let Some(changes) = changes else { return Ok(()) };
        self.rest.change(Method::PUT, &self.request_path(pull.number, ""), &changes).await
    }
}
