//! What would stop an agent's work from being committed or pushed, found before one is paid.

use crate::engine::Look;
use crate::error::{Error, Result};
use crate::files;
use crate::steps::values::Head;

/// Asks once for the whole run.
pub async fn check(look: &Look, head: &Head) -> Result<()> {
    head.batch.preflight.get_or_init(|| ask(look, head)).await.clone()
}

async fn ask(look: &Look, head: &Head) -> Result<()> {
    check_prefix(look, head)?;
    check_lfs(look, head)?;
    if !look.run.options.safe {
        if let Some(forge) = &head.batch.services.forge {
            forge.check_writable().await?;
        }
        head.batch.services.provider.check().await?;
    }
    if head.batch.branches.settings.has_login_in_remote() {
        look.run.warn(
            "a remote's address holds a login, which agents can read; move it to a credential helper",
        );
    }
    let git = look.git();
    git.query(["var", "GIT_COMMITTER_IDENT"]).run().await.map_err(|error| Error {
        message: "git does not know who you are, so an agent's work could not be committed".into(),
        ..error.next("git config --global user.name NAME && git config --global user.email EMAIL")
    })?;
    if head.batch.branches.settings.signs_commits() {
        let tree = head.tree()?;
        git.commit_tree(tree, &[], "A trial of the signing key", true).await.map_err(|error| {
            Error {
                message: "git cannot sign, so an agent's work could not be committed".into(),
                ..error.hint("repair `user.signingKey`, or switch `commit.gpgSign` off")
            }
        })?;
    }
    Ok(())
}

/// No branch `feat/42` can exist beside a branch `feat`.
fn check_prefix(look: &Look, head: &Head) -> Result<()> {
    let prefix = &look.config().project.branch_prefix;
    if head.branch.starts_with(&format!("{prefix}/"))
        && head.batch.branches.remote_tip(look.repo(), prefix)?.is_some()
    {
        return Err(Error::failed(format!(
            "the remote has a branch `{prefix}`, so it can have none under `{prefix}/`"
        ))
        .hint(
            "choose another `project.branch_prefix` or, if that branch is gone, run `git fetch \
             --prune`",
        ));
    }
    Ok(())
}

/// The hook that Git LFS installs refuses every push once the program is gone.
fn check_lfs(look: &Look, head: &Head) -> Result<()> {
    let hook = look.repo().main.root.join(&*head.batch.hooks_dir.borrow()).join("pre-push");
    let script = files::read(&hook).ok().flatten().unwrap_or_default();
    if String::from_utf8_lossy(&script).contains("command -v git-lfs")
        && head.batch.branches.remote.is_some()
        && which::which("git-lfs").is_err()
    {
        return Err(Error::failed(
            "`git-lfs` is not on PATH, so an agent's work could not be pushed",
        )
        .hint(format!("install Git LFS, or remove the hook `{}`", hook.display())));
    }
    Ok(())
}
