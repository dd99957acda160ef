//! Whether a task can land as it was pushed, so that a clean merge does not start the forge's CI again.

use std::rc::Rc;

use super::train::Train;
use crate::engine::{Done, Label, Look, Need, NodeKind, Reported, Step};
use crate::error::Result;
use crate::git::CommitId;
use crate::knowledge;
use crate::steps::shared::merging;
use crate::steps::values::Head;

pub struct Shortcut(pub Rc<Train>);

#[derive(Clone)]
pub struct Route {
    pub head: Head,
    /// The merge of the head and its base, where the branch need not get it.
    pub combined: Option<CommitId>,
}

impl Reported for Route {}

impl Step for Shortcut {
    type In = Head;
    type Out = Route;
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Sync.named("shortcut")
    }

    async fn inspect(&self, look: &Look, head: &Head) -> Result<Need<Self>> {
        let mut head = head.clone();
        let combined =
            if !self.0.wants_syncs.get() { combine(look, &mut head).await? } else { None };
        Ok(Done::skipped(Route { head, combined }).into())
    }
}

async fn combine(look: &Look, head: &mut Head) -> Result<Option<CommitId>> {
    let (repo, batch, base) = (look.repo(), head.batch.clone(), head.base.clone());
    let is_published = batch.branches.remote.is_none() || head.pushed()? == Some(head.commit);
    let lacks_only_the_base =
        matches!(&merging::incoming(look, head)?[..], [it] if it.commit == base.commit);
    if !is_published
        || !lacks_only_the_base
        || base.would_move
        || !base.withdrawn.is_empty()
        || head.workspace.is_none()
        || look.record().merge.is_some()
        || !look.project().has_passed(head.commit)?
    {
        return Ok(None);
    }
    knowledge::merging::use_union(repo, &look.config().knowledge)?;
    let git = look.git();
    let Some(combined) = repo.combine(&git, head.commit, base.commit, &base.squashed).await? else {
        return Ok(None);
    };
    let Some(forge) = &batch.services.forge else { return Ok(Some(combined)) };
    if let Some(pull) = head.open_pull().filter(|pull| pull.base != base.name) {
        // Its parent's landing has moved it since the run began.
        head.pull = Some(Rc::new(forge.pull(pull.number).await?));
    }
    // The forge knows nothing of a parent that has landed as a squash.
    let mut plain = Some(combined);
    if !base.squashed.is_empty() {
        plain = repo.combine(&git, head.commit, base.commit, &[]).await?;
    }
    let is_the_same =
        plain.map(|it| repo.tree_of(it)).transpose()? == Some(repo.tree_of(combined)?);
    let is_aimed = head.open_pull().is_some_and(|pull| pull.base == base.name);
    Ok((is_the_same && is_aimed).then_some(combined))
}
