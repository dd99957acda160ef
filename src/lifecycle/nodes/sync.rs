//! `sync`: merges what others pushed to the branch, then the base. An agent resolves conflicts.

use std::collections::HashSet;
use std::path::PathBuf;

use serde_json::json;

use crate::agents::Role;
use crate::error::{Error, Result};
use crate::git::{CommitId, worktrees};
use crate::knowledge::merging;
use crate::lifecycle::NodeStatus;
use crate::lifecycle::context::Cx;
use crate::lifecycle::crew::casting::Agent;
use crate::lifecycle::crew::{agent, work};
use crate::manifest_kind::ManifestKind;
use crate::state::{Merge, Record};
use crate::{files, text};

pub async fn run(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let base = cx.task.base().clone();
    cx.manifest = Some(
        ManifestKind::Sync
            .manifest()
            .with("branch", &cx.task.record.branch)
            .with("base", base.commit),
    );
    if cx.node.round.is_some() && cx.task.record.attempt.is_some() && cx.task.record.merge.is_none()
    {
        // An agent's unfinished work is in the worktree, and the next node takes it up.
        return Ok(NodeStatus::Skipped);
    }
    if base.would_move && cx.only_plans("its base changes first") {
        return Ok(NodeStatus::Planned);
    }
    if cx.task.record.merge.is_some() && cx.task.checkout.is_some() {
        if cx.only_plans("a merge was left unfinished") {
            return Ok(NodeStatus::Planned);
        }
        cx.begin("")?;
        resume(cx).await?;
    }
    for incoming in incoming(cx).await? {
        if cx.only_plans(format!("{} has new commits", incoming.name)) {
            return Ok(NodeStatus::Planned);
        }
        cx.begin("")?;
        incoming.note(&mut cx.task.record);
        merge(cx, incoming.commit, incoming.name).await?;
    }
    Ok(if cx.began.is_some() { NodeStatus::Ran } else { NodeStatus::Cached })
}

/// A commit that the branch lacks.
pub struct Incoming {
    pub commit: CommitId,
    /// What it is, in words.
    pub name: String,
    is_theirs: bool,
}

impl Incoming {
    pub fn note(&self, record: &mut Record) {
        if self.is_theirs {
            (record.theirs, record.untrusted) = (Some(self.commit), true);
        }
    }
}

/// What a sync has to merge, in order.
pub async fn incoming(cx: &Cx<'_>) -> Result<Vec<Incoming>> {
    let (base, mut incoming) = (cx.task.base(), Vec::<Incoming>::new());
    let is_had = |incoming: &[Incoming], commit| {
        let mut tips = [cx.task.head()].into_iter().chain(incoming.iter().map(|it| it.commit));
        tips.try_fold(false, |had, tip| Ok::<_, Error>(had || cx.repo.contains(tip, commit)?))
    };
    for commit in by_others(cx)? {
        if !is_had(&incoming, commit)? {
            incoming.push(Incoming { commit, name: "the remote branch".into(), is_theirs: true });
        }
    }
    if cx.must_be_in_sync() && !is_had(&incoming, base.commit)? {
        incoming.push(Incoming {
            commit: with_squashed_parents(cx).await?,
            name: format!("`{}`", base.name),
            is_theirs: false,
        });
    }
    Ok(incoming)
}

/// The base's commit or, where it holds a parent as a squash, a commit with the base's tree that
/// also descends from the parent. Merging that one takes the parent's last tip as the merge base,
/// so the squash causes no false conflict.
async fn with_squashed_parents(cx: &Cx<'_>) -> Result<CommitId> {
    let base = cx.task.base();
    if base.squashed.is_empty() || cx.run.options.dry_run {
        return Ok(base.commit);
    }
    let (parents, signs) = (
        [&[base.commit], &base.squashed[..]].concat(),
        cx.run.world.settings.is_on("commit.gpgsign"),
    );
    cx.repo
        .git()
        .commit_tree(
            cx.repo.tree_of(base.commit)?,
            &parents,
            &format!("Merge the landed parent into {}", base.name),
            signs,
        )
        .await
}

/// The commits of other people and machines that the branch has to contain.
pub fn by_others(cx: &Cx<'_>) -> Result<Vec<CommitId>> {
    Ok(pushed_by_others(cx)?.into_iter().chain(cx.task.journal.shared_work).collect())
}

/// The tip of the remote branch, unless it holds only what wade pushed and a person has since
/// amended or rebased here. That one is replaced by the push instead of merged back.
pub fn pushed_by_others(cx: &Cx<'_>) -> Result<Option<CommitId>> {
    let record = &cx.task.record;
    let Some(remote) = cx.run.world.remote_tip(cx.repo, &record.branch)? else { return Ok(None) };
    let keeps_their_work =
        record.theirs.map_or(Ok(true), |theirs| cx.repo.contains(cx.task.head(), theirs))?;
    Ok((record.pushed != Some(remote) || !keeps_their_work).then_some(remote))
}

