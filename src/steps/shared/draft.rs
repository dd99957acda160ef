//! A draft pull request that holds a task's plan, on a branch with one empty commit.

use crate::error::Result;
use crate::forge::body::{self, Reference};
use crate::forge::{Forge, NewPull, Pull};
use crate::git::{CommitId, Git, Push, Remote, Repo, Settings};
use crate::secrets;
use crate::tasks::{Provider, Task, naming};

/// GitHub opens no pull request for a branch without a commit.
pub async fn scaffold(
    repo: &Repo,
    settings: &Settings,
    task: &Task,
    base: CommitId,
) -> Result<CommitId> {
    let message = naming::scaffold(&task.id) + "\n";
    repo.git().commit_tree(repo.tree_of(base)?, &[base], &message, settings.signs_commits()).await
}

/// How a pull request names `task`.
pub fn reference<'a>(provider: &dyn Provider, task: &'a Task, closes: bool) -> Reference<'a> {
    if provider.is_the_forge() {
        let parent = if closes { task.parent.as_ref() } else { None };
        Reference::Issue { id: &task.id, closes, parent }
    } else if let (true, Some(url)) = (task.is_linked_by_key, &task.url) {
        Reference::Keyed { id: &task.id, closes, url }
    } else {
        Reference::Other { id: &task.id, url: task.url.as_deref() }
    }
}

pub struct Draft<'a> {
    pub task: &'a Task,
    pub plan: &'a str,
    pub base: &'a str,
    /// The scaffold, which changes nothing and so needs no gate.
    pub push: Push,
}

impl Draft<'_> {
    pub async fn open(
        self,
        forge: &dyn Forge,
        provider: &dyn Provider,
        remote: &Remote,
        git: &Git,
    ) -> Result<Pull> {
        let body = body::draft(&reference(provider, self.task, false), &secrets::mask(self.plan))?;
        remote.push(git, &self.push).await?;
        forge
            .open_pull(
                &self.push.branch,
                &NewPull {
                    title: naming::subject(self.task),
                    body,
                    base: self.base.into(),
                    is_draft: true,
                },
            )
            .await
    }
}
