//! A forge's issues as tasks, given its few plain calls.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures_util::future::try_join_all;

use super::comment::post_once;
use super::{Comment, Forge};
use crate::comment::relayed_marker;
use crate::error::{Error, Result};
use crate::tasks::{
    Closing, Edit, Filter, IN_PROGRESS, NewTask, Provider, Pulse, Task, TaskId, TaskState,
};
use crate::web::{exactly_once, repeatable};

/// These forges keep no reason for closing, so a label does. The first is the one that wade sets.
const NOT_PLANNED: [&str; 4] = ["not-planned", "wontfix", "won't fix", "duplicate"];

/// How long it stays known that an issue has no comment. A later one is feedback all the same.
const QUIET_FOR: Duration = Duration::from_secs(5);

/// An issue without its links.
pub(super) struct Bare {
    pub task: Task,
    pub has_comments: bool,
    /// False where the forge has said that no pull request closes it.
    pub may_have_closers: bool,
}

/// Each `send_` method sends its write once.
#[async_trait(?Send)]
pub(super) trait IssueCalls: Forge {
    /// The inner error says why the number is no task.
    async fn issue(&self, number: u64) -> Result<Result<Bare>>;

    /// Every issue that may fit.
    async fn issues_like(&self, filter: &Filter) -> Result<Vec<Bare>>;

    /// One page of the latest issues, without their links.
    async fn newest_issues(&self) -> Result<Vec<Task>>;

    /// The task with what blocks it, and the pull requests that close it.
    async fn link(&self, bare: Bare) -> Result<Task>;

    async fn issue_comments(&self, number: u64) -> Result<Vec<Comment>>;

    async fn issue_pulses(&self, tasks: &[&Task]) -> Result<Vec<Pulse>>;

    async fn labelled_pulses(&self, label: &str) -> Result<Vec<Pulse>>;

    /// As [`Provider::outside_editor`].
    async fn issue_editor(&self, number: u64, labels: &[String]) -> Result<Option<String>>;

    async fn send_issue(&self, new: &NewTask) -> Result<Task>;

    async fn send_edit(&self, number: u64, edit: &Edit) -> Result<()>;

    async fn send_issue_comment(&self, number: u64, text: &str) -> Result<()>;

    /// Makes the labels that do not exist.
    async fn send_labels(&self, number: u64, add: &[String], remove: &[String]) -> Result<()>;

    async fn send_close(&self, number: u64) -> Result<()>;
}

pub(super) struct Issues {
    forge: Rc<dyn IssueCalls>,
    /// When each issue was last seen to have no comment, which spares the next question.
    quiet: RefCell<HashMap<u64, Instant>>,
}

impl Issues {
    pub fn new(forge: Rc<dyn IssueCalls>) -> Self {
        Self { forge, quiet: RefCell::default() }
    }
}

pub(super) fn number(task: &Task) -> u64 {
    task.id.as_str().parse().expect("an issue's id is its number")
}

pub(super) fn id(number: u64) -> TaskId {
    number.to_string().parse().expect("a number is an id")
}

pub(super) fn missing(id: impl std::fmt::Display, repository: &str) -> Error {
    Error::usage(format!("there is no issue #{id} in {repository}")).next("wade task list")
}

pub(super) fn is_a_pull(id: impl std::fmt::Display, repository: &str) -> Error {
    Error::usage(format!("#{id} in {repository} is a pull request, not an issue"))
        .hint("give the number of the issue that it closes")
}

/// An issue with what both forges say of every one.
pub(super) fn task(number: u64, is_open: bool, labels: Vec<String>) -> Task {
    let is_dropped = labels.iter().any(|label| NOT_PLANNED.contains(&&*label.to_lowercase()));
    Task {
        state: if is_open { TaskState::Open } else { TaskState::Closed },
        closing: if is_dropped { Closing::NotPlanned } else { Closing::Completed },
        labels,
        handle: number.to_string(),
        ..Task::new(id(number))
    }
}

#[async_trait(?Send)]
impl Provider for Issues {
    async fn find(&self, ids: &[TaskId]) -> Result<Vec<Result<Task>>> {
        let find = async |id: &TaskId| {
            let Ok(number) = id.as_str().parse::<u32>() else {
                return Ok(Err(missing(id, &self.forge.repository())));
            };
            match self.forge.issue(number.into()).await? {
                Ok(bare) => self.forge.link(bare).await.map(Ok),
                Err(why) => Ok(Err(why)),
            }
        };
        try_join_all(ids.iter().map(find)).await
    }

