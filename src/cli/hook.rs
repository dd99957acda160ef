//! `wade hook`: an AI tool's payload on stdin, the reply on stdout, and exit 0 either way.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{Args, Parser, ValueEnum};

use crate::agents::dialect_of;
use crate::cli::output;
use crate::error::{Context, Error, Result};
use crate::guard::{Dialect, Event, HookCaller, Phase, Reply, briefing, lint, nudge, write_guard};
use crate::project::Project;

/// The arguments are parsed in a second step: a usage error exits 2, which tools take as "block".
#[derive(Args)]
#[command(disable_help_flag = true)]
pub struct Hook {
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    pub arguments: Vec<OsString>,
}

/// Answer an AI tool's hook
#[derive(Parser)]
#[command(name = "wade hook", no_binary_name = true, args_override_self = true)]
struct Request {
    event: Event,
    /// The AI tool that calls, which decides the format of the reply
    #[arg(long)]
    tool: String,
    /// The session's worktree
    #[arg(long, value_name = "WORKTREE")]
    root: PathBuf,
    /// What the session is for
    #[arg(long, value_enum, default_value_t)]
    phase: Phase,
    /// Nobody can answer a question
    #[arg(long)]
    unattended: bool,
    /// Leave out the repository's `sandbox.writable`, `permissions.hook` and linter
    #[arg(long)]
    safe: bool,
    /// Another path that may be written
    #[arg(long, value_name = "PATH")]
    writable: Vec<PathBuf>,
    /// A file to create, which shows that the hook ran
    #[arg(long, value_name = "PATH")]
    mark: Option<PathBuf>,
    /// wade-cli's name for the guard. `plan` and `plan-complete` stand for `--phase plan`
    #[arg(long)]
    guard: Option<String>,
}

impl Hook {
    pub fn run(self) -> Result<ExitCode> {
        let (dialect, event, reply) = match Request::try_parse_from(&self.arguments) {
            Ok(request) => (dialect_of(&request.tool), request.event, request.answer()),
            Err(help) if help.kind() == ErrorKind::DisplayHelp => help.exit(),
            Err(mistake) => self.answer_mistake(&mistake),
        };
        if let Some(reply) = dialect.render(event, reply) {
            output::data(reply.to_string());
        }
        Ok(ExitCode::SUCCESS)
    }

    /// Only the write guard fails closed, in whichever dialect the arguments still show.
    fn answer_mistake(&self, mistake: &clap::Error) -> (Dialect, Event, Reply) {
        let mistake = mistake.to_string();
        output::note(&mistake);
        let words =
            || self.arguments.iter().filter_map(|it| it.to_str()).flat_map(|it| it.split('='));
        let tool = words().skip_while(|&word| word != "--tool").nth(1);
        let event = words().find_map(|word| Event::from_str(word, true).ok());
        let reply = match event {
            Some(Event::PreToolUse) => write_guard::undecided(
                &Error::usage("the hook's arguments are wrong").detail(mistake),
            ),
            _ => Reply::Nothing,
        };
        (dialect_of(tool.unwrap_or_default()), event.unwrap_or(Event::Stop), reply)
    }
}

impl Request {
    fn answer(self) -> Reply {
        let Self { event, tool, root, mut phase, unattended, safe, writable, mark, guard } = self;
        mark.map(|path| std::fs::write(path, ""));
        if guard.is_some_and(|guard| guard.starts_with("plan")) {
            phase = Phase::Plan;
        }
        let session = HookCaller { tool, root, phase, unattended, safe, writable };
        match event {
            Event::PreToolUse => write_guard::judge(session, io::stdin()),
            event => std::panic::catch_unwind(|| advise(event, session))
                .unwrap_or(Ok(Reply::Nothing))
                .unwrap_or_else(|error| {
                    output::note(output::error("warning", &error));
                    Reply::Nothing
                }),
        }
    }
}

/// The hooks that only advise, and so fail open.
fn advise(event: Event, mut session: HookCaller) -> Result<Reply> {
    let payload = write_guard::read_payload(io::stdin())?.unwrap_or_default();
    session.root = session.root.canonicalize().could_not("find the worktree")?;
    if event == Event::PostToolUse {
        return lint::after_edit(&session, &payload);
    }
    // Copilot starts its hooks elsewhere.
    std::env::set_current_dir(&session.root).could_not("enter the worktree")?;
    let project = session.root.join(".git").exists().then(Project::open).transpose()?;
    if event == Event::SessionStart {
        return briefing::on_start(&session, project.as_deref());
    }
    nudge::on_stop(&session, &payload, project.as_deref())
}
