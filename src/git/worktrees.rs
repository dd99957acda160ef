//! Making linked worktrees.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::cli::Wait;
use super::pin::Pin;
use super::{Checkout, CommitId, Git, Repo, Settings, pointers, private_config};
use crate::error::{Context, Error, Result};
use crate::files;

/// A worktree as git lists it. Its directory may be gone.
pub struct Listed {
    pub root: PathBuf,
    pub branch: Option<String>,
}

pub async fn list(git: &Git) -> Result<Vec<Listed>> {
    let mut worktrees: Vec<Listed> = Vec::new();
    for field in
        git.query(["worktree", "list", "--porcelain", "-z"]).bytes().await?.split(|&byte| byte == 0)
    {
        if let Some(root) = field.strip_prefix(b"worktree ") {
            worktrees.push(Listed {
                root: files::real(Path::new(OsStr::from_bytes(root))),
                branch: None,
            });
        } else if let (Some(branch), Some(last)) =
            (field.strip_prefix(b"branch refs/heads/"), worktrees.last_mut())
        {
            last.branch = Some(String::from_utf8_lossy(branch).into_owned());
        }
    }
    Ok(worktrees)
}

/// The linked worktree of this repository that is at `root`, if there is one.
pub fn open(repo: &Repo, root: &Path) -> Option<Checkout> {
    let git_dir = match Pin::at(root) {
        // After this the links are right, and need not be followed again.
        Some(pin) => pin.mend().ok().map(|_| pin.checkout.git_dir)?,
        None => pointers::git_dir(root).filter(|git_dir| {
            pointers::common_dir(git_dir).as_ref() == Some(&repo.common)
                && pointers::root(git_dir).as_deref() == Some(root)
        })?,
    };
    let is_ours =
        git_dir.parent() == Some(&repo.common.join("worktrees")) && git_dir.join("HEAD").exists();
    is_ours.then(|| Checkout { root: root.to_owned(), git_dir })
}

/// Like [`open`], unless `git worktree add` was killed before it lifted its lock.
pub fn registered(repo: &Repo, root: &Path) -> Option<Checkout> {
    open(repo, root).filter(|checkout| !is_locked(checkout))
}

pub fn is_locked(checkout: &Checkout) -> bool {
    checkout.git_dir.join("locked").exists()
}

/// The git directory of the worktree at `root`, if a move of it or of the repository has broken
/// the links between the two.
pub fn stranded(repo: &Repo, root: &Path) -> Option<PathBuf> {
    let link = fs::read(root.join(".git")).ok()?;
    let old = Path::new(OsStr::from_bytes(link.strip_prefix(b"gitdir: ")?.trim_ascii_end()));
    let git_dir = repo.common.join("worktrees").join(old.file_name()?);
    let is_free = pointers::root(&git_dir).is_none_or(|noted| noted == root);
    let is_orphan = pointers::git_dir(root).is_none_or(|noted| noted == git_dir);
    (git_dir.join("HEAD").exists() && is_free && is_orphan).then_some(git_dir)
}

/// Links a [`stranded`] worktree and its git directory again. Hold the repository lock.
pub fn relink(root: &Path, git_dir: &Path) -> Result<()> {
    files::ensure(&git_dir.join("gitdir"), &pointers::line("", &root.join(".git")))?;
    files::ensure(&root.join(".git"), &pointers::line("gitdir: ", git_dir)).map(drop)
}

