//! `pr`: one ready pull request for the branch, created or adopted.

use futures_util::join;
use wade_cache::Digest;

use super::push::Pushed;
use super::shared::{draft, marks, pull_text};
use crate::engine::{Act, Done, Label, Look, Need, NodeKind, Step, Todo};
use crate::error::{Error, Result};
use crate::forge::body::{self, Parts};
use crate::forge::{NewPull, Pull};
use crate::manifest_kind::ManifestKind;
use crate::markdown::blocks;
use crate::tasks::naming;
use crate::text;
use crate::web::repeatable;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pr {
    Ready,
    /// One that is ready already stays so.
    Draft,
}

impl Step for Pr {
    type In = Pushed;
    type Out = Pushed;
    type Work = NewPull;

    fn label(&self) -> Label {
        NodeKind::Pr.into()
    }

    async fn inspect(&self, look: &Look, pushed: &Pushed) -> Result<Need<Self>> {
        let (head, known) = (pushed.gated.head(), pushed.pull.as_deref());
        let wanted = self.wanted(look, pushed, known.map_or("", |pull| &pull.body))?;
        let manifest = ManifestKind::Pr
            .manifest()
            .with("branch", &head.branch)
            .with("commit", head.commit)
            .with("base", &wanted.base)
            .with("title", &wanted.title)
            .with("body", Digest::of(&wanted.body));
        let todo = Todo::new(manifest, wanted.clone()).assuming(pushed.clone());
        Ok(Need::Work(match known {
            Some(pull) if pull.is(&wanted) => todo.unless(Done::cached(pushed.clone())),
            Some(_) => todo.because("the pull request is out of date"),
            None => todo.because("the branch has no open pull request"),
        }))
    }

    async fn act(&self, act: &mut Act, pushed: &Pushed, wanted: NewPull) -> Result<Done<Self>> {
        let pull = self.bring_up_to_date(act, pushed, &wanted).await?;
        let comments = pushed.pull.as_ref().map(|known| known.comments.clone()).unwrap_or_default();
        let pull = Some(Pull { comments, ..pull }.into());
        Ok(Done::ran(Pushed { pull, ..pushed.clone() }).keeping(()))
    }

    async fn finish(&self, act: &mut Act, pushed: &Pushed, _: &mut Pushed) -> Result<()> {
        if !act.has_begun() {
            marks::finish(act, pushed.gated.head()).await;
        }
        Ok(())
    }
}

impl Pr {
    /// The task's labels change beside each write, so that one request carries both.
    async fn bring_up_to_date(self, act: &Act, pushed: &Pushed, wanted: &NewPull) -> Result<Pull> {
        let head = pushed.gated.head();
        let forge = head.batch.services.require_forge()?;
        let number = match &pushed.pull {
            Some(pull) => pull.number,
            None => match join!(forge.open_pull(&head.branch, wanted), marks::finish(act, head)).0?
            {
                pull if pull.is(wanted) => return Ok(pull),
                adopted => adopted.number,
            },
        };
        // Read again before each try: people edit the text while agents work, and a failed read must
        // never be taken for an empty one.
        repeatable(async || {
            let pull = forge.pull(number).await?;
            if !pull.is_open() {
                let gone = format!("pull request #{number} was closed or merged during the run");
                return Err(Error::failed(gone));
            }
            let wanted = self.wanted(act, pushed, &pull.body)?;
            join!(forge.change_pull(&pull, &wanted), marks::finish(act, head)).0
        })
        .await
    }

    /// The pull request that the task should have, given the text that it has now.
    fn wanted(self, look: &Look, pushed: &Pushed, present: &str) -> Result<NewPull> {
        let head = pushed.gated.head();
        let mut summary = pull_text::summary(look, head);
        if summary.is_none() && blocks::get(present, "summary").is_none() {
            summary = Some(head.task.title.clone());
        }
        let closes = !look.record().leaves_task_open;
        let parts = Parts {
            reference: draft::reference(&*head.batch.services.provider, &head.task, closes),
            summary: summary.as_deref(),
            review_status: &pull_text::review_status(look, pushed.gated.evidence())?,
            usage: &pull_text::usage(look)?,
        };
        let body = body::compose(present, &parts).map_err(|error| Error {
            message: format!("the pull request: {}", error.message),
            ..error
        })?;
        Ok(NewPull {
            title: text::start_of(&naming::subject(&head.task), 250),
            body,
            base: head.base.name.clone(),
            is_draft: self == Self::Draft && pushed.pull.as_ref().is_none_or(|pull| pull.is_draft),
        })
    }
}
