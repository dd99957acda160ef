//! All that may call for an agent once a task is implemented: remarks, and checks that failed.

use futures_util::future::try_join;
use indexmap::IndexSet;
use wade_cache::{Digest, Manifest, Receipt};

use super::talk::{Place, Said, Talk};
use super::threads::Remark;
use crate::comment::AuthorKind;
use crate::engine::Look;
use crate::error::{Error, Result};
use crate::forge::{Feedback, Pull, ReviewState, Standing, body, bots};
use crate::git::CommitId;
use crate::journal::Work;
use crate::manifest_kind::ManifestKind;
use crate::services::Services;
use crate::tasks::Task;
use crate::text;

pub struct Agenda {
    pub remarks: Vec<Remark>,
    /// `None` where there is no open pull request.
    pub forge: Option<(Standing, Feedback)>,
    /// What the pull request says that its implementer knew, for a clone without the journal.
    known: Vec<Digest>,
}

/// The journal's entries on remarks and checks whose work a branch holds.
pub type Rounds = Vec<(Receipt, Work)>;

pub fn rounds(look: &Look, base: CommitId, tip: CommitId) -> Result<Rounds> {
    let journal = look.journal();
    let held = journal.held(ManifestKind::Address, look.repo(), base, tip)?;
    Ok(held.into_iter().map(|(entry, work)| (entry.clone(), work)).collect())
}

impl Agenda {
    pub async fn read(
        look: &Look,
        services: &Services,
        task: &Task,
        pull: Option<&Pull>,
    ) -> Result<Self> {
        let of_forge = async {
            let (Some(forge), Some(pull)) = (&services.forge, pull) else { return Ok(None) };
            try_join(forge.standing(pull.number), forge.feedback(pull.number)).await.map(Some)
        };
        let (on_task, forge) = try_join(services.provider.comments(task), of_forge).await?;
        let feedback = forge.as_ref().map(|(_, feedback)| feedback);
        let talk =
            Talk::new(look, on_task, feedback.map(|it| it.comments.clone()).unwrap_or_default());

        let bots = bots::all(&look.config().bot_review);
        let mut remarks = feedback.map(|it| Remark::all(it, &bots)).unwrap_or_default();
        for said in &talk.said {
            match said.place {
                Place::Task => remarks.push(Remark::of(said, &talk.on_task)),
                Place::Pull => remarks.push(Remark::of(said, &talk.on_pull)),
                Place::Hint => {}
            }
        }
        let known = pull.map(|pull| body::heard_in(&pull.body)).unwrap_or_default();
        Ok(Self { remarks, forge, known })
    }

    /// Names those whose words reach no agent, so that nobody is passed over in silence.
    pub fn warn_of_strangers(&self, look: &Look) {
        let Some((_, feedback)) = &self.forge else { return };
        let in_threads = feedback.unresolved().flat_map(|thread| &thread.comments);
        let reviews = feedback.reviews.iter().map(|review| &review.text);
        let bots = bots::all(&look.config().bot_review);
        let mut strangers = IndexSet::new();
        for comment in in_threads.chain(reviews).chain(&feedback.comments) {
            let is_app = comment.author.as_ref().is_some_and(|it| it.kind == AuthorKind::App);
            let is_chatter = is_app && feedback.comments.iter().any(|it| it.id == comment.id);
            let is_heard = comment.is_by_member || bots.iter().any(|bot| bot.wrote(comment));
            if !is_heard && !is_chatter && !comment.is_wade_s() && !comment.words().is_empty() {
                strangers.insert(comment.login());
            }
        }
        if !strangers.is_empty() {
            let names = text::list(strangers);
            look.warn(format!("what {names} wrote will not reach the agent, which hears only people who may push and configured bots"));
        }
    }

    /// The remarks that no agent has dealt with.
    pub fn open(&self, look: &Look, rounds: &Rounds) -> Vec<&Remark> {
        let heard = look.journal().heard_at_work();
        let is_open = |remark: &&Remark| {
            let was_heard = heard.contains(&remark.digest) || self.known.contains(&remark.digest);
            !was_heard && !remark.is_answered() && remark.work(rounds).is_none()
        };
        self.remarks.iter().filter(is_open).collect()
    }

    /// Changes whenever a person says anything.
    pub fn words(&self, look: &Look) -> Digest {
        let of_people = self.remarks.iter().filter(|it| it.is_by_person).map(|it| it.digest);
        let all = of_people.chain(Said::hint(look).map(|hint| hint.digest));
        Digest::of_parts(all.map(|digest| digest.to_string()))
    }

    /// The checks that failed on the pull request's head, and that head.
    pub fn failed_checks(&self) -> Option<(&[String], CommitId)> {
        let (standing, _) = self.forge.as_ref()?;
        (!standing.ci.failed.is_empty()).then_some((&standing.ci.failed, standing.head))
    }

    /// Those of them that are the task's own, and that no agent has tried to mend.
    pub fn untried_checks(&self, rounds: &Rounds) -> Vec<&str> {
        let Some((standing, _)) = &self.forge else { return Vec::new() };
        let head = standing.head.to_string();
        let is_untried = |name: &&String| {
            let was_tried =
                |(entry, _): &(Receipt, Work)| entry.manifest.get(&field(name)) == Some(&head);
            !standing.ci.fails_on_base.contains(name) && !rounds.iter().any(was_tried)
        };
        standing.ci.failed.iter().filter(is_untried).map(String::as_str).collect()
    }

    /// The manifest of a round on `remarks` and `checks`.
    pub fn manifest(&self, remarks: &[&Remark], checks: &[&str]) -> Manifest {
        let head = self.failed_checks().map(|(_, head)| head);
        ManifestKind::Address
            .manifest()
            .with_all(remarks.iter().map(|remark| (remark.field(), remark.digest)))
            .with_all(checks.iter().filter_map(|name| Some((field(name), head?))))
    }

    /// A reply in a thread would go, unseen, into a review that the token's owner has begun.
    pub fn check_no_review_is_pending(&self) -> Result<()> {
        let mut reviews = self.forge.iter().flat_map(|(_, feedback)| &feedback.reviews);
        match reviews.find(|it| it.state == ReviewState::Pending && it.text.is_by_token) {
            Some(review) => Err(Error::blocked(format!(
                "{} has a pending review, in which wade's replies would stay unseen",
                review.text.login()
            ))
            .hint("submit or discard it, and run again")),
            None => Ok(()),
        }
    }
}

fn field(check: &str) -> String {
    format!("ci:{check}")
}
