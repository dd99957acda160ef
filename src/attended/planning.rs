//! Turning plans into tasks.

use std::path::Path;

use wade_graph::CancellationToken;

use crate::branches::Branches;
use crate::error::{Error, Result};
use crate::forge::{Pull, body};
use crate::git::Push;
use crate::markdown::{blocks, outline};
use crate::plans::PlanFile;
use crate::project::Project;
use crate::services::Services;
use crate::state::Spend;
use crate::steps::shared::draft::{self, Draft};
use crate::tasks::{Closing, Edit, NewTask, Task, TaskId};

const EXCERPT: usize = 500;

pub struct Planner<'a> {
    project: &'a Project,
    pub services: Services,
    cancel: &'a CancellationToken,
    pub author: Option<Author>,
}

/// The session that wrote the plans.
pub struct Author {
    pub labels: Vec<String>,
    pub spend: Spend,
    pub conversation: Option<String>,
}

/// The plan in a file that the command line names.
pub fn read_valid(path: &Path) -> Result<PlanFile> {
    let plan = PlanFile::read(path);
    if !plan.is_valid() {
        let error = Error::failed(format!("`{}` is not a valid plan", path.display()));
        return Err(error.detail(plan.errors.join("\n")));
    }
    Ok(plan)
}

impl<'a> Planner<'a> {
    pub async fn new(project: &'a Project, cancel: &'a CancellationToken) -> Result<Self> {
        Ok(Self { project, services: Services::open(project, cancel).await?, cancel, author: None })
    }

    /// The remote with the plan's base, where a pull request is to hold the plan.
    async fn branches_for(&self, plan: &PlanFile) -> Result<Option<Branches>> {
        if self.services.forge.is_none() {
            return Ok(None);
        }
        let base = plan.base_branch.as_deref();
        let branches = Branches::fetched(self.project, base, self.cancel).await?;
        branches.base(&self.project.repo, base.unwrap_or(&branches.main_branch))?;
        Ok(Some(branches))
    }

    fn credits(&self) -> Vec<String> {
        self.author.as_ref().map(|author| author.labels.clone()).unwrap_or_default()
    }

    /// A new task for the plan. On a forge it is short, and a draft pull request holds the plan.
    pub async fn create(&self, plan: &PlanFile) -> Result<Task> {
        let provider = &self.services.provider;
        let new =
            NewTask::new(&self.project.config, &plan.title, plan.body.clone(), self.credits())?;
        let Some(branches) = self.branches_for(plan).await? else {
            return provider.create(&new).await;
        };
        body::check_size("the plan", &plan.body)?;
        let task = provider.create(&NewTask { body: excerpt(&plan.body), ..new }).await?;
        match self.put_in_pull(&branches, &task, plan).await {
            Ok(pull) => self.point_to(task, &pull).await,
            Err(error) => {
                // A task without its plan would be implemented from the excerpt alone.
                Err(match provider.close(&task, Closing::NotPlanned).await {
                    Ok(()) => error,
                    Err(_) => error.next(format!("wade task close {}", task.id)),
                })
            }
        }
    }

    /// Gives an existing task the plan, in place of any earlier one. The pull request holds it.
    pub async fn attach(&self, task: &Task, plan: &PlanFile) -> Result<(Task, Option<Pull>)> {
        let provider = &self.services.provider;
        let task = provider.read_one(&task.id).await?;
        let (task, pull) = match self.branches_for(plan).await? {
            Some(branches) => {
                let pull = self.put_in_pull(&branches, &task, plan).await?;
                (self.point_to(task, &pull).await?, Some(pull))
            }
            None => {
                // The task's own text stays, and its plan goes beside it.
                let text = with_plan(&task.body, plan)?;
                (self.rewrite(task, text).await?, None)
            }
        };
        let tier = plan.complexity.map(|tier| format!("complexity:{}", tier.name()));
        let mut outdated = task.labels.clone();
        outdated.retain(|label| label.starts_with("complexity:") && Some(label) != tier.as_ref());
        let mut labels = self.credits();
        labels.extend(tier);
        provider.relabel(&task, &labels, &outdated).await?;
        Ok((task, pull))
    }

