//! Starting an agent for a task, in any role: the slot, the budget, the limits and the bill.

use std::time::Duration;

use serde_json::{Value, json};
use wade_graph::Priority;

use super::Event;
use super::context::Cx;
use super::crew::Agent;
use super::task_run::SUMMARY_FILE;
use crate::agents::{self, Failure, Reply, Request, Role};
use crate::error::{Error, Result};
use crate::process::{Exit, Launch, Nature};
use crate::sandbox::environment::INSIDE_AGENT;
use crate::sandbox::{Boundary, Confinement, Grants};
use crate::state::Spend;
use crate::text;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(2 * 3600);

/// wade pushes and writes to the forge. Logins for SSH and `gh` outlive the removal of tokens.
#[rustfmt::skip]
const ALWAYS_DENIED: &[&str] = &[
    "git push", "git push *", "gh pr create*", "gh pr merge*", "gh pr edit*", "gh pr close*", "gh pr comment*",
    "gh pr review*", "gh pr ready*", "gh issue create*", "gh issue edit*", "gh issue close*", "gh issue comment*",
    "gh issue delete*", "gh release create*", "gh repo delete*", "gh workflow run*", "gh api *",
];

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
        Role::Review => pools.reviews.ticket(cx.priority),
        Role::Implement => {
            cx.task.ticket.take().unwrap_or_else(|| pools.agents.ticket(cx.priority))
        }
        // Work that is nearly done goes before work that has not started.
        Role::Fix | Role::Resolve | Role::Address => pools.agents.ticket(Priority::FIRST),
    };
    cx.enter(ticket).await?;
    if role != Role::Review {
        let ask = || async { cx.repo.git().query(["var", "GIT_COMMITTER_IDENT"]).run().await };
        cx.run.identity.get_or_init(ask).await.clone().map_err(|_| {
            Error::failed(
                "git does not know who you are, so an agent's work could not be committed",
            )
            .next("git config --global user.name NAME && git config --global user.email EMAIL")
        })?;
    }
    if let Some(error) = cx.run.unusable_tools.borrow().get(&agent.profile.tool) {
        return Err(error.clone());
    }
    match cx.run.options.budget_usd.or(cx.config.run.budget_usd) {
        Some(budget) if cx.run.spent_usd.get() >= budget => {
            Err(Error::paused(format!("the budget of ${budget:.2} is spent")))
        }
        _ => cx.begin(&agent.profile.to_string()),
    }
}

/// The values that every prompt has, joined with `own`.
pub fn prompt(cx: &Cx<'_>, role: Role, agent: &Agent, mut own: Value) -> Result<String> {
    let (task, base) = (&cx.task.task, cx.task.base());
    let litter = cx.workplace()?.litter()?;
    let checks: Vec<_> = cx
        .config
        .checks
        .iter()
        .map(|(name, check)| json!({"name": name, "run": check.run}))
        .collect();
    let common = [
        ("task", json!(format!("# {}: {}\n\n{}", task.id, task.title, task.text()))),
        ("branch", json!(cx.task.record.branch)),
        ("base", json!(base.name)),
        ("base_commit", json!(base.commit)),
        ("confined", json!(agent.profile.sandbox)),
        ("generated", json!(text::paths(litter.paths()))),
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
    let (tool, profile, permissions) = (&*agent.tool, &agent.profile, &cx.config.permissions);
    let committing =
        ["git add *", "git commit *", "git merge *", "git status*", "git diff*", "git log*"]
            .map(str::to_owned);
    let checks = cx.config.checks.values().map(|check| check.run.clone());
    let request = Request {
        role,
        profile,
        allowed: committing
            .into_iter()
            .chain(checks)
            .chain(permissions.allowed_commands.iter().cloned())
            .collect(),
        denied: ALWAYS_DENIED
            .iter()
            .map(|&it| it.to_owned())
            .chain(permissions.deny.iter().chain(&permissions.ask).cloned())
            .collect(),
    };
    let confinement = match role {
        Role::Review => cx.run.limits.unattended(&cx.run.world.settings, profile.sandbox)?,
        _ => cx.confinement(profile.sandbox)?,
    };
    tool.state().iter().for_each(|path| Grants::prepare(path));
    let confinement = confinement.granting(tool.state());

    let mut launch = Launch::new(tool.program(), &cx.task.checkout().root, Nature::Unattended)
        .stdin(prompt)
        .timeout(timeout.or(profile.timeout).unwrap_or(DEFAULT_TIMEOUT))
        .cancelled_by(&cx.run.cancel);
    let own = [
        ("WADE_ROLE", role.name()),
        ("WADE_MODEL", profile.model.as_deref().unwrap_or_default()),
        (INSIDE_AGENT, "1"),
    ];
    launch.command.envs(cx.variables()).envs(own);
    tool.headless(&request, &mut launch.command);
    confinement.apply(&mut launch.command, true)?;

    let hooks_before = tool.hook_settings();
    cx.log.line(format!("wade: starting {profile}"));
    cx.log.take_tail();
    let (exit, reply) = agents::run(tool, launch, &mut cx.log).await?;
    book(cx, agent, &reply);
    if let Some((path, _)) =
        tool.hook_settings().filter(|after| Some(after) != hooks_before.as_ref())
    {
        return Err(Error::failed(format!("the hook settings in `{}` changed while {} ran", path.display(), role.noun()))
            .hint("hooks run outside the sandbox in your own sessions, so read that file before you go on"));
    }
    if exit == Exit::Cancelled {
        return Err(Error::interrupted());
    }
    Ok(Ended { exit, reply, output: cx.log.take_tail(), confinement })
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
            Some(Failure::Quota(why)) => Error::paused(format!("{tool} is out of quota: {why}")),
            Some(Failure::Login(why)) => Error::failed(format!("{tool} is not logged in: {why}"))
                .hint(format!("start `{tool}` once and log in")),
        };
        cx.run.unusable_tools.borrow_mut().insert(tool.clone(), unusable.clone());
        Err(unusable)
    }

    /// The error for an agent that `did` the wrong thing, or for the boundary if that was why.
    pub fn failure(&self, cx: &Cx<'_>, role: Role, did: String) -> Error {
        let refused = self
            .confinement
            .refused_path(&self.output)
            .filter(|path| role != Role::Review || !path.starts_with(&cx.task.record.worktree));
        match refused {
            Some(path) => Boundary::refusal(&format!("{} {did}: it", role.noun()), &path),
            None => Error::failed(format!("{} {did}", role.noun()))
                .detail(text::last_lines(text::end_of(&self.output, 2000), 8))
                .hint(format!(
                    "`wade logs {} {}` has all that it printed",
                    cx.id(),
                    cx.node.label()
                )),
        }
    }
}
