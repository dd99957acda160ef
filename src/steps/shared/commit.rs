//! Committing what an agent left in the worktree, and nothing that must stay out.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{signing, unfinished};
use crate::engine::Act;
use crate::error::{Error, Result};
use crate::git::Status;
use crate::sandbox::Confinement;
use crate::state::{SetupRuns, Trouble};
use crate::steps::values::Head;
use crate::{files, text};

/// A hook that reformats files refuses the first commit and accepts the second.
const TRIES: usize = 3;

/// GitHub warns of a larger file, and it is more likely a dump than work.
const LARGEST_LOOSE_FILE: u64 = 50 << 20;

/// Commits what an agent left, or says what stands in the way.
pub async fn work(act: &mut Act, head: &mut Head, message: &str) -> Result<Option<Trouble>> {
    let workspace = head.workspace().clone();
    let mut status = workspace.status().await?;
    if let Some(trouble) = unfinished::trouble(&workspace, &status).await? {
        return Ok(Some(trouble));
    }
    if leave_out_strays(act, head, &status).await? {
        status = workspace.status().await?;
    }
    let objection = commit(act, head, message, status).await?;
    Ok(objection.map(|said| Trouble {
        headline: "the project's commit hook refused the work".into(),
        evidence: text::end_of(&said, 16 << 10).into(),
    }))
}

/// Takes what is no part of the work out of the worktree, and says whether there was any.
async fn leave_out_strays(act: &Act, head: &Head, status: &Status) -> Result<bool> {
    let (workspace, git) = (head.workspace(), head.workspace().git()?);
    let mut strays = Vec::new();
    for path in &status.untracked {
        let size = workspace.root().join(path).symlink_metadata().map_or(0, |it| it.len());
        let why = if size > LARGEST_LOOSE_FILE && !git.is_filtered(path).await? {
            format!("has {} MiB", size >> 20)
        } else if let Some(copied) = original_of(act, path) {
            format!("is a backup of `{}`", copied.display())
        } else {
            continue;
        };
        set_aside(act, head, path)?;
        let (name, aside) = (path.display(), aside(act, head));
        act.warn(format!("`{name}` {why}, so it went to `{}` and into no commit", aside.display()));
        strays.push(path);
    }
    let setup = SetupRuns::load(&act.project().state, &workspace.checkout);
    let rewritten: Vec<_> = status.changed.iter().filter(|path| setup.rewrote(path)).collect();
    if !rewritten.is_empty() {
        let restore = ["--literal-pathspecs", "restore", "--source=HEAD", "--staged", "--worktree"];
        git.command(restore).args(["--"]).args(&rewritten).run().await?;
    }
    Ok(!strays.is_empty() || !rewritten.is_empty())
}

/// The copied file of which `path` is a backup, as editors and `sed -i` name them.
fn original_of<'a>(act: &'a Act, path: &Path) -> Option<&'a PathBuf> {
    const ENDINGS: [&str; 10] =
        ["", "bak", "backup", "orig", "old", "save", "swp", "tmp", "copy", "e"];
    let name = files::name(path);
    act.config().hooks.copy_to_worktree.iter().find(|copied| {
        let ending =
            name.trim_start_matches('.').strip_prefix(files::name(copied).trim_start_matches('.'));
        let is_beside =
            files::resolve(Path::new("/"), copied).parent() == Path::new("/").join(path).parent();
        is_beside
            && ending.is_some_and(|ending| {
                ending.starts_with(['.', '~', '-', '_'])
                    && ENDINGS.contains(&ending.trim_matches(|c: char| !c.is_ascii_alphabetic()))
            })
    })
}

