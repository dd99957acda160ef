//! A detached worktree for an agent that reads the code and changes none of it.

use std::rc::Rc;

use wade_graph::CancellationToken;

use super::{Limits, removal};
use crate::error::{Error, Result};
use crate::files;
use crate::git::worktrees::Head;
use crate::git::{Checkout, CommitId, Git, worktrees};
use crate::knowledge::{THROWAWAY_MARKER, votes};
use crate::project::Project;

pub struct Throwaway {
    pub checkout: Checkout,
}

impl Throwaway {
    /// Checks `commit` out as `<kind>-<8 hex digits>`. No hook runs, since the commit may be anyone's.
    pub async fn make(
        project: &Project,
        kind: &str,
        commit: CommitId,
        cancel: &CancellationToken,
    ) -> Result<Self> {
        let repo = &project.repo;
        let root = project.worktrees_dir().join(format!("{kind}-{:08x}", fastrand::u32(..)));
        let settings = repo.settings().await?;
        let lock = project.state.lock_repository(cancel).await?;
        let checkout = worktrees::add(repo, &root, Head::Detached(commit)).await?;
        drop(lock);
        worktrees::fill(&Git::new(&root).cancelled_by(cancel), &checkout, &settings).await?;
        files::ensure(&root.join(THROWAWAY_MARKER), b"")?;
        files::ensure(&root.join(".wade/.gitignore"), b"*\n")?;
        Ok(Self { checkout })
    }

    /// Hands over the votes that were cast in it, and removes it unless it holds anything else.
    pub async fn finish(self, project: &Rc<Project>, own: &[std::path::PathBuf]) -> Result<()> {
        let root = &self.checkout.root;
        let kept = |error: Error| Error {
            message: format!("`{}` stays: {}", root.display(), error.message),
            ..error
        };
        votes::hand_over(&project.repo, &project.config.knowledge, root).await.map_err(kept)?;
        let status = Limits::new(project).git_in(&self.checkout).await?.status().await?;
        let loose: Vec<_> = status.paths().filter(|path| !own.contains(path)).collect();
        if !loose.is_empty() {
            return Err(kept(Error::failed(format!(
                "it has changes to {}",
                crate::text::paths(loose)
            ))));
        }
        removal::remove_worktree(project, &self.checkout, &CancellationToken::new()).await
    }
}
