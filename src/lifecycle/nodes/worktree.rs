//! `worktree`: the task's branch, checked out in a directory of its own.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use wade_cache::Manifest;

use super::{hooks, launch};
use crate::error::{Context, Error, Result};
use crate::git::{Checkout, Sha, worktrees};
use crate::lifecycle::context::Cx;
use crate::lifecycle::task_run::SESSION_FILES;
use crate::lifecycle::{NodeStatus, Target};
use crate::tasks::TaskState;
use crate::{files, text};

pub async fn run(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    let (repo, base) = (cx.repo, cx.task.base().commit);
    let branch = cx.task.record.branch.clone();
    cx.manifest = Some(Manifest::new("worktree").with("branch", &branch));
    let (local, remote) = (repo.branch(&branch)?, cx.run.world.remote_tip(repo, &branch)?);
    if let Some(tip) = landed(cx, local.or(remote))? {
        (cx.task.head, cx.task.landed, cx.task.ticket) = (Some(tip), true, None);
        cx.why = Some(format!("its work is in `{}`", cx.task.base().name));
        return Ok(NodeStatus::Skipped);
    }
    if cx.task.task.state == TaskState::Closed {
        return Err(Error::failed("the task is closed, although its branch has not landed")
            .hint("reopen it, or leave it out"));
    }
    if local.or(remote).is_none() && cx.run.target != Target::Implement {
        return Err(Error::failed("the task has no branch yet")
            .next(format!("wade run implement {}", cx.id())));
    }
    let head = *cx.task.head.insert(local.or(remote).unwrap_or(base));
    cx.task.own_files = own_files(cx)?;

    let mut checkout = worktrees::open(repo, &cx.task.record.worktree);
    if local.is_some() && checkout.is_none() {
        checkout = find_elsewhere(cx).await?;
    }
    if cx.task.record.base_commit.replace(base).is_none() {
        // A branch that wade did not make here may hold anyone's hooks and scripts.
        cx.task.record.untrusted = !repo.contains(base, head)?;
    }
    let status = match checkout.filter(|_| !cx.task.record.filling) {
        Some(checkout) => {
            cx.task.checkout = Some(checkout);
            NodeStatus::Cached
        }
        None if cx.only_plans(if local.is_some() {
            "the worktree is missing"
        } else {
            "the task has no worktree yet"
        }) =>
        {
            return Ok(NodeStatus::Planned);
        }
        None => {
            create(cx, local.is_none().then_some(head)).await?;
            NodeStatus::Ran
        }
    };
    if !cx.run.options.dry_run {
        repair(cx).await?;
        furnish(cx)?;
    }
    Ok(status)
}

/// The task's last commit, if the base has its work and nothing asks for more.
fn landed(cx: &Cx<'_>, tip: Option<Sha>) -> Result<Option<Sha>> {
    let (repo, base) = (cx.repo, cx.task.base().commit);
    // The branch may have been deleted once it was merged.
    let Some(tip) = tip.or(cx.task.record.pushed).filter(|&tip| repo.has_commit(tip)) else {
        return Ok(None);
    };
    if !repo.has_landed(base, tip)? {
        return Ok(None);
    }
    let launch = cx.task.journal.launch(repo, base, tip)?;
    let settled = cx.task.task.state == TaskState::Closed
        || launch.is_some_and(|launch| launch::asked_again(cx, &launch.manifest).is_none());
    Ok(settled.then_some(tip))
}

/// The session files and copied files, less those that the project tracks.
fn own_files(cx: &Cx<'_>) -> Result<Vec<PathBuf>> {
    let mut own = Vec::new();
    for path in SESSION_FILES
        .iter()
        .map(Path::new)
        .chain(cx.config.hooks.copy_to_worktree.iter().map(PathBuf::as_path))
    {
        let path: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
        own.extend(cx.repo.entry(cx.task.base().commit, &path)?.is_none().then_some(path));
    }
    Ok(own)
}

/// Adopts a worktree that has the branch under another path, such as one that wade-cli made.
async fn find_elsewhere(cx: &mut Cx<'_>) -> Result<Option<Checkout>> {
    let branch = &cx.task.record.branch;
    let listed = worktrees::list(&cx.repo.git())
        .await?
        .into_iter()
        .find(|it| it.branch.as_ref() == Some(branch));
    let Some(root) = listed.map(|it| it.root) else { return Ok(None) };
    if root == cx.repo.main.root {
        return Err(Error::blocked(format!(
            "its branch `{branch}` is checked out in the main checkout, which wade leaves alone"
        ))
        .next(format!(
            "git -C {} switch {}",
            text::shell_word(&root),
            text::shell_word(&cx.run.world.main_branch)
        )));
    }
    cx.task.record.worktree = root;
    Ok(worktrees::open(cx.repo, &cx.task.record.worktree))
}

