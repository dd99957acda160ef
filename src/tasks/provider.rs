//! What wade needs from a place that keeps tasks.

use async_trait::async_trait;
use futures_util::future::try_join_all;
use indexmap::IndexSet;
use serde_json::Value;
use wade_cache::Digest;

use super::{Closing, Task, TaskId, TaskState, naming};
use crate::comment::{Comment, marked};
use crate::config::{Complexity, Config};
use crate::error::{Error, Result};
use crate::markdown::outline;
use crate::text;

pub struct NewTask {
    pub title: String,
    pub body: String,
    pub labels: Vec<String>,
}

impl NewTask {
    /// In characters. Jira and GitLab take no more.
    pub const LONGEST_TITLE: usize = 255;

    /// A task with the issue label, and its complexity as a label unless it is given one.
    pub fn new(config: &Config, title: &str, body: String, labels: Vec<String>) -> Result<Self> {
        Self::check_title(title.trim())?;
        let mut labels: IndexSet<_> =
            [config.project.issue_label.clone()].into_iter().chain(labels).collect();
        let complexity = outline::section(&body, "Complexity").and_then(Complexity::parse);
        if let Some(tier) =
            complexity.filter(|_| !labels.iter().any(|label| label.starts_with("complexity:")))
        {
            labels.insert(format!("complexity:{}", tier.name()));
        }
        Ok(Self {
            title: title.trim().to_owned(),
            body,
            labels: labels.into_iter().filter(|label| !label.is_empty()).collect(),
        })
    }

    pub fn check_title(title: &str) -> Result<()> {
        if !naming::is_conventional(title)
            || title.contains(char::is_control)
            || title.chars().count() > Self::LONGEST_TITLE
        {
            return Err(Error::failed(format!(
                "`{}` is not a conventional title",
                text::start_of(title, 80)
            ))
            .hint(
                "write one line of at most 255 characters, such as `feat: add search` or \
                 `fix(api): reject empty names`",
            ));
        }
        Ok(())
    }
}

/// What to replace. `None` leaves a part as it is.
#[derive(Default)]
pub struct Edit {
    pub title: Option<String>,
    pub body: Option<String>,
}

impl Edit {
    /// The parts to replace as JSON, under a service's names for the title and the body.
    pub fn fields(&self, [title, body]: [&str; 2], encode_body: fn(&str) -> String) -> Value {
        let title = self.title.clone().map(|text| (title, text));
        let body = self.body.as_deref().map(|text| (body, encode_body(text)));
        title.into_iter().chain(body).collect()
    }
}

/// The least that a watch has to know of a task.
pub struct Pulse {
    pub id: TaskId,
    pub is_open: bool,
    /// Changes when the task does, or its comments.
    pub value: Digest,
}

pub struct Filter {
    pub label: String,
    pub open: bool,
    pub closed: bool,
    /// Where people write tasks by hand, also those with no label at all.
    pub or_unlabelled: bool,
}

impl Filter {
    /// Those of `found` whose state is wanted. One without the label shows that `service` has
    /// ignored the filter, and would start agents on tasks that nobody chose.
    pub fn confirm(&self, service: &str, mut found: Vec<Task>) -> Result<Vec<Task>> {
        if let Some(Task { id, .. }) = found.iter().find(|task| !task.has_label(&self.label)) {
            let label = &self.label;
            return Err(Error::failed(format!(
                "{service} listed task {id} under the label `{label}`, which it lacks"
            )));
        }
        found.retain(|task| self.wants(task.state));
        Ok(found)
    }

    pub fn wants(&self, state: TaskState) -> bool {
        if state == TaskState::Closed { self.closed } else { self.open }
    }

    /// The open tasks that have `label`.
    pub fn open_with(label: &str) -> Self {
        Self { label: label.to_owned(), open: true, closed: false, or_unlabelled: false }
    }
}

/// Every write happens once, whatever the network does.
#[async_trait(?Send)]
pub trait Provider {
    /// Fails unless a run could work with its tasks, and else says where they are. A forge's own
    /// issues are checked with the forge.
    async fn check(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// Looks tasks up. The outer error is a failed lookup; an inner one says why an id is no task.
    async fn find(&self, ids: &[TaskId]) -> Result<Vec<Result<Task>>>;

    /// Every task that matches, oldest first.
    async fn list(&self, filter: &Filter) -> Result<Vec<Task>>;

    /// Like [`Provider::list`], but it may leave out those that are no tracking issue.
    async fn list_tracking(&self, filter: &Filter) -> Result<Vec<Task>> {
        self.list(filter).await
    }

    async fn create(&self, new: &NewTask) -> Result<Task>;

    async fn update(&self, task: &Task, edit: &Edit) -> Result<()>;

    /// Every comment, oldest first. Where only colleagues can write, each is by a member.
    async fn comments(&self, task: &Task) -> Result<Vec<Comment>>;

    /// Adds a person's comment.
    async fn comment(&self, task: &Task, text: &str) -> Result<()>;

    /// Adds a comment of wade's own, whose last line [`Provider::comments`] must give back as it is.
    async fn post(&self, task: &Task, text: &str, marker: &str) -> Result<()> {
        self.comment(task, &marked(text, marker)).await
    }

    /// The pulses of `tasks`, and of the open tasks that have one of `labels`. A watch asks at
    /// every poll, so a service should have a cheaper way than this.
    async fn pulses(&self, tasks: &[&Task], labels: &[String]) -> Result<Vec<Pulse>> {
        let ids: Vec<_> = tasks.iter().map(|task| task.id.clone()).collect();
        let mut found = Vec::new();
        if !ids.is_empty() {
            found.extend(self.find(&ids).await?.into_iter().flatten());
        }
        for label in labels {
            found.extend(self.list(&Filter::open_with(label)).await?);
        }
        let pulse = async |task: &Task| {
            let value = Digest::of(format!("{task:?} {:?}", self.comments(task).await?));
            Ok(Pulse { id: task.id.clone(), is_open: task.state != TaskState::Closed, value })
        };
        try_join_all(found.iter().map(pulse)).await
    }

    /// Someone who may not push, and has edited the task since it last got one of `labels`.
    async fn outside_editor(&self, _task: &Task, _labels: &[String]) -> Result<Option<String>> {
        Ok(None)
    }

    async fn relabel(&self, task: &Task, add: &[String], remove: &[String]) -> Result<()>;

    /// Marks the task as being worked on. It will get `later_labels` when the work is ready.
    async fn start(&self, task: &Task, later_labels: &[String]) -> Result<()>;

    async fn close(&self, task: &Task, closing: Closing) -> Result<()>;

    /// What people wrote that may be meant as a task or a state, and is not read as one.
    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether tasks are issues beside the pull requests, so that `#42` there means task 42.
    fn is_the_forge(&self) -> bool {
        false
    }

    /// Tasks that must all exist.
    async fn read(&self, ids: &[TaskId]) -> Result<Vec<Task>> {
        self.find(ids).await?.into_iter().collect()
    }

    /// Whether someone has closed `task` since it was read. A service may have a cheaper way.
    async fn is_closed(&self, task: &Task) -> Result<bool> {
        Ok(self.read_one(&task.id).await?.state == TaskState::Closed)
    }

    async fn read_one(&self, id: &TaskId) -> Result<Task> {
        self.find(std::slice::from_ref(id)).await?.remove(0)
    }
}
