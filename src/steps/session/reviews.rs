//! What surrounds `review` in a session, where a person may also accept a self-review, a skip or the cap.

use serde::{Deserialize, Serialize};
use serde_json::json;
use wade_cache::{Digest, Manifest};

use crate::agents::Role;
use crate::config::Mode;
use crate::engine::{Act, Done, Label, Look, Need, NodeKind, Reported, Step, TaskReport};
use crate::error::{Error, Result};
use crate::git::FileChange;
use crate::manifest_kind::ManifestKind;
use crate::policy;
use crate::state::{Trouble, Waiver};
use crate::steps::agent::delegate::Answer;
use crate::steps::agent::prompt;
use crate::steps::review::{self, Review};
use crate::steps::values::{Evidence, Head, Verdict};

/// What a session knows of the review of one change, whoever the reviewer was.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Reviewed {
    /// The prompt was printed, so a self-review can be acknowledged.
    Prompted,
    Acknowledged,
    Approved {
        tool: String,
        receipt: Digest,
        by_other_reviewer: bool,
    },
}

/// It holds only for the reviewer that the config asks for, since a gate vouches for that one.
fn recall(look: &Look, head: &Head, review: &Review) -> Result<(Manifest, Option<Reviewed>)> {
    let skills = prompt::skills(look, head, Role::Review, &review.skills)?;
    let manifest = ManifestKind::Reviewed
        .manifest()
        .with_all(policy::parts(look.config()).get("review").map(|digest| ("policy", digest)))
        .with("task", head.task.digest())
        .with("change", FileChange::digest(&head.change()?))
        .with_all(skills.map(|skills| ("skills", skills.digest())));
    let receipt = look.project().receipt(&manifest)?;
    Ok((manifest, receipt.and_then(|receipt| Reviewed::deserialize(receipt.output).ok())))
}

fn count_pass(act: &Act, head: &Head) -> Result<()> {
    let change = FileChange::digest(&head.change()?);
    if act.record().review_passes.contains(&change) {
        return Ok(());
    }
    act.update(|record| record.review_passes.push(change))
}

impl Reported for Answer {}

/// Puts uncommitted work in a commit that no branch has. A review is of content, so it holds once
/// the work is committed. The output is `None` if there is no change.
pub struct IncludeEdits {
    pub only_staged: bool,
}

impl Step for IncludeEdits {
    type In = Head;
    type Out = Option<Evidence>;
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Review.named("edits")
    }

    async fn inspect(&self, look: &Look, head: &Head) -> Result<Need<Self>> {
        let (status, mut head) = (head.status().await?, head.clone());
        let tree = if self.only_staged {
            head.workspace().git()?.command(["write-tree"]).id().await?
        } else {
            head.workspace().tree(&status).await?
        };
        if tree != head.tree()? {
            let message = "Uncommitted changes under review";
            head.commit = look.git().commit_tree(tree, &[head.commit], message, false).await?;
        } else if self.only_staged && !status.is_clean() {
            let advice = "stage the changes, or leave out `--staged`";
            return Err(Error::failed("nothing is staged").hint(advice));
        }
        let has_change = !head.change()?.is_empty();
        Ok(Done::cached(has_change.then(|| Evidence::new(head, Vec::new()))).into())
    }
}

/// The implementer reviews its own work: it gets the prompt, and later says that it has answered.
pub struct SelfReview {
    pub review: Review,
    pub acknowledges: bool,
}

impl Step for SelfReview {
    type In = Evidence;
    type Out = Answer;
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Review.into()
    }

    async fn inspect(&self, look: &Look, evidence: &Evidence) -> Result<Need<Self>> {
        let (manifest, known) = recall(look, &evidence.head, &self.review)?;
        let given = |words: &str| Done::ran(Answer::Given(words.into()));
        let done = match (self.acknowledges, known) {
            (false, known) => {
                let prompt = self.review.prompt(look, evidence)?;
                let done =
                    Done::ran(Answer::Prompt(prompt.render(look, &evidence.head, false).await?));
                if known.is_none() { done.keeping(json!(Reviewed::Prompted)) } else { done }
            }
            (true, None) => {
                return Err(Error::failed("no review prompt has been printed for this change")
                    .next("wade review implementation --mode prompt"));
            }
            (true, Some(Reviewed::Approved { .. })) => {
                given("A reviewer has approved this change already.")
            }
            (true, Some(Reviewed::Prompted | Reviewed::Acknowledged)) => {
                given("The self-review is recorded. The pull request will say that it was one.")
                    .keeping(json!(Reviewed::Acknowledged))
            }
        };
        Ok(done.keyed(manifest).into())
    }

    async fn finish(&self, act: &mut Act, evidence: &Evidence, _: &mut Answer) -> Result<()> {
        match recall(act, &evidence.head, &self.review)? {
            (_, Some(Reviewed::Acknowledged)) if self.acknowledges => {
                count_pass(act, &evidence.head)
            }
            _ => Ok(()),
        }
    }
}

