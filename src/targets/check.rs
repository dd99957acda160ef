//! `wade run check`: the checks on the checkout that wade was started in, or on its commit.

use std::rc::Rc;

use super::proof;
use crate::branches::Branches;
use crate::config::{Command, Config, Profile};
use crate::engine::{Event, Plan, Run, Summary};
use crate::error::{Error, Result};
use crate::sandbox::Boundary;
use crate::steps::check::{Candidate, CheckInPlace, Definition, Place, Stake};
use crate::text;
use crate::workspace::{Checkouts, Limits, Listing, Sandbox, Workspace};

/// Runs the named checks, or all, and those that they need. With `is_clean`, on HEAD alone.
pub async fn run_checks(run: &Rc<Run>, named: &[String], is_clean: bool) -> Result<Summary> {
    let (project, plan) = (&run.project, Plan::new(run));
    // In a task's worktree, the checks are those that its gate will ask for.
    if !run.options.safe && project.state.task_at(&project.repo.here)?.is_some() {
        project.adopt_policy()?;
    }
    let (checks, limits) = (chosen(run, named)?, Limits::of_run(project, &run.options));
    let workspace = here(run, &limits, false).await?;
    let (status, ()) = futures_util::join!(workspace.status(), async { list_ahead(run) });
    let status = status?;
    if is_clean {
        let commit = status.head.ok_or_else(|| Error::usage("there is no commit to check"))?;
        if !status.is_clean() {
            run.warn(format!("only HEAD is checked, without {}", text::paths(status.paths())));
        }
        let branches = Branches::as_last_fetched(project).await?;
        project.learn_main_branch(branches.main());
        let candidate = Candidate {
            checkouts: Checkouts::new(&limits, &branches.settings),
            commit,
            is_confined: workspace.is_confined(),
            base: Some(branches.main_branch),
            worktree: Some(workspace),
        };
        proof::clean_checks(&plan, &checks, plan.value(candidate), "", Stake::Command);
    } else {
        let place = Place::new(run, workspace, status).await?;
        proof::checks(&plan, &checks, plan.value(place), CheckInPlace);
    }
    plan.check_redo()?;
    let rows = checks.iter().map(|check| (check.name.to_owned(), String::new())).collect();
    execute(&plan, Event::Began { headline: String::new(), rows }).await
}

/// Runs a plan of no task, between a pull and a push of the shared receipts.
pub(super) async fn execute(plan: &Plan, began: Event<'_>) -> Result<Summary> {
    let (run, project) = (&plan.run, &plan.run.project);
    run.say(began);
    project.warnings.iter().for_each(|warning| run.warn(warning));
    project.pull_shared(false, &run.cancel).await.unwrap_or_else(|error| run.warn(error.message));
    let summary = plan.execute().await;
    if !run.options.dry_run && !run.options.safe {
        project.push_shared(Vec::new()).await.unwrap_or_else(|error| run.warn(error.message));
    }
    Ok(summary)
}

/// Lists HEAD's files while git works out the status: with no edits, the keys need just those.
fn list_ahead(run: &Run) {
    let repo = &run.project.repo;
    if let Ok(Some(head)) = repo.head_here() {
        repo.tree_of(head).and_then(|tree| Listing::of(repo, tree)).ok();
    }
}

/// The checks to run, each after those that it needs.
fn chosen(run: &Run, named: &[String]) -> Result<Vec<Definition>> {
    let (project, config): (_, &'static Config) = (&run.project, run.project.config.get());
    if config.checks.is_empty() {
        let Some(path) = &project.config_path else {
            return Err(Error::usage("no checks are configured, since there is no wade.toml")
                .next("wade init"));
        };
        return Err(Error::usage(format!("no checks are configured in `{}`", path.display()))
            .hint("add a table such as `[checks.test]` with `run = \"cargo test\"`"));
    }
    if let Some(name) = named.iter().find(|name| !config.checks.contains_key(*name)) {
        let suggestion = text::suggest(name, config.checks.keys());
        return Err(Error::usage(format!("there is no check `{name}`; {suggestion}")));
    }
    Ok(Definition::with_needs(config, |name| named.is_empty() || named.iter().any(|it| it == name)))
}

/// The checkout that wade was started in. A person's own is theirs to run as it is, unless the
/// work `is_unattended`. A task's holds an agent's code.
pub(super) async fn here(run: &Run, limits: &Rc<Limits>, is_unattended: bool) -> Result<Workspace> {
    let (project, flags) = (&run.project, &run.options.profile);
    let (repo, config) = (&project.repo, &project.config);
    let mut workspace = Workspace::new(limits, repo.here.clone(), &run.cancel);
    if let Some((id, record)) = project.state.task_at(&repo.here)? {
        workspace.variables = record.variables(&id, record.base.as_deref());
        workspace.branch = Some(record.branch);
    }
    if project.state.is_untrusted(&repo.here) {
        workspace.distrust();
    }
    let by_default = (is_unattended || workspace.is_untrusted())
        && Profile::confined(config, Command::Implement, flags);
    if flags.sandbox.unwrap_or(by_default) {
        let (settings, support) = futures_util::join!(repo.settings(), async { Boundary::probe() });
        support?.shortfall().inspect(|shortfall| run.warn(shortfall));
        workspace = workspace.sandboxed(Sandbox::Always, &settings?.into());
    }
    let head = repo.head_here()?;
    for path in &config.hooks.copy_to_worktree {
        if head.map_or(Ok(None), |head| repo.entry(head, path))?.is_none() {
            workspace.own_files.push(path.clone());
        }
    }
    Ok(workspace)
}
