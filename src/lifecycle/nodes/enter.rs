//! `pr:draft` and `setup:session`: what a worktree needs before a person starts to work in it.

use wade_cache::Manifest;

use super::hooks;
use crate::agents::{Hooks, attended};
use crate::error::Result;
use crate::git::Push;
use crate::knowledge::{merging, votes};
use crate::lifecycle::NodeStatus;
use crate::lifecycle::context::Cx;
use crate::lifecycle::draft::{self, Draft};
use crate::lifecycle::stack::Progress;
use crate::skills::{bundle, carriers, resolve};

/// Opens a draft for a branch that has no work yet, and moves one whose base has changed.
pub async fn draft(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let (Some(github), Some(remote)) = (&cx.run.services.forge, &cx.run.world.remote) else {
        return Ok(NodeStatus::Skipped);
    };
    let (base, branch) = (cx.task.base().clone(), cx.task.record.branch.clone());
    let git = cx.git();
    cx.manifest = Some(Manifest::new("pr").with("branch", &branch).with("base", &base.name));
    let (open, there) = (cx.task.open_pull().cloned(), remote.tip(cx.repo, &branch)?);
    let is_scaffold = cx.repo.change_since(base.commit, cx.task.head())?.is_empty();
    let replacing = there.filter(|&there| cx.task.record.pushed == Some(there));
    if let Some(pull) = open {
        if pull.base == base.name {
            return Ok(NodeStatus::Cached);
        }
        cx.begin("")?;
        // First, so that nothing has changed on the remote if GitHub refuses.
        github.retarget(&pull, &base.name).await?;
        if is_scaffold {
            remote.push(&git, &Push { commit: cx.task.head(), branch, replacing }).await?;
            cx.task.record.pushed = None;
        }
        return Ok(NodeStatus::Ran);
    }
    if !is_scaffold {
        cx.why = Some("the branch has work, which is pushed only through the gate".into());
        return Ok(NodeStatus::Skipped);
    }
    cx.begin("")?;
    let opened = async {
        if cx.task.head() == base.commit {
            let scaffold =
                draft::scaffold(cx.repo, &cx.run.world.settings, &cx.task.task, base.commit)
                    .await?;
            git.move_branch(&branch, base.commit, scaffold).await?;
            cx.task.head = Some(scaffold);
        }
        let (task, push) = (&cx.task.task, Push { commit: cx.task.head(), branch, replacing });
        Draft { task, plan: task.plan.as_ref().unwrap_or(&task.text()), base: &base.name, push }
            .open(github, &*cx.run.services.provider, remote, &git)
            .await
    };
    match opened.await {
        // A scaffold is not noted as pushed, since that says that a commit has passed the gate.
        Ok(pull) => (cx.task.pull, cx.task.record.pushed) = (Some(pull), None),
        Err(error) => {
            cx.warn(format!("no draft pull request was opened, so `done` will open one: {error}"))
        }
    }
    Ok(NodeStatus::Ran)
}

/// Gives every tool the workflow, the skills and the guards, through files that git ignores.
pub async fn session(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let (project, request) = (cx.project, &cx.run.options.attended);
    if request.on_comments {
        cx.task.require_open_pull()?;
    }
    let root = cx.task.checkout().root.clone();
    let bindings = resolve::session(project, Some(&root), request.session(), &request.skills)?;
    cx.manifest = Some(
        Manifest::new("setup")
            .with("session", request.session().name())
            .with("work", bindings.work.digest())
            .with("review", bindings.review.digest()),
    );
    bundle::freeze(project, &root, &bindings, Some(cx.id().as_str()))?;
    place_tool_files(cx)?;

    if let Err(error) = prepare_knowledge(cx) {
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
    let phase = if cx.run.options.attended.on_comments { "review" } else { "implement" };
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

fn prepare_knowledge(cx: &Cx<'_>) -> Result<()> {
    let knowledge = &cx.config.knowledge;
    if cx.task.fresh_worktree {
        votes::take_over(cx.repo, knowledge, &cx.task.checkout().root)?;
    }
    merging::use_union(cx.repo, knowledge)
}
