//! Starting an agent for a task, in any role: the slot, the budget, the limits and the bill.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};
use wade_cache::Digest;
use wade_graph::Priority;

use super::casting::Agent;
use crate::agents::{self, Failure, Hooks, Product, Reply, Request, Resume, Role, Usage, headless};
use crate::error::{Error, Result};
use crate::git::worktrees;
use crate::guard::ALWAYS_DENIED;
use crate::lifecycle::Event;
use crate::lifecycle::checkout::preflight;
use crate::lifecycle::context::Cx;
use crate::lifecycle::task_run::SUMMARY_FILE;
use crate::process::{Exit, Log};
use crate::sandbox::{Boundary, Confinement};
use crate::state::{Conversation, Spend};
use crate::{files, text};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(2 * 3600);

/// What an agent may run where no boundary frees its shell, besides the checks.
const COMMITTING: &[&str] =
    &["git add *", "git commit *", "git merge *", "git status*", "git diff*", "git log*"];

/// A launch that ended by itself or ran out of time.
pub struct Ended {
    pub exit: Exit,
    pub reply: Reply,
    /// The end of its log.
    pub output: String,
    pub confinement: Confinement,
}

/// Waits until an agent may start, and holds its slot to the end of the node.
pub async fn admit(cx: &mut Cx<'_>, role: Role, agent: &Agent) -> Result<()> {
    let pools = &cx.run.pools;
    let ticket = match role {
        Role::Review | Role::Deps => pools.reviews.ticket(cx.priority),
        Role::Implement | Role::Plan => {
            cx.task.ticket.take().unwrap_or_else(|| pools.agents.ticket(cx.priority))
        }
        // Work that is nearly done goes before work that has not started.
        Role::Fix | Role::Resolve | Role::Address => pools.agents.ticket(Priority::FIRST),
    };
    cx.enter(ticket).await?;
    if role.product() == Product::Changes {
        cx.run.preflight.get_or_init(|| preflight::check(cx)).await.clone()?;
    }
    if let Some(error) = cx.run.unusable_tools.borrow().get(&agent.profile.tool) {
        return Err(error.clone());
    }
    match budget(cx) {
        Some(budget) if cx.run.spent_usd.get() >= budget => Err(budget_spent(budget)),
        _ => cx.begin(&agent.profile.to_string()),
    }
}

fn budget(cx: &Cx<'_>) -> Option<f64> {
    cx.run.options.budget(cx.config)
}

fn budget_spent(budget: f64) -> Error {
    Error::paused(format!("the budget of ${budget:.2} is spent"))
}

/// The values that every prompt has, joined with `own`.
pub fn prompt(cx: &Cx<'_>, role: Role, confined: bool, mut own: Value) -> Result<String> {
    let (task, base) = (&cx.task.task, cx.task.base());
    let generated = cx.workplace()?.generated_files()?;
    let checks: Vec<_> = cx
        .config
        .checks
        .iter()
        .map(|(name, check)| json!({"name": name, "run": check.run}))
        .collect();
    let common = [
        ("task", json!(format!("# {}: {}\n\n{}", task.id, task.title, task.text()))),
        (
            "methods",
            json!(
                super::methods::chosen(cx, role)?
                    .map(|skills| skills.methods(&cx.repo.main.root))
                    .unwrap_or_default()
            ),
        ),
        ("branch", json!(cx.task.record.branch)),
        ("base", json!(base.name)),
        ("base_commit", json!(base.commit)),
        ("confined", json!(confined)),
        ("generated", json!(text::paths(generated.paths()))),
        ("checks", json!(checks)),
        ("summary_file", json!(cx.task.owns(SUMMARY_FILE.as_ref()))),
    ];
    for (name, value) in common {
        own.as_object_mut().expect("a prompt's values are a table").entry(name).or_insert(value);
    }
    Ok(agents::prompt::render(role, &own))
}

