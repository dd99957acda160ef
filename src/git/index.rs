//! Staging a checkout's files, and turning them into a tree.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::cli::GitCommand;
use super::{Checkout, Git, Repo, Status, TreeId, mirroring};
use crate::error::{Context, Result};

impl Checkout {
    /// git reads every file again that is no older, in whole seconds, than the index. That is all
    /// the files of a new worktree, until something writes its index again.
    pub fn is_unsettled(&self) -> bool {
        let written = |name| self.git_dir.join(name).metadata().and_then(|it| it.modified()).ok();
        let (Some(made), Some(indexed)) = (written("commondir"), written("index")) else {
            return false;
        };
        let settled = made + Duration::from_secs(2);
        indexed < settled && settled <= SystemTime::now()
    }

    /// The tree that a commit of `status` would have, less the paths `left_out`.
    ///
    /// The checkout's own index is not touched.
    pub async fn working_tree(
        &self,
        repo: &Repo,
        git: &Git,
        status: &Status,
        left_out: &[PathBuf],
    ) -> Result<TreeId> {
        if let Some(head) = status.head
            && status.is_clean()
        {
            return repo.tree_of(head);
        }
        // In the git directory, where a confined git may write too.
        let scratch = tempfile::Builder::new().prefix("wade-index-").tempdir_in(&self.git_dir);
        let scratch =
            scratch.or_else(|_| tempfile::tempdir()).could_not("create a temporary index")?;
        let (index, copy) = (self.git_dir.join("index"), scratch.path().join("index"));
        if index.exists() {
            mirroring::copy_index(&index, &copy).could_not("copy the index")?;
        }
        // The copy is thrown away, and its checksum is most of what writing a large one costs.
        // git finds the parts of a split index by that checksum, and without it reads an empty one.
        let settings = ["-c", "index.skipHash=true", "-c", "core.splitIndex=false"];
        let on_copy = || git.query(settings).env("GIT_INDEX_FILE", &copy);
        stage(on_copy().args(STAGE), status.unstaged()).run().await?;
        if !left_out.is_empty() {
            stage(on_copy().args(UNTRACK), left_out).run().await?;
        }
        on_copy().args(["write-tree"]).id().await
    }
}

const STAGE: [&str; 6] = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
const UNTRACK: [&str; 4] = ["update-index", "--force-remove", "-z", "--stdin"];

fn stage<'a>(
    command: GitCommand<'a>,
    paths: impl IntoIterator<Item = impl AsRef<Path>>,
) -> GitCommand<'a> {
    let ended = |path: &Path| [path.as_os_str().as_bytes(), b"\0"].concat();
    command.stdin(paths.into_iter().flat_map(|path| ended(path.as_ref())).collect::<Vec<u8>>())
}

impl Git {
    /// Writes the index again, for a checkout that [`Checkout::is_unsettled`].
    pub async fn settle_index(&self) -> Result<()> {
        let refresh = ["update-index", "-q", "--refresh", "--force-write-index"];
        self.query(["-c", "core.hooksPath=/dev/null"]).args(refresh).run().await
    }

    pub async fn stage(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
        stage(self.command(STAGE), paths).run().await
    }

    /// Puts the checkout back to HEAD, given every path that differs. Save them first.
    pub async fn restore(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
        self.stage(paths).await?;
        self.command(["read-tree", "--reset", "-u", "HEAD"]).run().await
    }

    /// Whether a filter such as Git LFS stands between the file and its commit.
    pub async fn is_filtered(&self, path: &Path) -> Result<bool> {
        let answer = self.query(["check-attr", "filter", "--"]).args([path]).text().await?;
        Ok(!answer.ends_with(": unspecified") && !answer.ends_with(": unset"))
    }

    /// Takes paths out of the index and leaves them on disk.
    pub async fn untrack(&self, paths: &[PathBuf]) -> Result<()> {
        stage(self.command(UNTRACK), paths).run().await
    }
}
