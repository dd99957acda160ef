//! The last look before an agent that writes is paid: whether the task is still this clone's, and
//! what people have said.

use futures_util::try_join;
use serde_json::Value;
use wade_cache::Digest;

use crate::agents::Role;
use crate::engine::Look;
use crate::error::{Error, Result};
use crate::steps::shared::marks;
use crate::steps::shared::question::{self, Question};
use crate::steps::shared::talk::{Place, Said, Talk};
use crate::steps::values::Head;

pub struct Briefing {
    /// For the prompt.
    pub comments: Value,
    /// What finished work will have dealt with.
    pub heard: Vec<Digest>,
    /// All that the agent is told, which is then no answer to a question of its own.
    pub told: Vec<Digest>,
}

/// Claims the task. Its agent may have waited long for a slot, while another clone did the work.
/// What people have said is read in the same moment, for [`read`].
pub async fn claim(look: &Look, head: &Head) -> Result<Talk> {
    let (claims, id) = (&head.batch.claims, head.id());
    claims.take(id).await?;
    let has_moved = claims.has_moved(id, &head.branch, head.pushed()?);
    let (has_moved, (), talk) =
        try_join!(has_moved, marks::refuse_closed(head), Talk::of(look, head))?;
    if has_moved {
        return Err(Error::blocked("someone has pushed to its branch since this run began"));
    }
    Ok(talk)
}

/// `hears` is what the agent gets in its role's own part of the prompt.
pub fn read(
    look: &Look,
    head: &Head,
    talk: &Talk,
    role: Role,
    hears: &[Digest],
) -> Result<Briefing> {
    let (journal, question) = (look.journal(), Question::last(look));
    if role == Role::Implement && journal.last_work().is_none() && !look.run.options.take_over {
        question::check_none_posted(&head.task, talk)?;
    }
    let earlier = journal.heard_at_work();
    let is_taken_in = |said: &&Said| {
        let is_answer = question.as_ref().is_some_and(|it| !it.work.heard.contains(&said.digest));
        let is_its_own = role == Role::Implement || said.place == Place::Hint || is_answer;
        is_its_own && !earlier.contains(&said.digest) && !hears.contains(&said.digest)
    };
    let taken_in = talk.said.iter().filter(is_taken_in).map(|said| said.digest);
    Ok(Briefing {
        comments: talk.shown(hears),
        heard: taken_in.chain(hears.iter().copied()).collect(),
        told: talk.digests(),
    })
}
