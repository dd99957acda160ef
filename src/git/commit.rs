//! Making commits, and moving branches to them.

use std::path::Path;

use super::cli::{self, GitCommand, Wait};
use super::merge::NO_RERERE;
use super::{Checkout, CommitId, Git, Repo, TreeId};
use crate::error::{Context, Error, Result};
use crate::process::Exit;

impl Git {
    /// The content of a file in HEAD, as it would be checked out.
    pub async fn committed(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        let output = self
            .query(["cat-file", "--filters"])
            .args([Path::new("HEAD:.").join(path)])
            .output()
            .await?;
        Ok(output.exit.success().then_some(output.stdout))
    }

    /// Commits the index. If a hook refuses, the result is what it said.
    pub async fn commit(&self, message: &str, run_hooks: bool) -> Result<Option<String>> {
        let hooks: &[&str] = if run_hooks { &[] } else { &["-c", "core.hooksPath=/dev/null"] };
        let args = ["commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "--file=-"];
        let output = self
            .command(hooks)
            .args(NO_RERERE)
            .args(args)
            .stdin(message)
            .waiting_for(Wait::Hook)
            .output()
            .await?;
        match output.exit {
            Exit::Code(0) => Ok(None),
            // git's own failures, such as a missing signing key, are 128.
            Exit::Code(1) if run_hooks => Ok(Some(cli::said(&output))),
            _ => Err(cli::failure("commit", &output)),
        }
    }

    /// A commit that no ref points at yet.
    pub async fn commit_tree(
        &self,
        tree: TreeId,
        parents: &[CommitId],
        message: &str,
        signs: bool,
    ) -> Result<CommitId> {
        self.committing(tree, parents, message, signs).id().await
    }

    pub(super) fn committing(
        &self,
        tree: TreeId,
        parents: &[CommitId],
        message: &str,
        signs: bool,
    ) -> GitCommand<'_> {
        let parents = parents.iter().flat_map(|parent| ["-p".into(), parent.to_string()]);
        self.command(["commit-tree"])
            .args(signs.then_some("-S"))
            .args(parents.chain([tree.to_string()]))
            .stdin(message)
    }

    /// Adds `tree` to the history under `refs/wade/wip/<task>`, which is never pushed.
    pub async fn snapshot(
        &self,
        repo: &Repo,
        task: &str,
        tree: TreeId,
        head: Option<CommitId>,
        why: &str,
    ) -> Result<()> {
        let name = &format!("refs/wade/wip/{task}");
        let previous = repo.resolve(name)?;
        if let Some(previous) = previous
            && repo.tree_of(previous)? == tree
            && head.map_or(Ok(true), |head| repo.contains(previous, head))?
        {
            return Ok(());
        }
        let parents =
            head.into_iter().chain(previous).flat_map(|parent| ["-p".into(), parent.to_string()]);
        let commit: CommitId = self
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
            .id()
            .await?;
        self.command(["update-ref", name, &commit.to_string()]).run().await
    }

    /// Moves a local branch from `old` to `new`, unless someone else has moved it.
    pub async fn move_branch(&self, branch: &str, old: CommitId, new: CommitId) -> Result<()> {
        self.command(["update-ref", &format!("refs/heads/{branch}")])
            .args([new, old].map(String::from))
            .run()
            .await
    }

    /// Deletes a local branch, unless it has moved on from `tip`.
    pub async fn delete_branch(&self, branch: &str, tip: CommitId) -> Result<()> {
        self.command(["update-ref", "-d", &format!("refs/heads/{branch}"), &tip.to_string()])
            .run()
            .await
    }
}

impl Checkout {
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
        let differs =
            async |command: GitCommand<'_>| Ok::<_, Error>(!command.output().await?.exit.success());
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
            .waiting_for(Wait::Hook)
            .run()
            .await?;
        // Left as it was, the real index would undo the commit.
        if was_staged { git.stage([path]).await } else { put().run().await }
    }
}
