//! `pr:draft`: the pull request of a task that a person starts to work on.

use super::shared::draft::{self, Draft};
use super::values::Head;
use crate::engine::{Act, Done, Label, Look, Need, NodeKind, Step, Todo};
use crate::error::Result;
use crate::forge::{Forge, Pull};
use crate::git::{Push, Remote};
use crate::manifest_kind::ManifestKind;

/// Opens a draft for a branch that has no work yet, and moves one whose base has changed.
pub struct DraftPr;

impl Step for DraftPr {
    type In = Head;
    type Out = Head;
    type Work = Remote;

    fn label(&self) -> Label {
        NodeKind::Pr.named("draft")
    }

    async fn inspect(&self, _: &Look, head: &Head) -> Result<Need<Self>> {
        let (Some(_), Some(remote)) = (&head.batch.services.forge, &head.batch.branches.remote)
        else {
            return Ok(Done::skipped(head.clone()).into());
        };
        let manifest = ManifestKind::Pr.manifest().with("branch", &head.branch);
        let todo = Todo::new(manifest.with("base", &head.base.name), remote.clone());
        Ok(Need::Work(match head.open_pull() {
            Some(pull) if pull.base == head.base.name => todo.unless(Done::cached(head.clone())),
            Some(_) => todo.because("the pull request has another base"),
            None if head.change()?.is_empty() => {
                todo.because("the branch has no open pull request")
            }
            // Work is pushed only through the gate.
            None => todo.unless(Done::skipped(head.clone())),
        }))
    }

    async fn act(&self, act: &mut Act, input: &Head, remote: Remote) -> Result<Done<Self>> {
        let (forge, mut head) = (input.batch.services.require_forge()?, input.clone());
        if let Some(pull) = input.open_pull() {
            // First, so that nothing has changed on the remote if the forge refuses.
            forge.retarget(pull, &head.base.name).await?;
            if !head.change()?.is_empty() {
                return Ok(Done::ran(head));
            }
            remote.push(&act.git(), &scaffold_push(act, &head)?).await?;
        } else {
            match open(act, &mut head, forge, &remote).await {
                Ok(pull) => {
                    act.update(|record| record.pull_title = Some(pull.title.clone()))?;
                    head.pull = Some(pull.into());
                }
                Err(error) => {
                    let then = "no draft pull request was opened, so `done` will open one";
                    act.warn(format!("{then}: {error}"));
                    return Ok(Done::ran(head));
                }
            }
        }
        act.update(|record| record.pushed = None)?;
        Ok(Done::ran(head))
    }
}

async fn open(act: &Act, head: &mut Head, forge: &dyn Forge, remote: &Remote) -> Result<Pull> {
    let (git, batch) = (act.git(), &head.batch);
    if head.commit == head.base.commit {
        let settings = &batch.branches.settings;
        let scaffold = draft::scaffold(act.repo(), settings, &head.task, head.commit).await?;
        git.move_branch(&head.branch, head.commit, scaffold).await?;
        head.commit = scaffold;
    }
    let plan = head.task.plan.clone().unwrap_or_else(|| head.task.text());
    let push = scaffold_push(act, head)?;
    let draft = Draft { task: &head.task, plan: &plan, base: &head.base.name, push };
    draft.open(forge, &*batch.services.provider, remote, &git).await
}

fn scaffold_push(look: &Look, head: &Head) -> Result<Push> {
    let replacing = head.pushed()?.filter(|&there| look.record().pushed == Some(there));
    Ok(Push { commit: head.commit, branch: head.branch.clone(), replacing })
}
