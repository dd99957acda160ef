//! A task, whichever provider it comes from.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use wade_cache::Digest;

use super::{IN_PROGRESS, has_label, rich_text};
use crate::config::Complexity;
use crate::error::{Error, Result};
use crate::files::line_at;
use crate::markdown::{blocks, outline};

/// The most text that a task may have. No model's context holds more.
const MAX_TEXT: usize = 1 << 20;

/// A task's id. It is safe as a file name and in a branch name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TaskId(String);

impl TaskId {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// As a tracker's key such as `ENG-12`, where a bare number is one of `project`.
    pub fn as_key_in(&self, project: &str) -> String {
        if self.0.bytes().all(|byte| byte.is_ascii_digit()) {
            format!("{project}-{self}")
        } else {
            self.0.to_uppercase()
        }
    }
}

impl FromStr for TaskId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let id = text.trim().trim_end_matches(',');
        let id = id.strip_prefix('#').unwrap_or(id);
        let plain = id.starts_with(|c: char| c.is_ascii_alphanumeric())
            && id.len() <= 64
            && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
        if plain {
            Ok(Self(id.to_owned()))
        } else {
            Err("a task id looks like `42` or `'#42'`".into())
        }
    }
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskState {
    Open,
    InProgress,
    Closed,
}

impl TaskState {
    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::InProgress => "in_progress",
            Self::Closed => "closed",
        }
    }
}

/// What it means that a task is closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Closing {
    /// Its work is known to be merged.
    Landed,
    /// Someone says that it is done.
    Completed,
    NotPlanned,
}

impl Closing {
    /// Whether the name of a final status or a resolution says that the work was given up.
    pub fn is_a_drop(name: &str) -> bool {
        const WORDS: [&str; 9] = [
            "cancel",
            "won't",
            "wont",
            "not planned",
            "reject",
            "duplicate",
            "declin",
            "cannot",
            "incomplete",
        ];
        let name = name.to_lowercase().replace(['-', '_'], " ").replace('’', "'");
        WORDS.iter().any(|word| name.contains(word))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Task {
    pub id: TaskId,
    pub title: String,
    /// Without comments.
    pub body: String,
    /// Comments, where they are kept in the same text as the body.
    pub comments: String,
    /// Checklists that the provider keeps beside the body, as Markdown.
    pub checklists: String,
    /// The file that holds the task, and the line on which its body starts.
    pub source: Option<(PathBuf, usize)>,
    /// The plan in the task's pull request.
    pub plan: Option<String>,
    pub state: TaskState,
    /// Means something only while the task is closed.
    pub closing: Closing,
    pub labels: Vec<String>,
    pub url: Option<String>,
    /// The provider's own id for it.
    pub handle: String,
    /// Its tracker links, and may close, any task whose key stands in a branch or a pull request.
    pub is_linked_by_key: bool,
    /// The provider's own links to tasks that come first.
    pub blocked_by: Vec<TaskId>,
    /// Open tasks of other repositories that come first.
    pub blocked_elsewhere: Vec<String>,
    pub parent: Option<TaskId>,
    pub children: Vec<TaskId>,
    pub open_children: Vec<TaskId>,
    /// The forge says that a merged pull request closed it.
    pub is_closed_by_merge: bool,
    /// It is closed only because its work is on the main branch, and its file does not say so yet.
    pub is_closed_by_history: bool,
    /// The open pull requests that would close it, whoever opened them.
    pub proposals: Vec<Proposal>,
    /// Whether a project board holds it.
    pub is_on_board: bool,
}

/// An open pull request that would close a task.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proposal {
    pub number: u64,
    pub url: String,
    /// Its branch, if that is on the remote to which wade pushes.
    pub branch: Option<String>,
}

impl Task {
    /// An open task with nothing in it.
    pub fn new(id: TaskId) -> Self {
        Self {
            id,
            title: String::new(),
            body: String::new(),
            comments: String::new(),
            checklists: String::new(),
            source: None,
            plan: None,
            state: TaskState::Open,
            closing: Closing::Landed,
            labels: Vec::new(),
            url: None,
            handle: String::new(),
            is_linked_by_key: false,
            blocked_by: Vec::new(),
            blocked_elsewhere: Vec::new(),
            parent: None,
            children: Vec::new(),
            open_children: Vec::new(),
            is_closed_by_merge: false,
            is_closed_by_history: false,
            proposals: Vec::new(),
            is_on_board: false,
        }
    }

