//! An agent's question, or its reasons for declining: told on the task once, and the task's end
//! until a person speaks.

use wade_cache::{Digest, Receipt};

use super::talk::{Place, Talk};
use crate::agents::Stop;
use crate::comment::Comment;
use crate::engine::Look;
use crate::error::{Awaited, Cause, Error, Result};
use crate::forge::inert;
use crate::journal::Work;
use crate::tasks::{Provider, Task};
use crate::text;

const MAX_TEXT: usize = 8 << 10;
const ASKS: &str = "**The agent has a question.** A comment here answers it.";
const DECLINES: &str =
    "**The agent declined this task.** A comment here, or an edit, has it try again.";

/// A journal's entry for an agent that stopped to hear from a person.
pub struct Question {
    pub stop: Stop,
    pub work: Work,
    /// The digest of the task's text at the time.
    task: String,
}

/// The start of the marker of a question about the task's text as it is now.
fn marker_start(stop: &Stop, task: &Task) -> String {
    let kind = match stop {
        Stop::Question(_) => "question",
        Stop::Declined(_) => "declined",
    };
    format!("{kind}:{:.8}:", task.digest())
}

fn error(stop: &Stop, task: &Task) -> Error {
    let answer = format!("wade run implement {} --hint '…'", task.id);
    let error = match stop {
        Stop::Question(words) => Error::waiting(
            Awaited::Answer,
            format!("the agent asks: {}", text::start_of(words, MAX_TEXT)),
        )
        .hint("answer with a comment on the task, or with a hint"),
        Stop::Declined(words) => {
            Error::failed(format!("the agent declined: {}", text::start_of(words, MAX_TEXT)))
                .hint("edit the task, comment on it, or give a hint")
                .cause(Cause::Declined)
        }
    };
    error.next(answer)
}

impl Question {
    fn of(entry: &Receipt) -> Option<Self> {
        let work = Work::of(entry)?;
        Some(Self { stop: work.reply.stop()?, work, task: entry.manifest.get("task")?.to_owned() })
    }

    /// The one after which no agent has finished.
    pub fn last(look: &Look) -> Option<Self> {
        Self::of(look.journal().question()?)
    }

    pub fn is_about(&self, task: &Task) -> bool {
        self.task == task.digest().to_string()
    }

    /// Whether a person has said something that the agent had not heard when it asked.
    pub fn is_answered(&self, talk: &Talk) -> bool {
        talk.said.iter().any(|it| it.comment.is_by_member && !self.work.heard.contains(&it.digest))
    }

    /// The same words after an answer are another question.
    fn marker(&self, task: &Task) -> String {
        let words = self.stop.words().to_owned();
        let heard = self.work.heard.iter().map(Digest::to_string);
        format!("{}{:.12}", marker_start(&self.stop, task), Digest::of_parts(heard.chain([words])))
    }

    pub fn is_posted(&self, task: &Task, talk: &Talk) -> bool {
        let marker = self.marker(task);
        talk.on_task.iter().any(|comment| comment.has_marker(&marker))
    }

    pub async fn post(&self, provider: &dyn Provider, task: &Task) -> Result<()> {
        let (lead, words) = match &self.stop {
            Stop::Question(words) => (ASKS, words),
            Stop::Declined(words) => (DECLINES, words),
        };
        let text = format!("{lead}\n\n{}", inert(&text::start_of(words, MAX_TEXT)));
        provider.post(task, &text, &self.marker(task)).await
    }

    pub fn error(&self, task: &Task) -> Error {
        error(&self.stop, task)
    }
}

/// The question that was last posted about the task's text, if no person has spoken since.
pub fn posted(task: &Task, comments: &[Comment]) -> Option<Stop> {
    let is_answer =
        |comment: &Comment| comment.is_by_member && !comment.is_wade_s() && !comment.is_hidden;
    comments.iter().rev().take_while(|comment| !is_answer(comment)).find_map(|comment| {
        let words = comment.words().split_once('\n')?.1.trim();
        let stops = [Stop::Question(words.into()), Stop::Declined(words.into())];
        let marker = comment.marker()?;
        stops.into_iter().find(|stop| marker.starts_with(&marker_start(stop, task)))
    })
}

/// Fails while a question that another clone's agent asked is open.
pub fn check_none_posted(task: &Task, talk: &Talk) -> Result<()> {
    let has_hint = talk.said.iter().any(|said| said.place == Place::Hint);
    match posted(task, &talk.on_task) {
        Some(stop) if !has_hint => Err(error(&stop, task)),
        _ => Ok(()),
    }
}
