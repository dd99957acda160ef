//! `fix`: sends failed checks or a reviewer's findings back to the agent, while rounds are left.

use serde_json::json;
use wade_cache::{Digest, Manifest};

use super::agent::Agent;
use super::agent::work::{self, Assignment};
use super::gate::{self, Remedy};
use super::values::{Evidence, Head};
use crate::agents::Role;
use crate::engine::{Act, Claim, Done, Label, Look, Need, NodeKind, Step, Todo};
use crate::error::{Error, Result};
use crate::journal::Work;
use crate::manifest_kind::ManifestKind;
use crate::state::Trouble;
use crate::text;

/// One round. Its output is `None` if the task has had all its rounds. If the fixer changes
/// nothing, the same head gets another try of its checks, which may have been flaky.
pub struct Fix {
    /// The base fails every check that the task fails.
    pub is_base_red: bool,
}

impl Step for Fix {
    type In = Evidence;
    type Out = Option<Head>;
    type Work = Assignment;

    fn label(&self) -> Label {
        NodeKind::Fix.into()
    }

    async fn inspect(&self, look: &Look, evidence: &Evidence) -> Result<Need<Self>> {
        let (head, mut troubles, journal) = (&evidence.head, evidence.troubles(), look.journal());
        let fixes = journal.fixes(look.repo(), head.base.commit, head.commit)?;
        if fixes.len() >= look.config().run.fix_rounds as usize {
            return Ok(Done::skipped(None).into());
        }
        if self.is_base_red {
            let base = &head.base.name;
            troubles[0].evidence += &format!(
                "\n`{base}` fails in the same way without this branch's change. Mend that only if \
                 the task is to.\n"
            );
        }
        let assignment = assignment(look, head, troubles)?;
        let tree = head.tree()?;
        let changed_nothing = |work: Work| look.repo().tree_of(work.to).is_ok_and(|it| it == tree);
        let mut alike = fixes.into_iter().filter(|fix| fix.manifest == assignment.manifest);
        if alike.any(|fix| Work::of(fix).is_some_and(changed_nothing)) {
            return Err(self.give_up(look, evidence));
        }
        let todo = todo(assignment, |it| it);
        if self.is_base_red {
            return Ok(todo.claiming(Claim::Of(head.batch.mending.all())).into());
        }
        Ok(todo.into())
    }

    async fn act(&self, act: &mut Act, input: &Evidence, work: Assignment) -> Result<Done<Self>> {
        let mut head = input.head.clone();
        head.require_clean().await?;
        work::perform(act, &mut head, work).await?;
        if head.tree()? == input.head.tree()?
            && (self.is_base_red || input.failed_checks().is_empty())
        {
            return Err(self.give_up(act, &Evidence { head, ..input.clone() }));
        }
        Ok(Done::ran(Some(head)))
    }
}

impl Fix {
    /// The error after a fixer that changed nothing. On a red base, no other task gets an agent.
    fn give_up(&self, look: &Look, evidence: &Evidence) -> Error {
        let (head, after) = (&evidence.head, "a fix round changed nothing");
        let error = Remedy::MoreRounds.error(look, head, &evidence.troubles(), after);
        if !self.is_base_red {
            return error;
        }
        let (base, checks) = (&head.base.name, text::list(evidence.failed_checks()));
        let why = gate::why_nothing_changed(look, head).unwrap_or_default();
        let red =
            format!("the base `{base}` fails {checks} by itself, and a fixer changed nothing{why}");
        let mend = format!("mend `{base}`, or what its checks need, and run this again");
        look.run.budget.stop(Some(Error::blocked(red).hint(&mend)));
        let message = format!("{}; the base `{base}` fails in the same way", error.message);
        Error { message, next: None, ..error }.hint(mend)
    }
}

/// Finishes what an agent of an earlier run left.
pub struct Resume;

impl Step for Resume {
    type In = Head;
    type Out = Head;
    /// `None` where only the commit is left.
    type Work = Option<Assignment>;

    fn label(&self) -> Label {
        NodeKind::Fix.into()
    }

    async fn inspect(&self, look: &Look, head: &Head) -> Result<Need<Self>> {
        if let Some(todo) = work::uncommitted(look, None) {
            return Ok(todo.claiming(Claim::Agent).into());
        }
        if work::unfinished(look, head, ManifestKind::Launch).await?.is_some() {
            return Err(Error::failed("its implementer has not finished")
                .next(format!("wade run implement {}", head.id())));
        }
        let used = look.journal().fixes(look.repo(), head.base.commit, head.commit)?.len();
        Ok(match work::unfinished(look, head, ManifestKind::Fix).await? {
            Some(attempt) if used < look.config().run.fix_rounds as usize => {
                todo(assignment(look, head, attempt.troubles)?, Some).into()
            }
            _ => Done::skipped(head.clone()).into(),
        })
    }

    async fn act(&self, act: &mut Act, head: &Head, work: Self::Work) -> Result<Done<Self>> {
        let mut head = head.clone();
        match work {
            Some(assignment) => work::perform(act, &mut head, assignment).await?,
            None => drop(work::conclude(act, &mut head).await?),
        }
        Ok(Done::ran(head))
    }

    async fn finish(&self, act: &mut Act, _: &Head, _: &mut Head) -> Result<()> {
        // A launch or a fix that is still on record has left nothing to take up.
        let is_over = |manifest: &Manifest| {
            matches!(ManifestKind::of(manifest), Some(ManifestKind::Launch | ManifestKind::Fix))
        };
        act.update(|record| drop(record.attempt.take_if(|attempt| is_over(&attempt.manifest))))
    }
}

fn assignment(look: &Look, head: &Head, troubles: Vec<Trouble>) -> Result<Assignment> {
    let fixer = Agent::implementer(&look.run, &head.task)?;
    let manifest = ManifestKind::Fix
        .manifest()
        .with("tree", head.tree()?)
        .with("task", head.task.digest())
        .with("troubles", Digest::of_parts(troubles.iter().map(|trouble| &trouble.headline)))
        .with_all(fixer.profile.fields());
    let values = json!({"troubles": troubles});
    Ok(Assignment { troubles, ..Assignment::new(Role::Fix, fixer, &manifest, values) })
}

fn todo<S: Step>(assignment: Assignment, work: fn(Assignment) -> S::Work) -> Todo<S> {
    let why = text::join(assignment.troubles.iter().map(|trouble| &trouble.headline), "; ");
    let (manifest, profile) = (assignment.manifest.clone(), assignment.agent.profile.clone());
    Todo::new(manifest, work(assignment)).because(why).claiming(Claim::Agent).starting(&profile)
}
