//! `commit`: takes up what a formatter or a generator rewrote in a clean checkout.

use super::values::Head;
use crate::engine::{Act, Done, Label, Look, Need, NodeKind, Step, Todo};
use crate::error::Result;
use crate::git::TreeId;
use crate::manifest_kind::ManifestKind;

pub struct CommitRewrite {
    pub check: String,
    pub tree: TreeId,
}

impl Step for CommitRewrite {
    type In = Head;
    type Out = Head;
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Commit.named(&self.check)
    }

    async fn inspect(&self, _: &Look, _: &Head) -> Result<Need<Self>> {
        let manifest = ManifestKind::Rewrite.manifest().with("tree", self.tree);
        Ok(Todo::new(manifest, ()).because(format!("check `{}` rewrote files", self.check)).into())
    }

    async fn act(&self, act: &mut Act, head: &Head, (): ()) -> Result<Done<Self>> {
        head.require_clean().await?;
        let message = format!("chore: apply what check {} rewrote", self.check);
        let signs = head.batch.branches.settings.signs_commits();
        let commit = act.git().commit_tree(self.tree, &[head.commit], &message, signs).await?;
        let git = head.workspace().git()?;
        let forward = ["merge", "--quiet", "--ff-only", "--no-verify-signatures"];
        git.command(forward).args([commit.to_string()]).run().await?;
        Ok(Done::ran(Head { commit, ..head.clone() }))
    }
}
