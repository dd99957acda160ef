//! The project's linter after each edit. What it finds goes back to the agent, and blocks nothing.

use std::time::Duration;

use serde_json::Value;

use super::call::{Action, Call};
use super::worktree::Worktree;
use super::{HookCaller, Phase, Reply, child, paths};
use crate::agents::hooks::lint_seconds;
use crate::error::{Error, Result};
use crate::files;
use crate::process::{Exit, Launch, Nature};

pub fn after_edit(session: &HookCaller, payload: &Value) -> Result<Reply> {
    let Call { action: Action::Edit(edited), cwd, .. } = Call::parse(payload, &session.root)?
    else {
        return Ok(Reply::Nothing);
    };
    let Worktree { root, main, config, .. } = Worktree::find(&session.root)?;
    let settings = &config.hooks.post_tool_use;
    let edited = edited.iter().map(|path| files::real(&paths::absolute(&cwd, path)));
    let edited: Vec<_> = edited.filter(|path| path.starts_with(&root) && path.is_file()).collect();
    if !settings.enabled || edited.is_empty() || session.safe || session.phase == Phase::Plan {
        return Ok(Reply::Nothing);
    }

    let (command, launch) = match (&settings.lint_cmd, &config.hooks.pre_commit.lint) {
        (Some(command), _) => {
            let words = shlex::split(command).unwrap_or_default();
            let (program, arguments) = words.split_first().ok_or_else(|| {
                Error::usage("`hooks.post_tool_use.lint_cmd` is empty, or has an open quote")
            })?;
            let program = if program.contains('/') {
                paths::absolute(&main, program)
            } else {
                program.into()
            };
            let mut launch = Launch::new(program, &root, Nature::Query);
            launch.command.args(arguments).args(&edited);
            (command, launch)
        }
        (None, Some(command)) => {
            let mut launch = Launch::new(super::git_hooks::shell(), &root, Nature::Query);
            launch.command.args(["-c", command]);
            (command, launch)
        }
        (None, None) => return Ok(Reply::Nothing),
    };
    let limit = Duration::from_secs(lint_seconds(&config));
    Ok(match child::run(launch, limit)? {
        (Exit::Code(0) | Exit::TimedOut(_), _) => Reply::Nothing,
        (exit, output) => {
            Reply::Context(format!("[wade] After this edit, `{command}` {exit}:\n{output}"))
        }
    })
}
