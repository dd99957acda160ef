//! `setup`: the project's script for a new worktree, again whenever it or a lockfile changes.

use std::path::Path;
use std::time::Duration;

use wade_cache::{Digest, Manifest};

use super::hooks;
use crate::error::{Error, Result};
use crate::git::CommitId;
use crate::lifecycle::NodeStatus;
use crate::lifecycle::checkout::commit;
use crate::lifecycle::checkout::workplace::take_created;
use crate::lifecycle::context::Cx;
use crate::manifest_kind::ManifestKind;
use crate::process::{Exit, Launch, Nature};
use crate::sandbox::Boundary;
use crate::state::Maker;
use crate::{files, text};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30 * 60);

pub async fn run(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let Some(script) =
        cx.config.hooks.post_worktree_create.as_ref().filter(|_| !cx.run.options.safe)
    else {
        cx.why = Some(
            if cx.run.options.safe {
                "`--safe` runs no setup script"
            } else {
                "no setup script is configured"
            }
            .into(),
        );
        return Ok(NodeStatus::Skipped);
    };
    let script = cx.repo.main.root.join(script);
    let content = files::read(&script)?.ok_or_else(|| {
        Error::failed(format!("the setup script `{}` does not exist", script.display()))
    })?;
    let manifest = ManifestKind::Setup
        .manifest()
        .with("script", Digest::of(content))
        .with("commit", cx.task.head());
    let last = cx.task.record.setup.clone().filter(|_| cx.task.checkout.is_some());
    let why = match &last {
        None => "this worktree has not been set up".to_owned(),
        Some(last) if cx.redo() || last.get("script") != manifest.get("script") => {
            cx.miss(&manifest)
        }
        Some(last) => match changed_lockfile(cx, last)? {
            Some(lockfile) => format!("`{lockfile}` changed"),
            None if cx.node.round.is_some() => return Ok(NodeStatus::Skipped),
            None => {
                if let Some(receipt) = cx.project.receipt(last)? {
                    cx.saved.add(&receipt);
                }
                cx.manifest = Some(last.clone());
                return Ok(NodeStatus::Cached);
            }
        },
    };
    cx.manifest = Some(manifest.clone());
    if cx.only_plans(why) {
        return Ok(if cx.node.round.is_some() && last.is_none() {
            NodeStatus::Skipped
        } else {
            NodeStatus::Planned
        });
    }
    cx.enter(cx.run.pools.setups.ticket(cx.priority)).await?;
    cx.task.record.setup = None;
    cx.begin("")?;
    execute(cx, &script).await?;
    cx.task.record.setup = Some(manifest.with("commit", cx.task.head()));
    cx.manifest.clone_from(&cx.task.record.setup);
    cx.save()?;
    Ok(NodeStatus::Ran)
}

fn changed_lockfile(cx: &Cx<'_>, last: &Manifest) -> Result<Option<String>> {
    let Some(then) = last
        .get("commit")
        .and_then(|commit| commit.parse::<CommitId>().ok())
        .filter(|&it| cx.repo.has_commit(it))
    else {
        return Ok(Some("the branch".into()));
    };
    let changed = cx.repo.changes(then, cx.task.head())?.into_iter().map(|change| change.path);
    Ok(changed.into_iter().find(|path| is_lockfile(path)).map(|path| path.display().to_string()))
}

fn is_lockfile(path: &Path) -> bool {
    const ENDINGS: &[&str] = &[
        ".lock",
        ".lockb",
        ".lockfile",
        "lock.json",
        "lock.yaml",
        ".lock.hcl",
        "shrinkwrap.json",
        "go.sum",
        "Package.resolved",
    ];
    let name = files::name(path);
    ENDINGS.iter().any(|ending| name.ends_with(ending))
        || (name.starts_with("requirements") && name.ends_with(".txt"))
}

async fn execute(cx: &mut Cx<'_>, script: &Path) -> Result<()> {
    let place = cx.workplace()?;
    let timeout = cx
        .config
        .hooks
        .setup_timeout
        .map_or(DEFAULT_TIMEOUT, |seconds| Duration::from_secs(seconds.get()));
    let mut launch = Launch::new(script, &place.checkout.root, Nature::Script)
        .timeout(timeout)
        .cancelled_by(&cx.run.cancel);
    launch.command.envs(cx.variables());
    // The script is the main checkout's, but what it installs and builds is the branch's.
    let confinement = cx.task.record.untrusted.then_some(&place.confinement);
    confinement.map_or(Ok(()), |confinement| confinement.apply(&mut launch, true))?;

    let (before, mut generated) = (place.status().await?, place.generated_files()?);
    let stamps = generated.stamps();
    let exit = launch
        .log(&mut cx.log)
        .await
        .map_err(|error| error.hint("it must be executable, with a `#!` line"))?;
    let mut after = place.status().await?;
    generated.update(&stamps, &take_created(&before, &mut after), Maker::Setup)?;
    hooks::write_excludes(cx)?;
    cx.task.seen_clean = after.is_clean();

    let output = cx.log.take_tail();
    match (exit, confinement.and_then(|confinement| confinement.refused_path(&output))) {
        (Exit::Code(0), _) => {}
        (Exit::Cancelled, _) => return Err(Error::interrupted()),
        (_, Some(path)) => return Err(Boundary::refusal("the setup script", &path)),
        (_, None) => {
            return Err(Error::failed(format!("the setup script {exit}"))
                .detail(text::last_lines(&output, 12)));
        }
    }
    // Installers such as husky's set the project's hooks directory.
    cx.run.hooks_dir.replace(cx.repo.settings().await?.hooks_dir(cx.repo));
    hooks::install(cx).await?;
    // Before the checks, a lockfile that the installer rewrote has no agent to commit it.
    if cx.node.round.is_some() && before.is_clean() && !after.is_clean() {
        let objection = commit::commit_all(cx, "chore: update files that setup rewrote").await?;
        objection.map_or(Ok(()), |said| {
            Err(Error::failed("the commit hook refused the files that setup changed").detail(said))
        })?;
    }
    Ok(())
}
