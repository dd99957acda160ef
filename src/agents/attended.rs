//! The one path by which any tool is started for a person.

use wade_graph::CancellationToken;

use super::abilities::Interface;
use super::invocation::{Invocation, Mode, WorktreeFile};
use super::reply::Reading;
use super::{Hooks, Presence, Request, Tool, Usage, built_in, check_version, settings};
use crate::config::Permission;
use crate::error::Result;
use crate::process::{Exit, Log, Nature};
use crate::sandbox::environment::is_inside_agent;
use crate::sandbox::parent::Parent;

/// How an attended launch went.
#[derive(Debug, Clone)]
pub enum Visit {
    /// An editor is open. It was given no prompt, and will not say when the work is done.
    Opened,
    /// `usage` is that of this launch alone.
    Ended { exit: Exit, session: Option<String>, usage: Usage },
}

/// Runs `tool` in the foreground until it ends, or opens it if it is an editor.
///
/// `plan` asks for the tool's own plan mode. `warn` hears, before the tool starts, of anything that
/// it will not get.
pub async fn run(
    tool: &dyn Tool,
    request: &Request<'_>,
    plan: bool,
    cancel: &CancellationToken,
    warn: &dyn Fn(&str),
) -> Result<Visit> {
    let (abilities, profile) = (tool.abilities(Presence::Attended), request.profile);
    let name = &profile.tool;
    let mode = if plan && abilities.plan_mode { Mode::Planning } else { Mode::Attended };
    if mode == Mode::Planning && profile.permission != Permission::Default {
        warn(&format!("{name} starts in its plan mode, in place of {}", profile.permission));
    }
    let mut call = Invocation::new(tool, request, mode, request.resume.as_ref())?;
    if request.resume.is_some() && call.resume.is_none() {
        warn(&format!("{name} cannot continue a conversation, so a new one starts"));
    }
    let explain = |error| Parent::detect().explain(error);
    if abilities.interface == Interface::Editor {
        call.launch(tool, Nature::Query)?.0.detach().await.map_err(explain)?;
        return Ok(Visit::Opened);
    }
    if let Err(error) = check_version(name, tool).await {
        warn(&format!("{}; {}", error.message, error.hint.unwrap_or_default()));
    }
    for error in call.place_files().await {
        warn(&format!("{name} runs without wade's guards, since {}", error.message));
    }
    let (launch, _) = call.launch(tool, Nature::Interactive)?;
    let exit = launch.cancelled_by(cancel).foreground().await.map_err(explain)?;
    let log = call.path("log");
    let reply = call.conclude(tool, &mut Reading::new(&mut Log::new(|| log)));
    Ok(Visit::Ended { exit, session: reply.session, usage: reply.usage })
}

/// The files from which each tool loads `hooks` when a person starts it by hand in their worktree.
///
/// Write only those that the project does not track, and make git ignore them. Editors get their
/// guards from these too. Codex has none, since it ignores hooks in a linked worktree.
pub fn guard_files(hooks: &Hooks) -> Vec<WorktreeFile> {
    built_in().iter().filter_map(|tool| tool.hook_file(hooks)).collect()
}

/// The tool in whose session wade was started, or `an agent` in one that only wade has marked.
pub fn enclosing_session() -> Option<&'static str> {
    let marked = |tool: &&std::rc::Rc<dyn Tool>| {
        settings::first_set(tool.abilities(Presence::Attended).markers).is_some()
    };
    let tool = built_in().iter().find(marked).and_then(|tool| tool.built_in_name());
    tool.or(is_inside_agent().then_some("an agent"))
}
