//! `fix:hint`: takes a person's hint to a fixer, where no other agent of the run has had it.

use serde_json::json;

use super::agent::Agent;
use super::agent::work::{self, Assignment};
use super::shared::talk::Said;
use super::values::Head;
use crate::agents::Role;
use crate::engine::{Act, Claim, Done, Label, Look, Need, NodeKind, Step, Todo};
use crate::error::Result;
use crate::manifest_kind::ManifestKind;
use crate::state::{TaskStatus, Trouble};

pub struct Hint;

impl Step for Hint {
    type In = Head;
    type Out = Head;
    type Work = Assignment;

    fn label(&self) -> Label {
        NodeKind::Fix.named("hint")
    }

    async fn inspect(&self, look: &Look, head: &Head) -> Result<Need<Self>> {
        let hint = Said::hint(look).filter(|hint| !look.journal().heard().contains(&hint.digest));
        // An unfinished merge is for a resolver, which gets the hint too.
        let (Some(hint), None) = (hint, &look.record().merge) else {
            return Ok(Done::skipped(head.clone()).into());
        };
        let mut troubles = vec![Trouble {
            headline: "A person has sent it back with this hint".into(),
            evidence: hint.comment.body,
        }];
        let failure = look.history().ending.filter(|last| last.status == TaskStatus::Failed);
        troubles.extend(
            failure
                .and_then(|last| last.reason)
                .map(|evidence| Trouble { headline: "Its last run failed".into(), evidence }),
        );
        let fixer = Agent::implementer(&look.run, &head.task)?;
        let manifest = ManifestKind::Fix.manifest().with("hint", hint.digest);
        let (profile, values) = (fixer.profile.clone(), json!({"troubles": troubles}));
        let assignment = Assignment::new(Role::Fix, fixer, &manifest, values);
        let todo =
            Todo::new(manifest, Assignment { troubles, hears: vec![hint.digest], ..assignment });
        Ok(todo
            .because("no agent has had the hint")
            .claiming(Claim::Agent)
            .starting(&profile)
            .into())
    }

    async fn act(&self, act: &mut Act, head: &Head, assignment: Assignment) -> Result<Done<Self>> {
        let mut head = head.clone();
        if act.record().attempt.is_none() {
            head.require_clean().await?;
        }
        work::perform(act, &mut head, assignment).await?;
        act.reset_rounds("hint")?;
        Ok(Done::ran(head))
    }
}
