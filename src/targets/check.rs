//! `wade run check`: the checks on the checkout that wade was started in.

use std::rc::Rc;

use super::proof;
use crate::config::{Command, Config, Profile};
use crate::engine::{Event, Plan, Run, Summary};
use crate::error::{Error, Result};
use crate::sandbox::Boundary;
use crate::steps::check::Subject;
use crate::text;
use crate::workspace::{Limits, Sandbox, Workspace};

/// Runs the named checks, or all, and those that they need.
pub async fn run_checks(run: &Rc<Run>, named: &[String]) -> Result<Summary> {
    let (project, plan) = (&run.project, Plan::new(run));
    let names = chosen(run, named)?;
    let workspace = here(run).await?;
    let (status, ()) = futures_util::join!(workspace.status(), async { list_ahead(&workspace) });
    workspace.look(status?).await?;
    proof::checks(&plan, &names, plan.value(Subject::Checkout(workspace)), true);
    plan.check_redo()?;

    let rows = names.iter().map(|&name| (name.to_owned(), String::new())).collect();
    run.say(Event::Began { headline: String::new(), rows });
    project.warnings.iter().for_each(|warning| run.warn(warning));
    project.pull_shared(false, &run.cancel).await.unwrap_or_else(|error| run.warn(error.message));
    let summary = plan.execute().await;
    if !run.options.dry_run && !run.options.safe {
        project.push_shared(Vec::new()).await.unwrap_or_else(|error| run.warn(error.message));
    }
    Ok(summary)
}

/// Lists HEAD's files while git works out the status: with no edits, `inputs` need just those.
fn list_ahead(workspace: &Workspace) {
    let (repo, checks) = (&workspace.project.repo, &workspace.project.config.checks);
    if checks.values().any(|check| !check.inputs.is_empty())
        && let Ok(Some(head)) = repo.head_here()
    {
        repo.tree_of(head).and_then(|tree| workspace.files(tree)).ok();
    }
}

/// The checks to run, each after those that it needs.
fn chosen<'a>(run: &'a Run, named: &[String]) -> Result<Vec<&'a str>> {
    fn is_needed(config: &Config, name: &str, by: &[String]) -> bool {
        by.iter().any(|it| it == name || is_needed(config, name, &config.checks[it].needs))
    }
    let (project, config) = (&run.project, &run.project.config);
    if config.checks.is_empty() {
        let path = project.config_path.clone().unwrap_or(project.repo.main.root.join("wade.toml"));
        return Err(Error::usage(format!("no checks are configured in `{}`", path.display()))
            .hint("add a table such as `[checks.test]` with `run = \"cargo test\"`"));
    }
    if let Some(name) = named.iter().find(|name| !config.checks.contains_key(*name)) {
        let suggestion = text::suggest(name, config.checks.keys());
        return Err(Error::usage(format!("there is no check `{name}`; {suggestion}")));
    }
    let mut names = config.check_order().expect("the config has no cycle");
    names.retain(|name| named.is_empty() || is_needed(config, name, named));
    Ok(names)
}

/// A person's own checkout is theirs to run as it is. A task's holds an agent's code.
async fn here(run: &Run) -> Result<Workspace> {
    let (project, flags) = (&run.project, &run.options.profile);
    let (repo, config) = (&project.repo, &project.config);
    let limits = Limits::of_run(project, &run.options);
    let mut workspace = Workspace::new(&limits, repo.here.clone(), &run.cancel);
    if let Some((id, record)) = project.state.task_at(&repo.here)? {
        workspace.variables = record.variables(&id, record.base.as_deref());
        workspace.branch = Some(record.branch);
    }
    if project.state.is_untrusted(&repo.here) {
        workspace.distrust();
    }
    let by_default =
        workspace.is_untrusted() && Profile::confined(config, Command::Implement, flags);
    if flags.sandbox.unwrap_or(by_default) {
        Boundary::probe()?.shortfall().inspect(|shortfall| run.warn(shortfall));
        workspace = workspace.sandboxed(Sandbox::Always, &repo.settings().await?.into());
    }
    let head = repo.head_here()?;
    for path in &config.hooks.copy_to_worktree {
        if head.map_or(Ok(None), |head| repo.entry(head, path))?.is_none() {
            workspace.own_files.push(path.clone());
        }
    }
    Ok(workspace)
}
