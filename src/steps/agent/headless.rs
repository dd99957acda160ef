//! One turn of a headless agent on a task, in any role: its limits, its conversation and its bill.

use std::path::PathBuf;
use std::time::Duration;

use wade_cache::Digest;

use super::choice::Agent;
use super::prompt::Prompt;
use super::tampering::GitSettings;
use crate::agents::headless::Sign;
use crate::agents::{Failure, Hooks, Product, Reply, Request, Resume, Role, Usage, headless};
use crate::agents::{Interface, Presence};
use crate::engine::{Act, Look};
use crate::error::{Cause, Error, Result};
use crate::git::worktrees;
use crate::guard::ALWAYS_DENIED;
use crate::process::{Exit, Log};
use crate::state::Conversation;
use crate::steps::values::Head;
use crate::{files, secrets, text};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(2 * 3600);
const DEFAULT_SILENCE: Duration = Duration::from_secs(1800);
/// What an agent may run where no boundary frees its shell, besides the checks.
const COMMITTING: &[&str] =
    &["git add *", "git commit *", "git merge *", "git status*", "git diff*", "git log*"];

/// A turn that ended by itself or ran out of time.
pub struct Turn {
    pub exit: Exit,
    pub reply: Reply,
    role: Role,
    /// The end of its log.
    output: String,
    refusals: Vec<String>,
}

/// Runs the agent, and books what it cost, whether or not it succeeded.
pub async fn run(
    act: &mut Act,
    head: &Head,
    agent: &Agent,
    prompt: &Prompt,
    timeout: Option<Duration>,
) -> Result<Turn> {
    let (role, profile) = (prompt.role, &agent.profile);
    let text = prompt.render(act, head, profile.sandbox).await?;
    let writes = role.product() == Product::Changes;
    // The file exists once this very request has proved too long for this model.
    let marker = format!("too-long-{:.16}", Digest::of_parts([&profile.to_string(), &text]));
    let marker = act.project().state.task_file(head.id(), &marker);
    if !writes
        && !act.is_redo
        && let Some(why) = files::read(&marker)?
    {
        return Err(too_long(role, agent, &String::from_utf8_lossy(&why)));
    }
    let main = act.repo().main.root.clone();
    let bare = Request::new(role, profile, head.workspace().root(), &main, &text);
    let request = Request { silence: silence(act, agent), ..request(act, head, bare)? };
    head.batch.claims.take(head.id()).await?;
    let earlier = request.resume.clone().unwrap_or_default();

    act.log.line(format!("wade: starting {profile}"));
    act.log.take_tail();
    let mut log = std::mem::replace(&mut act.log, Log::new(PathBuf::new));
    let mut hear = |sign: Sign<'_>| match sign {
        Sign::Session(session) if writes => {
            let is_same = session == earlier.session;
            let usage = if is_same { earlier.usage.clone() } else { Usage::default() };
            remember(act, agent, Some(session), usage);
        }
        Sign::Session(_) => {}
        Sign::Action(action) => act.does(&secrets::mask(action)),
    };
    let limit = timeout.unwrap_or(time_limit(agent));
    let git_settings =
        (writes && profile.sandbox).then(|| GitSettings::note(&head.workspace().checkout));
    let outcome =
        headless::run(&*agent.tool, &request, limit, act.cancel(), &mut log, &mut hear).await;
    act.log = log;
    let restored = git_settings.map_or(Ok(()), |settings| settings.restore(role.noun()));
    let headless::Outcome { exit, reply, refusals, resumed, tampering, .. } = outcome?;

    act.book(&profile.tool, &reply.usage);
    refusals.iter().for_each(|refusal| act.note_refusal(format!("{} {refusal}", role.noun())));
    if writes {
        // A conversation that went wrong by itself would only go wrong again.
        let stopped_short = reply.stop().is_some()
            || matches!(exit, Exit::Cancelled | Exit::TimedOut(_) | Exit::Silent(_))
            || matches!(
                reply.failure,
                Some(Failure::Quota(_) | Failure::Budget(_) | Failure::Login(_))
            );
        let session = if stopped_short { reply.session.as_deref() } else { None };
        let usage = if resumed { earlier.usage.plus(&reply.usage) } else { reply.usage.clone() };
        remember(act, agent, session, usage);
    } else if let Some(Failure::TooLong(why)) = &reply.failure {
        files::ensure(&marker, why.as_bytes())?;
    } else {
        files::remove(&marker)?;
    }
    restored?;
    if let Some(error) = tampering {
        return Err(error);
    }
    if exit == Exit::Cancelled {
        return Err(Error::interrupted());
    }
    Ok(Turn { exit, reply, role, output: act.log.take_tail(), refusals })
}

pub fn time_limit(agent: &Agent) -> Duration {
    agent.profile.timeout.unwrap_or(DEFAULT_TIMEOUT)
}

