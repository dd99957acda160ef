//! Which review threads an agent gets to see, and what it answers.

use serde::Deserialize;
use wade_cache::{Digest, Receipt};

use crate::config::Bot;
use crate::engine::Look;
use crate::error::Result;
use crate::forge::{Comment, Feedback};
use crate::journal::Work;
use crate::manifest_kind::ManifestKind;
use crate::steps::values::Head;

/// An unresolved thread or a request for changes, with only its trusted comments.
pub struct Remark {
    pub id: String,
    pub place: String,
    pub comments: Vec<Comment>,
    /// Whether it can be answered and resolved. A review's own text cannot.
    pub is_thread: bool,
    /// Changes when someone other than wade adds to it or edits it.
    pub digest: Digest,
    answered: bool,
}

#[derive(Debug, Deserialize)]
pub struct Answer {
    pub id: String,
    #[serde(default)]
    pub reply: Option<String>,
    #[serde(default)]
    pub resolved: bool,
}

fn is_wade_s(comment: &Comment) -> bool {
    comment.body.trim_end().lines().last().is_some_and(|line| line.starts_with("<!-- wade:reply:"))
}

fn marker(digest: Digest) -> String {
    format!("reply:{digest:.16}")
}

impl Remark {
    /// Anyone can comment on a public pull request, and an unattended agent acts on what it reads.
    /// So it reads only members, collaborators and the configured bots.
    pub fn all(feedback: &Feedback, bots: &[Bot]) -> Vec<Self> {
        let is_trusted =
            |comment: &&Comment| comment.is_by_member || bots.iter().any(|bot| bot.wrote(comment));
        let remark = |id: &str, place: String, all: &[Comment], is_thread| {
            let comments: Vec<_> = all.iter().filter(is_trusted).cloned().collect();
            let digest = Digest::of_parts(
                comments.iter().filter(|it| !is_wade_s(it)).flat_map(|it| [&it.id, &it.body]),
            );
            // Among all of them, since an app's token replies as an outsider.
            let answered = all.iter().any(|comment| comment.has_marker(&marker(digest)));
            Self { id: id.to_owned(), place, comments, is_thread, digest, answered }
        };
        let threads = feedback
            .unresolved()
            .filter(|thread| thread.comments.first().is_some_and(|first| is_trusted(&first)));
        let threads =
            threads.map(|thread| remark(&thread.id, thread.place(), &thread.comments, true));
        let requests = feedback
            .change_requests()
            .into_iter()
            .map(|review| &review.text)
            .filter(|text| is_trusted(text) && !text.body.trim().is_empty());
        threads
            .chain(requests.map(|text| {
                remark(&text.id, "the whole change".into(), std::slice::from_ref(text), false)
            }))
            .collect()
    }

    /// Its name in a manifest.
    pub fn field(&self) -> String {
        format!("thread:{}", self.id)
    }

    /// The hidden marker of wade's reply to the thread as it stands.
    pub fn marker(&self) -> String {
        marker(self.digest)
    }

    /// Whether wade has replied to the thread as it stands, perhaps from another machine.
    pub fn is_answered(&self) -> bool {
        self.answered
    }

    /// The agent's work on the thread as it stands.
    pub fn work<'a>(&self, entries: &'a [(Receipt, Work)]) -> Option<&'a Work> {
        let digest = self.digest.to_string();
        entries
            .iter()
            .rfind(|(entry, _)| entry.manifest.get(&self.field()) == Some(&digest))
            .map(|(_, work)| work)
    }

    pub fn answer_in(&self, work: &Work) -> Option<Answer> {
        // A tool with no structured output ends its last message with the object.
        let in_text = || {
            work.reply.summary.match_indices('{').find_map(|(at, _)| {
                let object = serde_json::Deserializer::from_str(&work.reply.summary[at..])
                    .into_iter::<serde_json::Value>()
                    .next()?
                    .ok()?;
                object.get("threads").is_some().then_some(object)
            })
        };
        let object = work.reply.answer.clone().or_else(in_text)?;
        let answers = object["threads"]
            .as_array()?
            .iter()
            .filter_map(|answer| Answer::deserialize(answer).ok());
        answers.into_iter().find(|answer| answer.id == self.id && self.is_thread)
    }

    /// The thread as an agent reads it.
    pub fn text(&self) -> String {
        let said = self
            .comments
            .iter()
            .map(|comment| format!("{} wrote:\n{}", comment.login(), comment.body.trim()));
        format!("On {}\n\n{}", self.place, said.collect::<Vec<_>>().join("\n\n"))
    }
}

/// The journal's entries on threads whose work the branch holds.
pub fn addressed(look: &Look, head: &Head) -> Result<Vec<(Receipt, Work)>> {
    let journal = look.journal();
    let held = journal.held(ManifestKind::Address, look.repo(), head.base.commit, head.commit)?;
    Ok(held.into_iter().map(|(entry, work)| (entry.clone(), work)).collect())
}
