//! Turning plans into tasks. A plan file is deleted only once its text is safe somewhere else.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use wade_graph::CancellationToken;

use crate::error::{Context, Error, Result};
use crate::files;
use crate::git::{Push, Settings};
use crate::github::{NewPull, Pull, body};
use crate::lifecycle::World;
use crate::lifecycle::draft::{self, Draft};
use crate::plans::PlanFile;
use crate::project::Project;
use crate::services::Services;
use crate::state::{Record, Spend};
use crate::tasks::{Closing, Edit, NewTask, Task, blocks, naming, outline};
use crate::web::repeatable;

const EXCERPT: usize = 500;

pub struct Planner<'a> {
    project: &'a Project,
    pub services: Services,
    /// Fetched only where plans go into pull requests.
    world: Option<World>,
    cancel: &'a CancellationToken,
    /// The labels that say who planned.
    pub credits: Vec<String>,
    /// What planning used, and its conversation.
    pub spent: Option<(Spend, Option<String>)>,
}

impl<'a> Planner<'a> {
    pub async fn new(project: &'a Project, cancel: &'a CancellationToken) -> Result<Self> {
        Ok(Self {
            project,
            services: Services::open(project, cancel).await?,
            world: None,
            cancel,
            credits: Vec::new(),
            spent: None,
        })
    }

    async fn observe(&mut self, base: Option<&String>) -> Result<()> {
        if self.services.forge.is_some() && (self.world.is_none() || base.is_some()) {
            let settings = Settings::read(&self.project.repo.git()).await?;
            let world = World::observe(
                self.project,
                settings,
                BTreeSet::from_iter(base.cloned()),
                self.cancel,
            )
            .await?;
            world.fetched.clone()?;
            world.base(&self.project.repo, base.unwrap_or(&world.main_branch))?;
            self.world = Some(world);
        }
        Ok(())
    }

    /// A new task for the plan. On a forge it is short, and a draft pull request holds the plan.
    pub async fn create(&mut self, plan: &PlanFile) -> Result<Task> {
        self.observe(plan.base_branch.as_ref()).await?;
        let mut new = NewTask::new(
            &self.project.config,
            &plan.title,
            plan.body.clone(),
            self.credits.clone(),
        )?;
        if self.world.is_none() {
            return self.services.provider.create(&new).await;
        }
        new.body = excerpt(&plan.body);
        let task = self.services.provider.create(&new).await?;
        match self.put_in_pull(&task, plan).await {
            Ok(pull) => self.point_to(task, &pull).await,
            Err(error) => {
                // A task without its plan would be implemented from the excerpt alone.
                self.services.provider.close(&task, Closing::NotPlanned).await.ok();
                Err(error)
            }
        }
    }

    /// Gives an existing task the plan, in place of any earlier one.
    pub async fn attach(&mut self, task: &Task, plan: &PlanFile) -> Result<Task> {
        self.observe(plan.base_branch.as_ref()).await?;
        let provider = &self.services.provider;
        let tier = plan.complexity.map(|tier| format!("complexity:{}", tier.name()));
        let outdated: Vec<_> = task
            .labels
            .iter()
            .filter(|label| label.starts_with("complexity:") && Some(*label) != tier.as_ref())
            .cloned()
            .collect();
        let task = provider.read_one(&task.id).await?;
        let planned = if self.world.is_some() {
            let pull = self.put_in_pull(&task, plan).await?;
            self.point_to(task, &pull).await?
        } else {
            // The task's own text stays, and its plan goes beside it.
            let body =
                blocks::set(&task.body, "plan", &outline::close_fence(plan.body.trim()), &[])?;
            provider.update(&task, &Edit { title: None, body: Some(body.clone()) }).await?;
            Task { body, ..task }
        };
        provider
            .relabel(
                &planned,
                &[self.credits.clone(), tier.into_iter().collect()].concat(),
                &outdated,
            )
            .await?;
        Ok(planned)
    }

    /// The open pull request of a task, if it has one.
    pub async fn pull_of(&mut self, task: &Task) -> Result<Option<Pull>> {
        self.observe(None).await?;
        let (Some(github), Some(world)) = (&self.services.forge, &self.world) else {
            return Ok(None);
        };
        Ok(github.pull_of(&self.branch_of(world, task)?, false).await?.filter(Pull::is_open))
    }

    fn branch_of(&self, world: &World, task: &Task) -> Result<String> {
        let prefix = &self.project.config.project.branch_prefix;
        let fresh = naming::branch(prefix, task);
        let recorded = Record::load(&self.project.state, &task.id)?.map(|record| record.branch);
        Ok(recorded.unwrap_or_else(|| {
            world.branch_of(prefix, &task.id, &fresh).unwrap_or(&fresh).to_owned()
        }))
    }

