//! `wade run check`: the checks on the checkout that wade was started in.

use std::cell::RefCell;
use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::time::Instant;

use wade_graph::{CancellationToken, Dag, OnFailure, Pool, Scheduler, State};

use crate::config::{Command, Config, Profile};
use crate::error::{Error, Kind, Result};
use crate::lifecycle::checkout::checks::{CheckRun, Snapshot};
use crate::lifecycle::checkout::workplace::Workplace;
use crate::lifecycle::node::{Node, NodeKind};
use crate::lifecycle::report::event::Voice;
use crate::lifecycle::{Event, Limits, NodeReport, NodeStatus, Observer, Options, Summary};
use crate::project::Project;
use crate::sandbox::Boundary;
use crate::state::logs;
use crate::text;

/// Runs the named checks, or all, and those that they need.
pub async fn run_checks(
    project: &Project,
    names: &[String],
    options: &Options,
    interrupt: &CancellationToken,
    observer: Observer<'_>,
) -> Result<Summary> {
    let (started, voice, cancel) = (Instant::now(), Voice::new(observer), interrupt.child_token());
    let dag = graph(project, names)?;
    let limits = Limits::of_run(project, options);
    let place = workplace(project, options, &limits, &cancel).await?;
    let (status, ()) = futures_util::join!(place.status(), async { list_ahead(&place) });
    let status = status?;
    let seen = RefCell::new(Snapshot { tree: place.tree(&status).await?, status });

    let rows = dag.ids().filter_map(|id| Some((dag[id].name.clone()?, String::new()))).collect();
    voice.say(Event::Began { headline: String::new(), rows });
    project.warnings.iter().for_each(|warning| voice.warn(warning));

    project.pull_shared(false, &cancel).await.unwrap_or_else(|error| voice.warn(error.message));

    // The checks of one checkout share its build directory, so they take turns.
    let turn = Pool::new(NonZeroUsize::MIN);
    let reports =
        RefCell::new(dag.ids().map(|id| NodeReport::skipped(&dag[id], None)).collect::<Vec<_>>());
    let on_failure = if options.fail_fast { OnFailure::Cancel } else { OnFailure::KeepGoing };
    let scheduler = Scheduler::new(&dag).cancelled_by(cancel.clone()).on_failure(on_failure);
    let (place, voice, seen, shared) = (&place, &voice, &seen, &reports);
    let states = scheduler.run(|job| {
        let ticket = turn.ticket(job.priority);
        async move {
            let _turn = ticket.slot().await;
            if place.cancel.is_cancelled() {
                return Err(Error::interrupted());
            }
            let (name, mut report) =
                (job.node.name.as_deref().unwrap_or_default(), NodeReport::skipped(job.node, None));
            let began = Instant::now();
            let result = check(place, voice, name, options, seen, &mut report).await;
            report.duration_ms = if report.status == NodeStatus::Cached {
                0
            } else {
                began.elapsed().as_millis() as u64
            };
            if let Err(error) = &result {
                (report.status, report.reason) = (NodeStatus::Failed, Some(error.message.clone()));
            }
            voice.say(Event::NodeEnded { row: name, report: &report });
            shared.borrow_mut()[job.id.index()] = report;
            result
        }
    });
    let states = states.await;

    if !options.dry_run && !options.safe {
        project.push_shared(Vec::new()).await.unwrap_or_else(|error| voice.warn(error.message));
    }

    let mut summary = Summary::new(&dag, reports.into_inner(), Vec::new(), started.elapsed());
    let failures = states
        .into_iter()
        .filter_map(|state| if let State::Failed(error) = state { Some(error) } else { None });
    summary.errors = failures.filter(|error| error.kind != Kind::Interrupted).collect();
    summary.errors.extend(interrupt.is_cancelled().then(Error::interrupted));
    Ok(summary)
}

/// Lists HEAD's files while git works out the status: for a clean checkout, `inputs` need just those.
fn list_ahead(place: &Workplace<'_>) {
    let (repo, checks) = (&place.project.repo, &place.project.config.checks);
    if checks.values().any(|check| !check.inputs.is_empty())
        && let Ok(Some(head)) = repo.head_here()
    {
        repo.tree_of(head).and_then(|tree| place.files(tree)).ok();
    }
}

