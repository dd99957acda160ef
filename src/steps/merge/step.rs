//! Landing a task, unless it has landed.

use super::squash;
use crate::engine::{Act, Done, Label, Look, Need, NodeKind, Step, Todo};
use crate::error::{Cause, Error, Result};
use crate::manifest_kind::ManifestKind;
use crate::steps::gate::Gated;
use crate::steps::push::Pushed;
use crate::steps::values::Head;
use crate::steps::worktree::{Finish, Finished};

pub struct Merge;

#[derive(Clone)]
#[allow(clippy::large_enum_variant, reason = "there is one for each task")]
pub enum Landing {
    Due(Pushed),
    /// Only the tidying is left, which a run that died after the merge may not have done.
    Done(Finished),
}

impl Step for Merge {
    type In = Landing;
    type Out = Finished;
    type Work = Pushed;

    fn label(&self) -> Label {
        NodeKind::Merge.into()
    }

    async fn inspect(&self, _: &Look, landing: &Landing) -> Result<Need<Self>> {
        let (base, commit) = match landing {
            Landing::Due(it) => (&it.gated.head().base.name, Some(it.gated.head().commit)),
            Landing::Done(it) => (&it.head.base.name, it.last),
        };
        let manifest = ManifestKind::Merge.manifest().with("base", base);
        let manifest = manifest.with_all(commit.map(|commit| ("commit", commit)));
        Ok(match landing.clone() {
            Landing::Due(pushed) => Todo::new(manifest, pushed)
                .because(format!("`{base}` does not have its work"))
                .into(),
            Landing::Done(finished) => Done::cached(finished).keyed(manifest).into(),
        })
    }

    async fn act(&self, act: &mut Act, _: &Landing, pushed: Pushed) -> Result<Done<Self>> {
        let head = pushed.gated.head();
        let (branches, base) = (&head.batch.branches, &head.base);
        let landed = match (&head.batch.services.forge, &pushed.pull) {
            (Some(forge), Some(pull)) => squash::pull(act, &pushed, &**forge, pull).await,
            _ => squash::push(act, &pushed.gated).await.map(|()| false),
        };
        // Either way the base may have moved, and the next task must see it as it is.
        // A push of wade's own has shown that already.
        let is_known = landed.is_ok()
            && pushed.pull.is_none()
            && branches.base(act.repo(), &base.name)? != base.commit;
        let mut fetched = Ok(());
        if !is_known {
            fetched = branches.fetch(act.project(), [&base.name], act.cancel()).await;
        }
        if let Err(error) = landed.clone() {
            // A forge says so when the base moves under a merge. A plain remote only refuses the push.
            let has_moved = pushed.pull.is_none()
                && fetched.is_ok()
                && branches.base(act.repo(), &base.name)? != base.commit;
            let is_the_base = has_moved || error.is(Cause::BaseMoved);
            return Err(if is_the_base { squash::base_moved(head) } else { error });
        }
        act.update(|record| record.landed = Some(head.commit))?;
        fetched?;
        if landed? {
            compare(act, &pushed.gated)?;
        }
        // It may have changed the config, which those that follow go by.
        act.project().adopt_policy()?;
        let head = Head { pull: pushed.pull.clone(), ..head.clone() };
        Ok(Done::ran(Finished { how: Finish::Merged, last: Some(head.commit), head }).keeping(()))
    }
}

/// The forge merges by itself, so what it has put on the base is held against what was checked.
fn compare(look: &Look, gated: &Gated) -> Result<()> {
    let (repo, Head { batch, base, .. }) = (look.repo(), gated.head());
    let since = repo.first_parents(batch.branches.base(repo, &base.name)?);
    let Some(landed) = since.take_while(|commit| commit.id != base.commit).last() else {
        return Ok(());
    };
    if repo.tree_of(landed.id)? == repo.tree_of(gated.landing())? {
        return Ok(());
    }
    let (name, commit) = (&base.name, landed.id.short());
    Err(Error::failed(format!(
        "it has landed, but `{name}` at {commit} is not the tree that was checked"
    ))
    .hint(format!("someone may have pushed at that moment; check `{name}` before you merge more"))
    .cause(Cause::Unchecked))
}
