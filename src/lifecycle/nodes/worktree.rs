//! `worktree`: the task's branch, checked out in a directory of its own.

use std::fs;
use std::path::{Component, Path, PathBuf};

use wade_cache::Manifest;

use super::{adopt, hooks, launch, retarget};
use crate::error::{Context, Error, Result};
use crate::git::worktrees::Head;
use crate::git::{Checkout, Sha, worktrees};
use crate::github::PullState;
use crate::lifecycle::context::Cx;
use crate::lifecycle::stack::{self, Progress};
use crate::lifecycle::task_run::{Finish, SESSION_FILES};
use crate::lifecycle::{NodeKind, NodeStatus, Target, repair};
use crate::tasks::{Closing, TaskState};
use crate::{files, text};

pub async fn run(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    if let Some(ticket) = cx.task.ticket.take_if(|_| cx.run.target == Target::Merge) {
        cx.task.turn = Some(
            cx.run
                .cancel
                .run_until_cancelled(ticket.slot())
                .await
                .ok_or_else(Error::interrupted)?,
        );
    }
    let (repo, branch) = (cx.repo, cx.task.record.branch.clone());
    cx.manifest = Some(Manifest::new("worktree").with("branch", &branch));
    let of_pull = cx.task.open_pull().map(|pull| pull.base.clone());
    let earlier_base =
        of_pull.or(cx.task.record.base.clone()).unwrap_or_else(|| cx.run.world.main_branch.clone());
    cx.task.base = Some(stack::plain_base(cx)?);
    cx.task.own_files = own_files(cx)?;
    let local = repo.branch(&branch)?;
    let tip = local.or(cx.run.world.remote_tip(repo, &branch)?).or(cx.task.journal.shared_work);
    let mut checkout = worktrees::open(repo, &cx.task.record.worktree);
    if local.is_some() {
        fetch_merged(cx).await?;
    }
    if let Some((how, tip)) = landed(cx, tip)? {
        (cx.task.head, cx.task.landed, cx.task.checkout, cx.task.ticket) =
            (tip, Some(how), checkout, None);
        let what = if how == Finish::Closed { "been closed" } else { "landed" };
        cx.why = Some(format!("the task has {what}"));
        stack::publish(cx, Progress::Landed);
        return Ok(NodeStatus::Skipped);
    }
    check_open(cx, tip)?;
    stack::settle(cx, tip)?;
    let base = cx.task.base().commit;
    let head = *cx.task.head.insert(tip.unwrap_or(base));

    if local.is_some() && checkout.is_none() {
        checkout = find_elsewhere(cx).await?;
    }
    let is_first_sight = cx.task.record.base_commit.replace(base).is_none();
    // A person who types a session command has been working here unconfined.
    if is_first_sight && !(cx.run.target.is_attended() && checkout.is_some()) {
        // A branch that wade did not make here may hold anyone's hooks and scripts.
        cx.task.record.untrusted |= !repo.contains(base, head)?;
    }
    cx.task.record.untrusted |= cx.run.options.safe;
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
        repair::after_kill(cx).await?;
        if is_first_sight && status == NodeStatus::Cached {
            adopt::from_wade_cli(cx).await?;
        }
        let is_rebased = cx.run.options.base.is_some()
            && cx.task.record.stacked.is_none()
            && cx.task.base().name != earlier_base;
        if is_rebased && tip.is_some() && matches!(cx.run.target, Target::Implement | Target::Enter)
        {
            hooks::write_excludes(cx)?;
            retarget::from(cx, &earlier_base).await?;
        }
        furnish(cx)?;
    }
    Ok(status)
}

/// Fetches the commit that a pull request merged, if it was pushed from elsewhere. Its branch may
/// be gone, and only that commit can show whether all the work here has landed.
async fn fetch_merged(cx: &Cx<'_>) -> Result<()> {
    let merged = cx.task.pull.as_ref().filter(|pull| pull.state == PullState::Merged);
    let missing = merged.map(|pull| pull.head).filter(|&head| !cx.repo.has_commit(head));
    if let (Some(head), Some(remote)) = (missing, &cx.run.world.remote) {
        let _lock = cx.project.state.lock_repository(&cx.run.cancel).await?;
        // Without it the worktree stays, and the merge says why.
        remote.fetch_commit(&cx.git(), head).await.ok();
    }
    Ok(())
}