    async fn put_in_pull(&self, task: &Task, plan: &PlanFile) -> Result<Pull> {
        let (repo, github, world) = (
            &self.project.repo,
            self.services.github()?,
            self.world.as_ref().expect("the world is observed first"),
        );
        let (branch, base) =
            (self.branch_of(world, task)?, plan.base_branch.as_ref().unwrap_or(&world.main_branch));
        let there = world.remote_tip(repo, &branch)?;
        let open = if there.is_some() {
            github.pull_of(&branch, false).await?.filter(Pull::is_open)
        } else {
            None
        };
        let number = match open {
            Some(pull) => pull.number,
            None => {
                let remote = world.remote.as_ref().ok_or_else(|| {
                    Error::failed("there is no remote to push the plan's branch to")
                })?;
                let commit = match there {
                    Some(tip) => tip,
                    None => {
                        draft::scaffold(repo, &world.settings, task, world.base(repo, base)?)
                            .await?
                    }
                };
                let draft = Draft {
                    task,
                    plan: &plan.body,
                    base,
                    push: Push { commit, branch, replacing: None },
                };
                draft
                    .open(
                        github,
                        &*self.services.provider,
                        remote,
                        &repo.git().cancelled_by(self.cancel),
                    )
                    .await?
                    .number
            }
        };
        repeatable(async || {
            let pull = github.pull(number).await?;
            let mut text = blocks::set(
                &pull.body,
                "plan",
                &outline::close_fence(plan.body.trim()),
                &["summary", "review-status", "impl-usage", "sessions"],
            )?;
            if let Some((spend, Some(session))) = &self.spent {
                text = body::with_session(&text, "Plan", &spend.tool, session)?;
            }
            body::check_size("the plan", &text)?;
            github
                .change_pull(
                    &pull,
                    &NewPull {
                        title: pull.title.clone(),
                        body: text,
                        base: pull.base.clone(),
                        is_draft: pull.is_draft,
                    },
                )
                .await
        })
        .await
    }

    async fn point_to(&self, task: Task, pull: &Pull) -> Result<Task> {
        let pointer = if self.services.provider.is_the_forge() {
            format!("**Full plan**: PR #{}", pull.number)
        } else {
            format!("**Full plan**: {}", pull.url)
        };
        let mut text = if task.body.contains(&pointer) {
            task.body.clone()
        } else {
            format!("{}\n\n{pointer}", task.body.trim_end())
        };
        if let Some((spend, _)) =
            self.spent.as_ref().filter(|_| self.services.provider.is_the_forge())
        {
            text = blocks::set(
                &text,
                "plan-summary",
                &format!("## Token Usage (Planning)\n\n{}", body::usage_table(spend)),
                &[],
            )?;
        }
        self.services
            .provider
            .update(&task, &Edit { title: None, body: Some(text.clone()) })
            .await?;
        Ok(Task { body: text, ..task })
    }

    /// Says on `task` which tasks replace it.
    pub async fn mark_superseded(&self, task: &Task, by: &[Task]) -> Result<()> {
        let (provider, ids) = (
            &self.services.provider,
            by.iter().map(|task| format!("#{}", task.id)).collect::<Vec<_>>().join(", "),
        );
        let task = provider.read_one(&task.id).await?;
        let rest =
            task.body.strip_prefix("> **Superseded by ").map_or(task.body.as_str(), |rest| {
                rest.split_once('\n').map_or("", |(_, rest)| rest.trim_start())
            });
        provider
            .update(
                &task,
                &Edit { title: None, body: Some(format!("> **Superseded by {ids}**\n\n{rest}")) },
            )
            .await?;
        provider.comment(&task, &format!("This was planned again as {ids}.")).await
    }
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

/// Copies every file of `directory` but those that `are_safe` to where wade keeps them, and says where.
pub fn keep_unused(
    project: &Project,
    directory: &Path,
    are_safe: &[PathBuf],
) -> Result<Vec<PathBuf>> {
    let target = project.state.root().join(format!(
        "plans/{}-{:04x}",
        jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S"),
        fastrand::u16(..)
    ));
    let (mut kept, mut pending) = (Vec::new(), vec![directory.to_owned()]);
    while let Some(path) = pending.pop() {
        if path.is_dir() && !path.is_symlink() {
            pending.extend(
                fs::read_dir(&path)
                    .could_not("list the plans")?
                    .flatten()
                    .map(|entry| entry.path()),
            );
        } else if path.is_file() && !are_safe.contains(&path) {
            let copy = target.join(path.strip_prefix(directory).unwrap_or(&path));
            files::write(
                &copy,
                &files::read(&path)?.unwrap_or_default(),
                wade_cache::atomic::Survives::PowerLoss,
            )?;
            kept.push(copy);
        }
    }
    kept.sort();
    Ok(kept)
}
