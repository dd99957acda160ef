//! Making a worktree show exactly one commit, whatever has run in it.
//!
//! A program there can tell git's index to overlook an edit. So these commands go by an index of
//! their own, which no such program can write, and the worktree only gets a copy.

use std::fs::{self, File};

use std::path::{Path, PathBuf};

use super::cli::{self, GitCommand};
use super::{Checkout, CommitId, Git, TreeId, worktrees};
use crate::error::{Context, Result};
use crate::files;

/// Whatever the user has set, every file is written and every change is seen.
#[rustfmt::skip]
const SETTINGS: &[&str] = &[
    "core.sparseCheckout=false", "index.sparse=false", "core.splitIndex=false", "core.fsmonitor=false",
    "core.untrackedCache=false", "core.ignoreStat=false", "core.checkStat=default", "core.trustCtime=true",
    "core.hooksPath=/dev/null", "core.fsync=none", "checkout.workers=4", "checkout.thresholdForParallelism=2000",
];

/// What a worktree's git directory holds when it is new.
const GIT_FILES: &[&str] =
    &["HEAD", "commondir", "gitdir", "refs", "reftable", "modules", "git-crypt"];

pub struct Mirroring<'a> {
    pub git: Git,
    pub checkout: &'a Checkout,
    pub index: PathBuf,
}

impl Mirroring<'_> {
    fn with_index<'a>(&self, command: GitCommand<'a>, args: &[&str]) -> GitCommand<'a> {
        let settings = SETTINGS.iter().flat_map(|setting| ["-c", setting]);
        command.args(settings).args(args).env("GIT_INDEX_FILE", &self.index)
    }

    fn command(&self, args: &[&str]) -> GitCommand<'_> {
        self.with_index(self.git.command([""; 0]), args)
    }

    fn query(&self, args: &[&str]) -> GitCommand<'_> {
        self.with_index(self.git.query([""; 0]), args)
    }

    /// Puts HEAD and every tracked file at `commit`. A file that is right keeps its time.
    pub async fn show(&self, commit: CommitId) -> Result<()> {
        files::make_parent(&self.index)?;
        files::remove(&self.index.with_added_extension("lock"))?;
        for path in files::entries(&self.checkout.git_dir) {
            if !GIT_FILES.contains(&files::name(&path).as_str()) {
                files::remove_any(&path)?;
            }
        }
        let commit = commit.to_string();
        futures_util::try_join!(
            self.command(&["read-tree", "--reset", "-u", "--no-recurse-submodules", &commit]).run(),
            self.query(&["update-ref", "--no-deref", "HEAD", &commit]).run(),
        )?;
        let copy = self.checkout.git_dir.join("index");
        copy_index(&self.index, &copy).could_not("copy the index")
    }

    pub async fn show_submodules(&self) -> Result<()> {
        if self.checkout.root.join(".gitmodules").exists() {
            let reset = "git read-tree --empty && git reset --quiet --hard && git clean -qffdx";
            let each = ["submodule", "--quiet", "foreach", "--recursive", reset];
            self.git.command(each).run().await?;
            worktrees::update_submodules(&self.git, self.checkout).await?;
        }
        Ok(())
    }

    /// All that is not tracked, ignored or not. A directory stands for what is in it.
    pub async fn untracked(&self) -> Result<Vec<PathBuf>> {
        let listing = self.query(&["ls-files", "--others", "--directory", "-z"]).bytes().await?;
        Ok(cli::paths(&listing, b""))
    }

    /// The tree that the tracked files show now, if one of them has been changed since the last call.
    pub async fn rewritten(&self) -> Result<Option<TreeId>> {
        if self.query(&["ls-files", "--modified"]).bytes().await?.is_empty() {
            return Ok(None);
        }
        self.command(&["add", "--update"]).run().await?;
        self.query(&["write-tree"]).id().await.map(Some)
    }
}

/// git trusts an entry only if it is older than the index, so the copy keeps its age.
pub(super) fn copy_index(from: &Path, to: &Path) -> std::io::Result<()> {
    let modified = fs::metadata(from)?.modified()?;
    let mut copy = File::create_new(to)?;
    std::io::copy(&mut File::open(from)?, &mut copy)?;
    copy.set_modified(modified)
}
