//! The place in which a planning tool works. It is removed only once every plan is safe elsewhere.

use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use wade_cache::atomic::Survives;
use wade_graph::CancellationToken;

use super::planning::Author;
use crate::agents::Role;
use crate::agents::attended::Visit;
use crate::error::{Context, Result};
use crate::git::CommitId;
use crate::knowledge::THROWAWAY_MARKER;
use crate::project::Project;
use crate::skills::prompt::{self, Subject};
use crate::skills::{Bindings, bundle, carriers};
use crate::state::Spend;
use crate::steps::agent::Agent;
use crate::steps::agent::session::Session;
use crate::tasks::{Task, credits};
use crate::workspace::Throwaway;
use crate::{files, plans};

/// Where Claude Code may be configured to write its plans. The guard lets it.
const CLAUDE_PLANS: &str = ".claude/plans";

pub struct PlanSession<'a> {
    project: &'a Rc<Project>,
    root: PathBuf,
    /// A repository with no commit has no worktree to give, so `root` is then a temp directory.
    tree: Option<(Throwaway, CommitId)>,
    /// What wade put there.
    own: Vec<PathBuf>,
    task: Option<&'a Task>,
    prompt: String,
}

/// The plans in the worktrees of other sessions, which are still running or were killed.
pub fn plans_elsewhere(project: &Project) -> Vec<PathBuf> {
    let worktrees = files::entries(&project.worktrees_dir());
    let roots = worktrees.into_iter().filter(|it| it.join(THROWAWAY_MARKER).exists());
    let plans = roots.flat_map(|root| plans::read_all(&root.join(plans::DIRECTORY)));
    plans.map(|(path, _)| path).collect()
}

impl<'a> PlanSession<'a> {
    pub async fn open(
        project: &'a Rc<Project>,
        bindings: &Bindings,
        task: Option<&'a Task>,
        cancel: &CancellationToken,
    ) -> Result<Self> {
        let tree = match project.repo.head_here()? {
            Some(head) => Some((Throwaway::make(project, "plan", head, cancel).await?, head)),
            None => None,
        };
        let mut own = Vec::new();
        let root = match &tree {
            Some((tree, head)) => {
                for carrier in carriers::for_commit(&project.repo, *head)? {
                    let path = tree.checkout.root.join(&carrier.path);
                    files::ensure(&path, carrier.content.as_bytes())?;
                    own.push(carrier.path);
                }
                tree.checkout.root.clone()
            }
            None => {
                let directory = tempfile::TempDir::with_prefix("wade-plan-");
                files::real(&directory.could_not("create a temp directory")?.keep())
            }
        };
        let directory = root.join(plans::DIRECTORY);
        files::make_dir(&directory)?;
        bundle::freeze(project, &root, bindings, task.map(|task| task.id.as_str()))?;
        if let Some(task) = task {
            files::ensure(&root.join(".wade/plan-issue.md"), task.as_document().as_bytes())?;
        }
        let prompt = prompt::launch(&Subject::Plan { directory: &directory, task }, &bindings.work);
        Ok(Self { project, root, tree, own, task, prompt })
    }

    /// Where the plans are.
    pub fn directory(&self) -> PathBuf {
        self.root.join(plans::DIRECTORY)
    }

    /// However the tool ends, the plans that it wrote count.
    pub async fn run(
        &self,
        agent: &Agent,
        cancel: &CancellationToken,
        warn: &dyn Fn(&str),
    ) -> Result<Author> {
        let mut variables =
            Vec::from_iter(self.task.map(|task| ("WADE_TASK", task.id.to_string())));
        if self.tree.is_none() {
            variables.push(("WADE_PLAN_DIR", self.directory().display().to_string()));
        }
        let session = Session {
            project: self.project,
            agent,
            role: Role::Plan,
            directory: &self.root,
            prompt: &self.prompt,
            resume: None,
            variables,
            head: None,
        };
        let (conversation, usage) = match session.run(cancel, warn).await? {
            Visit::Ended { session, usage, .. } => (session, usage),
            Visit::Opened => Default::default(),
        };
        self.gather()?;
        Ok(Author {
            labels: credits("planned", &agent.profile.tool, agent.profile.model.as_deref()),
            spend: Spend { node: "plan".into(), tool: agent.profile.tool.clone(), usage },
            conversation,
        })
    }

    /// Moves the plans that were written at the root in with the others. git may ignore them, and
    /// they would then go with the worktree.
    fn gather(&self) -> Result<()> {
        for (path, _) in plans::read_all(&self.root) {
            let name = path.file_name().unwrap_or_default();
            let target = self.directory().join(name);
            if !self.is_tracked(&path)? && !target.exists() {
                files::make_dir(&self.directory())?;
                fs::rename(&path, target).could_not("move a plan")?;
            }
        }
        Ok(())
    }

    fn is_tracked(&self, path: &Path) -> Result<bool> {
        let Some((_, head)) = self.tree else { return Ok(false) };
        Ok(self.project.repo.entry(head, path.strip_prefix(&self.root).unwrap_or(path))?.is_some())
    }

    /// Copies whatever may be a plan and is not `used` to where wade keeps such files, and says where.
    pub fn keep_all_but(&self, used: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S");
        let target =
            self.project.state.root().join(format!("plans/{time}-{:04x}", fastrand::u16(..)));
        let mut pending = vec![self.directory(), self.root.join(CLAUDE_PLANS)];
        pending.extend(plans::read_all(&self.root).into_iter().map(|(path, _)| path));
        let mut kept = Vec::new();
        while let Some(path) = pending.pop() {
            if path.is_dir() && !path.is_symlink() {
                for entry in fs::read_dir(&path).could_not("list the plans")? {
                    pending.push(entry.could_not("list the plans")?.path());
                }
            } else if path.is_file() && !used.contains(&path) && !self.is_tracked(&path)? {
                let copy = match path.strip_prefix(self.directory()) {
                    Ok(name) => target.join(name),
                    Err(_) => {
                        target.join("worktree").join(path.strip_prefix(&self.root).unwrap_or(&path))
                    }
                };
                files::write(&copy, &files::read(&path)?.unwrap_or_default(), Survives::PowerLoss)?;
                kept.push(copy);
            }
        }
        kept.sort();
        Ok(kept)
    }

    /// Call [`Self::keep_all_but`] first.
    pub async fn close(self) -> Result<()> {
        match self.tree {
            Some((tree, _)) => tree.finish(self.project, &self.own).await,
            None => fs::remove_dir_all(&self.root).could_not("remove the plan directory"),
        }
    }
}
