//! What a forge must supply, and what is built on that once for all of them.

use std::rc::Rc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::{try_join, try_join_all};
use wade_cache::Digest;

use super::comment::post_once;
use super::{
    Author, Comment, FailedJob, Feedback, NewPull, Pull, PullState, Squash, Standing, Thread,
};
use crate::config::ForgeKind;
use crate::error::{Cause, Error, Result};
use crate::git::CommitId;
use crate::tasks::Provider;
use crate::web::{exactly_once, repeatable};

/// How long a forge may take to notice a push, and its checks to register.
pub const LAG: Duration = Duration::from_secs(15);

/// What the token may do in the repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Write,
    /// It can open pull requests from a fork, but not label or merge them.
    Propose,
    Read,
}

/// One repository on a forge.
///
/// Each `send_` method sends its write once, and fails with [`Cause::Transient`] if the reply was
/// lost. Callers use the methods on `dyn Forge` below, which look before they send again.
#[async_trait(?Send)]
pub trait Forge {
    /// The service, such as `GitHub`.
    fn name(&self) -> &'static str;

    fn kind(&self) -> ForgeKind;

    /// Such as `acme/demo on github.com`.
    fn repository(&self) -> String;

    /// The repository's issues, as tasks.
    fn issues(self: Rc<Self>, issue_label: &str) -> Box<dyn Provider>;

    async fn access(&self) -> Result<Access>;

    /// Fails if an agent's work could not be proposed. It is asked once, before any is paid.
    async fn check_writable(&self) -> Result<()> {
        if self.access().await? == Access::Read {
            return Err(Error::failed(format!("the token can only read {}", self.repository()))
                .hint("use one that may write code, issues and pull requests")
                .next("wade doctor"));
        }
        Ok(())
    }

    /// Whether the messages of a pull request's commits close issues, even if it is squashed.
    fn heeds_commit_messages(&self) -> bool {
        false
    }

    async fn pull(&self, number: u64) -> Result<Pull>;

    /// The open pull request of `branch` or, if it has none, its latest.
    async fn pull_of(&self, branch: &str) -> Result<Option<Pull>>;

    /// The same, with [`Pull::comments`] where they cost no further request.
    async fn pull_with_comments(&self, branch: &str) -> Result<Option<Pull>> {
        self.pull_of(branch).await
    }

    /// The open pull requests into `base` or, with none, those of wade's own remote.
    async fn open_pulls(&self, base: Option<&str>) -> Result<Vec<Pull>>;

    /// The whole conversation of a pull request.
    async fn comments(&self, number: u64) -> Result<Vec<Comment>>;

    /// Every thread, with every comment.
    async fn threads(&self, number: u64) -> Result<Vec<Thread>>;

    async fn thread_comments(&self, thread: &str) -> Result<Vec<Comment>>;

    /// Refuses an id that is not a review thread of this repository.
    async fn check_thread(&self, thread: &str) -> Result<()>;

    async fn feedback(&self, number: u64) -> Result<Feedback>;

    /// Everyone who has reviewed, commented on or reacted to the latest pull requests.
    async fn recent_participants(&self) -> Result<Vec<Author>>;

    async fn standing(&self, number: u64) -> Result<Standing>;

    /// The checks that [`Ci::failed`](super::Ci::failed) names, with what they have to say.
    async fn failed_jobs(&self, number: u64) -> Result<Vec<FailedJob>>;

    /// For each pull request, a value that changes with its state, head, checks, reviews and
    /// threads. A watch asks at every poll, so a forge should have a cheaper way than this.
    async fn pulses(&self, pulls: &[&Pull]) -> Result<Vec<Digest>> {
        let pulse = async |pull: &&Pull| {
            let all = try_join(self.standing(pull.number), self.feedback(pull.number)).await?;
            Ok(Digest::of(format!("{all:?}")))
        };
        try_join_all(pulls.iter().map(pulse)).await
    }

    /// Fails with [`Cause::NoDrafts`] where the repository cannot have the draft that is asked for.
    async fn send_pull(&self, branch: &str, new: &NewPull) -> Result<Pull>;

