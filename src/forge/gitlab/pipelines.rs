//! What a merge request's pipeline says of its head.

use futures_util::future::{try_join, try_join_all};
use serde::Deserialize;

use super::Gitlab;
use super::requests::{Pipeline, Request};
use crate::error::{Error, Result};
use crate::forge::ci_log::MAX_LOG;
use crate::forge::{Ci, FailedJob};
use crate::git::CommitId;

/// The reasons for a job's failure that may be the code's. An old server gives none.
const VERDICTS: [&str; 3] = ["script_failure", "job_execution_timeout", "unknown_failure"];

/// A job, or a status that another service reported.
#[derive(Deserialize)]
struct Job {
    id: u64,
    name: String,
    status: String,
    #[serde(default)]
    allow_failure: bool,
    failure_reason: Option<String>,
    pipeline_id: Option<u64>,
    description: Option<String>,
    target_url: Option<String>,
    #[serde(skip)]
    has_log: bool,
}

impl Job {
    /// Why it failed, if that was the runner's doing.
    fn mishap(&self) -> Option<String> {
        let reason = self.failure_reason.as_deref().filter(|reason| !VERDICTS.contains(reason))?;
        Some(format!("`{}` ended with a {}", self.name, reason.replace('_', " ")))
    }
}

impl Gitlab {
    pub(super) async fn ci(&self, request: &Request) -> Result<Ci> {
        let mut ci = Ci::default();
        let Some(pipeline) = self.pipeline(request).await? else { return Ok(ci) };
        match &*pipeline.status {
            "success" => ci.passed.push("pipeline".into()),
            "skipped" => {}
            "canceled" | "canceling" => ci.stalled.push("`pipeline` was cancelled".into()),
            "manual" => ci.stalled.push("`pipeline` waits for a manual job".into()),
            "failed" => {
                for job in self.failures(pipeline).await? {
                    match job.mishap() {
                        Some(mishap) => ci.stalled.push(mishap),
                        None => ci.failed.push(job.name),
                    }
                }
                if ci.is_empty() {
                    ci.stalled.push("`pipeline` failed to start".into());
                }
            }
            _ => ci.running.push("pipeline".into()),
        }
        Ok(ci)
    }

    pub(super) async fn has_pipeline(&self, commit: CommitId) -> Result<bool> {
        let query = [("sha", &*commit.to_string()), ("per_page", "1")];
        let reply = self.rest.read(&self.path("pipelines"), &query).await?;
        // A project that has switched CI off refuses the question.
        Ok(reply.body.as_array().is_some_and(|pipelines| !pipelines.is_empty()))
    }

    pub(super) async fn read_failed_jobs(&self, number: u64) -> Result<Vec<FailedJob>> {
        let request = self.request(number).await?;
        let Some(pipeline) = self.pipeline(&request).await? else { return Ok(Vec::new()) };
        let describe = async |job: Job| {
            let mut log = String::new();
            if job.has_log {
                log = self
                    .rest
                    .end_of_text(&self.path(format_args!("jobs/{}/trace", job.id)), MAX_LOG)
                    .await?;
            }
            let notes = job.description.into_iter().chain(job.target_url).collect();
            Ok::<_, Error>(FailedJob { name: job.name, log, notes })
        };
        let jobs = self.failures(pipeline).await?.into_iter().filter(|job| job.mishap().is_none());
        try_join_all(jobs.map(describe)).await
    }

    /// After a push, a merge request keeps the pipeline of the commit before until it has a new one.
    async fn pipeline<'a>(&self, request: &'a Request) -> Result<Option<&'a Pipeline>> {
        #[derive(Deserialize)]
        struct Commit {
            parent_ids: Vec<CommitId>,
        }
        let Some(pipeline) = &request.head_pipeline else { return Ok(None) };
        let mut is_of_head = pipeline.sha == request.head();
        // A pipeline for merged results runs on a merge that GitLab made.
        if !is_of_head && pipeline.reference == format!("refs/merge-requests/{}/merge", request.iid)
        {
            let path = self.path(format_args!("repository/commits/{}", pipeline.sha));
            let merge = self.rest.find::<Commit>(&path).await?;
            is_of_head = merge.is_some_and(|merge| merge.parent_ids.contains(&request.head()));
        }
        Ok(is_of_head.then_some(pipeline))
    }

    /// What failed the pipeline. Only jobs have logs and reasons, and only statuses list the rest.
    async fn failures(&self, pipeline: &Pipeline) -> Result<Vec<Job>> {
        let jobs = self.path(format_args!("pipelines/{}/jobs", pipeline.id));
        let statuses = self.path(format_args!("repository/commits/{}/statuses", pipeline.sha));
        let (mut jobs, mut statuses): (Vec<Job>, Vec<Job>) = try_join(
            self.rest.list(&jobs, &[("scope[]", "failed")]),
            self.rest.list(&statuses, &[]),
        )
        .await?;
        jobs.iter_mut().for_each(|job| job.has_log = true);
        statuses.retain(|status| {
            status.pipeline_id.is_none_or(|id| id == pipeline.id)
                && jobs.iter().all(|job| job.name != status.name)
        });
        jobs.append(&mut statuses);
        jobs.retain(|job| job.status == "failed" && !job.allow_failure);
        Ok(jobs)
    }
}
