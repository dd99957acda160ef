//! `setup:session`: what a worktree needs before a person starts to work in it.

use super::hooks;
use crate::agents::{Hooks, attended};
use crate::error::Result;
use crate::knowledge::{merging, votes};
use crate::lifecycle::NodeStatus;
use crate::lifecycle::context::Cx;
use crate::lifecycle::stack::Progress;
use crate::manifest_kind::ManifestKind;
use crate::skills::{bundle, carriers, resolve};

/// Gives every tool the workflow, the skills and the guards, through files that git ignores.
pub async fn run(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let (project, request) = (cx.project, &cx.run.options.attended);
    if request.on_comments {
        cx.task.require_open_pull()?;
    }
    let root = cx.task.checkout().root.clone();
    let bindings = resolve::session(project, Some(&root), request.session(), &request.skills)?;
    cx.manifest = Some(
        ManifestKind::Setup
            .manifest()
            .with("session", request.session().name())
            .with("work", bindings.work.digest())
            .with("review", bindings.review.digest()),
    );
    bundle::freeze(project, &root, &bindings, Some(cx.id().as_str()))?;
    place_tool_files(cx)?;

    if let Err(error) = prepare_knowledge(cx).await {
        cx.warn(format!("the knowledge files were not prepared: {error}"));
    }
    for id in &cx.task.parents {
        if let Progress::Unfit(why) = &cx.run.upstream.borrow()[id].progress {
            cx.warn(why.describe(id));
        }
    }
    if !request.on_comments
        && !cx.task.task.is_marked_in_progress()
        && let Err(error) = cx.run.services.provider.start(&cx.task.task, &[]).await
    {
        cx.warn(format!("it is not marked as in progress: {}", error.message));
    }
    Ok(NodeStatus::Ran)
}

/// Writes the files from which a tool that is started by hand finds the workflow and the guards.
fn place_tool_files(cx: &mut Cx<'_>) -> Result<()> {
    let head = cx.task.head();
    let phase = cx.run.options.attended.phase();
    let mut files =
        attended::guard_files(&Hooks::attended(cx.config, &cx.task.checkout().root, phase)?);
    files.retain(|(path, _)| matches!(cx.repo.is_in_the_way(head, path), Ok(false)));
    let carriers = carriers::for_commit(cx.repo, head)?.into_iter();
    files.extend(carriers.map(|carrier| (carrier.path, carrier.content.into_bytes())));
    files.retain(|(path, _)| !cx.config.hooks.copy_to_worktree.contains(path));

    for (path, _) in &files {
        if !cx.task.owns(path) {
            cx.task.record.session_files.push(path.clone());
            cx.task.own_files.push(path.clone());
        }
    }
    cx.save()?;
    hooks::write_excludes(cx)?;
    let place = cx.workplace()?;
    files.iter().try_for_each(|(path, bytes)| place.place(path, bytes).map(drop))
}

async fn prepare_knowledge(cx: &Cx<'_>) -> Result<()> {
    let knowledge = &cx.config.knowledge;
    if cx.task.fresh_worktree {
        votes::take_over(cx.repo, knowledge, &cx.task.checkout().root).await?;
    }
    merging::use_union(cx.repo, knowledge)
}
