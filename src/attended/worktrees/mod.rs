//! The worktrees of a repository, and which of them are wade's.

mod listing;
mod remove;

use std::collections::HashMap;
use std::path::PathBuf;
use std::rc::Rc;

pub use listing::{Staleness, describe};
use wade_graph::CancellationToken;

use crate::branches::Branches;
use crate::error::{Error, Result};
use crate::git::pin::Pin;
use crate::git::{Checkout, CommitId, worktrees};
use crate::project::Project;
use crate::state::Record;
use crate::tasks::{TaskId, naming};
use crate::workspace::{Limits, Sandbox, Workspace, is_clean_checkout};
use crate::{files, text};

pub struct Worktree {
    pub root: PathBuf,
    pub branch: Option<String>,
    /// Set for a linked worktree that wade knows, or whose branch has the prefix and a number.
    pub task: Option<TaskId>,
    record: Option<Record>,
}

/// The number in a branch name such as `feat/42-add-login`.
pub fn number_in(branch: &str) -> Option<TaskId> {
    fn split(part: &str) -> (&str, &str) {
        part.split_at(part.find(|c: char| !c.is_ascii_digit()).unwrap_or(part.len()))
    }
    let numbered = branch.split('/').skip(1).map(split).filter(|(digits, _)| !digits.is_empty());
    // `42-add-login` wins over an earlier `2024`.
    let (digits, _) = numbered.min_by_key(|(_, rest)| !rest.starts_with('-'))?;
    digits.parse().ok()
}

pub async fn all(project: &Project) -> Result<Vec<Worktree>> {
    let prefix = &project.config.project.branch_prefix;
    let records = project.state.task_ids().into_iter().filter_map(|id| {
        Record::load(&project.state, &id)
            .ok()
            .flatten()
            .map(|record| (record.worktree.clone(), (id, record)))
    });
    let mut records: HashMap<_, _> = records.collect();
    let mut listed = worktrees::list(&project.repo.git()).await?;
    listed.retain(|it| !is_clean_checkout(project, &it.root));
    let listed = listed.into_iter().map(|worktrees::Listed { root, branch }| {
        let (recorded, record) = records.remove(&root).unzip();
        let by_name = branch.as_ref().and_then(|branch| {
            number_in(branch).filter(|id| {
                root != project.repo.main.root && naming::is_branch_of(branch, prefix, id)
            })
        });
        Worktree { task: recorded.or(by_name), root, branch, record }
    });
    Ok(listed.collect())
}

/// The task worktree that `target` names. A number is only ever a task's id.
pub fn find<'a>(worktrees: &'a [Worktree], target: &str) -> Result<Option<&'a Worktree>> {
    let ours = worktrees.iter().filter(|it| it.task.is_some());
    let id = target.parse::<TaskId>().ok();
    let by_id = ours.clone().find(|it| it.task == id);
    if by_id.is_some() || id.is_some_and(|id| id.as_str().bytes().all(|byte| byte.is_ascii_digit()))
    {
        return Ok(by_id);
    }
    match ours.filter(|it| !target.is_empty() && it.name().contains(target)).collect::<Vec<_>>()[..]
    {
        [] => Ok(None),
        [one] => Ok(Some(one)),
        ref several => Err(Error::failed(format!(
            "`{target}` matches {}",
            text::list(several.iter().map(|it| it.name()))
        ))),
    }
}

impl Worktree {
    /// The name of its directory.
    pub fn name(&self) -> String {
        files::name(&self.root)
    }

    fn tip(&self, project: &Project) -> Result<Option<CommitId>> {
        self.branch.as_ref().map_or(Ok(None), |branch| project.repo.branch(branch))
    }

    fn pushed_tip(&self, project: &Project, branches: &Branches) -> Result<Option<CommitId>> {
        self.branch.as_ref().map_or(Ok(None), |branch| branches.remote_tip(&project.repo, branch))
    }

    fn base(&self, project: &Project, branches: &Branches) -> Option<CommitId> {
        let name = self
            .record
            .as_ref()
            .and_then(|record| record.base.as_ref())
            .unwrap_or(&branches.main_branch);
        branches.base(&project.repo, name).ok()
    }

    /// git here is confined if an agent has been.
    fn workspace(&self, limits: &Rc<Limits>, branches: &Branches, checkout: Checkout) -> Workspace {
        let project = &limits.project;
        let mut workspace = Workspace::new(limits, checkout, &CancellationToken::new())
            .sandboxed(Sandbox::OnceUntrusted, &branches.settings);
        workspace.branch.clone_from(&self.branch);
        if let (Some(id), Some(record)) = (&self.task, &self.record) {
            workspace.variables = record.variables(id, record.base.as_deref());
        }
        workspace.own_files.clone_from(&project.config.hooks.copy_to_worktree);
        let is_noted = self.record.as_ref().is_some_and(|record| record.untrusted);
        if is_noted
            || Pin::at(&self.root).is_some()
            || project.state.is_untrusted(&workspace.checkout)
        {
            workspace.distrust();
        }
        workspace
    }
}

pub fn no_match(target: &str) -> Error {
    Error::failed(format!("no worktree matches `{target}`")).next("wade worktree list")
}