/// Makes the worktree, and with `start` the branch too.
async fn create(cx: &mut Cx<'_>, start: Option<Sha>) -> Result<()> {
    let (repo, root) = (cx.repo, cx.task.record.worktree.clone());
    let half_made = cx
        .task
        .record
        .filling
        .then(|| worktrees::open(repo, &root))
        .flatten()
        .filter(|it| !it.git_dir.join("locked").exists());
    let is_in_the_way =
        |entry: fs::DirEntry| !(cx.task.record.filling && entry.file_name() == ".git");
    if half_made.is_none()
        && fs::read_dir(&root).is_ok_and(|entries| entries.flatten().any(is_in_the_way))
    {
        return Err(Error::failed(format!(
            "`{}` exists and is not this repository's worktree",
            root.display()
        ))
        .hint("move it away or, if the repository has moved, run `git worktree repair` in it"));
    }
    cx.enter(cx.run.pools.disk.ticket(cx.priority)).await?;
    let (was_killed, is_known) =
        (cx.task.record.filling, cx.task.stored.0.is_some() || start.is_none());
    (cx.task.record.filling, cx.task.record.setup) = (true, None);
    if start.is_some() {
        (cx.task.record.attempt, cx.task.record.merge) = (None, None);
    }
    cx.task.record.untrusted |= !repo.contains(cx.task.base().commit, cx.task.head())?;
    cx.begin("")?;

    let checkout = match half_made {
        Some(checkout) => checkout,
        None => {
            let _lock = cx.project.state.lock_repository(&cx.run.cancel).await?;
            if was_killed {
                files::remove(&root.join(".git"))?;
                files::remove(
                    &repo.common.join(format!("refs/heads/{}.lock", cx.task.record.branch)),
                )
                .ok();
            }
            if is_known {
                worktrees::forget(repo, &root)?;
            }
            worktrees::allow_private_config(repo)?;
            if cx.project.worktrees_dir().starts_with(&repo.main.root) {
                files::ensure(&cx.project.worktrees_dir().join(".gitignore"), b"*\n")?;
            }
            worktrees::add(repo, &repo.git(), &root, &cx.task.record.branch, start).await?
        }
    };
    if was_killed {
        worktrees::remove_stale_locks(repo, &checkout, &cx.task.record.branch)?;
    }
    cx.task.checkout = Some(checkout);
    let place = cx.workplace()?;
    place.litter()?.clear()?;
    worktrees::fill(
        &place.git,
        &place.checkout,
        cx.run.world.settings.is_on("core.sparsecheckout"),
    )
    .await?;
    (cx.task.record.filling, cx.task.seen_clean, cx.task.fresh_worktree) = (false, true, true);
    cx.save()
}

/// Clears the git locks of a run that was killed, once its children have had time to go.
async fn repair(cx: &mut Cx<'_>) -> Result<()> {
    if cx.task.stored.1.working.is_none() || cx.began.is_some() {
        return Ok(());
    }
    let (checkout, branch) = (cx.task.checkout(), &cx.task.record.branch);
    if !worktrees::locks(cx.repo, checkout, branch).is_empty() {
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    worktrees::remove_stale_locks(cx.repo, checkout, branch)
}

/// Puts in the worktree what git does not: the ports, the plan and the copied files.
fn furnish(cx: &mut Cx<'_>) -> Result<()> {
    let (state, task) = (&cx.project.state, &cx.task.task);
    cx.task.record.port = Some(state.claim_ports(&task.id, cx.task.record.port)?);
    let checkout = cx.task.checkout();
    files::ensure(&state.checkout_file(checkout, "task"), task.id.as_str().as_bytes())?;
    hooks::write_excludes(cx)?;
    if cx.task.owns(Path::new("PLAN.md")) && cx.repo.entry(cx.task.head(), "PLAN.md")?.is_none() {
        write_plan(cx)?;
    }
    for path in &cx.config.hooks.copy_to_worktree {
        copy(cx, path)?;
    }
    cx.save()
}

fn write_plan(cx: &Cx<'_>) -> Result<()> {
    let task = &cx.task.task;
    let plan = format!("# Issue #{}: {}\n\n{}\n", task.id, task.title, task.text());
    place_file(cx, Path::new("PLAN.md"), plan.as_bytes()).map(drop)
}

fn copy(cx: &Cx<'_>, path: &Path) -> Result<()> {
    let source = cx.repo.main.root.join(path);
    let warn = |why: &str| {
        cx.run.voice.warn(format!("`{}` is not copied into worktrees: {why}", path.display()))
    };
    if !source.is_file() {
        warn("the main checkout has no such file");
    } else if !cx.task.owns(path.strip_prefix(".").unwrap_or(path)) {
        warn("git tracks it");
    } else if place_file(cx, path, &files::read(&source)?.unwrap_or_default())? {
        let permissions = fs::metadata(&source).map(|metadata| metadata.permissions());
        let target = cx.task.checkout().root.join(path);
        permissions
            .and_then(|it| fs::set_permissions(target, it))
            .could_not(format_args!("copy `{}`", path.display()))?;
    }
    Ok(())
}

/// Writes one of wade's files into the worktree, unless someone has edited the one that is there.
///
/// Says whether it wrote.
fn place_file(cx: &Cx<'_>, path: &Path, bytes: &[u8]) -> Result<bool> {
    let checkout = cx.task.checkout();
    let target = checkout.root.join(path);
    if !target.parent().is_some_and(|parent| files::real(parent).starts_with(&checkout.root)) {
        return Err(Error::failed(format!(
            "`{}` would be written outside the worktree, through a link",
            path.display()
        )));
    }
    let keyring = cx.project.keyring()?;
    let digest = |bytes: &[u8]| keyring.private_digest(bytes).to_string().into_bytes();
    let last_written = cx.project.state.checkout_file(checkout, "placed").join(path);
    match files::read(&target)? {
        Some(present)
            if present == bytes || files::read(&last_written)? != Some(digest(&present)) =>
        {
            Ok(false)
        }
        _ => {
            files::ensure(&last_written, &digest(bytes)).and_then(|_| files::ensure(&target, bytes))
        }
    }
}