/// Notes a reviewer's verdict for `done`.
pub struct NoteReview(pub Review);

impl Step for NoteReview {
    type In = Evidence;
    type Out = Evidence;
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Review.named("note")
    }

    async fn inspect(&self, look: &Look, evidence: &Evidence) -> Result<Need<Self>> {
        let mut done = Done::cached(evidence.clone());
        if let (Some(tool), Some(&Verdict::Passed(receipt))) =
            (evidence.reviewer.clone(), evidence.verdict(review::STEP))
        {
            let by_other_reviewer = evidence.waiver.is_some();
            let (manifest, _) = recall(look, &evidence.head, &self.0)?;
            let approved = Reviewed::Approved { tool, receipt, by_other_reviewer };
            done = done.keyed(manifest).keeping(json!(approved));
        }
        Ok(done.into())
    }

    async fn finish(&self, act: &mut Act, evidence: &Evidence, _: &mut Evidence) -> Result<()> {
        match evidence.verdict(review::STEP) {
            Some(Verdict::Passed(_)) => act.update(|record| record.review_passes.clear()),
            Some(Verdict::Failed(_)) => count_pass(act, &evidence.head),
            _ => Ok(()),
        }
    }
}

/// The review as `done` judges it, by what the session has had.
pub struct RecallReview {
    pub review: Review,
    pub is_skipped: bool,
    /// Enough reviews stand in for an approval.
    pub has_cap: bool,
}

#[derive(Clone)]
pub enum Recalled {
    Decided(Evidence),
    /// It is for the usual reviewer, or its receipt, to say.
    Open(Evidence),
}

impl From<Evidence> for Recalled {
    fn from(evidence: Evidence) -> Self {
        Self::Decided(evidence)
    }
}

impl Reported for Recalled {
    fn report(&self, report: &mut TaskReport) {
        let (Self::Decided(evidence) | Self::Open(evidence)) = self;
        evidence.report(report);
    }
}

impl Step for RecallReview {
    type In = Evidence;
    type Out = Recalled;
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Review.into()
    }

    async fn inspect(&self, look: &Look, evidence: &Evidence) -> Result<Need<Self>> {
        let (head, config) = (&evidence.head, look.config());
        if !self.review.is_on {
            return Ok(Done::skipped(evidence.clone().into()).into());
        }
        let open = Done::skipped(Recalled::Open(evidence.clone()));
        let (_, known) = recall(look, head, &self.review)?;
        let rejection = self.review.rejection(look, head).await?;
        if let (None, Some(Reviewed::Approved { tool, receipt, by_other_reviewer })) =
            (&rejection, &known)
        {
            let approved = Evidence {
                reviewer: Some(tool.clone()),
                waiver: by_other_reviewer.then_some(Waiver::OtherReviewer),
                ..evidence.with(review::STEP, Verdict::Passed(*receipt))
            };
            return Ok(Done::cached(approved.into()).into());
        }
        // An unattended run's approval counts here too.
        if rejection.is_none() && self.review.has_approved(look, head).unwrap_or(false) {
            return Ok(open.into());
        }
        let passes = look.record().review_passes.len() as u32;
        let is_capped = self.has_cap && passes >= config.done.max_review_passes.get();
        let waiver = match known {
            _ if self.is_skipped => Some(Waiver::Skipped),
            Some(Reviewed::Acknowledged) => Some(Waiver::SelfReview),
            _ => is_capped.then_some(Waiver::Capped(passes)),
        };
        let is_headless =
            Mode::configured(&config.ai.review_implementation) == Some(Mode::Headless);
        Ok(Need::Nothing(match (waiver, rejection) {
            (Some(waiver), _) => {
                look.warn(format!("{waiver}, and the pull request will say so"));
                Done::skipped(Evidence { waiver: Some(waiver), ..evidence.clone() }.into())
            }
            (None, Some(rejection)) => self.review.rejected(evidence, &rejection),
            (None, None) if is_headless => open,
            (None, None) => {
                let headline = "this change has not been reviewed";
                let advice = "Run `wade review implementation`.".into();
                let trouble = Trouble { headline: headline.into(), evidence: advice };
                Done::failed(evidence.with(review::STEP, Verdict::Failed(trouble)).into(), headline)
            }
        }))
    }

    async fn finish(&self, act: &mut Act, _: &Evidence, recalled: &mut Recalled) -> Result<()> {
        let Recalled::Decided(evidence) = recalled else { return Ok(()) };
        match evidence.verdict(review::STEP) {
            Some(Verdict::Passed(_)) => act.update(|record| record.review_passes.clear()),
            Some(Verdict::Failed(_)) => crate::steps::gate::withdraw(act, &evidence.head),
            _ => Ok(()),
        }
    }
}
