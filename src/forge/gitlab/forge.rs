//! GitLab's answer to each thing that wade asks of a forge.

use std::rc::Rc;

use async_trait::async_trait;
use futures_util::future::{try_join, try_join_all};
use http::Method;
use serde_json::json;
use wade_cache::Digest;

use super::requests::{BLIND, Pipeline, Request};
use super::{Gitlab, notes};
use crate::config::ForgeKind;
use crate::error::{Error, Result};
use crate::forge::issues::Issues;
use crate::forge::{
    Access, Author, Comment, FailedJob, Feedback, Forge, NewPull, Pull, PullState, Squash,
    Standing, Thread, pulse,
};
use crate::git::CommitId;
use crate::tasks::Provider;

/// How many merge requests show which bots are at work in the project.
const RECENT: &str = "5";

#[async_trait(?Send)]
impl Forge for Gitlab {
    fn name(&self) -> &'static str {
        "GitLab"
    }

    fn kind(&self) -> ForgeKind {
        ForgeKind::Gitlab
    }

    fn repository(&self) -> String {
        self.location.full_name()
    }

    fn issues(self: Rc<Self>, _issue_label: &str) -> Box<dyn Provider> {
        Box::new(Issues::new(self))
    }

    fn heeds_commit_messages(&self) -> bool {
        true
    }

    async fn access(&self) -> Result<Access> {
        self.read_access().await
    }

    async fn pull(&self, number: u64) -> Result<Pull> {
        let mut pull = self.request(number).await?.pull();
        if pull.is_draft {
            let discussions = self.discussions(&self.request_path(number, "")).await?;
            // When a `fixup!` commit does it, the note goes on to name that.
            let is_turn =
                |note: &&notes::Note| note.body == "marked this merge request as **draft**";
            pull.was_made_draft = notes::events(&discussions).iter().any(is_turn);
        }
        Ok(pull)
    }

    async fn pull_of(&self, branch: &str) -> Result<Option<Pull>> {
        let mut requests = self.requests(&[("source_branch", branch)]).await?;
        requests.retain(|request| request.source_branch == branch && !request.is_from_fork());
        let best = requests.iter().max_by_key(|it| (it.state() == PullState::Open, it.iid));
        Ok(best.map(Request::pull))
    }

    async fn open_pulls(&self, base: Option<&str>) -> Result<Vec<Pull>> {
        let mut query = vec![("state", "opened"), ("sort", "asc")];
        query.extend(base.map(|base| ("target_branch", base)));
        let is_wanted = |request: &&Request| match base {
            Some(base) => request.target_branch == base,
            None => !request.is_from_fork(),
        };
        Ok(self.requests(&query).await?.iter().filter(is_wanted).map(Request::pull).collect())
    }

    async fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        let discussions = self.discussions(&self.request_path(number, "")).await?;
        let page = self.page(format_args!("merge_requests/{number}"));
        // With the threads, since an answer turns a comment into one.
        self.comments_in(&discussions, &page).await
    }

    async fn threads(&self, number: u64) -> Result<Vec<Thread>> {
        let path = self.request_path(number, "");
        let (request, discussions) =
            try_join(self.request(number), self.discussions(&path)).await?;
        self.threads_in(&discussions, &request).await
    }

    async fn thread_comments(&self, thread: &str) -> Result<Vec<Comment>> {
        let number = thread.split('/').next().unwrap_or_default();
        let page = self.page(format_args!("merge_requests/{number}"));
        self.comments_in([&self.thread(thread).await?], &page).await
    }

    async fn check_thread(&self, thread: &str) -> Result<()> {
        self.thread(thread).await.map(drop)
    }

    async fn feedback(&self, number: u64) -> Result<Feedback> {
        self.read_feedback(number).await
    }

    async fn recent_participants(&self) -> Result<Vec<Author>> {
        let authors = async |request: &Request| {
            let discussions = self.discussions(&self.request_path(request.iid, "")).await?;
            let notes = discussions.iter().flat_map(|discussion| &discussion.notes);
            Ok::<_, Error>(notes.map(|note| note.author.author()).collect::<Vec<_>>())
        };
        let ask = async {
            let recent: Vec<Request> =
                self.rest.get(&self.path("merge_requests"), &[("per_page", RECENT)]).await?;
            let discussed = recent.iter().filter(|request| request.user_notes_count > 0);
            Ok(try_join_all(discussed.map(authors)).await?.concat())
        };
        self.participants.get(ask).await
    }

    async fn standing(&self, number: u64) -> Result<Standing> {
        self.read_standing(number).await
    }

    async fn failed_jobs(&self, number: u64) -> Result<Vec<FailedJob>> {
        self.read_failed_jobs(number).await
    }

    async fn pulses(&self, pulls: &[&Pull]) -> Result<Vec<Digest>> {
        if pulls.is_empty() {
            return Ok(Vec::new());
        }
        let numbers: Vec<_> = pulls.iter().map(|pull| pull.number).collect();
        let (path, query) =
            (self.path("pipelines"), [("order_by", "updated_at"), ("per_page", "100")]);
        let (requests, pipelines): (Vec<Request>, _) =
            try_join(self.numbered("merge_requests", &numbers), self.rest.read(&path, &query))
                .await?;
        // A project that has switched CI off refuses the question.
        let pipelines: Vec<Pipeline> = self.rest.accept(pipelines).unwrap_or_default();
        let of_request = |request: &Request| {
            let own = format!("refs/merge-requests/{}/", request.iid);
            let is_its =
                |it: &&Pipeline| it.sha == request.head() || it.reference.starts_with(&own);
            let mut ci: Vec<_> =
                pipelines.iter().filter(is_its).map(|it| (it.id, &it.status)).collect();
            ci.sort();
            let Request { iid, user_notes_count, .. } = request;
            let more = (
                request.state(),
                request.head(),
                user_notes_count,
                ci,
                self.open_threads.tick(*iid),
            );
            pulse::of(request.updated_at, BLIND, more)
        };
        let of_number =
            |number| requests.iter().find(|it| it.iid == number).map_or(Digest::of(""), of_request);
        Ok(numbers.into_iter().map(of_number).collect())
    }

    async fn send_pull(&self, branch: &str, new: &NewPull) -> Result<Pull> {
        self.create_request(branch, new).await
    }

    async fn send_change(&self, pull: &Pull, wanted: &NewPull) -> Result<()> {
        self.change_request(pull, wanted).await
    }

    async fn send_comment(&self, pull: &Pull, text: &str) -> Result<()> {
        self.add_note(&self.request_path(pull.number, ""), text).await
    }

    async fn send_reply(&self, thread: &str, text: &str) -> Result<()> {
        self.add_note(&self.thread_path(thread)?, text).await
    }

    async fn send_resolve(&self, thread: &str) -> Result<()> {
        let path = self.thread_path(thread)?;
        self.rest.change(Method::PUT, &path, &json!({"resolved": true})).await
    }

    async fn send_squash(&self, pull: &Pull, head: CommitId, message: &Squash) -> Result<()> {
        self.merge(pull, head, message).await
    }
}
