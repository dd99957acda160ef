//! What a step is: it inspects its input, says what it needs, and acts if the engine lets it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;
use wade_cache::{Digest, Manifest, Receipt};

use super::context::{Act, Look};
use super::label::Label;
use super::report::{NodeStatus, Saved, TaskReport};
use super::run::Claim;
use crate::config::Profile;
use crate::error::{Error, Result};
use crate::git::TreeId;

/// A step sees only its own fields and its input, and never which target it serves.
pub trait Step: Sized + 'static {
    type In: Clone;
    type Out: Clone + Reported;
    /// What `inspect` hands to `act`.
    type Work;

    fn label(&self) -> Label;

    /// Whether it would be skipped whatever its input, for a dry run that cannot know the input.
    fn is_switched_off(&self) -> bool {
        false
    }

    /// Finds out what is to be done, and changes nothing. A look that fails is an error, never "absent".
    async fn inspect(&self, look: &Look, input: &Self::In) -> Result<Need<Self>>;

    async fn act(&self, _: &mut Act, _: &Self::In, _: Self::Work) -> Result<Done<Self>> {
        unreachable!("a step that asks for work has an `act`")
    }

    /// Upkeep that follows both a hit and work, in every run but a dry one.
    async fn finish(&self, _: &mut Act, _: &Self::In, _: &mut Self::Out) -> Result<()> {
        Ok(())
    }
}

/// An output, which may show in its task's report.
pub trait Reported {
    fn report(&self, _: &mut TaskReport) {}
}

impl Reported for () {}

impl Reported for bool {}

impl<T: Reported> Reported for Option<T> {
    fn report(&self, report: &mut TaskReport) {
        self.iter().for_each(|value| value.report(report));
    }
}

pub enum Need<S: Step> {
    /// The result is known, and no `--redo` changes it.
    Nothing(Done<S>),
    Work(Todo<S>),
}

/// Work that a step could do, and what would make it unnecessary.
pub struct Todo<S: Step> {
    pub(super) manifest: Manifest,
    pub(super) alternative: Option<Manifest>,
    pub(super) work: S::Work,
    pub(super) prior: Prior<S>,
    pub(super) claims: Vec<Claim>,
    pub(super) tool: Option<String>,
    pub(super) detail: String,
    pub(super) assumed: Option<S::Out>,
    pub(super) files: Option<(TreeId, Vec<String>)>,
}

type Reuse<Out> = Box<dyn Fn(&Receipt) -> Option<Out>>;

pub(super) enum Prior<S: Step> {
    /// The result is not there, for this reason. Without one, the last manifest explains it.
    Missing(Option<String>),
    Present(Box<Done<S>>),
    Receipt(Reuse<S::Out>),
}

impl<S: Step> Todo<S> {
    /// `manifest` holds everything that decides the result.
    pub fn new(manifest: Manifest, work: S::Work) -> Self {
        Self {
            manifest,
            alternative: None,
            work,
            prior: Prior::Missing(None),
            claims: Vec::new(),
            tool: None,
            detail: String::new(),
            assumed: None,
            files: None,
        }
    }

    /// The work is needed.
    pub fn because(self, why: impl Into<String>) -> Self {
        Self { prior: Prior::Missing(Some(why.into())), ..self }
    }

    /// The result is there already, so only `--redo` has the work done.
    pub fn unless(self, present: Done<S>) -> Self {
        Self { prior: Prior::Present(present.into()), ..self }
    }

    /// A trusted receipt for the manifest stands for the work, if `reuse` accepts it.
    pub fn unless_receipt(self, reuse: impl Fn(&Receipt) -> Option<S::Out> + 'static) -> Self {
        Self { prior: Prior::Receipt(Box::new(reuse)), ..self }
    }

    /// A receipt for this other manifest does as well, and is taken back as well by a failure.
    pub fn also_under(self, alternative: Option<Manifest>) -> Self {
        Self { alternative, ..self }
    }

    pub fn claiming(mut self, claim: Claim) -> Self {
        self.claims.push(claim);
        self
    }

    /// The work starts an agent, which the budget has to allow.
    pub fn starting(self, agent: &Profile) -> Self {
        Self { tool: Some(agent.tool.clone()), ..self.showing(agent) }
    }

