//! GitLab's issues.

use async_trait::async_trait;
use futures_util::future::try_join;
use http::Method;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::requests::{BLIND, Request};
use super::{Gitlab, escape, notes};
use crate::error::Result;
use crate::forge::issues::{self, Bare, IssueCalls};
use crate::forge::{Comment, PullState, pulse};
use crate::tasks::{Closing, Edit, Filter, NewTask, Proposal, Pulse, Task, has_label};

#[derive(Deserialize)]
struct Issue {
    iid: u64,
    project_id: u64,
    title: String,
    description: Option<String>,
    state: String,
    labels: Vec<String>,
    web_url: String,
    updated_at: Timestamp,
    #[serde(default)]
    user_notes_count: u64,
    /// How many would close it.
    merge_requests_count: Option<u64>,
    references: References,
    /// In a list of links: what the other issue is to this one.
    link_type: Option<String>,
}

#[derive(Deserialize)]
struct References {
    full: String,
}

#[derive(Deserialize)]
struct LabelEvent {
    action: String,
    created_at: Timestamp,
    /// `None` once the label is deleted.
    label: Option<Label>,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

impl Issue {
    fn is_open(&self) -> bool {
        self.state == "opened"
    }

    fn task(self) -> Task {
        let is_open = self.is_open();
        Task {
            title: self.title,
            body: escape::incoming(&self.description.unwrap_or_default()),
            url: Some(self.web_url),
            ..issues::task(self.iid, is_open, self.labels)
        }
    }

    fn bare(self) -> Bare {
        Bare {
            has_comments: self.user_notes_count > 0,
            may_have_closers: self.merge_requests_count != Some(0),
            task: self.task(),
        }
    }

    fn pulse(&self) -> Pulse {
        let value =
            pulse::of(self.updated_at, BLIND, (&self.state, self.user_notes_count, &self.labels));
        Pulse { id: issues::id(self.iid), is_open: self.is_open(), value }
    }
}

impl Gitlab {
    fn issue_path(&self, number: u64, rest: &str) -> String {
        self.path(format_args!("issues/{number}{rest}"))
    }

    async fn labelled(&self, label: &str, state: &str) -> Result<Vec<Issue>> {
        self.project().await?;
        self.rest
            .list(&self.path("issues"), &[("labels", label), ("state", state), ("sort", "asc")])
            .await
    }

    async fn change_issue(&self, number: u64, changes: Value) -> Result<()> {
        self.rest.change(Method::PUT, &self.issue_path(number, ""), &changes).await
    }
}

#[async_trait(?Send)]
impl IssueCalls for Gitlab {
    async fn issue(&self, number: u64) -> Result<Result<Bare>> {
        let path = self.issue_path(number, "");
        let (_, found) = try_join(self.project(), self.rest.find::<Issue>(&path)).await?;
        Ok(found.map(Issue::bare).ok_or_else(|| issues::missing(number, &self.location.project)))
    }

    async fn issues_like(&self, filter: &Filter) -> Result<Vec<Bare>> {
        let state = match (filter.open, filter.closed) {
            (true, false) => "opened",
            (false, true) => "closed",
            _ => "all",
        };
        Ok(self.labelled(&filter.label, state).await?.into_iter().map(Issue::bare).collect())
    }

    async fn newest_issues(&self) -> Result<Vec<Task>> {
        self.project().await?;
        let newest: Vec<Issue> = self.rest.get(&self.path("issues"), &[]).await?;
        Ok(newest.into_iter().map(Issue::task).collect())
    }

    async fn link(&self, Bare { mut task, may_have_closers, .. }: Bare) -> Result<Task> {
        let [links, closers] =
            ["/links", "/closed_by"].map(|it| self.issue_path(issues::number(&task), it));
        let closers = async {
            if may_have_closers { self.rest.list(&closers, &[]).await } else { Ok(Vec::new()) }
        };
        let (links, closers): (Vec<Issue>, Vec<Request>) =
            try_join(self.rest.list(&links, &[]), closers).await?;
        let own = self.project().await?.id;
        for other in links.into_iter().filter(|it| it.link_type.as_deref() == Some("is_blocked_by"))
        {
            if other.project_id == own {
                task.blocked_by.push(issues::id(other.iid));
            } else if other.is_open() {
                task.blocked_elsewhere.push(other.references.full);
            }
        }
        for request in closers {
            let is_here = request.target_project_id == own && !request.is_from_fork();
            match request.state() {
                PullState::Open => task.proposals.push(Proposal {
                    number: request.iid,
                    url: request.web_url,
                    branch: is_here.then_some(request.source_branch),
                }),
                PullState::Merged => {
                    task.closing = Closing::Landed;
                    task.is_closed_by_merge = true;
                }
                PullState::Closed => {}
            }
        }
        Ok(task)
    }

    async fn issue_comments(&self, number: u64) -> Result<Vec<Comment>> {
        let discussions = self.discussions(&self.issue_path(number, "")).await?;
        self.comments_in(&discussions, &self.page(format_args!("issues/{number}"))).await
    }

    async fn issue_pulses(&self, tasks: &[&Task]) -> Result<Vec<Pulse>> {
        let numbers: Vec<_> = tasks.iter().map(|task| issues::number(task)).collect();
        Ok(self.numbered("issues", &numbers).await?.iter().map(Issue::pulse).collect())
    }

    async fn labelled_pulses(&self, label: &str) -> Result<Vec<Pulse>> {
        let issues = self.labelled(label, "opened").await?;
        Ok(issues.iter().filter(|it| has_label(&it.labels, label)).map(Issue::pulse).collect())
    }

    async fn issue_editor(&self, number: u64, labels: &[String]) -> Result<Option<String>> {
        let [issue, events] = ["", "/resource_label_events"].map(|it| self.issue_path(number, it));
        let (discussions, events): (_, Vec<LabelEvent>) =
            try_join(self.discussions(&issue), self.rest.list(&events, &[])).await?;
        let is_go_ahead = |event: &&LabelEvent| {
            event.action == "add"
                && event.label.as_ref().is_some_and(|it| has_label(labels, &it.name))
        };
        let labelled = events.iter().filter(is_go_ahead).map(|event| event.created_at).max();
        for note in notes::events(&discussions) {
            let is_edit = ["changed the description", "changed title"]
                .iter()
                .any(|it| note.body.contains(it));
            if is_edit && Some(note.created_at) >= labelled && !self.may_push(&note.author).await? {
                return Ok(Some(note.author.username.clone()));
            }
        }
        Ok(None)
    }

    async fn send_issue(&self, new: &NewTask) -> Result<Task> {
        let body = json!({
            "title": new.title, "description": escape::outgoing(&new.body), "labels": new.labels.join(","),
        });
        Ok(self.rest.write::<Issue>(Method::POST, &self.path("issues"), &body).await?.task())
    }

    async fn send_edit(&self, number: u64, edit: &Edit) -> Result<()> {
        self.change_issue(number, edit.fields(["title", "description"], escape::outgoing)).await
    }

    async fn send_issue_comment(&self, number: u64, text: &str) -> Result<()> {
        self.add_note(&self.issue_path(number, ""), text).await
    }

    async fn send_labels(&self, number: u64, add: &[String], remove: &[String]) -> Result<()> {
        self.change_issue(
            number,
            json!({"add_labels": add.join(","), "remove_labels": remove.join(",")}),
        )
        .await
    }

    async fn send_close(&self, number: u64) -> Result<()> {
        self.change_issue(number, json!({"state_event": "close"})).await
    }
}
