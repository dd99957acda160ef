//! `pr`: one ready pull request for the branch, created or adopted.

use futures_util::{join, try_join};
use wade_cache::Digest;

use super::push::Pushed;
use super::shared::{draft, marks, pull_text};
use super::values::Head;
use crate::engine::{Act, Done, Label, Look, Need, NodeKind, Step, Todo};
use crate::error::{Error, Result};
use crate::forge::body::{self, Parts};
use crate::forge::{NewPull, Pull};
use crate::manifest_kind::ManifestKind;
use crate::markdown::blocks;
use crate::tasks::{TaskId, naming};
use crate::text;
use crate::web::repeatable;

/// In the text of a draft that a person wants to stay one.
const KEPT_DRAFT: &str = "<!-- wade:draft -->";

/// What becomes of a draft. One that a person made of a ready pull request always stays.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pr {
    /// The draft that holds the task's plan becomes ready.
    Ready,
    /// The session's work is finished, whoever opened its draft.
    Finished,
    AsItIs,
    /// A new one is a draft too. One that is ready already stays so.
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
        let wanted = self.wanted(look, pushed, known)?;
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

    async fn finish(&self, act: &mut Act, _: &Pushed, pushed: &mut Pushed) -> Result<()> {
        let (head, Some(pull)) = (pushed.gated.head(), &pushed.pull) else { return Ok(()) };
        if !act.has_begun() {
            marks::finish(act, head).await;
        }
        if pull.is_draft && matches!(self, Self::Ready | Self::Finished) {
            act.warn(format!(
                "pull request #{} stays a draft until a person marks it ready",
                pull.number
            ));
        }
        if pull.title == title(head)? {
            act.update(|record| record.pull_title = Some(pull.title.clone()))?;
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
            let (pull, ()) = try_join!(forge.pull(number), marks::refuse_closed(head))?;
            if !pull.is_open() {
                let gone = format!("pull request #{number} was closed or merged during the run");
                return Err(Error::failed(gone));
            }
            let wanted = self.wanted(act, pushed, Some(&pull))?;
            join!(forge.change_pull(&pull, &wanted), marks::finish(act, head)).0
        })
        .await
    }

    /// The pull request that the task should have, given the one that it has now.
    fn wanted(self, look: &Look, pushed: &Pushed, pull: Option<&Pull>) -> Result<NewPull> {
        let (head, present) = (pushed.gated.head(), pull.map_or("", |pull| &pull.body));
        let is_kept = pull.is_some_and(|it| it.was_made_draft || it.body.contains(KEPT_DRAFT));
        let is_draft = match (self, pull) {
            (_, None) => self == Self::Draft,
            (_, Some(pull)) if !pull.is_draft => false,
            (Self::Ready, Some(_)) => is_kept || !is_wade_s_draft(present, head.id()),
            (Self::Finished, Some(pull)) => pull.was_made_draft,
            (Self::AsItIs | Self::Draft, Some(_)) => true,
        };
        let mut review_status = pull_text::review_status(look, pushed.gated.evidence())?;
        review_status += &format!("\n\n{}", head.footing()?.marker());
        if is_draft && (is_kept || self == Self::Draft) {
            review_status += &format!("\n{KEPT_DRAFT}");
        }
        let mut summary = pull_text::summary(look, head);
        if summary.is_none() && blocks::get(present, "summary").is_none() {
            summary = Some(head.task.title.clone());
        }
        let summary = summary.map(|summary| head.task.without_keys(&summary));
        let closes = !look.record().leaves_task_open;
        let parts = Parts {
            reference: draft::reference(&*head.batch.services.provider, &head.task, closes),
            summary: summary.as_deref(),
            review_status: &review_status,
            heard: &look.journal().heard_at_work(),
            usage: &pull_text::usage(look)?,
        };
        let body = body::compose(present, &parts).map_err(|error| Error {
            message: format!("the pull request: {}", error.message),
            ..error
        })?;
        let is_wade_s = |title: &String| {
            look.record().pull_title.as_ref() == Some(title)
                || *title == head.task.title
                || *title == naming::subject(&head.task)
        };
        let title = match pull {
            Some(pull) if !is_wade_s(&pull.title) => pull.title.clone(),
            _ => title(head)?,
        };
        Ok(NewPull { title, body, base: head.base.name.clone(), is_draft })
    }
}

fn title(head: &Head) -> Result<String> {
    Ok(text::start_of(&head.subject()?, 250))
}

/// Whether wade or wade-cli opened the draft that has this text.
fn is_wade_s_draft(body: &str, id: &TaskId) -> bool {
    blocks::get(body, "plan").is_some() || body.starts_with(&format!("Implements #{id}"))
}