    /// What to show while it works.
    pub fn showing(self, detail: impl ToString) -> Self {
        Self { detail: detail.to_string(), ..self }
    }

    /// The output with which a dry run goes on. Without one, all that follows is merely planned.
    pub fn assuming(self, out: S::Out) -> Self {
        Self { assumed: Some(out), ..self }
    }

    /// The files that the manifest stands for, so that a miss can name those that changed.
    pub fn reading(self, tree: TreeId, inputs: &[String]) -> Self {
        Self { files: Some((tree, inputs.to_vec())), ..self }
    }
}

impl<S: Step> From<Todo<S>> for Need<S> {
    fn from(todo: Todo<S>) -> Self {
        Self::Work(todo)
    }
}

/// How a step ended.
pub struct Done<S: Step> {
    pub(super) next: Next<S>,
    pub(super) status: NodeStatus,
    pub(super) reason: Option<String>,
    pub(super) manifest: Option<Manifest>,
    pub(super) receipt: Option<(Value, BTreeMap<String, Digest>)>,
    pub(super) saved: Saved,
    pub(super) took: Option<Duration>,
}

pub(super) enum Next<S: Step> {
    Out(S::Out),
    Error(Error),
    Again(S::In),
    /// In a dry run: nobody knows the output.
    Undecided,
}

impl<S: Step> Done<S> {
    fn new(next: Next<S>, status: NodeStatus) -> Self {
        Self {
            next,
            status,
            reason: None,
            manifest: None,
            receipt: None,
            saved: Saved::default(),
            took: None,
        }
    }

    pub fn ran(out: S::Out) -> Self {
        Self::new(Next::Out(out), NodeStatus::Ran)
    }

    pub fn cached(out: S::Out) -> Self {
        Self::new(Next::Out(out), NodeStatus::Cached)
    }

    pub fn skipped(out: S::Out) -> Self {
        Self::new(Next::Out(out), NodeStatus::Skipped)
    }

    /// In a dry run, for a step that cannot even be inspected until an earlier one has acted.
    pub fn planned(out: S::Out) -> Self {
        Self::new(Next::Out(out), NodeStatus::Planned)
    }

    /// Like [`Done::planned`], where nobody knows the output.
    pub fn undecided() -> Self {
        Self::new(Next::Undecided, NodeStatus::Planned)
    }

    /// A failure that later steps deal with. It takes back any receipt for the manifest.
    pub fn failed(out: S::Out, why: impl Into<String>) -> Self {
        Self::new(Next::Out(out), NodeStatus::Failed).because(why)
    }

    /// Like [`Done::failed`], where nothing can follow.
    pub fn error(error: Error) -> Self {
        Self::new(Next::Error(error), NodeStatus::Failed)
    }

    /// A part of the work is done. The step is inspected anew, and so may claim something else.
    pub fn again(input: S::In) -> Self {
        Self::new(Next::Again(input), NodeStatus::Ran)
    }

    pub fn because(self, why: impl Into<String>) -> Self {
        Self { reason: Some(why.into()), ..self }
    }

    /// The manifest of this result, where no [`Todo`] has it.
    pub fn keyed(self, manifest: Manifest) -> Self {
        Self { manifest: Some(manifest), ..self }
    }

    /// Has a receipt with this output kept under the manifest.
    pub fn keeping(self, output: impl Into<Value>) -> Self {
        self.keeping_with(output, BTreeMap::new())
    }

    pub fn keeping_with(self, output: impl Into<Value>, blobs: BTreeMap<String, Digest>) -> Self {
        Self { receipt: Some((output.into(), blobs)), ..self }
    }

    /// For work that was done before the graph started.
    pub fn took(self, took: Duration) -> Self {
        Self { took: Some(took), ..self }
    }

    /// Counts `receipts` as work that was not paid for again.
    pub fn saving<'a>(mut self, receipts: impl IntoIterator<Item = &'a Receipt>) -> Self {
        receipts.into_iter().for_each(|receipt| self.saved.add(receipt));
        self
    }
}

impl<S: Step> From<Done<S>> for Need<S> {
    fn from(done: Done<S>) -> Self {
        Self::Nothing(done)
    }
}
