//! `sync`: merges what others pushed to the branch, then the base. An agent resolves conflicts.

use std::collections::HashSet;

use serde_json::json;
use wade_cache::Manifest;

use super::agent::Agent;
use super::agent::work::{self, Assignment};
use super::shared::merging::{self, Incoming};
use super::values::Head;
use crate::agents::Role;
use crate::engine::{Act, Claim, Done, Label, Look, Need, NodeKind, Step, Todo};
use crate::error::{Error, Result};
use crate::git::worktrees;
use crate::manifest_kind::ManifestKind;
use crate::state::Merge;
use crate::text;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sync {
    Always,
    /// Conflicts, and an agent's unfinished work in the worktree, are for the next step to take up.
    BeforeAgent,
    /// Not the base, and nothing that would need an agent.
    OnlyWhatWasPushed,
}

/// Each stage is on record first, so a run that was killed goes on as this one would have.
pub enum Stage {
    Merge(Incoming),
    /// git stopped short, for conflicts or a hook, or the run did.
    Finish(Merge),
    /// git was killed while it wrote the files, or a person aborted the merge.
    Abandon(Merge),
}

pub fn manifest(head: &Head) -> Manifest {
    ManifestKind::Sync.manifest().with("branch", &head.branch).with("base", head.base.commit)
}

impl Step for Sync {
    type In = Head;
    type Out = Head;
    type Work = Stage;

    fn label(&self) -> Label {
        NodeKind::Sync.into()
    }

    async fn inspect(&self, look: &Look, head: &Head) -> Result<Need<Self>> {
        let record = look.record();
        let is_merging = head.workspace.as_ref().is_some_and(|it| it.checkout.is_merging());
        let is_left = if record.merge.is_some() { is_merging } else { record.attempt.is_some() };
        if *self == Self::BeforeAgent && is_left {
            return Ok(Done::skipped(head.clone()).into());
        }
        let todo = |stage| Todo::new(manifest(head), stage);
        if *self == Self::OnlyWhatWasPushed {
            return only_what_was_pushed(look, head).await;
        }
        if head.base.would_move {
            return Ok(Done::undecided()
                .keyed(manifest(head))
                .because("its base changes first")
                .into());
        }
        if let (Some(merge), Some(workspace)) = (record.merge.clone(), &head.workspace) {
            let is_under_way = workspace.checkout.is_merging()
                || look.repo().contains(head.commit, merge.commit)?;
            let todo = if is_under_way {
                todo(Stage::Finish(merge)).claiming(Claim::Agent)
            } else {
                todo(Stage::Abandon(merge))
            };
            return Ok(todo.because("a merge was left unfinished").into());
        }
        Ok(match merging::incoming(look, head)?.into_iter().next() {
            Some(next) => {
                let why = format!("{} has new commits", next.name);
                todo(Stage::Merge(next)).because(why).into()
            }
            None => Done::cached(head.clone()).keyed(manifest(head)).into(),
        })
    }

    async fn act(&self, act: &mut Act, head: &Head, stage: Stage) -> Result<Done<Self>> {
        let mut head = head.clone();
        match stage {
            Stage::Merge(incoming) => {
                head.require_clean().await?;
                let merge = incoming.prepare(act, &head).await?;
                act.update(|record| record.merge = Some(merge.clone()))?;
                if !merging::merge(act, &mut head, &merge).await? {
                    return Ok(Done::again(head));
                }
            }
            Stage::Finish(merge) => finish(act, &mut head, merge).await?,
            Stage::Abandon(merge) => abandon(act, &head, &merge).await?,
        }
        act.update(|record| record.merge = None)?;
        Ok(Done::again(head))
    }
}

async fn only_what_was_pushed(look: &Look, head: &Head) -> Result<Need<Sync>> {
    let Some(theirs) = merging::incoming(look, head)?.into_iter().find(|it| !it.is_base) else {
        return Ok(Done::skipped(head.clone()).into());
    };
    let conflicts =
        look.git().conflicts_of(look.repo(), &[(head.commit, theirs.commit)]).await?.concat();
    if !conflicts.is_empty() {
        let paths = text::paths(&conflicts);
        return Err(Error::failed(format!(
            "the branch and what was pushed to it conflict in {paths}"
        ))
        .next(format!("wade run implement {}", head.id())));
    }
    let why = format!("{} has new commits", theirs.name);
    Ok(Todo::new(manifest(head), Stage::Merge(theirs)).because(why).into())
}

async fn abandon(act: &Act, head: &Head, merge: &Merge) -> Result<()> {
    let status = head.status().await?;
    let changes = act.repo().change_since(head.commit, merge.commit)?;
    let incoming: HashSet<_> = changes.into_iter().map(|change| change.path).collect();
    if merge.conflicts.is_empty()
        && !status.is_clean()
        && status.paths().all(|path| incoming.contains(path))
    {
        head.snapshot("a half-written merge").await?;
        head.workspace().git()?.restore(status.paths()).await?;
    }
    Ok(())
}

/// Brings the recorded merge to a commit, with an agent if it has conflicts.
async fn finish(act: &mut Act, head: &mut Head, merge: Merge) -> Result<()> {
    let workspace = head.workspace().clone();
    if let Some(conflicts) = merging::note_conflicts(act, head).await? {
        let manifest = ManifestKind::Sync.manifest().with("ours", head.commit);
        let manifest = manifest.with("theirs", merge.commit);
        let values = json!({"incoming": merge.name, "conflicts": conflicts});
        let resolver = Agent::implementer(&act.run, &head.task)?;
        act.start(&resolver.profile)?;
        work::perform(act, head, Assignment::new(Role::Resolve, resolver, &manifest, values))
            .await?;
    } else if workspace.checkout.is_merging() {
        // A person resolved it, or a hook stopped git short of the commit.
        let message = merging::message(head, &merge);
        work::commit_or_mend(act, head, &message).await?;
    }
    head.follow_branch()?;
    if !act.repo().contains(head.commit, merge.commit)? {
        act.update(|record| record.merge = None)?;
        return Err(Error::failed(format!("the agent gave up the merge of {}", merge.name)));
    }
    worktrees::update_submodules(&workspace.git()?, &workspace.checkout).await
}
