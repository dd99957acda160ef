//! Turning the files of a checkout into trees, snapshots, commits and merges.

use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::cli::{self, GitCommand};
use super::{Git, Repo, Sha, Status};
use crate::error::{Context, Error, Result};
use crate::process::Exit;

/// A working directory and the git directory that belongs to it alone.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkout {
    pub root: PathBuf,
    pub git_dir: PathBuf,
}

impl Checkout {
    pub fn is_merging(&self) -> bool {
        self.git_dir.join("MERGE_HEAD").exists()
    }

    /// The content of a file in HEAD, as it would be checked out.
    pub async fn committed(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        let git = Git::new(&self.root);
        let output = git
            .query(["cat-file", "--filters"])
            .args([Path::new("HEAD:.").join(path)])
            .output()
            .await?;
        Ok(output.exit.success().then_some(output.stdout))
    }

    /// Commits `content` as one file, leaving whatever else is staged or edited as it is.
    pub async fn commit_only(&self, path: &Path, content: &[u8], message: &str) -> Result<()> {
        let git = Git::new(&self.root);
        let scratch = tempfile::tempdir().could_not("create a temporary index")?;
        let index = scratch.path().join("index");
        let blob = git
            .query(["hash-object", "-w", "--stdin", "--path"])
            .args([path])
            .stdin(content)
            .text()
            .await?;
        let put =
            || git.command(["update-index", "--add", "--cacheinfo", "100644", &blob]).args([path]);
        let differs = async |command: GitCommand<'_>| {
            Ok::<_, crate::error::Error>(!command.output().await?.exit.success())
        };
        let staged = || {
            git.query(["--literal-pathspecs", "diff-index", "--quiet", "--cached", "HEAD", "--"])
                .args([path])
        };
        let was_staged = differs(staged()).await?;
        git.query(["read-tree", "HEAD"]).env("GIT_INDEX_FILE", &index).run().await?;
        put().env("GIT_INDEX_FILE", &index).run().await?;
        if !differs(staged().env("GIT_INDEX_FILE", &index)).await? {
            return Ok(());
        }
        git.command(["commit", "--quiet", "-m", message])
            .env("GIT_INDEX_FILE", &index)
            .run()
            .await?;
        // Left as it was, the real index would undo the commit.
        if was_staged { git.stage([path]).await } else { put().run().await }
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
    ) -> Result<Sha> {
        if let Some(head) = status.head.filter(|_| status.is_clean()) {
            return repo.tree_of(head);
        }
        // In the git directory, where a confined git may write too.
        let scratch = tempfile::Builder::new().prefix("wade-index-").tempdir_in(&self.git_dir);
        let scratch =
            scratch.or_else(|_| tempfile::tempdir()).could_not("create a temporary index")?;
        let (index, copy) = (self.git_dir.join("index"), scratch.path().join("index"));
        if let Ok(modified) = fs::metadata(&index).and_then(|metadata| metadata.modified()) {
            // git trusts an entry only if it is older than the index, so the copy keeps its age.
            let copied =
                fs::copy(&index, &copy).and_then(|_| File::open(&copy)?.set_modified(modified));
            copied.could_not("copy the index")?;
        }
        // The copy is thrown away, and its checksum is most of what writing a large one costs.
        let on_copy = || git.query(["-c", "index.skipHash=true"]).env("GIT_INDEX_FILE", &copy);
        stage(on_copy().args(STAGE), status.paths()).run().await?;
        if !left_out.is_empty() {
            stage(on_copy().args(UNTRACK), left_out).run().await?;
        }
        on_copy().args(["write-tree"]).sha().await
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
    pub async fn stage(&self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
        stage(self.command(STAGE), paths).run().await
    }

    /// Takes paths out of the index and leaves them on disk.
    pub async fn untrack(&self, paths: &[PathBuf]) -> Result<()> {
        stage(self.command(UNTRACK), paths).run().await
    }

    /// Commits the index. If a hook refuses, the result is what it said.
    pub async fn commit(&self, message: &str, run_hooks: bool) -> Result<Option<String>> {
        let hooks: &[&str] = if run_hooks { &[] } else { &["-c", "core.hooksPath=/dev/null"] };
        let args = ["commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "--file=-"];
        let output = self.command(hooks).args(args).stdin(message).output().await?;
        match output.exit {
            Exit::Code(0) => Ok(None),
            // git's own failures, such as a missing signing key, are 128.
            Exit::Code(1) if run_hooks => Ok(Some(cli::said(&output))),
            _ => Err(cli::failure("commit", &output)),
        }
    }

    /// Merges `commit` into HEAD. A merge that stops short is left open for the caller to finish.
    pub async fn merge(&self, checkout: &Checkout, commit: Sha, message: &str) -> Result<()> {
        let args = [
            "merge",
            "--quiet",
            "--ff",
            "--commit",
            "--no-squash",
            "--no-edit",
            "--no-autostash",
            "-m",
            message,
        ];
        let output = self.command(args).args([commit.to_string()]).output().await?;
        if output.exit.success() || checkout.is_merging() {
            Ok(())
        } else {
            Err(cli::failure("merge", &output))
        }
    }

    /// A commit that no ref points at yet.
    pub async fn commit_tree(
        &self,
        tree: Sha,
        parents: &[Sha],
        message: &str,
        signs: bool,
    ) -> Result<Sha> {
        let parents = parents.iter().flat_map(|parent| ["-p".into(), parent.to_string()]);
        self.command(["commit-tree"])
            .args(signs.then_some("-S"))
            .args(parents.chain([tree.to_string()]))
            .stdin(message)
            .sha()
            .await
    }

    /// The tree of the merge of two commits, and the paths that it leaves in conflict.
    pub async fn merge_tree(&self, ours: Sha, theirs: Sha) -> Result<(Sha, Vec<PathBuf>)> {
        let output = self.command(MERGE_TREE).stdin(format!("{ours} {theirs}\n")).bytes().await?;
        merges(&output).pop().ok_or_else(|| Error::failed("git merge-tree gave no result"))
    }

    /// For each pair of commits, the paths that merging them would leave in conflict.
    pub async fn conflicts_of(
        &self,
        repo: &Repo,
        pairs: &[(Sha, Sha)],
    ) -> Result<Vec<Vec<PathBuf>>> {
        if pairs.is_empty() {
            return Ok(Vec::new());
        }
        // The merged trees are of no use, so they are written outside the repository.
        let objects = tempfile::tempdir().could_not("create a temp directory")?;
        let command = self.command(["-c", "core.fsync=none"]).args(MERGE_TREE);
        let command = command
            .env("GIT_OBJECT_DIRECTORY", objects.path())
            .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", repo.common.join("objects"));
        let output = command
            .stdin(
                pairs.iter().map(|(ours, theirs)| format!("{ours} {theirs}\n")).collect::<String>(),
            )
            .bytes()
            .await?;
        Ok(merges(&output).into_iter().map(|(_, conflicts)| conflicts).collect())
    }

    /// Adds `tree` to the history under `name`, a ref that is never pushed.
    pub async fn snapshot(
        &self,
        repo: &Repo,
        name: &str,
        tree: Sha,
        head: Option<Sha>,
        why: &str,
    ) -> Result<()> {
        let previous = repo.resolve(name)?;
        if let Some(previous) = previous
            && repo.tree_of(previous)? == tree
            && head.map_or(Ok(true), |head| repo.contains(previous, head))?
        {
            return Ok(());
        }
        let parents =
            head.into_iter().chain(previous).flat_map(|parent| ["-p".into(), parent.to_string()]);
        let commit = self
            .query([
                "-c",
                "user.name=wade",
                "-c",
                "user.email=wade@localhost",
                "commit-tree",
                "--no-gpg-sign",
                "-m",
                why,
            ])
            .args(parents.chain([tree.to_string()]))
            .sha()
            .await?;
        self.command(["update-ref", name, &commit.to_string()]).run().await
    }

    /// The change from `old` to `new` as a patch, or `None` if it is longer than `limit` bytes.
    pub async fn patch(&self, old: Sha, new: Sha, limit: usize) -> Result<Option<String>> {
        // Plumbing, so that no `diff.*` setting or external driver can hide a change.
        let args = [
            "-c",
            "core.quotePath=false",
            "diff-tree",
            "-r",
            "--patch",
            "--find-renames",
            "--ignore-submodules=none",
        ];
        let output =
            self.query(args).args([old.to_string(), new.to_string()]).limit(limit).output().await?;
        match output.exit {
            Exit::Code(0) => Ok(Some(String::from_utf8_lossy(&output.stdout).into_owned())),
            Exit::Stopped => Ok(None),
            _ => Err(cli::failure("diff-tree", &output)),
        }
    }
}

const MERGE_TREE: [&str; 5] = ["merge-tree", "--stdin", "--name-only", "--no-messages", "-z"];

/// Each result of [`MERGE_TREE`] is a status, a tree, the conflicted paths, and an empty field.
fn merges(output: &[u8]) -> Vec<(Sha, Vec<PathBuf>)> {
    let fields: Vec<_> = output.split(|&byte| byte == 0).collect();
    let merge = |result: &[&[u8]]| {
        let tree = str::from_utf8(result.get(1)?).ok()?.parse().ok()?;
        Some((
            tree,
            result[2..].iter().map(|path| std::ffi::OsStr::from_bytes(path).into()).collect(),
        ))
    };
    fields.split(|field| field.is_empty()).filter_map(merge).collect()
}