/// How long a watch lets the agent print nothing. A custom tool may print only at its end.
fn silence(look: &Look, agent: &Agent) -> Option<Duration> {
    let has_events = agent.tool.abilities(Presence::Headless).interface != Interface::Plain;
    match look.config().ship.silence {
        _ if !look.run.options.watch => None,
        Some(seconds) => Some(Duration::from_secs(seconds.get().min(u32::MAX.into()))),
        None => has_events.then_some(DEFAULT_SILENCE),
    }
}

/// `bare` with the task's limits, rules and hooks, and the conversation that it has to continue.
fn request<'a>(look: &Look, head: &Head, bare: Request<'a>) -> Result<Request<'a>> {
    let (options, config, workspace) = (&look.run.options, look.config(), head.workspace());
    let (permissions, profile) = (&config.permissions, bare.profile);
    let owned = |patterns: &'static [&str]| patterns.iter().map(|&pattern| pattern.to_owned());
    let checks = config.checks.values().map(|check| check.run.clone());
    let hooks = Hooks::unattended(config, bare.directory)?;
    let mut resume = None;
    let confinement = if bare.product == Product::Changes {
        let conversation = look.record().attempt.clone().and_then(|it| it.conversation);
        let own = conversation.filter(|conversation| conversation.tool == profile.tool);
        resume = own.map(|Conversation { session, usage, .. }| Resume { session, usage });
        workspace.confinement_for(profile.sandbox)?
    } else {
        head.batch.limits.unattended(&head.batch.branches.settings, profile.sandbox)?
    };
    Ok(Request {
        resume,
        variables: workspace.variables.clone(),
        hooks: Some(hooks.writable(options.writable()?).safe(options.safe)),
        confinement: Some(confinement),
        git_dirs: worktrees::git_grants(
            look.repo(),
            &head.batch.branches.settings,
            &workspace.checkout,
            &head.branch,
        ),
        allowed: owned(COMMITTING)
            .chain(checks)
            .chain(permissions.allowed_commands.clone())
            .collect(),
        denied: owned(ALWAYS_DENIED)
            .chain(permissions.deny.iter().chain(&permissions.ask).cloned())
            .collect(),
        budget_usd: look.run.budget.left_usd(),
        safe: options.safe,
        ..bare
    })
}

/// Notes the conversation for a later launch to continue.
fn remember(act: &Act, agent: &Agent, session: Option<&str>, usage: Usage) {
    let tool = agent.profile.tool.clone();
    let conversation = session.map(|session| Conversation { tool, session: session.into(), usage });
    let saved = act.update(|record| {
        if let Some(attempt) = &mut record.attempt {
            attempt.conversation = conversation;
        }
    });
    // Losing this costs only a fresh start, which is no reason to end paid work.
    saved.ok();
}

fn too_long(role: Role, agent: &Agent, why: &str) -> Error {
    let (who, tool, why) = (role.noun(), &agent.profile.tool, text::start_of(why, 300));
    Error::failed(format!("{who} was given more than {tool} can take: {why}"))
        .hint("asking again will not help; split the task, or choose a model with a larger context")
}

impl Turn {
    /// Fails unless the tool finished its turn. A tool that cannot work is started no more.
    pub fn succeeded(self, look: &Look, head: &Head, agent: &Agent) -> Result<Self> {
        let (tool, budget) = (&agent.profile.tool, &look.run.budget);
        let unusable = match &self.reply.failure {
            None if self.exit.success() => return Ok(self),
            None => return Err(self.failure(look, head, &self.exit.to_string())),
            Some(Failure::Other(why)) => {
                let did = format!("failed: {}", text::start_of(why, 300));
                return Err(self.failure(look, head, &did));
            }
            Some(Failure::TooLong(why)) => return Err(too_long(self.role, agent, why)),
            Some(Failure::Budget(why)) => {
                return Err(budget.exhausted().unwrap_or(Error::paused(why)));
            }
            Some(Failure::Quota(why)) => Error {
                retry_at: self.reply.quota_resets,
                ..Error::paused(format!("{tool} is out of quota: {why}"))
            },
            Some(Failure::Login(why)) => Error::failed(format!("{tool} is not logged in: {why}"))
                .hint(agent.tool.login_advice())
                .cause(Cause::Login),
        };
        Err(budget.give_up_on(tool, unusable))
    }

    /// The error for an agent that `did` the wrong thing, or for the boundary if that was why.
    pub fn failure(&self, look: &Look, head: &Head, did: &str) -> Error {
        let who = self.role.noun();
        let cause = self.refusals.first().map(|it| format!(": it {it}")).unwrap_or_default();
        Error::failed(format!("{who} {did}{cause}"))
            .detail(text::ending(&self.output))
            .hint(format!("`wade logs {} {}` has all that it printed", head.id(), look.label))
    }
}
