//! `gate`: the signed statement that exactly this commit passed everything that the policy asks.

use serde_json::json;
use wade_cache::Receipt;

use super::values::{Evidence, Head, Verdict};
use crate::engine::{Act, Done, Label, Look, Need, NodeKind, Reported, Step, TaskReport, Todo};
use crate::error::{Cause, Error, Result};
use crate::git::CommitId;
use crate::journal::Work;
use crate::state::Trouble;
use crate::{policy, text};

/// A head that has passed. Only this step can make one, and a push needs one.
#[derive(Clone)]
pub struct Gated {
    evidence: Evidence,
    landing: CommitId,
}

impl Gated {
    pub fn head(&self) -> &Head {
        &self.evidence.head
    }

    pub fn evidence(&self) -> &Evidence {
        &self.evidence
    }

    /// The commit whose tree the base is to have: the head, or its merge with the base.
    pub fn landing(&self) -> CommitId {
        self.landing
    }

    fn new(evidence: &Evidence) -> Self {
        Self { evidence: evidence.clone(), landing: evidence.head.commit }
    }
}

impl Reported for Gated {
    fn report(&self, report: &mut TaskReport) {
        self.evidence.report(report);
    }
}

/// Its output is `None` where the gate stays shut on a branch that is merely behind.
pub struct Gate(pub Remedy);

/// What would get a head through that has not passed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Remedy {
    MoreRounds,
    /// A run that may change the branch, which also syncs it.
    Implementing,
    /// Someone is at hand, and gets every point.
    Person,
}

impl Step for Gate {
    type In = Evidence;
    type Out = Option<Gated>;
    type Work = policy::Gate;

    fn label(&self) -> Label {
        NodeKind::Gate.into()
    }

    async fn inspect(&self, look: &Look, evidence: &Evidence) -> Result<Need<Self>> {
        let (head, config, troubles) = (&evidence.head, look.config(), evidence.troubles());
        let manifest = policy::gate_manifest(config, head.commit);
        if !troubles.is_empty() {
            let after =
                match look.journal().fixes(look.repo(), head.base.commit, head.commit)?.len() {
                    0 => "no fix round ran".into(),
                    used => format!("{} did not settle it", text::count(used, "fix round")),
                };
            let error = self.0.error(look, head, &troubles, &after);
            return Ok(Done::error(error).keyed(manifest).into());
        }
        refuse_other_policy(look, evidence)?;
        let rests_on = policy::Gate {
            task: head.id().clone(),
            receipts: evidence.receipts(),
            waiver: evidence.waiver,
        };
        let (output, gated) = (json!(rests_on), Some(Gated::new(evidence)));
        let is_reviewed = config.reviews() && evidence.unreviewed().is_none();
        let has = |step: &str| rests_on.receipts.contains_key(step);
        let is_whole = config.checks.keys().all(|name| has(&format!("check:{name}")))
            && (!is_reviewed || has("review"));
        let todo = Todo::new(manifest.clone(), rests_on).assuming(gated.clone());
        if evidence.verdicts.iter().any(|(_, verdict)| matches!(verdict, Verdict::Planned)) {
            return Ok(todo.because("it follows the checks and the review").into());
        }
        if !is_whole {
            return Err(Error::failed("a check or the review has no receipt"));
        }
        warn_of_edits(look, head).await?;
        let base = &head.base.name;
        if head.base.is_required && !look.repo().contains(head.commit, head.base.commit)? {
            if self.0 != Remedy::Implementing {
                return Err(Error::failed(format!("the branch no longer contains `{base}`")));
            }
            let why = format!("the branch is behind `{base}`");
            look.warn(format!("{why}, so the gate stays shut until `wade run implement` syncs it"));
            return Ok(Done::skipped(None).because(why).keyed(manifest).into());
        }
        Ok(todo.unless_receipt(move |gate| (gate.output == output).then(|| gated.clone())).into())
    }

    async fn act(
        &self,
        act: &mut Act,
        evidence: &Evidence,
        gate: policy::Gate,
    ) -> Result<Done<Self>> {
        evidence.head.require_change()?;
        evidence.head.refuse_copied_files()?;
        let parts = json!(policy::parts(act.config()).fields());
        act.project().keep(&Receipt::new(policy::index_manifest(evidence.head.commit), parts))?;
        Ok(Done::ran(Some(Gated::new(evidence))).keeping(json!(gate)))
    }

    async fn finish(
        &self,
        act: &mut Act,
        evidence: &Evidence,
        gated: &mut Self::Out,
    ) -> Result<()> {
        let Head { base, commit, .. } = &evidence.head;
        if gated.is_some() && !act.journal().fixes(act.repo(), base.commit, *commit)?.is_empty() {
            act.reset_rounds("gate")?;
        }
        Ok(())
    }
}

