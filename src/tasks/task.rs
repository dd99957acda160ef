//! A task, whichever provider it comes from.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use wade_cache::Digest;

use super::{blocks, outline};
use crate::error::{Error, Result};

/// The most text that a task may have. No model's context holds more.
const MAX_TEXT: usize = 1 << 20;

/// The label of a task that an agent has started on and that is not ready yet.
pub const IN_PROGRESS: &str = "in-progress";

/// A task's id. It is safe as a file name and in a branch name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TaskId(String);

impl TaskId {
    pub fn as_str(&self) -> &str {
        &self.0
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskState {
    Open,
    InProgress,
    Closed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Complexity {
    Easy,
    Medium,
    Complex,
    VeryComplex,
}

impl Complexity {
    /// The tier that `text` starts with.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text
            .trim_start_matches(|c: char| !c.is_alphabetic())
            .to_lowercase()
            .replace([' ', '-'], "_");
        let tiers = [
            ("easy", Self::Easy),
            ("medium", Self::Medium),
            ("complex", Self::Complex),
            ("very_complex", Self::VeryComplex),
        ];
        tiers.into_iter().find_map(|(name, tier)| text.starts_with(name).then_some(tier))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Task {
    pub id: TaskId,
    pub title: String,
    /// Without comments.
    pub body: String,
    pub state: TaskState,
    pub labels: Vec<String>,
}

impl Task {
    /// What an agent is asked to do: the body without wade's own blocks.
    pub fn text(&self) -> String {
        blocks::strip(&self.body.replace("\r\n", "\n")).trim().to_owned()
    }

    /// Changes exactly when the work that is asked for does.
    pub fn digest(&self) -> Digest {
        Digest::of_parts([self.title.trim(), &self.text()])
    }

    pub fn is_marked_in_progress(&self) -> bool {
        self.labels.iter().any(|label| label == IN_PROGRESS)
    }

    pub fn complexity(&self) -> Option<Complexity> {
        let labelled = self
            .labels
            .iter()
            .find_map(|label| Complexity::parse(label.to_lowercase().strip_prefix("complexity:")?));
        labelled.or_else(|| Complexity::parse(outline::section(&self.body, "Complexity")?))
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
