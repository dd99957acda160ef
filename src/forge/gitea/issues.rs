//! Gitea's issues.

use async_trait::async_trait;
use http::Method;
use jiff::SignedDuration;
use serde_json::{Value, json};
use wade_cache::Digest;

use super::Gitea;
use super::client::{BLIND, Change, Listing};
use super::timeline::{Event, Issue};
use crate::error::Result;
use crate::forge::issues::{self, Bare, IssueCalls};
use crate::forge::{Comment, pulse};
use crate::rest::Query;
use crate::tasks::{Closing, Edit, Filter, NewTask, Proposal, Pulse, Task, TaskState, has_label};

fn task(issue: Issue) -> Task {
    let bare = issues::task(issue.number, issue.is_open(), issue.label_names());
    Task { title: issue.title, body: issue.body, url: Some(issue.html_url), ..bare }
}

fn bare(issue: Issue) -> Bare {
    Bare { has_comments: issue.comments > 0, may_have_closers: true, task: task(issue) }
}

impl Gitea {
    fn issue_path(&self, number: u64, rest: &str) -> String {
        self.path(format_args!("issues/{number}{rest}"))
    }

    async fn list_issues(&self, query: Query<'_>) -> Result<Vec<Issue>> {
        self.settings().await?;
        self.rest.list(&self.path("issues"), &[&[("type", "issues")], query].concat()).await
    }

    async fn change_issue(&self, number: u64, changes: Value) -> Result<()> {
        self.rest.change(Method::PATCH, &self.issue_path(number, ""), &changes).await
    }

    /// Learns of the issues that have changed since the last time.
    async fn catch_up(&self) -> Result<()> {
        let since = self.changes.borrow().0.strftime("%Y-%m-%dT%H:%M:%SZ").to_string();
        let changed = self.list_issues(&[("state", "all"), ("since", &since)]).await?;
        let (known_until, changes) = &mut *self.changes.borrow_mut();
        for issue in changed {
            *known_until = (issue.updated_at - BLIND).max(*known_until);
            changes.insert(
                issue.number,
                Change { updated_at: issue.updated_at, is_open: issue.is_open() },
            );
        }
        Ok(())
    }

    /// This list does not say whether a page follows, but there are no more than `at_most`.
    async fn blockers(&self, number: u64, at_most: usize) -> Result<Vec<Issue>> {
        let (path, mut all, mut page) = (self.issue_path(number, "/dependencies"), Vec::new(), 0);
        while all.len() < at_most {
            page += 1;
            let query = [("limit", "50"), ("page", &page.to_string())];
            let reply = self.rest.read(&path, &query).await?;
            // A repository that has switched dependencies off has no such list.
            let more: Vec<Issue> =
                if reply.status == 404 { Vec::new() } else { self.rest.accept(reply)? };
            if more.is_empty() {
                break;
            }
            all.extend(more);
        }
        Ok(all)
    }

    async fn add_closer(&self, task: &mut Task, closer: Issue) -> Result<()> {
        if closer.pull_request.as_ref().is_some_and(|pull| pull.merged) {
            task.closing = Closing::Landed;
            task.is_closed_by_merge = true;
        } else if closer.is_open() && task.proposals.iter().all(|it| it.url != closer.html_url) {
            let own = self.settings().await?.id;
            let branch = |listing: &Listing| {
                let listed = listing.pulls.iter().find(|(pull, _)| pull.number == closer.number);
                listed.filter(|_| closer.repository.id == own).map(|(pull, _)| pull.branch.clone())
            };
            let branch = self.with_listing(branch).await?;
            task.proposals.push(Proposal { number: closer.number, url: closer.html_url, branch });
        }
        Ok(())
    }
}

#[async_trait(?Send)]
impl IssueCalls for Gitea {
    async fn issue(&self, number: u64) -> Result<Result<Bare>> {
        let (path, repository) = (self.issue_path(number, ""), self.location.full_name());
        Ok(match self.rest.find::<Issue>(&path).await? {
            // A repository that does not exist is the better reason.
            None => self.settings().await.map(|_| Err(issues::missing(number, &repository)))?,
            Some(issue) if issue.pull_request.is_none() => Ok(bare(issue)),
            Some(_) => Err(issues::is_a_pull(number, &repository)),
        })
    }

    async fn issues_like(&self, filter: &Filter) -> Result<Vec<Bare>> {
        let state = match (filter.open, filter.closed) {
            (true, false) => "open",
            (false, true) => "closed",
            _ => "all",
        };
        // For a label that does not exist, Gitea sends every issue.
        let listed = self.list_issues(&[("state", state), ("labels", &filter.label)]).await?;
        Ok(listed.into_iter().map(bare).collect())
    }

