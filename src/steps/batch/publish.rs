//! Putting a reviewed batch in a draft pull request, with its findings, each once.

use wade_cache::Digest;

use super::integrate::Integration;
use crate::engine::{Act, Done, Label, Look, Need, NodeKind, Step, Todo};
use crate::error::{Error, Result};
use crate::forge::{NewPull, Pull, inert};
use crate::git::{Push, Remote};
use crate::manifest_kind::ManifestKind;
use crate::markdown::blocks;
use crate::steps::agent::delegate::Answer;
use crate::tasks::Task;
use crate::text;
use crate::web::repeatable;

/// How much of the findings a comment holds, in bytes.
const MAX_COMMENT: usize = 48 << 10;

pub struct Publish;

impl Step for Publish {
    type In = (Integration, Answer);
    /// `None` without a forge, or anything to show.
    type Out = Option<Pull>;
    type Work = Remote;

    fn label(&self) -> Label {
        NodeKind::Pr.into()
    }

    async fn inspect(&self, _: &Look, (it, answer): &Self::In) -> Result<Need<Self>> {
        Ok(match (&it.batch.services.forge, &it.batch.branches.remote, answer) {
            (Some(_), Some(remote), Answer::Given(_)) if it.commit != it.base => {
                let manifest = ManifestKind::Pr.manifest().with("commit", it.commit);
                Todo::new(manifest, remote.clone()).into()
            }
            _ => Done::skipped(None).into(),
        })
    }

    async fn act(
        &self,
        act: &mut Act,
        (it, answer): &Self::In,
        remote: Remote,
    ) -> Result<Done<Self>> {
        let (services, findings) = (&it.batch.services, answer.text());
        let (forge, branch) =
            (services.require_forge()?, format!("batch-review/{}", it.tracker.id));
        push(act, it, &remote, &branch).await?;

        let name = |task: &Task| match services.provider.is_the_forge() {
            true => format!("#{}", task.id),
            false => format!("task `{}`", task.id),
        };
        let listing = format!("## Batch coherence review\n\n{}", it.listing(name));
        let with_listing = |text: &str| blocks::set(text, "batch", &listing, &[]);
        let new = NewPull {
            title: format!("Batch review: tracking {}", name(&it.tracker)),
            body: with_listing(&format!("Part of {}", name(&it.tracker)))?,
            base: it.batch.branches.main_branch.clone(),
            is_draft: true,
        };
        let pull = match forge.pull_of(&branch).await?.filter(Pull::is_open) {
            Some(pull) => forge.edit_body(pull.number, with_listing).await?,
            None => repeatable(async || forge.open_pull(&branch, &new).await).await?,
        };
        let tree = act.repo().tree_of(it.commit)?.to_string();
        let marker = format!("batch:{:.16}", Digest::of_parts([tree.as_str(), findings]));
        if !forge.comments(pull.number).await?.iter().any(|comment| comment.has_marker(&marker)) {
            forge.comment(&pull, &inert(&text::start_of(findings, MAX_COMMENT)), &marker).await?;
        }
        Ok(Done::ran(Some(pull)))
    }
}

async fn push(act: &Act, it: &Integration, remote: &Remote, branch: &String) -> Result<()> {
    let repo = act.repo();
    it.batch.branches.fetch(act.project(), [branch], act.cancel()).await?;
    let replacing = remote.tip(repo, branch)?;
    if let Some(there) = replacing {
        if repo.tree_of(there)? == repo.tree_of(it.commit)? {
            return Ok(());
        }
        // wade makes nothing but merges here, so any other tip is someone's work.
        if repo.parents(there)?.len() < 2 {
            let commit = there.short();
            let loss =
                format!("someone has pushed {commit} to `{branch}`, which wade would replace");
            return Err(Error::failed(loss).hint("move that work elsewhere, and delete the branch"));
        }
    }
    remote.push(&act.git(), &Push { commit: it.commit, branch: branch.clone(), replacing }).await
}