    async fn put_in_pull(&self, branches: &Branches, task: &Task, plan: &PlanFile) -> Result<Pull> {
        let forge = self.services.require_forge()?;
        let branch = branches.of_task(self.project, task);
        let pull = match forge.pull_of(&branch).await?.filter(Pull::is_open) {
            Some(pull) => pull,
            None => self.open_draft(branches, task, plan, branch).await?,
        };
        let edit = |text: &str| {
            let mut text = with_plan(text, plan)?;
            if let Some(Author { spend, conversation: Some(conversation), .. }) = &self.author {
                text = body::with_session(&text, "Plan", &spend.tool, conversation)?;
            }
            body::check_size("the plan", &text)?;
            Ok(text)
        };
        forge.edit_body(pull.number, edit).await
    }

    async fn open_draft(
        &self,
        branches: &Branches,
        task: &Task,
        plan: &PlanFile,
        branch: String,
    ) -> Result<Pull> {
        let (repo, forge) = (&self.project.repo, self.services.require_forge()?);
        let no_remote = || Error::failed("there is no remote to push the plan's branch to");
        let remote = branches.remote.as_ref().ok_or_else(no_remote)?;
        let base = plan.base_branch.as_ref().unwrap_or(&branches.main_branch);
        let commit = match branches.remote_tip(repo, &branch)? {
            Some(tip) => tip,
            None => {
                draft::scaffold(repo, &branches.settings, task, branches.base(repo, base)?).await?
            }
        };
        let push = Push { commit, branch, replacing: None };
        let git = repo.git().cancelled_by(self.cancel);
        let draft = Draft { task, plan: &plan.body, base, push };
        draft.open(forge, &*self.services.provider, remote, &git).await
    }

    async fn point_to(&self, task: Task, pull: &Pull) -> Result<Task> {
        let is_issue = self.services.provider.is_the_forge();
        let place = if is_issue { format!("PR #{}", pull.number) } else { pull.url.clone() };
        let pointer = format!("**Full plan**: {place}");
        let mut text = task.body.clone();
        if !text.contains(&pointer) {
            text = format!("{}\n\n{pointer}", text.trim_end());
        }
        if let Some(author) = self.author.as_ref().filter(|_| is_issue) {
            let usage =
                format!("## Token Usage (Planning)\n\n{}", body::usage_table(&author.spend));
            text = blocks::set(&text, "plan-summary", &usage, &[])?;
        }
        self.rewrite(task, text).await
    }

    async fn rewrite(&self, task: Task, body: String) -> Result<Task> {
        let edit = Edit { title: None, body: Some(body.clone()) };
        self.services.provider.update(&task, &edit).await?;
        Ok(Task { body, ..task })
    }

    /// Says on `task` which tasks replace it.
    pub async fn mark_superseded(&self, task: &Task, by: &[TaskId]) -> Result<()> {
        const BANNER: &str = "> **Superseded by ";
        let provider = &self.services.provider;
        let ids = by.iter().map(|id| format!("#{id}")).collect::<Vec<_>>().join(", ");
        let task = provider.read_one(&task.id).await?;
        let rest = match task.body.strip_prefix(BANNER) {
            Some(rest) => rest.split_once('\n').map_or("", |(_, rest)| rest.trim_start()),
            None => &task.body,
        };
        let text = format!("{BANNER}{ids}**\n\n{rest}");
        let task = self.rewrite(task, text).await?;
        provider.comment(&task, &format!("This was planned again as {ids}.")).await
    }
}

fn with_plan(text: &str, plan: &PlanFile) -> Result<String> {
    let later = ["summary", "review-status", "impl-usage", "sessions"];
    blocks::set(text, "plan", &outline::close_fence(plan.body.trim()), &later)
}

/// The plan's context, or its first paragraph, cut to a length that reads as a summary.
fn excerpt(body: &str) -> String {
    let section = ["Context / Problem", "Context", "Problem"]
        .into_iter()
        .find_map(|name| outline::section(body, name));
    let first = || {
        body.split("\n\n")
            .map(str::trim)
            .find(|paragraph| !paragraph.is_empty() && !paragraph.starts_with('#'))
    };
    let text = section.or_else(first).unwrap_or_default();
    let Some((end, _)) = text.char_indices().nth(EXCERPT) else { return text.to_owned() };
    let sentence =
        text[..end].rfind(['.', '!', '?']).filter(|&at| text[..at].chars().count() > EXCERPT / 2);
    outline::close_fence(
        &sentence.map_or_else(|| format!("{}…", &text[..end]), |at| text[..=at].to_owned()),
    )
}
