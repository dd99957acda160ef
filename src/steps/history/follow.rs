//! `sync:history`: rebuilds a branch whose base or remote someone has rewritten.

use super::rewrites::{self, Rebuild};
use crate::engine::{Act, Done, Label, Look, Need, NodeKind, Step, Todo};
use crate::error::{Error, Result};
use crate::git::{Replayed, Wait, worktrees};
use crate::steps::sync;
use crate::steps::values::Head;

pub struct Follow;

impl Step for Follow {
    type In = Head;
    type Out = Head;
    type Work = Rebuild;

    fn label(&self) -> Label {
        NodeKind::Sync.named("history")
    }

    async fn inspect(&self, look: &Look, head: &Head) -> Result<Need<Self>> {
        let Some(rebuild) = rewrites::needed(look, head)? else {
            return Ok(Done::skipped(head.clone()).into());
        };
        let why = rebuild.why.clone();
        Ok(Todo::new(sync::manifest(head), rebuild).because(why).into())
    }

    async fn act(&self, act: &mut Act, head: &Head, rebuild: Rebuild) -> Result<Done<Self>> {
        let Rebuild { why, onto, commits, replaces, by_hand } = rebuild;
        let (mut head, id) = (head.clone(), head.id().clone());
        let (workspace, status) = (head.workspace().clone(), head.status().await?);
        let stopped = |obstacle: String| {
            Error::blocked(format!("{why}, and {obstacle}"))
                .hint("carry the task's own commits over by hand, and run again")
                .next(&by_hand)
        };
        if workspace.checkout.is_merging() {
            return Err(stopped("the worktree has a merge that must be aborted first".into()));
        }
        let signs = head.batch.branches.settings.signs_commits();
        let new = match act.git().replay(act.repo(), &commits, onto, signs).await? {
            Replayed::At(new) => new,
            Replayed::Conflict(conflict) => return Err(stopped(conflict)),
        };
        let changes = act.repo().changes(head.commit, new)?;
        if let Some(path) = status.paths().find(|path| changes.iter().any(|it| it.path == **path)) {
            return Err(stopped(format!(
                "the worktree has uncommitted changes to `{}`",
                path.display()
            )));
        }
        if new != head.commit {
            head.snapshot(&why).await?;
            workspace.distrust();
            act.update(|record| record.untrusted = true)?;
            let git = workspace.git()?;
            git.command(["reset", "--quiet", "--keep", &new.to_string()])
                .waiting_for(Wait::Hook)
                .run()
                .await?;
            worktrees::update_submodules(&git, &workspace.checkout).await?;
            act.warn(format!(
                "{why}, so wade rebuilt the branch; the old one is in `refs/wade/wip/{id}`"
            ));
        }
        act.update(|record| {
            record.replaces = replaces;
            (record.pushed, record.theirs, record.merge) = (None, None, None);
            record
                .attempt
                .iter_mut()
                .filter(|it| it.from == head.commit)
                .for_each(|it| it.from = new);
        })?;
        head.commit = new;
        Ok(Done::ran(head))
    }
}