fn graph(project: &Project, names: &[String]) -> Result<Dag<Node>> {
    fn want<'a>(config: &'a Config, name: &'a str, wanted: &mut Vec<&'a str>) {
        if !wanted.contains(&name) {
            wanted.push(name);
            config.checks[name].needs.iter().for_each(|need| want(config, need, wanted));
        }
    }
    let (config, mut wanted) = (&project.config, Vec::new());
    if config.checks.is_empty() {
        let path =
            project.config_path.clone().unwrap_or_else(|| project.repo.main.root.join("wade.toml"));
        return Err(Error::usage(format!("no checks are configured in `{}`", path.display()))
            .hint("add a table such as `[checks.test]` with `run = \"cargo test\"`"));
    }
    for name in names {
        if !config.checks.contains_key(name) {
            return Err(Error::usage(format!(
                "there is no check `{name}`; {}",
                text::suggest(name, config.checks.keys())
            )));
        }
        want(config, name, &mut wanted);
    }
    let (mut dag, mut ids) = (Dag::new(), HashMap::new());
    for name in config.check_order().expect("the config has no cycle") {
        if names.is_empty() || wanted.contains(&name) {
            let node = Node { name: Some(name.to_owned()), ..Node::new(None, NodeKind::Check) };
            let id = dag.add(node, config.checks[name].needs.iter().map(|need| ids[need.as_str()]));
            ids.insert(name, id);
        }
    }
    Ok(dag)
}

/// A person's own checkout is theirs to run as it is. A task's holds an agent's code.
async fn workplace<'a>(
    project: &'a Project,
    options: &Options,
    limits: &Limits<'_>,
    cancel: &CancellationToken,
) -> Result<Workplace<'a>> {
    let (repo, config) = (&project.repo, &project.config);
    let task = project.state.task_at(&repo.here)?;
    let untrusted = task.as_ref().is_some_and(|(_, record)| record.untrusted);
    let confined = options
        .profile
        .sandbox
        .unwrap_or(untrusted && Profile::confined(config, Command::Implement, &options.profile));
    let mut confinement = limits.without_secrets();
    if confined {
        Boundary::probe()?;
        let branch = task.as_ref().map(|(_, record)| record.branch.as_str());
        confinement = limits.in_checkout(&repo.settings().await?, true, &repo.here, branch)?;
    }
    let mut place = Workplace::new(project, repo.here.clone(), confinement, untrusted, cancel);
    let head = repo.head_here()?;
    for path in &config.hooks.copy_to_worktree {
        if head.map_or(Ok(None), |head| repo.entry(head, path))?.is_none() {
            place.own_files.push(path.clone());
        }
    }
    if let Some((id, record)) = task {
        place.variables = record.variables(&id, record.base.as_deref());
    }
    Ok(place)
}

async fn check(
    place: &Workplace<'_>,
    voice: &Voice<'_>,
    name: &str,
    options: &Options,
    seen: &RefCell<Snapshot>,
    report: &mut NodeReport,
) -> Result<()> {
    let (project, before) = (place.project, seen.borrow().clone());
    let check = CheckRun::new(place, voice, name)?;
    let manifest = check.manifest(before.tree).await?;
    report.key = Some(manifest.key());
    let reusable = !options.redoes(NodeKind::Check) && before.status.dirty_submodules.is_empty();
    if let Some(receipt) = project.receipt(&manifest)?.filter(|_| reusable) {
        report.status = NodeStatus::Cached;
        report.saved.add(&receipt);
        return Ok(());
    }
    if let Some(why) = project.refused_receipt(&manifest).filter(|_| reusable) {
        voice.warn(&why);
        report.reason = Some(why);
    }
    if options.dry_run {
        report.status = NodeStatus::Planned;
        return Ok(());
    }
    voice.say(Event::Working {
        row: name,
        node: &report.label,
        detail: &project.config.checks[name].run,
    });
    let directory = project.state.checkout_file(&place.checkout, "logs");
    let checked =
        check.run(&manifest, &before, &mut logs::open(directory.clone(), &report.label)).await?;
    seen.replace(checked.after);
    report.status = NodeStatus::Ran;
    checked.trouble.map_or(Ok(()), |trouble| {
        let error = Error::failed(trouble.headline)
            .detail(trouble.evidence)
            .next(format!("wade run check {}", text::shell_word(name)));
        let log = logs::list(&directory).into_iter().rfind(|log| log.node == report.label);
        Err(log.into_iter().fold(error, |error, log| {
            error.hint(format!("all its output is in `{}`", log.path.display()))
        }))
    })
}