/// The gate of a head that has passed already, for landing with a base that it does not contain.
pub struct GateWithBase;

impl Step for GateWithBase {
    /// With the evidence about its merge with the base.
    type In = (Head, Evidence);
    type Out = Gated;
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Gate.into()
    }

    async fn inspect(&self, look: &Look, (head, merged): &Self::In) -> Result<Need<Self>> {
        refuse_other_policy(look, merged)?;
        let manifest = policy::gate_manifest(look.config(), head.commit);
        let has_passed = merged.verdicts.iter().all(|(_, it)| matches!(it, Verdict::Passed(_)));
        if !has_passed || look.project().receipt(&manifest)?.is_none() {
            return Err(Error::failed("its gate no longer holds").cause(Cause::BaseMoved));
        }
        warn_of_edits(look, head).await?;
        let evidence = Evidence { head: head.clone(), ..merged.clone() };
        Ok(Done::cached(Gated { evidence, landing: merged.head.commit }).keyed(manifest).into())
    }
}

fn refuse_other_policy(look: &Look, evidence: &Evidence) -> Result<()> {
    if evidence.policy.is_some_and(|then| then != policy::parts(look.config()).key()) {
        let changed = Error::failed("the main branch's config changed while it was checked");
        return Err(changed.cause(Cause::BaseMoved));
    }
    Ok(())
}

async fn warn_of_edits(look: &Look, head: &Head) -> Result<()> {
    let Some(workspace) = head.workspace.as_ref().filter(|it| !it.was_clean()) else {
        return Ok(());
    };
    let paths = workspace.uncommitted(head.commit).await?;
    if !paths.is_empty() {
        let paths = text::paths(&paths);
        look.warn(format!(
            "uncommitted changes in the worktree are not part of the result: {paths}"
        ));
    }
    Ok(())
}

/// Takes back any gate of a head that has now failed.
pub fn withdraw(act: &Act, head: &Head) -> Result<()> {
    act.project().forget(&policy::gate_manifest(act.config(), head.commit))
}

impl Remedy {
    /// The error for troubles that this run will not mend, `after` what it tried.
    pub fn error(self, look: &Look, head: &Head, troubles: &[Trouble], after: &str) -> Error {
        let headlines = text::join(troubles.iter().map(|trouble| &trouble.headline), "; ");
        let after = match why_nothing_changed(look, head) {
            Some(why) => format!("a fix round changed nothing{why}"),
            None => after.to_owned(),
        };
        let (record, again) = (look.record(), format!("wade run implement {}", head.id()));
        let advice = format!("commit a fix in `{}`", record.worktree.display());
        let error = match self {
            Self::Person => return every_point(troubles),
            Self::Implementing => Error::failed(headlines).next(again),
            Self::MoreRounds if look.config().run.fix_rounds == 0 => {
                Error::failed(headlines).hint(format!("{advice}, or raise `run.fix_rounds`"))
            }
            Self::MoreRounds => Error::failed(format!("{headlines}, and {after}"))
                .hint(format!("{advice} and run again, or give the agent more rounds"))
                .next(format!("{again}{} --redo fix", look.run.options.repeated_flags())),
        };
        error.detail(text::join(troubles.iter().map(|it| text::ending(&it.evidence)), "\n"))
    }
}

/// If the last fixer left the head's tree as it was, its reason, as the end of a sentence.
pub fn why_nothing_changed(look: &Look, head: &Head) -> Option<String> {
    let (repo, journal) = (look.repo(), look.journal());
    let work = Work::of(journal.fixes(repo, head.base.commit, head.commit).ok()?.pop()?)?;
    let is_at_head = |commit| repo.tree_of(commit).ok() == head.tree().ok();
    if !is_at_head(work.from) || !is_at_head(work.to) {
        return None;
    }
    let said = text::start_of(&text::join(work.reply.summary.split_whitespace(), " "), 400);
    Some(if said.is_empty() { said } else { format!(": \"{said}\"") })
}

fn every_point(troubles: &[Trouble]) -> Error {
    let point = |(at, trouble): (usize, &Trouble)| {
        let evidence = text::last_lines(text::end_of(&trouble.evidence, 6000), 40);
        let point = format!("{}. {}\n{evidence}", at + 1, trouble.headline);
        point.trim_end().replace('\n', "\n   ")
    };
    let points = text::count(troubles.len(), "point");
    Error::failed(format!("the gate is shut, with {points} to settle"))
        .detail(text::join(troubles.iter().enumerate().map(point), "\n"))
}
