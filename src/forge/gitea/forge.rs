//! Gitea's answer to each thing that wade asks of a forge.

use std::rc::Rc;

use async_trait::async_trait;
use futures_util::future::try_join_all;
use wade_cache::Digest;

use super::client::{Listing, User};
use super::pulls::{self, Request};
use super::timeline::Event;
use super::{Gitea, statuses};
use crate::config::ForgeKind;
use crate::error::{Error, Result};
use crate::forge::issues::Issues;
use crate::forge::{
    Access, Author, Comment, FailedJob, Feedback, Forge, NewPull, Pull, Squash, Standing, Thread,
};
use crate::git::CommitId;
use crate::tasks::Provider;

/// How many pull requests show which bots are at work in the repository.
const RECENT: usize = 5;

#[async_trait(?Send)]
impl Forge for Gitea {
    fn name(&self) -> &'static str {
        "Gitea"
    }

    fn kind(&self) -> ForgeKind {
        ForgeKind::Gitea
    }

    fn repository(&self) -> String {
        self.location.full_name()
    }

    fn issues(self: Rc<Self>, _issue_label: &str) -> Box<dyn Provider> {
        Box::new(Issues::new(self))
    }

    async fn access(&self) -> Result<Access> {
        self.read_access().await
    }

    async fn pull(&self, number: u64) -> Result<Pull> {
        let mut pull = self.request(number).await?.pull();
        if pull.is_draft {
            let is_turn =
                |it: &Event| pulls::is_draft(&it.new_title) && !pulls::is_draft(&it.old_title);
            pull.was_made_draft = self.timeline(number).await?.iter().any(is_turn);
        }
        Ok(pull)
    }

    async fn pull_of(&self, branch: &str) -> Result<Option<Pull>> {
        self.find_pull(branch).await
    }

    async fn open_pulls(&self, base: Option<&str>) -> Result<Vec<Pull>> {
        let is_wanted = |request: &&Request| match base {
            Some(base) => request.base.label == base,
            None => !request.is_from_fork(),
        };
        Ok(self.open_requests().await?.iter().filter(is_wanted).map(Request::pull).collect())
    }

    async fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        self.conversation(number).await
    }

    async fn threads(&self, number: u64) -> Result<Vec<Thread>> {
        self.read_threads(number).await
    }

    async fn thread_comments(&self, thread: &str) -> Result<Vec<Comment>> {
        Ok(self.thread(thread).await?.comments)
    }

    async fn check_thread(&self, thread: &str) -> Result<()> {
        self.thread(thread).await.map(drop)
    }

    async fn feedback(&self, number: u64) -> Result<Feedback> {
        self.read_feedback(number).await
    }

    async fn recent_participants(&self) -> Result<Vec<Author>> {
        let ask = async {
            let numbers =
                |listing: &Listing| Vec::from_iter(listing.pulls.iter().map(|it| it.0.number));
            let mut numbers = self.with_listing(numbers).await?;
            numbers.sort();
            let recent = numbers.into_iter().rev().take(RECENT);
            let events = try_join_all(recent.map(|number| self.timeline(number))).await?;
            Ok(events
                .iter()
                .flatten()
                .filter_map(|it| it.raw.user.as_ref().map(User::author))
                .collect())
        };
        self.participants.get(ask).await
    }

    async fn standing(&self, number: u64) -> Result<Standing> {
        self.read_standing(number).await
    }

    async fn failed_jobs(&self, number: u64) -> Result<Vec<FailedJob>> {
        self.read_failed_jobs(number).await
    }

    async fn pulses(&self, pulls: &[&Pull]) -> Result<Vec<Digest>> {
        let pulse = async |pull: &&Pull| {
            let find = |listing: &Listing| {
                let listed = listing.pulls.iter().find(|(it, _)| it.number == pull.number);
                listed.map(|(now, pulse)| (now.head, *pulse))
            };
            let listed = self.with_listing(find).await?;
            // A status leaves no trace on its pull request.
            let known = self.statuses.borrow().get(&pull.number).copied();
            let ci = match (known, listed) {
                (Some((_, true)), Some((head, _))) => {
                    Some(statuses::digest(&self.statuses_of(head).await?))
                }
                _ => known.map(|(digest, _)| digest),
            };
            let tick = self.open_threads.tick(pull.number);
            Ok::<_, Error>(Digest::of(format!("{listed:?} {ci:?} {tick:?}")))
        };
        try_join_all(pulls.iter().map(pulse)).await
    }

    async fn send_pull(&self, branch: &str, new: &NewPull) -> Result<Pull> {
        self.create_request(branch, new).await
    }

    async fn send_change(&self, pull: &Pull, wanted: &NewPull) -> Result<()> {
        self.change_request(pull, wanted).await
    }

    async fn send_comment(&self, pull: &Pull, text: &str) -> Result<()> {
        self.add_comment(pull.number, text).await
    }

    async fn send_reply(&self, thread: &str, text: &str) -> Result<()> {
        self.add_reply(thread, text).await
    }

    async fn send_resolve(&self, thread: &str) -> Result<()> {
        self.mark_resolved(thread).await
    }

    async fn send_squash(&self, pull: &Pull, head: CommitId, message: &Squash) -> Result<()> {
        self.merge(pull, head, message).await
    }
}