/// Why nothing is left to do, and the task's last commit if that is known.
fn landed(cx: &Cx<'_>, tip: Option<Sha>) -> Result<Option<(Finish, Option<Sha>)>> {
    let (repo, base, task, record) =
        (cx.repo, cx.task.base().commit, &cx.task.task, &cx.task.record);
    // The branch may have been deleted once it was merged.
    let tip = tip.or(record.landed).or(record.pushed).filter(|&tip| repo.has_commit(tip));
    let merged =
        cx.task.pull.as_ref().filter(|pull| pull.state == PullState::Merged).map(|pull| pull.head);
    let merged = merged.filter(|&head| {
        tip.is_none_or(|tip| {
            tip == head || !repo.has_commit(head) || repo.contains(head, tip).unwrap_or(false)
        })
    });
    let is_closed = task.state == TaskState::Closed;
    if merged.is_some() || tip.map_or(Ok(false), |tip| repo.has_landed(base, tip))? {
        let launch = tip.map_or(Ok(None), |tip| cx.task.journal.launch(repo, base, tip))?;
        // A branch that is merely still at its base has no launch, and has not landed.
        let is_work = launch.is_some()
            || merged.is_some()
            || tip.is_some_and(|tip| !repo.contains(base, tip).unwrap_or(true));
        let wants_more = cx.run.target == Target::Implement
            && launch.map_or(cx.run.options.redoes(NodeKind::Launch), |it| {
                launch::asked_again(cx, &it.manifest).is_some()
            });
        if is_work && (is_closed || !wants_more) {
            return Ok(Some((
                Finish::Landed,
                merged
                    .filter(|&head| repo.has_commit(head))
                    .or(tip)
                    .filter(|_| merged.is_none_or(|head| repo.has_commit(head))),
            )));
        }
    }
    Ok((is_closed && task.closing == Closing::Landed).then_some((Finish::Closed, tip)))
}

/// Refuses, before any agent is paid, a task that somebody has given up.
fn check_open(cx: &Cx<'_>, tip: Option<Sha>) -> Result<()> {
    let id = cx.id();
    let declined =
        cx.task.pull.as_ref().filter(|pull| pull.state == PullState::Closed && tip.is_some());
    if cx.task.task.state == TaskState::Closed {
        Err(Error::failed("the task is closed, although its branch has not landed")
            .hint("reopen it, or leave it out"))
    } else if tip.is_none() && !matches!(cx.run.target, Target::Implement | Target::Enter) {
        Err(Error::failed("the task has no branch yet").next(format!("wade run implement {id}")))
    } else if let Some(pull) = declined.filter(|_| {
        !matches!(
            cx.run.target,
            Target::Review | Target::Enter | Target::Sync | Target::SessionReview
        ) && !cx.run.options.redoes(NodeKind::Pr)
    }) {
        Err(Error::failed(format!("its pull request #{} was closed without merging", pull.number))
            .hint("reopen that one, or ask for a new one")
            .next(format!("wade run implement {id} --redo pr")))
    } else {
        Ok(())
    }
}

/// The session files and copied files, less those that the project tracks.
fn own_files(cx: &Cx<'_>) -> Result<Vec<PathBuf>> {
    let mut own = Vec::new();
    for path in SESSION_FILES.iter().map(Path::new).chain(
        cx.config
            .hooks
            .copy_to_worktree
            .iter()
            .chain(&cx.task.record.session_files)
            .map(PathBuf::as_path),
    ) {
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
    let half_made = cx.task.record.filling.then(|| worktrees::registered(repo, &root)).flatten();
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
        (cx.task.record.filling, cx.task.stored.record.is_some() || start.is_none());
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
            let branch = &cx.task.record.branch;
            let head = start.map_or(Head::Branch(branch), |start| Head::NewBranch(branch, start));
            worktrees::add(repo, &root, head).await?
        }
    };
    cx.task.checkout = Some(checkout);
    if was_killed {
        repair::clear_locks(cx).await?;
    }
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

/// Puts in the worktree what git does not: the ports, the plan and the copied files.
fn furnish(cx: &mut Cx<'_>) -> Result<()> {
    let (state, task) = (&cx.project.state, &cx.task.task);
    cx.task.record.port = Some(state.claim_ports(&task.id, cx.task.record.port)?);
    let checkout = cx.task.checkout();
    files::ensure(&state.checkout_file(checkout, "task"), task.id.as_str().as_bytes())?;
    let config =
        cx.project.config_path.as_ref().and_then(|path| path.strip_prefix(&cx.repo.main.root).ok());
    let inside = config.and_then(Path::parent).unwrap_or(Path::new(""));
    if state.config_dir(checkout).unwrap_or_default() != inside {
        state.set_config_dir(checkout, inside)?;
    }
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
    let plan = task.url.iter().fold(plan, |plan, url| format!("{plan}\nURL: {url}\n"));
    cx.workplace()?.place(Path::new("PLAN.md"), plan.as_bytes()).map(drop)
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
    } else if cx.workplace()?.place(path, &files::read(&source)?.unwrap_or_default())? {
        let permissions = fs::metadata(&source).map(|metadata| metadata.permissions());
        let target = cx.task.checkout().root.join(path);
        permissions
            .and_then(|it| fs::set_permissions(target, it))
            .could_not(format_args!("copy `{}`", path.display()))?;
    }
    Ok(())
}