    async fn newest_issues(&self) -> Result<Vec<Task>> {
        self.settings().await?;
        let query = [("type", "issues"), ("state", "all")];
        let newest: Vec<Issue> = self.rest.get(&self.path("issues"), &query).await?;
        Ok(newest.into_iter().map(task).collect())
    }

    async fn link(&self, Bare { mut task, .. }: Bare) -> Result<Task> {
        let number = issues::number(&task);
        let events = self.timeline(number).await?;
        let links = events.iter().filter(|event| event.kind == "add_dependency").count();
        for other in self.blockers(number, links).await? {
            if other.repository.id == self.settings().await?.id && other.pull_request.is_none() {
                task.blocked_by.push(issues::id(other.number));
            } else if other.is_open() {
                task.blocked_elsewhere
                    .push(format!("{}#{}", other.repository.full_name, other.number));
            }
        }
        let closers = events.into_iter().filter(|event| event.ref_action == "closes");
        for closer in
            closers.filter_map(|event| event.ref_issue).filter(|it| it.pull_request.is_some())
        {
            self.add_closer(&mut task, closer).await?;
        }
        Ok(task)
    }

    async fn issue_comments(&self, number: u64) -> Result<Vec<Comment>> {
        self.conversation(number).await
    }

    async fn issue_pulses(&self, tasks: &[&Task]) -> Result<Vec<Pulse>> {
        self.catch_up().await?;
        let changes = &self.changes.borrow().1;
        let of_task = |task: &&Task| {
            let (is_open, value) = match changes.get(&issues::number(task)) {
                Some(change) => {
                    (change.is_open, pulse::of(change.updated_at, BLIND, change.is_open))
                }
                None => (task.state != TaskState::Closed, Digest::of("")),
            };
            Pulse { id: task.id.clone(), is_open, value }
        };
        Ok(tasks.iter().map(of_task).collect())
    }

    async fn labelled_pulses(&self, label: &str) -> Result<Vec<Pulse>> {
        let listed = self.list_issues(&[("state", "open"), ("labels", label)]).await?;
        let of_issue = |issue: &Issue| {
            let value = pulse::of(issue.updated_at, BLIND, true);
            Pulse { id: issues::id(issue.number), is_open: true, value }
        };
        Ok(listed.iter().filter(|it| has_label(&it.label_names(), label)).map(of_issue).collect())
    }

    /// Only its author and writers can edit an issue, and an edit of its text leaves no event. So a
    /// change that no writer's event accounts for is taken for the author's edit.
    async fn issue_editor(&self, number: u64, labels: &[String]) -> Result<Option<String>> {
        let issue: Issue = self.rest.get(&self.issue_path(number, ""), &[]).await?;
        if self.may_push(&issue.user).await? {
            return Ok(None);
        }
        let events = self.timeline(number).await?;
        let is_go_ahead =
            |it: &Event| it.label.as_ref().is_some_and(|label| has_label(labels, &label.name));
        let since = &events[events.iter().rposition(is_go_ahead).unwrap_or(0)..];
        let mut is_accounted_for = false;
        for event in since {
            let is_by_writer = self.comment_of(&event.raw).await?.is_by_member;
            if event.kind == "change_title" && !is_by_writer {
                return Ok(Some(issue.user.login));
            }
            let lag = issue.updated_at.duration_since(event.raw.created_at);
            is_accounted_for |= is_by_writer && lag <= SignedDuration::from_secs(1);
        }
        Ok((!is_accounted_for).then_some(issue.user.login))
    }

    async fn send_issue(&self, new: &NewTask) -> Result<Task> {
        let body = json!({"title": new.title, "body": new.body});
        Ok(task(self.rest.write(Method::POST, &self.path("issues"), &body).await?))
    }

    async fn send_edit(&self, number: u64, edit: &Edit) -> Result<()> {
        self.change_issue(number, json!({"title": edit.title, "body": edit.body})).await
    }

    async fn send_issue_comment(&self, number: u64, text: &str) -> Result<()> {
        self.add_comment(number, text).await
    }

    async fn send_labels(&self, number: u64, add: &[String], remove: &[String]) -> Result<()> {
        self.change_labels(number, add, remove).await
    }

    async fn send_close(&self, number: u64) -> Result<()> {
        self.change_issue(number, json!({"state": "closed"})).await
    }
}