/// Runs an agent that [`admit`] has let in, and books what it cost, whether or not it succeeded.
pub async fn launch(
    cx: &mut Cx<'_>,
    role: Role,
    agent: &Agent,
    prompt: String,
    timeout: Option<Duration>,
) -> Result<Ended> {
    let (tool, profile) = (&*agent.tool, &agent.profile);
    let writes = role.product() == Product::Changes;
    let doomed = (!writes).then(|| doomed_marker(cx, agent, &prompt));
    if let Some(why) =
        doomed.as_deref().filter(|_| !cx.redo()).map(files::read).transpose()?.flatten()
    {
        return Err(too_long(role, agent, &String::from_utf8_lossy(&why)));
    }
    let root = cx.task.checkout().root.clone();
    let request = request(cx, Request::new(role, profile, &root, &cx.repo.main.root, &prompt))?;
    let earlier = request.resume.clone().unwrap_or_default();

    cx.log.line(format!("wade: starting {profile}"));
    cx.log.take_tail();
    let (limit, cancel) = (timeout.or(profile.timeout).unwrap_or(DEFAULT_TIMEOUT), &cx.run.cancel);
    let mut log = std::mem::replace(&mut cx.log, Log::new(PathBuf::new));
    let mut on_session = |session: &str| {
        let usage =
            if session == earlier.session { earlier.usage.clone() } else { Usage::default() };
        // Losing this costs only a fresh start, which is no reason to end paid work.
        if writes && remember(cx, agent, Some(session), usage) {
            cx.save().ok();
        }
    };
    let outcome = headless::run(tool, &request, limit, cancel, &mut log, &mut on_session).await;
    cx.log = log;
    let headless::Outcome { exit, reply, confinement, resumed, tampering, .. } = outcome?;

    book(cx, agent, &reply);
    if writes {
        // A conversation that went wrong by itself would only go wrong again.
        let stopped_short = matches!(exit, Exit::Cancelled | Exit::TimedOut(_))
            || matches!(
                reply.failure,
                Some(Failure::Quota(_) | Failure::Budget(_) | Failure::Login(_))
            );
        let usage = if resumed { earlier.usage.plus(&reply.usage) } else { reply.usage.clone() };
        remember(cx, agent, reply.session.as_deref().filter(|_| stopped_short), usage);
    }
    match (&doomed, &reply.failure) {
        (Some(marker), Some(Failure::TooLong(why))) => drop(files::ensure(marker, why.as_bytes())?),
        (Some(marker), _) => files::remove(marker)?,
        _ => {}
    }
    if let Some(error) = tampering {
        return Err(error);
    }
    if exit == Exit::Cancelled {
        return Err(Error::interrupted());
    }
    Ok(Ended { exit, reply, output: cx.log.take_tail(), confinement })
}

/// `bare` with the task's limits, rules and hooks, and the conversation that it has to continue.
fn request<'a>(cx: &Cx<'_>, bare: Request<'a>) -> Result<Request<'a>> {
    let (options, permissions, profile) = (cx.run.options, &cx.config.permissions, bare.profile);
    let writes = bare.product == Product::Changes;
    let owned = |patterns: &'static [&str]| patterns.iter().map(|&pattern| pattern.to_owned());
    let checks = cx.config.checks.values().map(|check| check.run.clone());

    let hooks = Hooks::unattended(cx.config, bare.directory)?
        .writable(options.writable()?)
        .safe(options.safe);
    let conversation = cx.task.record.attempt.as_ref().and_then(|it| it.conversation.clone());
    Ok(Request {
        resume: conversation
            .filter(|conversation| writes && conversation.tool == profile.tool)
            .map(|Conversation { session, usage, .. }| Resume { session, usage }),
        variables: cx.variables(),
        hooks: Some(hooks),
        confinement: Some(if writes {
            cx.confinement(profile.sandbox)?
        } else {
            cx.run.limits.unattended(&cx.run.world.settings, profile.sandbox)?
        }),
        git_dirs: worktrees::git_grants(cx.repo, cx.task.checkout(), &cx.task.record.branch),
        allowed: owned(COMMITTING)
            .chain(checks)
            .chain(permissions.allowed_commands.clone())
            .collect(),
        denied: owned(ALWAYS_DENIED)
            .chain(permissions.deny.iter().chain(&permissions.ask).cloned())
            .collect(),
        budget_usd: budget(cx).map(|budget| budget - cx.run.spent_usd.get()),
        safe: options.safe,
        ..bare
    })
}