/// Commits every change but wade's own files. If a hook refuses, the result is what it said.
async fn commit(
    act: &mut Act,
    head: &mut Head,
    message: &str,
    status: Status,
) -> Result<Option<String>> {
    let (workspace, mut known) = (head.workspace().clone(), Some(status));
    let (git, confinement) = (workspace.git()?, workspace.confinement()?);
    let since = head.commit;
    let mut objection = None;
    let mut refused_tree = None;
    for _ in 0..=TRIES {
        let status = match known.take() {
            Some(status) => status,
            None => workspace.status().await?,
        };
        let status = return_to_branch(act, head, status).await?;
        head.follow_branch()?;
        let mut own = BTreeSet::from_iter(head.committed_own_files()?);
        own.extend(status.changed.iter().filter(|path| workspace.owns(path)).cloned());
        if status.is_clean() && own.is_empty() && !workspace.checkout.is_merging() {
            workspace.set_clean(true);
            signing::follow_signed(act, head, since).await?;
            return Ok(None);
        }
        refuse_nested_repositories(&status)?;
        if objection.is_some() && Some(workspace.tree(&status).await?) == refused_tree {
            return Ok(objection);
        }
        git.stage(status.unstaged().filter(|path| !workspace.owns(path))).await?;
        if !own.is_empty() {
            git.untrack(&Vec::from_iter(own)).await?;
        }
        objection = git.commit(message, true).await?;
        let Some(said) = &objection else { continue };
        act.log.line(said);
        if is_kept_from_running(&confinement, said) {
            objection = git.commit(message, false).await?;
            act.update(|record| record.skipped_hook = true)?;
            act.warn(
                "the project's commit hook needs to write outside the sandbox, so wade committed \
                 without it",
            );
        }
        refused_tree = Some(git.query(["write-tree"]).id().await?);
    }
    objection.map(Some).ok_or_else(|| {
        Error::failed("the project's commit hook changes files every time that it runs")
    })
}

/// Whether the sandbox stopped the hook, going by what the system and git report and not by its advice.
fn is_kept_from_running(confinement: &Confinement, said: &str) -> bool {
    const STASH_FAILURES: [&str; 3] = [
        "cannot lock ref 'refs/stash'",
        "Cannot save the current status",
        // It reports nothing else when its backup fails.
        "lint-staged failed due to a git error",
    ];
    let could_not_stash = STASH_FAILURES.iter().any(|words| said.contains(words));
    confinement.suspected_in(said).is_some() || (confinement.boundary.is_some() && could_not_stash)
}

/// git would record these as links to commits that nobody else has.
fn refuse_nested_repositories(status: &Status) -> Result<()> {
    let nested =
        status.untracked.iter().filter(|path| path.as_os_str().as_encoded_bytes().ends_with(b"/"));
    let paths: Vec<_> = nested.chain(&status.dirty_submodules).collect();
    if paths.is_empty() {
        return Ok(());
    }
    Err(Error::failed(format!("the work is partly in another repository: {}", text::paths(paths)))
        .hint("commit and push it there, or remove it from the worktree"))
}

/// The status, once any work that an agent did on another branch or a detached HEAD is taken up.
async fn return_to_branch(act: &Act, head: &Head, status: Status) -> Result<Status> {
    let (workspace, branch) = (head.workspace(), &head.branch);
    if status.branch.as_ref() == Some(branch) {
        return Ok(status);
    }
    let tip = act.repo().branch(branch)?.unwrap_or(head.commit);
    if !status.head.map_or(Ok(false), |now| act.repo().contains(now, tip))? {
        head.snapshot("off its branch").await?;
        let left = Error::failed(format!("the agent left the branch `{branch}`"));
        return Err(left.next(head.switch_command()));
    }
    workspace.git()?.command(["checkout", "--quiet", "-B", branch]).run().await?;
    workspace.status().await
}

/// Moves away the checks' files that an agent has changed. They will not be committed, so no check
/// may pass because of them.
pub fn set_aside_edited_generated_files(act: &Act, head: &Head) -> Result<()> {
    for path in head.workspace().generated_files()?.edited() {
        if act.repo().entry(head.commit, &path)?.is_none() {
            set_aside(act, head, &path)?;
        }
    }
    Ok(())
}

/// Where files go that must leave the worktree and may still be wanted.
pub fn aside(act: &Act, head: &Head) -> PathBuf {
    act.project().state.task_file(head.id(), "set-aside")
}

pub fn set_aside(act: &Act, head: &Head, path: &Path) -> Result<()> {
    let (from, to) = (head.workspace().root().join(path), aside(act, head).join(path));
    files::relocate(&from, &files::unused_name(&to))
}
