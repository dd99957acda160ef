//! What people have said to a task's agents: on the task, on its pull request, and in a hint.

use futures_util::future::try_join;
use serde_json::{Value, json};
use wade_cache::Digest;

use crate::comment::{AuthorKind, Comment};
use crate::config::Bot;
use crate::engine::Look;
use crate::error::Result;
use crate::forge::{Pull, bots};
use crate::services::Services;
use crate::state::GATE_LANE;
use crate::steps::values::Head;
use crate::tasks::Task;
use crate::text;

/// The most of one comment, and of all, that goes into a prompt. The newest go first.
const MAX_COMMENT: usize = 16 << 10;
const MAX_TALK: usize = 128 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Task,
    Pull,
    Hint,
}

/// Something that an agent should know of.
#[derive(Clone)]
pub struct Said {
    pub place: Place,
    pub comment: Comment,
    /// Changes when a person edits it.
    pub digest: Digest,
}

pub struct Talk {
    /// Without wade's own words, and without strangers'.
    pub said: Vec<Said>,
    /// Every comment, whoever wrote it.
    pub on_task: Vec<Comment>,
    pub on_pull: Vec<Comment>,
}

impl Said {
    pub fn new(place: Place, comment: &Comment) -> Self {
        // A bot edits its comment at every push.
        let is_bot = comment.author.as_ref().is_some_and(|it| it.kind == AuthorKind::App);
        let body = if is_bot { "" } else { &comment.body };
        Self { place, digest: Digest::of_parts([&comment.id, body]), comment: comment.clone() }
    }

    pub fn hint(look: &Look) -> Option<Self> {
        let body = look.run.options.hint.as_ref()?.trim().to_owned();
        let comment = Comment { id: "hint".into(), body, is_by_member: true, ..Comment::default() };
        Some(Self::new(Place::Hint, &comment))
    }

    fn shown(&self) -> Value {
        let (login, text) =
            (self.comment.login(), text::start_of(self.comment.words(), MAX_COMMENT));
        let source = match self.place {
            Place::Task => format!("On the task, {login} wrote"),
            Place::Pull => format!("On the pull request, {login} wrote"),
            Place::Hint => "The person who started this run says".to_owned(),
        };
        json!({"source": source, "text": text})
    }
}

/// Whether a comment outside any thread is meant for the agent. Anyone can comment in public, and
/// an unattended agent acts on what it reads.
pub fn is_for_agent(comment: &Comment, bots: &[Bot]) -> bool {
    let words = comment.words();
    let is_trusted =
        comment.is_by_member || bots.iter().any(|bot| !bot.is_usual() && bot.wrote(comment));
    let is_for_bot = bots.iter().any(|bot| words.eq_ignore_ascii_case(bot.trigger.trim()));
    is_trusted && !comment.is_wade_s() && !comment.is_hidden && !words.is_empty() && !is_for_bot
}

impl Talk {
    pub fn new(look: &Look, on_task: Vec<Comment>, on_pull: Vec<Comment>) -> Self {
        let bots = bots::all(&look.config().bot_review);
        let mut said = Vec::new();
        for (place, comments) in [(Place::Task, &on_task), (Place::Pull, &on_pull)] {
            let meant = comments.iter().filter(|comment| is_for_agent(comment, &bots));
            said.extend(meant.map(|comment| Said::new(place, comment)));
        }
        said.extend(Said::hint(look));
        Self { said, on_task, on_pull }
    }

    pub async fn read(
        look: &Look,
        services: &Services,
        task: &Task,
        pull: Option<&Pull>,
    ) -> Result<Self> {
        let on_pull = async {
            match (&services.forge, pull) {
                (Some(forge), Some(pull)) => forge.comments(pull.number).await,
                _ => Ok(Vec::new()),
            }
        };
        let (on_task, on_pull) = try_join(services.provider.comments(task), on_pull).await?;
        Ok(Self::new(look, on_task, on_pull))
    }

    pub async fn of(look: &Look, head: &Head) -> Result<Self> {
        if head.id().as_str() == GATE_LANE {
            return Ok(Self::new(look, Vec::new(), Vec::new()));
        }
        Self::read(look, &head.batch.services, &head.task, head.open_pull()).await
    }

    pub fn digests(&self) -> Vec<Digest> {
        self.said.iter().map(|said| said.digest).collect()
    }

    /// For a prompt, but for those that it has in another place.
    pub fn shown(&self, elsewhere: &[Digest]) -> Value {
        let mut room = MAX_TALK;
        let fits = |said: &&Said| {
            room = room.saturating_sub(said.comment.body.len().min(MAX_COMMENT));
            room > 0
        };
        let newest_first = self.said.iter().rev().filter(|said| !elsewhere.contains(&said.digest));
        let mut shown: Vec<_> = newest_first.take_while(fits).map(Said::shown).collect();
        shown.reverse();
        shown.into()
    }
}
