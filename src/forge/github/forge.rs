//! GitHub's answer to each thing that wade asks of a forge.

use std::rc::Rc;

use async_trait::async_trait;
use futures_util::future::join_all;
use serde_json::json;
use wade_cache::Digest;

use super::comments::author;
use super::issues::Issues;
use super::operation::{Operation, items};
use super::pulls::{Comments, FIELDS, MADE_DRAFT, ORIGIN};
use super::{Github, pulls};
use crate::config::ForgeKind;
use crate::error::{Error, Result};
use crate::forge::{
    Access, Author, Comment, FailedJob, Feedback, Forge, NewPull, Pull, Squash, Standing, Thread,
};
use crate::git::CommitId;
use crate::tasks::Provider;
use crate::web::text;

#[async_trait(?Send)]
impl Forge for Github {
    fn name(&self) -> &'static str {
        "GitHub"
    }

    fn kind(&self) -> ForgeKind {
        ForgeKind::Github
    }

    fn repository(&self) -> String {
        format!("{} on {}", self.location.full_name(), self.location.host)
    }

    fn issues(self: Rc<Self>, issue_label: &str) -> Box<dyn Provider> {
        Box::new(Issues::new(self, issue_label))
    }

    async fn access(&self) -> Result<Access> {
        let repository = self.read(self.in_repository("viewerPermission")).await?;
        Ok(match repository["viewerPermission"].as_str() {
            Some("READ" | "TRIAGE") if self.location.fork_owner.is_some() => Access::Propose,
            Some("READ" | "TRIAGE") => Access::Read,
            // An app's token has no viewer, and its permissions show only when it writes.
            _ => Access::Write,
        })
    }

    /// GitHub tells what the account may do, and not the token, so this is not worth a request.
    async fn check_writable(&self) -> Result<()> {
        Ok(())
    }

    async fn pull(&self, number: u64) -> Result<Pull> {
        let found = self.read(self.in_pull(number, &format!("{FIELDS} {MADE_DRAFT}"))).await?;
        if found["pullRequest"].is_null() {
            let repository = self.location.full_name();
            return Err(Error::failed(format!(
                "there is no pull request #{number} in {repository}"
            )));
        }
        pulls::pull(&found["pullRequest"])
    }

    async fn pull_of(&self, branch: &str) -> Result<Option<Pull>> {
        self.find_pull(branch, Comments::Without).await
    }

    async fn pull_with_comments(&self, branch: &str) -> Result<Option<Pull>> {
        self.find_pull(branch, Comments::With).await
    }

    async fn open_pulls(&self, base: Option<&str>) -> Result<Vec<Pull>> {
        let query = format!(
            "pullRequests(baseRefName: $base, states: [OPEN], first: $page, after: $after)
                {{ nodes {{ {FIELDS} {ORIGIN} }} pageInfo {{ hasNextPage endCursor }} }}"
        );
        let query = self.in_repository(&query).with("base", "String", base);
        let found = self.read_pages(query, "/pullRequests").await?;
        // Every pull request into a branch is closed with it, whoever opened it.
        found.iter().filter(|pull| base.is_some() || self.is_ours(pull)).map(pulls::pull).collect()
    }

    async fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        self.read_comments(number).await
    }

    async fn threads(&self, number: u64) -> Result<Vec<Thread>> {
        self.read_threads(number).await
    }

    async fn thread_comments(&self, thread: &str) -> Result<Vec<Comment>> {
        self.read_thread(thread).await
    }

    async fn check_thread(&self, thread: &str) -> Result<()> {
        let query = Operation::new(
            "node(id: $id) { ... on PullRequestReviewThread { repository { id } } }",
        )
        .with("id", "ID!", thread);
        let repository = self.location.full_name();
        let (found, own) = futures_util::join!(self.read(query), self.repository_id());
        if text(&found?["repository"]["id"]) == own? {
            return Ok(());
        }
        Err(Error::failed(format!("`{thread}` is not a review thread in {repository}")))
    }

    async fn feedback(&self, number: u64) -> Result<Feedback> {
        self.read_feedback(number).await
    }

    async fn recent_participants(&self) -> Result<Vec<Author>> {
        let by = "nodes { author { __typename login } }";
        let query = format!(
            "pullRequests(first: 20, orderBy: {{field: CREATED_AT, direction: DESC}}) {{ nodes {{
                reviews(first: 30) {{ {by} }} comments(first: 30) {{ {by} }}
                reactions(first: 10) {{ nodes {{ author: user {{ login }} }} }} }} }}"
        );
        let ask = async {
            let found = self.read(self.in_repository(&query)).await?;
            let said = items(&found["pullRequests"]).flat_map(|pull| {
                ["reviews", "comments", "reactions"].into_iter().flat_map(|list| items(&pull[list]))
            });
            Ok(said.filter_map(|item| author(&item["author"])).collect())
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
        self.pull_pulses(pulls).await
    }

    async fn send_pull(&self, branch: &str, new: &NewPull) -> Result<Pull> {
        let head = match &self.location.fork_owner {
            Some(owner) => format!("{owner}:{branch}"),
            None => branch.to_owned(),
        };
        let input = json!({
            "repositoryId": self.repository_id().await?, "headRefName": head,
            "baseRefName": new.base, "title": new.title, "body": new.body, "draft": new.is_draft,
        });
        let selection = format!("pullRequest {{ {FIELDS} }}");
        let create = Operation::mutation_for("createPullRequest", input, &selection);
        pulls::pull(&self.write(create).await?["pullRequest"])
    }

    async fn send_change(&self, pull: &Pull, wanted: &NewPull) -> Result<()> {
        let subject = json!({"pullRequestId": pull.id});
        let mut changes = subject.clone();
        for (field, old, new) in [
            ("title", &pull.title, &wanted.title),
            ("body", &pull.body, &wanted.body),
            ("baseRefName", &pull.base, &wanted.base),
        ] {
            if old != new {
                changes[field] = json!(new);
            }
        }
        let mut mutations = Vec::new();
        if changes != subject {
            mutations.push(Operation::mutation("updatePullRequest", changes));
        }
        if pull.is_draft && !wanted.is_draft {
            mutations.push(Operation::mutation("markPullRequestReadyForReview", subject));
        }
        let results = join_all(mutations.into_iter().map(|mutation| self.write(mutation))).await;
        results.into_iter().try_for_each(|result| result.map(drop))
    }

    async fn send_comment(&self, pull: &Pull, text: &str) -> Result<()> {
        self.add_comment(&pull.id, text).await
    }

    async fn send_reply(&self, thread: &str, text: &str) -> Result<()> {
        let input = json!({"pullRequestReviewThreadId": thread, "body": text});
        self.write(Operation::mutation("addPullRequestReviewThreadReply", input)).await.map(drop)
    }

    async fn send_resolve(&self, thread: &str) -> Result<()> {
        let input = json!({"threadId": thread});
        self.write(Operation::mutation("resolveReviewThread", input)).await.map(drop)
    }

    async fn send_squash(&self, pull: &Pull, head: CommitId, message: &Squash) -> Result<()> {
        let input = json!({
            "pullRequestId": pull.id, "expectedHeadOid": head, "mergeMethod": "SQUASH",
            "commitHeadline": format!("{} (#{})", message.subject, pull.number),
            "commitBody": message.body,
        });
        self.write(Operation::mutation("mergePullRequest", input)).await.map(drop)
    }

    async fn send_enqueue(&self, pull: &Pull, head: CommitId) -> Result<()> {
        let input = json!({"pullRequestId": pull.id, "expectedHeadOid": head});
        self.write(Operation::mutation("enqueuePullRequest", input)).await.map(drop)
    }
}