/// What a new worktree has checked out.
pub enum Head<'a> {
    Branch(&'a str),
    NewBranch(&'a str, CommitId),
    Detached(CommitId),
}

/// Registers a worktree with no files yet. Hold the repository lock.
pub async fn add(repo: &Repo, root: &Path, head: Head<'_>) -> Result<Checkout> {
    repo.note_main()?;
    if let Some(home) = root.parent().filter(|home| home.starts_with(&repo.main.root)) {
        files::ensure(&home.join(".gitignore"), b"*\n")?;
    }
    let (options, start) = match head {
        Head::Branch(branch) => (vec![], branch.to_owned()),
        Head::NewBranch(branch, start) => (vec!["--no-track", "-b", branch], start.to_string()),
        Head::Detached(commit) => (vec!["--detach"], commit.to_string()),
    };
    let git = repo.git();
    let command = git
        .command(["worktree", "add", "--quiet", "--no-checkout"])
        .args(options)
        .args([root])
        .args([start]);
    command.run().await?;
    let checkout = open(repo, root)
        .ok_or_else(|| Error::failed(format!("git made no worktree at `{}`", root.display())))?;
    private_config::enable(repo)?;
    // git-crypt looks for its keys in the worktree's own git directory.
    if repo.common.join("git-crypt").is_dir() {
        symlink("../../git-crypt", checkout.git_dir.join("git-crypt"))
            .could_not("link git-crypt's keys")?;
    }
    Ok(checkout)
}

/// Writes the files of a worktree that [`add`] made: all of them, even in a sparse clone.
pub async fn fill(git: &Git, checkout: &Checkout, settings: &Settings) -> Result<()> {
    if settings.is_on("core.sparsecheckout") {
        private_config::set(
            checkout,
            &[("core.sparseCheckout", "false"), ("index.sparse", "false")],
        )?;
    }
    let parallel: &[&str] = match settings.get("checkout.workers") {
        None => &["-c", "checkout.workers=4", "-c", "checkout.thresholdForParallelism=2000"],
        Some(_) => &[],
    };
    let read_tree = ["read-tree", "--reset", "-u", "--no-recurse-submodules", "HEAD"];
    git.command(parallel).args(read_tree).run().await?;
    update_submodules(git, checkout).await
}

pub async fn update_submodules(git: &Git, checkout: &Checkout) -> Result<()> {
    if checkout.root.join(".gitmodules").exists() {
        let update = ["submodule", "update", "--progress", "--init", "--recursive"];
        git.command(update).waiting_for(Wait::Remote).run().await?;
    }
    Ok(())
}

/// Drops git's record of a worktree whose files are gone or were never written. Hold the lock.
///
/// `git worktree prune` would also drop other people's, on a disk that is merely unmounted.
pub fn forget(repo: &Repo, root: &Path) -> Result<()> {
    for record in files::entries(&repo.common.join("worktrees")) {
        let pointer = files::read(&record.join("gitdir"))?.unwrap_or_default();
        let is_ours = match pointer.trim_ascii_end() {
            [] => record.file_name() == root.file_name(),
            pointer => files::real(&record.join(OsStr::from_bytes(pointer))) == root.join(".git"),
        };
        if is_ours {
            fs::remove_dir_all(&record).could_not(format_args!("remove `{}`", record.display()))?;
        }
    }
    Ok(())
}

/// What a confined git has to write in order to commit on `branch`, and no more.
pub fn git_grants(
    repo: &Repo,
    settings: &Settings,
    checkout: &Checkout,
    branch: &str,
) -> Vec<PathBuf> {
    let shared =
        ["objects", "logs", "lfs", "reftable", "rr-cache"].map(|name| repo.common.join(name));
    // A confined git cannot make this directory, and its presence switches `rerere` on.
    if settings.is_on("rerere.enabled") {
        fs::create_dir_all(repo.common.join("rr-cache")).ok();
    }
    let mut grants = Vec::from(shared);
    // A task whose record is gone has no branch to commit on.
    if let Some(parent) = Path::new(branch).parent() {
        let branch_dir = repo.common.join("refs/heads").join(parent);
        // Packing refs removes empty directories, and a grant does not pass to one made again.
        // Under reftable `refs/heads` is a file, and nothing is made.
        fs::create_dir_all(branch_dir.join(".wade")).ok();
        grants.push(branch_dir);
    }
    grants.extend([checkout.git_dir.clone(), checkout.root.clone()]);
    grants
}
