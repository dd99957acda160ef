//! Commit statuses, through which Actions and every other CI report.

use futures_util::future::try_join_all;
use serde::Deserialize;
use wade_cache::Digest;

use super::Gitea;
use crate::error::{Error, Result};
use crate::forge::ci_log::MAX_LOG;
use crate::forge::{Ci, FailedJob};
use crate::git::CommitId;

#[derive(Debug, Deserialize)]
pub(super) struct Status {
    pub context: String,
    status: String,
    #[serde(default)]
    description: String,
    #[serde(default)]
    target_url: String,
}

#[derive(Deserialize)]
struct Combined {
    statuses: Option<Vec<Status>>,
}

#[derive(Deserialize)]
struct Runs {
    workflow_runs: Vec<Run>,
}

#[derive(Deserialize)]
struct Run {
    id: u64,
}

#[derive(Deserialize)]
struct Jobs {
    jobs: Vec<Job>,
}

#[derive(Deserialize)]
struct Job {
    id: u64,
    html_url: String,
}

impl Status {
    /// Actions reports a job that was cancelled as a failure.
    fn was_cancelled(&self) -> bool {
        self.description == "Has been cancelled"
    }

    fn has_failed(&self) -> bool {
        matches!(&*self.status, "failure" | "error") && !self.was_cancelled()
    }
}

pub(super) fn ci<'a>(statuses: impl IntoIterator<Item = &'a Status>) -> Ci {
    let mut ci = Ci::default();
    for status in statuses {
        let name = status.context.clone();
        match &*status.status {
            _ if status.was_cancelled() => ci.stalled.push(format!("`{name}` was cancelled")),
            _ if status.has_failed() => ci.failed.push(name),
            "success" | "warning" | "skipped" => ci.passed.push(name),
            _ => ci.running.push(name),
        }
    }
    ci
}

pub(super) fn digest(statuses: &[Status]) -> Digest {
    Digest::of(format!("{statuses:?}"))
}

impl Gitea {
    /// The latest of each name.
    pub(super) async fn statuses_of(&self, commit: CommitId) -> Result<Vec<Status>> {
        let (path, mut all) = (self.path(format_args!("commits/{commit}/status")), Vec::new());
        for number in 1.. {
            let (page, has_next): (Combined, _) = self.rest.page(&path, &[], number).await?;
            let page = page.statuses.unwrap_or_default();
            // Not every version links to the next page here.
            let is_last = page.is_empty() || !(has_next || page.len() == 50);
            all.extend(page);
            if is_last {
                break;
            }
        }
        all.sort_by(|one, other| one.context.cmp(&other.context));
        Ok(all)
    }

    pub(super) async fn read_failed_jobs(&self, number: u64) -> Result<Vec<FailedJob>> {
        let head = self.request(number).await?.head.commit();
        let mut failed = self.statuses_of(head).await?;
        failed.retain(Status::has_failed);
        let is_of_actions = |status: &Status| status.target_url.contains("/actions/runs/");
        let jobs =
            if failed.iter().any(is_of_actions) { self.jobs(head).await? } else { Vec::new() };
        let describe = async |status: Status| {
            let mut log = String::new();
            // A status gives the page of its job from the root of the server.
            let is_its =
                |job: &&Job| is_of_actions(&status) && job.html_url.ends_with(&status.target_url);
            if let Some(job) = jobs.iter().find(is_its) {
                let path = self.path(format_args!("actions/jobs/{}/logs", job.id));
                log = self.rest.end_of_text(&path, MAX_LOG).await?;
            }
            let notes = vec![status.description, status.target_url];
            Ok::<_, Error>(FailedJob { name: status.context, log, notes })
        };
        try_join_all(failed.into_iter().map(describe)).await
    }

    /// The jobs of Actions for a commit. Before Gitea 1.25, and on Forgejo, there is no such list.
    async fn jobs(&self, commit: CommitId) -> Result<Vec<Job>> {
        let reply = self
            .rest
            .read(&self.path("actions/runs"), &[("head_sha", &commit.to_string())])
            .await?;
        let mut jobs = Vec::new();
        for run in self.rest.accept::<Runs>(reply).map(|it| it.workflow_runs).unwrap_or_default() {
            let path = self.path(format_args!("actions/runs/{}/jobs", run.id));
            let reply = self.rest.read(&path, &[("status", "failure")]).await?;
            jobs.extend(self.rest.accept::<Jobs>(reply).map(|it| it.jobs).unwrap_or_default());
        }
        Ok(jobs)
    }
}