    async fn list(&self, filter: &Filter) -> Result<Vec<Task>> {
        let mut tasks = self.forge.issues_like(filter).await?;
        // A server may pass over a filter that it does not understand.
        tasks.retain(|Bare { task, .. }| filter.wants(task.state) && task.has_label(&filter.label));
        tasks.sort_by_key(|bare| number(&bare.task));
        tasks.dedup_by_key(|bare| number(&bare.task));
        let link = async |bare: Bare| match bare.task.state {
            TaskState::Closed => Ok(bare.task),
            _ => self.forge.link(bare).await,
        };
        try_join_all(tasks.into_iter().map(link)).await
    }

    async fn is_closed(&self, task: &Task) -> Result<bool> {
        let now = self.forge.issue(number(task)).await??;
        if !now.has_comments {
            self.quiet.borrow_mut().insert(number(task), Instant::now());
        }
        Ok(now.task.state == TaskState::Closed)
    }

    async fn create(&self, new: &NewTask) -> Result<Task> {
        let last = self.forge.newest_issues().await?.iter().map(number).max();
        // The natural key: an issue with this text that was not there before.
        let is_it = |task: &Task| {
            Some(number(task)) > last
                && task.title == new.title
                && task.body.split_whitespace().eq(new.body.split_whitespace())
        };
        let look = async || Ok(self.forge.newest_issues().await?.into_iter().find(is_it));
        let task = exactly_once(|| self.forge.send_issue(new), look).await?;
        let mut lacking = new.labels.clone();
        lacking.retain(|label| !task.has_label(label));
        self.relabel(&task, &lacking, &[]).await?;
        Ok(Task { labels: new.labels.clone(), ..task })
    }

    async fn update(&self, task: &Task, edit: &Edit) -> Result<()> {
        repeatable(|| self.forge.send_edit(number(task), edit)).await
    }

    async fn comments(&self, task: &Task) -> Result<Vec<Comment>> {
        let seen_quiet = self.quiet.borrow_mut().remove(&number(task));
        if seen_quiet.is_some_and(|then| then.elapsed() < QUIET_FOR) {
            return Ok(Vec::new());
        }
        self.forge.issue_comments(number(task)).await
    }

    async fn comment(&self, task: &Task, text: &str) -> Result<()> {
        self.post(task, text, &relayed_marker()).await
    }

    async fn post(&self, task: &Task, text: &str, marker: &str) -> Result<()> {
        self.quiet.borrow_mut().remove(&number(task));
        let send = async |text: &str| self.forge.send_issue_comment(number(task), text).await;
        post_once(text, marker, send, || self.comments(task)).await
    }

    async fn pulses(&self, tasks: &[&Task], labels: &[String]) -> Result<Vec<Pulse>> {
        let mut pulses =
            if tasks.is_empty() { Vec::new() } else { self.forge.issue_pulses(tasks).await? };
        for label in labels {
            pulses.extend(self.forge.labelled_pulses(label).await?);
        }
        Ok(pulses)
    }

    async fn outside_editor(&self, task: &Task, labels: &[String]) -> Result<Option<String>> {
        self.forge.issue_editor(number(task), labels).await
    }

    async fn relabel(&self, task: &Task, add: &[String], remove: &[String]) -> Result<()> {
        if add.is_empty() && remove.is_empty() {
            return Ok(());
        }
        repeatable(|| self.forge.send_labels(number(task), add, remove)).await
    }

    async fn start(&self, task: &Task, _later_labels: &[String]) -> Result<()> {
        self.relabel(task, &[IN_PROGRESS.into()], &[]).await
    }

    async fn close(&self, task: &Task, closing: Closing) -> Result<()> {
        let add = Vec::from_iter((closing == Closing::NotPlanned).then(|| NOT_PLANNED[0].into()));
        let remove = Vec::from_iter(task.is_marked_in_progress().then(|| IN_PROGRESS.into()));
        repeatable(|| self.forge.send_close(number(task))).await?;
        self.relabel(task, &add, &remove).await
    }

    fn is_the_forge(&self) -> bool {
        true
    }
}