/// Notes the conversation for a later launch to continue, and says whether there was a place for it.
fn remember(cx: &mut Cx<'_>, agent: &Agent, session: Option<&str>, usage: Usage) -> bool {
    let Some(attempt) = &mut cx.task.record.attempt else { return false };
    let tool = agent.profile.tool.clone();
    attempt.conversation =
        session.map(|session| Conversation { tool, session: session.into(), usage });
    true
}

/// The file that exists once this very request has proved too long for this model.
fn doomed_marker(cx: &Cx<'_>, agent: &Agent, prompt: &str) -> PathBuf {
    let request = Digest::of_parts([&agent.profile.to_string(), prompt]);
    cx.project.state.task_file(cx.id(), &format!("too-long-{request:.16}"))
}

fn too_long(role: Role, agent: &Agent, why: &str) -> Error {
    let (who, tool, why) = (role.noun(), &agent.profile.tool, text::start_of(why, 300));
    Error::failed(format!("{who} was given more than {tool} can take: {why}"))
        .hint("asking again will not help; split the task, or choose a model with a larger context")
}

fn book(cx: &mut Cx<'_>, agent: &Agent, reply: &Reply) {
    cx.task.cost.add(&reply.usage);
    cx.task.history.spent.push(Spend {
        node: cx.node.step(),
        tool: agent.profile.tool.clone(),
        usage: reply.usage.clone(),
    });
    if let Some(usd) = reply.usage.usd {
        cx.run.spent_usd.set(cx.run.spent_usd.get() + usd);
        cx.run.voice.say(Event::Spent { row: cx.id().as_str(), usd });
    }
}

impl Ended {
    /// Fails unless the tool finished its turn. A tool that cannot work is started no more.
    pub fn succeeded(&self, cx: &Cx<'_>, role: Role, agent: &Agent) -> Result<()> {
        let tool = &agent.profile.tool;
        let unusable = match &self.reply.failure {
            None if self.exit.success() => return Ok(()),
            None => return Err(self.failure(cx, role, self.exit.to_string())),
            Some(Failure::Other(why)) => {
                return Err(self.failure(
                    cx,
                    role,
                    format!("failed: {}", text::start_of(why, 300)),
                ));
            }
            Some(Failure::TooLong(why)) => return Err(too_long(role, agent, why)),
            Some(Failure::Budget(why)) => {
                return Err(budget(cx).map_or_else(|| Error::paused(why), budget_spent));
            }
            Some(Failure::Quota(why)) => Error::paused(format!("{tool} is out of quota: {why}")),
            Some(Failure::Login(why)) => Error::failed(format!("{tool} is not logged in: {why}"))
                .hint(agent.tool.login_advice()),
        };
        cx.run.unusable_tools.borrow_mut().insert(tool.clone(), unusable.clone());
        Err(unusable)
    }

    /// The error for an agent that `did` the wrong thing, or for the boundary if that was why.
    pub fn failure(&self, cx: &Cx<'_>, role: Role, did: String) -> Error {
        let refused = self.confinement.refused_path(&self.output).filter(|path| {
            role.product() == Product::Changes || !path.starts_with(&cx.task.record.worktree)
        });
        match refused {
            Some(path) => Boundary::refusal(&format!("{} {did}: it", role.noun()), &path),
            None => Error::failed(format!("{} {did}", role.noun()))
                .detail(text::ending(&self.output))
                .hint(format!(
                    "`wade logs {} {}` has all that it printed",
                    cx.id(),
                    cx.node.label()
                )),
        }
    }
}