pub fn merge_message(cx: &Cx<'_>, name: &str) -> String {
    format!("Merge {} into {}", name.replace('`', ""), cx.task.record.branch)
}

async fn merge(cx: &mut Cx<'_>, commit: CommitId, name: String) -> Result<()> {
    cx.require_clean().await?;
    merging::use_union(cx.repo, &cx.config.knowledge)?;
    let message = merge_message(cx, &name);
    cx.task.record.merge = Some(Merge { commit, name, conflicts: Vec::new() });
    cx.save()?;
    let place = cx.workplace()?;
    place.git.merge(&place.checkout, commit, &message).await?;
    finish(cx).await?;
    worktrees::update_submodules(&place.git, &place.checkout).await
}

/// Takes up the merge of a run that stopped.
async fn resume(cx: &mut Cx<'_>) -> Result<()> {
    let merge = cx.task.record.merge.clone().expect("there is a merge to resume");
    if cx.task.checkout().is_merging() || cx.repo.contains(cx.task.head(), merge.commit)? {
        return finish(cx).await;
    }
    // git was killed while it wrote the files, or a person aborted the merge.
    let status = cx.status_at_head().await?;
    let incoming: HashSet<_> = cx
        .repo
        .change_since(cx.task.head(), merge.commit)?
        .into_iter()
        .map(|change| change.path)
        .collect();
    if merge.conflicts.is_empty()
        && !status.is_clean()
        && status.paths().all(|path| incoming.contains(path))
    {
        cx.snapshot("a half-written merge").await?;
        cx.workplace()?.git.restore(status.paths()).await?;
    }
    cx.task.record.merge = None;
    cx.save()
}

/// Brings the recorded merge to a commit, with an agent if it has conflicts.
async fn finish(cx: &mut Cx<'_>) -> Result<()> {
    let mut merge = cx.task.record.merge.clone().expect("there is a merge to finish");
    let mut open = marked(cx, &merge)?;
    if cx.task.checkout().is_merging() {
        open.extend(
            cx.status()
                .await?
                .conflicted
                .into_iter()
                .filter(|path| !open.contains(path))
                .collect::<Vec<_>>(),
        );
    }
    if !open.is_empty() {
        merge.conflicts.clone_from(&open);
        (cx.task.record.merge, cx.task.seen_clean) = (Some(merge.clone()), false);
        let resolver = Agent::implementer(cx.project, cx.run.options, &cx.task.task)?;
        agent::admit(cx, Role::Resolve, &resolver).await?;
        let manifest =
            ManifestKind::Sync.manifest().with("ours", cx.task.head()).with("theirs", merge.commit);
        let conflicts: Vec<_> = open.iter().map(|path| path.display().to_string()).collect();
        let values = json!({"incoming": merge.name, "conflicts": conflicts.join("\n")});
        work::perform(cx, Role::Resolve, &resolver, manifest, Vec::new(), values).await?;
    } else if cx.task.checkout().is_merging() {
        // A person resolved it, or a hook stopped git short of the commit.
        let mender = Agent::implementer(cx.project, cx.run.options, &cx.task.task)?;
        work::commit_or_mend(cx, &mender, &merge_message(cx, &merge.name)).await?;
    }
    cx.task.record.merge = None;
    let head = cx.follow_branch()?;
    if !cx.repo.contains(head, merge.commit)? {
        return Err(Error::failed(format!("the agent gave up the merge of {}", merge.name)));
    }
    cx.save()
}

/// Fails while a file that had a conflict still has its markers.
pub fn check_resolved(cx: &Cx<'_>) -> Result<()> {
    let Some(merge) = &cx.task.record.merge else { return Ok(()) };
    match marked(cx, merge)?.as_slice() {
        [] => Ok(()),
        paths => Err(Error::failed(format!(
            "the merge of {} still has conflicts in {}",
            merge.name,
            text::paths(paths)
        ))
        .hint(format!(
            "resolve them in `{}`, or let an agent try again",
            cx.task.record.worktree.display()
        ))),
    }
}

fn marked(cx: &Cx<'_>, merge: &Merge) -> Result<Vec<PathBuf>> {
    // The labels of this merge, so that a file which documents markers is not taken for a conflict.
    let markers = [b"<<<<<<< HEAD".to_vec(), format!(">>>>>>> {}", merge.commit).into_bytes()];
    let mut marked = Vec::new();
    for path in &merge.conflicts {
        let file = cx.task.checkout().root.join(path);
        let content =
            if file.is_file() { files::read(&file)?.unwrap_or_default() } else { Vec::new() };
        let has = |marker: &[u8]| {
            content.split(|&byte| byte == b'\n').any(|line| line.starts_with(marker))
        };
        marked.extend(
            (has(&markers[1]) || (has(&markers[0]) && !has(b">>>>>>> "))).then(|| path.clone()),
        );
    }
    Ok(marked)
}
