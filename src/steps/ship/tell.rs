//! `task:tell`: lets people know how a task has ended, once: on the forge, and through their hook.

use std::rc::Rc;
use std::time::Duration;

use serde_json::json;
use wade_cache::{Digest, Manifest, Receipt};

use super::failure;
use crate::engine::{Act, Done, Label, Look, Need, NodeKind, Step, Todo};
use crate::error::{Awaited, Cause, Error, Kind, Result};
use crate::forge::{Pull, inert};
use crate::manifest_kind::ManifestKind;
use crate::process::{Launch, Nature};
use crate::steps::shared::agenda::Agenda;
use crate::steps::shared::talk::Talk;
use crate::steps::values::{Batch, Located};
use crate::tasks::TaskState;
use crate::{files, secrets, text};

const HOOK_TIMEOUT: Duration = Duration::from_secs(60);

pub struct Tell {
    pub batch: Rc<Batch>,
    pub located: Located,
    /// Nobody reads the run's own output, so a failure is posted and stands.
    pub posts: bool,
}

/// What there is to tell.
pub struct News {
    event: &'static str,
    message: String,
    /// The same for the same event, whichever run comes upon it.
    manifest: Manifest,
}

impl Step for Tell {
    /// What stopped the task, and what people had said when its work began.
    type In = (Option<Error>, Option<Digest>);
    type Out = ();
    type Work = News;

    fn label(&self) -> Label {
        NodeKind::Task.named("tell")
    }

    async fn inspect(&self, look: &Look, (error, _): &Self::In) -> Result<Need<Self>> {
        let Some(news) = self.news(look, error.as_ref())? else {
            return Ok(Done::skipped(()).into());
        };
        let has_hook = look.config().hooks.notify.is_some() && !look.journal().has(&news.manifest);
        let is_posted = self.posts && news.event == "failed";
        if !has_hook && !is_posted {
            return Ok(Done::skipped(()).into());
        }
        Ok(Todo::new(news.manifest.clone(), news).because("the task has ended").into())
    }

    /// The task has ended as it has, so what goes wrong here is a warning.
    async fn act(
        &self,
        act: &mut Act,
        (error, words): &Self::In,
        news: News,
    ) -> Result<Done<Self>> {
        if let Some(error) = error
            && self.posts
            && news.event == "failed"
            && let Err(cause) = self.post_failure(act, error, *words).await
        {
            act.warn(format!("its failure could not be posted: {}", cause.message));
        }
        if let Err(cause) = self.notify(act, news).await {
            act.warn(cause.message);
        }
        Ok(Done::ran(()))
    }
}

impl Tell {
    fn news(&self, look: &Look, error: Option<&Error>) -> Result<Option<News>> {
        let task = &self.located.task;
        let has_landed = look.report(|report| matches!(report.result, "merged" | "landed"));
        let (event, message) = match error {
            None if has_landed => ("landed", format!("{} has landed", task.title)),
            None => return Ok(None),
            Some(error) if error.is(Cause::Parent) || error.is_outage() => return Ok(None),
            Some(_) if task.state == TaskState::Closed => return Ok(None),
            Some(error) => match error.kind {
                Kind::Waiting(Awaited::Answer) => ("question", error.message.clone()),
                Kind::Waiting(_) => ("waiting", error.message.clone()),
                Kind::Failed => ("failed", error.message.clone()),
                _ => return Ok(None),
            },
        };
        // A wait is one event for as long as it is for the same thing, in whatever words.
        let about = match error.and_then(Error::awaited) {
            Some(awaited) if awaited != Awaited::Answer => awaited.to_string(),
            _ if error.is_none() => String::new(),
            _ => Digest::of(&message).to_string(),
        };
        let mut manifest =
            ManifestKind::Notified.manifest().with("event", event).with("about", about);
        manifest =
            manifest.with_all(look.journal().last_work().map(|entry| ("after", entry.created_ms)));
        Ok(Some(News { event, message, manifest }))
    }

    /// Only the message goes out. What a check printed may be the very thing that it refused.
    async fn post_failure(&self, act: &Act, error: &Error, words: Option<Digest>) -> Result<()> {
        let (services, task) = (&self.batch.services, &self.located.task);
        let pull = match &services.forge {
            Some(forge) => forge.pull_of(&self.located.branch).await?.filter(Pull::is_open),
            None => None,
        };
        if error.is(Cause::Agent) {
            let words = match words {
                Some(words) => words,
                None => Agenda::read(act, services, task, pull.as_ref()).await?.words(act),
            };
            failure::note(act, &self.batch, &self.located, words, error)?;
        }
        if error.is(Cause::Declined) {
            return Ok(());
        }
        let talk = Talk::read(act, services, task, pull.as_ref()).await?;
        let after = act.journal().last_work().map(|entry| entry.created_ms);
        let marker = format!("failure:{:.16}", Digest::of(format!("{} {after:?}", error.message)));
        if talk.on_task.iter().chain(&talk.on_pull).any(|comment| comment.has_marker(&marker)) {
            return Ok(());
        }
        let next = error.next.clone().unwrap_or(format!("wade run implement {}", task.id));
        let text = format!(
            "**wade has stopped:** {}.\n\nA comment here has it try again, and so does `{next}`.",
            text::start_of(&error.message, 2000),
        );
        let worktree = act.record().worktree.display().to_string();
        let text = text
            .replace(&worktree, "<worktree>")
            .replace(&*act.repo().main.root.to_string_lossy(), ".");
        match (&services.forge, &pull) {
            (Some(forge), Some(pull)) => forge.comment(pull, &inert(&text), &marker).await,
            _ => services.provider.post(task, &inert(&text), &marker).await,
        }
    }

    /// An event that the hook fails on is given to it again by the next run.
    async fn notify(&self, act: &mut Act, news: News) -> Result<()> {
        let (root, task) = (act.repo().main.root.clone(), &self.located.task);
        let Some(hook) = act.config().hooks.notify.clone() else { return Ok(()) };
        if act.journal().has(&news.manifest) {
            return Ok(());
        }
        let mut url = task.url.clone();
        if news.event != "question" {
            url = act.report(|report| Some(report.pr.as_ref()?.url.clone())).or(url);
        }
        let message = secrets::mask(&news.message);
        let event = json!({"event": news.event, "task": task.id, "message": message, "url": url});
        let launch = Launch::new(files::resolve(&root, &hook), &root, Nature::Script);
        let launch =
            launch.stdin(format!("{event}\n")).timeout(HOOK_TIMEOUT).cancelled_by(act.cancel());
        match launch.log(&mut act.log).await? {
            exit if exit.success() => act.append(Receipt::new(news.manifest, ())),
            exit => Err(Error::failed(format!("the notify hook `{}` {exit}", hook.display()))),
        }
    }
}