    /// What an agent is asked to do: the body without wade's own blocks, the plan and the checklists.
    pub fn text(&self) -> String {
        match self.checklists.as_str() {
            "" => self.description(),
            checklists => format!("{}\n\n{checklists}", self.description()),
        }
    }

    fn description(&self) -> String {
        let own_words = |text: &str| blocks::strip(&text.replace("\r\n", "\n")).trim().to_owned();
        let body = own_words(&self.body);
        let plan = own_words(self.plan.as_deref().unwrap_or_default());
        // A draft that was opened without planning holds the body as its plan.
        if plan.is_empty() || plan == body { body } else { format!("{body}\n\n{plan}") }
    }

    /// The task as a file for an agent to read.
    pub fn as_document(&self) -> String {
        let url = self.url.as_ref().map(|url| format!("\nURL: {url}\n")).unwrap_or_default();
        format!("# Issue #{}: {}\n\n{}\n{url}", self.id, self.title, self.text())
    }

    /// Changes exactly when the work that is asked for does, so not when a box is ticked.
    pub fn digest(&self) -> Digest {
        Digest::of_parts([self.title.trim(), &outline::untick(&self.text())])
    }

    /// The line of the body at `offset`, as a message names it.
    pub(super) fn place_of(&self, offset: usize) -> String {
        let line = line_at(&self.body, offset);
        match &self.source {
            Some((path, first)) => format!("{}:{}", path.display(), first + line - 1),
            None => format!("task {}, line {line}", self.id),
        }
    }

    /// The `ENG` of `ENG-12`, if its tracker acts on such keys.
    pub(super) fn linking_project(&self) -> Option<&str> {
        let (project, _) = self.id.as_str().rsplit_once('-')?;
        self.is_linked_by_key.then_some(project)
    }

    /// An agent's text about it, made unable to act on its tracker.
    pub fn without_keys(&self, text: &str) -> String {
        self.linking_project()
            .map_or(text.to_owned(), |project| rich_text::without_keys(text, project))
    }

    pub fn has_label(&self, wanted: &str) -> bool {
        has_label(&self.labels, wanted)
    }

    pub fn is_marked_in_progress(&self) -> bool {
        self.labels.iter().any(|label| label == IN_PROGRESS)
    }

    /// Whether anything shows that someone has planned it.
    pub fn is_planned(&self) -> bool {
        self.plan.as_ref().is_some_and(|plan| plan.trim() != self.body.trim())
            || self.complexity().is_some()
            || self.is_marked_planned()
    }

    pub fn is_marked_planned(&self) -> bool {
        self.labels.iter().any(|label| label.starts_with("planned-by:"))
    }

    pub fn complexity(&self) -> Option<Complexity> {
        let labelled = self
            .labels
            .iter()
            .find_map(|label| Complexity::parse(label.to_lowercase().strip_prefix("complexity:")?));
        labelled.or_else(|| Complexity::parse(outline::section(&self.text(), "Complexity")?))
    }

    /// Refuses a task that no agent could work on.
    pub fn check_usable(&self) -> Result<()> {
        let (id, size) = (&self.id, self.title.len() + self.body.len());
        if size > MAX_TEXT {
            let message = format!(
                "task {id} has {} KiB of text, and the limit is {} KiB",
                size >> 10,
                MAX_TEXT >> 10
            );
            return Err(Error::usage(message)
                .hint("move logs and data into files, and name them in the task"));
        }
        if self.title.trim().is_empty() && self.text().is_empty() {
            return Err(Error::usage(format!("task {id} has no title and no text"))
                .hint("say what should be done"));
        }
        Ok(())
    }
}
