//! Which threads, reviews and comments an agent gets to see, and what it answers.

use serde::Deserialize;
use wade_cache::{Digest, Receipt};

use super::talk::{self, Place, Said};
use crate::config::Bot;
use crate::forge::{Comment, Feedback, Review, ReviewState};
use crate::journal::Work;

/// An unresolved thread with only its trusted comments, the text of a review, or a comment.
pub struct Remark {
    pub id: String,
    pub place: String,
    pub comments: Vec<Comment>,
    /// Whether it can be resolved.
    pub is_thread: bool,
    /// Whether its reply goes to the task, and not to the pull request.
    pub is_on_task: bool,
    /// Whether its last word is a person's, and not a bot's.
    pub is_by_person: bool,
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

fn marker(digest: Digest) -> String {
    format!("reply:{digest:.16}")
}

/// The reviews whose text asks for something. An approval's does not, and it settles what its
/// author wrote before. Of the usual bots, only a standing request for changes counts.
fn reviews<'a>(feedback: &'a Feedback, bots: &[Bot]) -> Vec<&'a Review> {
    let (requests, mut asking) = (feedback.change_requests(), Vec::<&Review>::new());
    for review in &feedback.reviews {
        let text = &review.text;
        let is_request =
            requests.iter().any(|it| it.text.id == text.id) && !text.words().is_empty();
        let is_meant = talk::is_for_agent(text, bots)
            || (is_request && bots.iter().any(|bot| bot.wrote(text)));
        match review.state {
            ReviewState::Approved => asking.retain(|earlier| earlier.text.login() != text.login()),
            ReviewState::Commented | ReviewState::ChangesRequested if is_meant => {
                asking.push(review)
            }
            _ => {}
        }
    }
    asking
}

impl Remark {
    /// The threads and reviews. Anyone can comment on a public pull request, and an unattended
    /// agent acts on what it reads. So it reads only people who may push, and the configured bots.
    pub fn all(feedback: &Feedback, bots: &[Bot]) -> Vec<Self> {
        let is_trusted =
            |comment: &&Comment| comment.is_by_member || bots.iter().any(|bot| bot.wrote(comment));
        let remark = |id: &str, place: String, own: &[Comment], replies: &[Comment], is_thread| {
            let comments: Vec<_> = own.iter().filter(is_trusted).cloned().collect();
            let of_others = || comments.iter().filter(|it| !it.is_wade_s());
            let digest = Digest::of_parts(of_others().flat_map(|it| [&it.id, &it.body]));
            let is_by_person = of_others().next_back().is_some_and(|last| last.is_by_member);
            let answered = replies.iter().any(|comment| comment.has_marker(&marker(digest)));
            let id = id.to_owned();
            Self {
                id,
                place,
                comments,
                is_thread,
                is_on_task: false,
                is_by_person,
                digest,
                answered,
            }
        };
        let threads = feedback
            .unresolved()
            .filter(|thread| thread.comments.first().is_some_and(|first| is_trusted(&first)))
            .map(|it| remark(&it.id, it.place(), &it.comments, &it.comments, true));
        let reviews = reviews(feedback, bots).into_iter().map(|Review { text, .. }| {
            let own = std::slice::from_ref(text);
            remark(&text.id, "the whole change".into(), own, &feedback.comments, false)
        });
        threads.chain(reviews).collect()
    }

    /// A comment of `conversation`.
    pub fn of(said: &Said, conversation: &[Comment]) -> Self {
        let is_on_task = said.place == Place::Task;
        Self {
            id: said.comment.id.clone(),
            place: if is_on_task { "the task" } else { "the pull request" }.into(),
            comments: vec![said.comment.clone()],
            is_thread: false,
            is_on_task,
            is_by_person: said.comment.is_by_member,
            digest: said.digest,
            answered: conversation.iter().any(|it| it.has_marker(&marker(said.digest))),
        }
    }

    /// Its name in a manifest.
    pub fn field(&self) -> String {
        format!("thread:{}", self.id)
    }

    /// The hidden marker of wade's reply to it as it stands.
    pub fn marker(&self) -> String {
        marker(self.digest)
    }

    /// Whether wade has replied to it as it stands, perhaps from another machine.
    pub fn is_answered(&self) -> bool {
        self.answered
    }

    /// The agent's work on it as it stands.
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
        let answers = object["threads"].as_array()?.iter();
        answers.filter_map(|it| Answer::deserialize(it).ok()).find(|answer| answer.id == self.id)
    }

    /// As an agent reads it.
    pub fn text(&self) -> String {
        let said = self.comments.iter().map(|it| format!("{} wrote:\n{}", it.login(), it.words()));
        format!("On {}\n\n{}", self.place, said.collect::<Vec<_>>().join("\n\n"))
    }
}
