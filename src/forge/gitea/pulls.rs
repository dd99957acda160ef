//! Pull requests, and finding a branch's, for which Gitea has no filter.

use std::time::{Duration, Instant};

use http::{Method, StatusCode};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use wade_cache::Digest;

use super::Gitea;
use super::client::{BLIND, Listing};
use crate::error::{Error, Result};
use crate::forge::pull::without_prefixes;
use crate::forge::{NewPull, Pull, PullState, pulse};
use crate::git::CommitId;
use crate::rest::segment;
use crate::web::Reply;

/// How long one listing serves the tasks of a batch that ask together.
const FRESH_FOR: Duration = Duration::from_millis(500);

const DRAFT_PREFIXES: [&str; 2] = ["wip:", "[wip]"];

#[derive(Deserialize)]
pub(super) struct Request {
    pub number: u64,
    html_url: String,
    title: String,
    body: String,
    state: String,
    merged: bool,
    /// Also false while Gitea is finding out.
    pub mergeable: bool,
    #[serde(default)]
    draft: bool,
    pub base: Side,
    pub head: Side,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    // A list has none of these.
    pub changed_files: Option<u64>,
    pub additions: Option<u64>,
    pub deletions: Option<u64>,
}

#[derive(Deserialize)]
pub(super) struct Side {
    /// The branch, even once it is deleted.
    pub label: String,
    /// Empty if it is lost.
    sha: String,
    repo_id: i64,
}

impl Side {
    pub fn commit(&self) -> CommitId {
        self.sha.parse().unwrap_or(CommitId::NONE)
    }
}

impl Request {
    pub fn state(&self) -> PullState {
        match &*self.state {
            _ if self.merged => PullState::Merged,
            "open" => PullState::Open,
            _ => PullState::Closed,
        }
    }

    pub fn is_from_fork(&self) -> bool {
        self.head.repo_id != self.base.repo_id
    }

    pub fn is_draft(&self) -> bool {
        self.draft || is_draft(&self.title)
    }

    pub fn pull(&self) -> Pull {
        Pull {
            id: self.number.to_string(),
            number: self.number,
            url: self.html_url.clone(),
            title: without_prefixes(&self.title, &DRAFT_PREFIXES).to_owned(),
            body: self.body.clone(),
            state: self.state(),
            is_draft: self.is_draft(),
            was_made_draft: false,
            base: self.base.label.clone(),
            branch: self.head.label.clone(),
            head: self.head.commit(),
            comments: Vec::new(),
        }
    }

    fn pulse(&self) -> Digest {
        pulse::of(self.updated_at, BLIND, (self.state(), &self.head.sha))
    }
}

pub(super) fn is_draft(title: &str) -> bool {
    without_prefixes(title, &DRAFT_PREFIXES) != title
}

/// Being a draft is only a prefix of the title.
fn title(title: &str, is_draft: bool) -> String {
    if is_draft { format!("WIP: {title}") } else { title.to_owned() }
}

impl Gitea {
    pub(super) fn pull_path(&self, number: u64, rest: &str) -> String {
        self.path(format_args!("pulls/{number}{rest}"))
    }

    pub(super) async fn request(&self, number: u64) -> Result<Request> {
        self.rest.find(&self.pull_path(number, "")).await?.ok_or_else(|| {
            Error::failed(format!(
                "there is no pull request #{number} in {}",
                self.location.full_name()
            ))
        })
    }

    pub(super) async fn open_requests(&self) -> Result<Vec<Request>> {
        self.settings().await?;
        self.rest.list(&self.path("pulls"), &[("state", "open"), ("sort", "oldest")]).await
    }

    /// Reads the listing, which is made anew unless it is of this moment.
    pub(super) async fn with_listing<T>(&self, read: impl FnOnce(&Listing) -> T) -> Result<T> {
        let mut known = self.listing.lock().await;
        let is_fresh =
            |it: &Listing| it.writes == self.rest.writes() && it.time.elapsed() < FRESH_FOR;
        let listing = match known.take().filter(is_fresh) {
            Some(listing) => listing,
            None => self.list().await?,
        };
        Ok(read(known.insert(listing)))
    }

    async fn list(&self) -> Result<Listing> {
        self.settings().await?;
        let (writes, latest) = (self.rest.writes(), [("state", "all"), ("sort", "recentupdate")]);
        let (mut requests, has_more): (Vec<Request>, _) =
            self.rest.page(&self.path("pulls"), &latest, 1).await?;
        if has_more {
            requests.retain(|request| request.state() != PullState::Open);
            requests.extend(self.open_requests().await?);
        }
        let own = requests.iter().filter(|request| !request.is_from_fork());
        let pulls = own.map(|request| (request.pull(), request.pulse())).collect();
        Ok(Listing { time: Instant::now(), writes, pulls, is_whole: !has_more })
    }

    pub(super) async fn find_pull(&self, branch: &str) -> Result<Option<Pull>> {
        let best = |listing: &Listing| {
            let its =
                listing.pulls.iter().map(|(pull, _)| pull).filter(|pull| pull.branch == branch);
            (its.max_by_key(|pull| (pull.is_open(), pull.number)).cloned(), listing.is_whole)
        };
        let (listed, is_whole) = self.with_listing(best).await?;
        if listed.is_some() || is_whole {
            return Ok(listed);
        }
        // This gives the oldest of several, and only of those into one base.
        let base = segment(&self.settings().await?.default_branch);
        let head: Vec<_> = branch.split('/').map(segment).collect();
        let old = self
            .rest
            .find::<Request>(&self.path(format_args!("pulls/{base}/{}", head.join("/"))))
            .await?;
        Ok(old.map(|request| request.pull()))
    }

    pub(super) async fn create_request(&self, branch: &str, new: &NewPull) -> Result<Pull> {
        let body = json!({"head": branch, "base": new.base, "title": title(&new.title, new.is_draft), "body": new.body});
        // Gitea learns of a push from a queue.
        let is_unnoticed = async |reply: &Reply| reply.status == StatusCode::NOT_FOUND;
        let reply = self
            .rest
            .send_patiently(Method::POST, &self.path("pulls"), &body, is_unnoticed)
            .await?;
        Ok(self.rest.accept::<Request>(reply)?.pull())
    }

    pub(super) async fn change_request(&self, pull: &Pull, wanted: &NewPull) -> Result<()> {
        let Some(changes) = pull.changes(wanted, ["title", "body", "base"], title, str::to_owned)
        else {
            return Ok(());
        };
        self.rest.change(Method::PATCH, &self.pull_path(pull.number, ""), &changes).await
    }
}