    /// Changes what differs between `pull` and `wanted`. A ready one is never made a draft.
    async fn send_change(&self, pull: &Pull, wanted: &NewPull) -> Result<()>;

    async fn send_comment(&self, pull: &Pull, text: &str) -> Result<()>;

    async fn send_reply(&self, thread: &str, text: &str) -> Result<()>;

    async fn send_resolve(&self, thread: &str) -> Result<()>;

    /// Fails with [`Cause::BaseMoved`] if the base moves under the merge.
    async fn send_squash(&self, pull: &Pull, head: CommitId, message: &Squash) -> Result<()>;

    /// Called only where the [`Standing`] says that there is a queue.
    async fn send_enqueue(&self, pull: &Pull, head: CommitId) -> Result<()> {
        let (name, number, head) = (self.name(), pull.number, head.short());
        Err(Error::failed(format!("{name} has no merge queue for #{number} at {head}")))
    }
}

impl dyn Forge + '_ {
    /// Opens a pull request for `branch`. If one turns out to be open already, that is returned.
    pub async fn open_pull(&self, branch: &str, new: &NewPull) -> Result<Pull> {
        let look = async || Ok(self.pull_of(branch).await?.filter(Pull::is_open));
        let open = async |new: &NewPull| exactly_once(|| self.send_pull(branch, new), look).await;
        match open(new).await {
            Err(error) if error.is(Cause::NoDrafts) => {
                open(&NewPull { is_draft: false, ..new.clone() }).await
            }
            result => result,
        }
    }

    /// Makes `pull`, as it was read just now, into `wanted`. Sent once.
    pub async fn change_pull(&self, pull: &Pull, wanted: &NewPull) -> Result<Pull> {
        self.send_change(pull, wanted).await?;
        let NewPull { title, body, base, is_draft } = wanted.clone();
        Ok(Pull { title, body, base, is_draft: is_draft && pull.is_draft, ..pull.clone() })
    }

    /// Applies `edit` to the text that a pull request has now, which is read again for each try.
    pub async fn edit_body(
        &self,
        number: u64,
        edit: impl Fn(&str) -> Result<String>,
    ) -> Result<Pull> {
        repeatable(async || {
            let pull = self.pull(number).await?;
            self.change_pull(&pull, &NewPull { body: edit(&pull.body)?, ..pull.as_new() }).await
        })
        .await
    }

    pub async fn retarget(&self, pull: &Pull, base: &str) -> Result<()> {
        let wanted = NewPull { base: base.into(), ..pull.as_new() };
        repeatable(|| self.send_change(pull, &wanted)).await
    }

    /// Posts a comment that ends in a hidden `marker`.
    pub async fn comment(&self, pull: &Pull, text: &str, marker: &str) -> Result<()> {
        let send = async |text: &str| self.send_comment(pull, text).await;
        post_once(text, marker, send, || self.comments(pull.number)).await
    }

    /// Adds a comment that ends in a hidden `marker` to a thread.
    pub async fn reply(&self, thread: &str, text: &str, marker: &str) -> Result<()> {
        let send = async |text: &str| self.send_reply(thread, text).await;
        post_once(text, marker, send, || self.thread_comments(thread)).await
    }

    pub async fn resolve(&self, thread: &str) -> Result<()> {
        repeatable(|| self.send_resolve(thread)).await
    }

    /// Squashes the pull request, but only if its head is still `head`.
    pub async fn squash(&self, pull: &Pull, head: CommitId, message: &Squash) -> Result<()> {
        let look = async || {
            let now = self.pull(pull.number).await?;
            Ok((now.state == PullState::Merged).then_some(()))
        };
        exactly_once(|| self.send_squash(pull, head, message), look).await
    }

    /// Puts the pull request in the merge queue, but only if its head is still `head`.
    pub async fn enqueue(&self, pull: &Pull, head: CommitId) -> Result<()> {
        let look = async || {
            let now = self.standing(pull.number).await?;
            Ok((now.is_queued || now.state == PullState::Merged).then_some(()))
        };
        exactly_once(|| self.send_enqueue(pull, head), look).await
    }
}
