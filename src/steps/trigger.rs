//! `trigger`: asks each review bot once for each commit, whichever machine pushed it.

use std::rc::Rc;

use futures_util::future::join_all;

use crate::config::Bot;
use crate::engine::{Act, Done, Label, Look, Need, NodeKind, Reported, Step, Todo};
use crate::error::Result;
use crate::forge::{Comment, Forge, Pull, unique_marker};
use crate::git::CommitId;
use crate::manifest_kind::ManifestKind;
use crate::text;

pub struct Trigger {
    pub forge: Rc<dyn Forge>,
    pub bots: Vec<Bot>,
}

#[derive(Clone)]
pub struct Request {
    /// `None` only where a dry run has not opened it.
    pub pull: Option<Rc<Pull>>,
    pub commit: CommitId,
    /// This run has pushed the commit, so nobody can have asked about it.
    pub is_new: bool,
}

/// Each bot that was asked, by name, and how that went.
#[derive(Clone, Default)]
pub struct Asked(pub Vec<(String, Result<()>)>);

impl Reported for Asked {}

impl Step for Trigger {
    type In = Request;
    type Out = Asked;
    type Work = Vec<Bot>;

    fn label(&self) -> Label {
        NodeKind::Trigger.into()
    }

    async fn inspect(&self, _: &Look, request: &Request) -> Result<Need<Self>> {
        let words = self.bots.iter().map(|bot| (format!("bot:{}", bot.name), &bot.trigger));
        let manifest = ManifestKind::Trigger.manifest().with("commit", request.commit);
        let mut due = self.bots.clone();
        let mut drop_asked = |comments: &[Comment]| {
            due.retain(|bot| !comments.iter().any(|it| bot.is_asked_by(it, request.commit)));
            due.is_empty()
        };
        // A bot may have been asked since the run began, or further up than was read then.
        if let Some(pull) = &request.pull
            && !drop_asked(&pull.comments)
            && !request.is_new
        {
            drop_asked(&self.forge.comments(pull.number).await?);
        }
        let names = text::list(due.iter().map(|bot| &bot.name));
        let all = self.bots.iter().map(|bot| (bot.name.clone(), Ok(()))).collect();
        let todo = Todo::new(manifest.with_all(words), due.clone()).assuming(Asked(all));
        if due.is_empty() {
            return Ok(todo.unless(Done::cached(Asked::default())).into());
        }
        Ok(todo.because(format!("{names} has not been asked about this commit")).into())
    }

    async fn act(&self, act: &mut Act, request: &Request, due: Vec<Bot>) -> Result<Done<Self>> {
        let pull = request.pull.as_ref().expect("the trigger follows the pull request");
        let ask = async |bot: &Bot| {
            let mut marker = bot.marker(request.commit);
            if act.is_redo {
                marker = unique_marker(&marker);
            }
            (bot.name.clone(), self.forge.comment(pull, &bot.trigger, &marker).await)
        };
        let bots = if act.is_redo { &self.bots } else { &due };
        let results = join_all(bots.iter().map(ask)).await;
        Ok(match results.iter().find_map(|(_, result)| result.clone().err()) {
            Some(error) => Done::failed(Asked(results), error.message),
            None => Done::ran(Asked(results)),
        })
    }
}
