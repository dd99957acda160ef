//! `pr:threads`: answers each remark once, after the work on it has been pushed.

use futures_util::future::join_all;
use wade_cache::{Manifest, Receipt};

use super::address::Addressed;
use super::push::Pushed;
use super::shared::agenda::{self, Agenda, Rounds};
use super::shared::threads::Remark;
use crate::engine::{Act, Done, Label, Look, Need, NodeKind, Step, Todo};
use crate::error::Result;
use crate::forge::inert;
use crate::journal::Work;
use crate::manifest_kind::ManifestKind;
use crate::text;

const MAX_REPLY: usize = 16 << 10;

pub struct Reply;

pub struct Answer {
    /// The remark's position on the agenda.
    remark: usize,
    text: Option<String>,
    /// The manifest that records it, if the thread is to be resolved.
    resolves: Option<Manifest>,
}

/// What the agents of `rounds` have answered, and has not been sent.
pub fn due(look: &Look, agenda: &Agenda, rounds: &Rounds) -> Result<Vec<Answer>> {
    let mut due = Vec::new();
    for (at, remark) in agenda.remarks.iter().enumerate() {
        let Some(work) = remark.work(rounds) else { continue };
        let answer = remark.answer_in(work);
        let is_settled = remark.is_thread && answer.as_ref().is_some_and(|it| it.resolved);
        let mut text = answer.and_then(|it| it.reply).filter(|it| !it.trim().is_empty());
        if !remark.is_thread {
            text = Some(in_conversation(remark, text, work));
        }
        if remark.is_answered() {
            text = None;
        }
        // With a receipt, the thread is open because a person has opened it again.
        let manifest = ManifestKind::Reply.manifest().with(remark.field(), remark.digest);
        let resolves = is_settled && look.project().receipt(&manifest)?.is_none();
        if text.is_some() || resolves {
            due.push(Answer { remark: at, text, resolves: resolves.then_some(manifest) });
        }
    }
    Ok(due)
}

/// A conversation has no threads, so a reply quotes what it answers. Nobody is left without one.
fn in_conversation(remark: &Remark, reply: Option<String>, work: &Work) -> String {
    let words = remark.comments.first().map_or("", |comment| comment.words());
    let quote = text::start_of(words.lines().next().unwrap_or_default(), 200);
    let reply = reply.unwrap_or_else(|| {
        let did = if work.from == work.to { "changed nothing" } else { "pushed a change" };
        format!("The agent read this and {did}.\n\n{}", work.reply.summary)
    });
    format!("> {quote}\n\n{reply}")
}

impl Step for Reply {
    type In = (Pushed, Addressed);
    type Out = Pushed;
    type Work = Vec<Answer>;

    fn label(&self) -> Label {
        NodeKind::Pr.named("threads")
    }

    async fn inspect(&self, look: &Look, (pushed, addressed): &Self::In) -> Result<Need<Self>> {
        let (head, agenda) = (pushed.gated.head(), &addressed.agenda);
        let due = due(look, agenda, &agenda::rounds(look, head.base.commit, head.commit)?)?;
        let remarks = || due.iter().map(|answer| &agenda.remarks[answer.remark]);
        let manifest =
            ManifestKind::Reply.manifest().with_all(remarks().map(|it| (&it.id, it.marker())));
        if due.is_empty() {
            return Ok(Done::cached(pushed.clone()).keyed(manifest).into());
        }
        if remarks().any(|remark| remark.is_thread) {
            agenda.check_no_review_is_pending()?;
        }
        let why = format!("{} to answer", text::count(due.len(), "thread"));
        Ok(Todo::new(manifest, due).because(why).assuming(pushed.clone()).into())
    }

    async fn act(&self, act: &mut Act, input: &Self::In, due: Vec<Answer>) -> Result<Done<Self>> {
        let ((pushed, addressed), head) = (input, input.0.gated.head());
        let services = &head.batch.services;
        let send = async |Answer { remark, text, resolves }| {
            let remark: &Remark = &addressed.agenda.remarks[remark];
            if let Some(text) = text {
                let (text, marker) = (inert(&text::start_of(&text, MAX_REPLY)), remark.marker());
                if remark.is_on_task {
                    services.provider.post(&head.task, &text, &marker).await?;
                } else if remark.is_thread {
                    services.require_forge()?.reply(&remark.id, &text, &marker).await?;
                } else {
                    services
                        .require_forge()?
                        .comment(head.require_open_pull()?, &text, &marker)
                        .await?;
                }
            }
            let Some(manifest) = resolves else { return Ok(()) };
            services.require_forge()?.resolve(&remark.id).await?;
            act.project().keep(&Receipt::new(manifest, ()))
        };
        join_all(due.into_iter().map(send)).await.into_iter().collect::<Result<()>>()?;
        Ok(Done::ran(pushed.clone()))
    }
}
