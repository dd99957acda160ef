//! `setup:session`: what a worktree needs before a person starts to work in it.

use std::path::Path;

use crate::agents::{Hooks, attended};
use crate::engine::{Act, Done, Label, Look, Need, NodeKind, Step};
use crate::error::Result;
use crate::knowledge::{merging, votes};
use crate::skills::{SessionKind, SkillFlags, bundle, carriers, resolve};
use crate::steps::values::Head;
use crate::steps::worktree::{Parents, Upstream};

/// Gives every tool the workflow, the skills and the guards, through files that git ignores.
pub struct Enter {
    pub session: SessionKind,
    pub skills: SkillFlags,
}

impl Step for Enter {
    type In = (Head, Parents);
    type Out = Head;
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Setup.named("session")
    }

    async fn inspect(&self, look: &Look, (head, parents): &Self::In) -> Result<Need<Self>> {
        if self.session == SessionKind::ReviewPrComments {
            head.require_open_pull()?;
        }
        parents.all.iter().filter_map(Upstream::obstacle).for_each(|why| look.warn(why));
        Ok(Done::ran(head.clone()).into())
    }

    async fn finish(&self, act: &mut Act, _: &Self::In, head: &mut Head) -> Result<()> {
        let root = head.workspace().root().to_owned();
        let bindings = resolve::session(act.project(), Some(&root), self.session, &self.skills)?;
        bundle::freeze(act.project(), &root, &bindings, Some(head.id().as_str()))?;
        self.place_tool_files(act, head)?;
        if let Err(error) = prepare_knowledge(act, head, &root).await {
            act.warn(format!("the knowledge files were not prepared: {error}"));
        }
        if self.session == SessionKind::Implementation
            && !head.task.is_marked_in_progress()
            && let Err(error) = head.batch.services.provider.start(&head.task, &[]).await
        {
            act.warn(format!("it is not marked as in progress: {}", error.message));
        }
        Ok(())
    }
}

impl Enter {
    /// Writes the files from which a tool that is started by hand finds the workflow and the guards.
    fn place_tool_files(&self, act: &Act, head: &mut Head) -> Result<()> {
        let hooks = Hooks::attended(act.config(), head.workspace().root(), self.session.phase())?;
        let mut files = attended::guard_files(&hooks);
        files.retain(|(path, _)| matches!(act.repo().is_in_the_way(head.commit, path), Ok(false)));
        let carriers = carriers::for_commit(act.repo(), head.commit)?.into_iter();
        files.extend(carriers.map(|carrier| (carrier.path, carrier.content.into_bytes())));
        files.retain(|(path, _)| !act.config().hooks.copy_to_worktree.contains(path));
        head.own(act, files.iter().map(|(path, _)| path.clone()).collect())?;
        files.iter().try_for_each(|(path, bytes)| head.workspace().place(path, bytes).map(drop))
    }
}

async fn prepare_knowledge(act: &Act, head: &Head, root: &Path) -> Result<()> {
    if head.workspace().is_fresh {
        votes::take_over(act.repo(), &act.config().knowledge, root).await?;
    }
    merging::use_union(act.repo(), &act.config().knowledge)
}
