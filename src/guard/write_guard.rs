//! The decision before each tool call. Whatever it cannot judge, it denies.

use std::io::Read;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use super::call::{Action, Call};
use super::paths::{self, Links};
use super::shell::{self, Effects, Purpose, Write};
use super::worktree::Worktree;
use super::write_scope::WriteScope;
use super::{HookCaller, Reply, child, rules};
use crate::error::{Context, Error, Result};
use crate::files;
use crate::process::{Exit, Launch, Nature};

const PAYLOAD_LIMIT: u64 = 16 << 20;
/// Tools give a hook ten seconds, and some then let the call through.
const DEADLINE: Duration = Duration::from_secs(8);
const USER_HOOK_LIMIT: Duration = Duration::from_secs(4);
/// The parser recurses, and an overflow cannot be caught. Only pages that are used cost memory.
const STACK: usize = 256 << 20;

/// Judges the call whose payload is on `input`.
pub fn judge(session: HookCaller, input: impl Read + Send + 'static) -> Reply {
    let (sender, receiver) = mpsc::channel();
    let work = move || sender.send(decide(&session, input)).ok();
    // A thread that panics, or never starts, drops the sender.
    let _worker = thread::Builder::new().stack_size(STACK).spawn(work);
    let decided = receiver.recv_timeout(DEADLINE).unwrap_or_else(|error| {
        Err(Error::failed(match error {
            RecvTimeoutError::Timeout => format!("no decision within {} s", DEADLINE.as_secs()),
            RecvTimeoutError::Disconnected => "the guard crashed".into(),
        }))
    });
    match decided {
        Ok(Reply::Deny(reason)) => Reply::Deny(format!("wade refused this call: {reason}")),
        Ok(reply) => reply,
        Err(error) => undecided(&error),
    }
}

/// The denial of a call that could not be judged.
pub fn undecided(error: &Error) -> Reply {
    let hint = error.hint.as_ref().map(|hint| format!(" ({hint})")).unwrap_or_default();
    Reply::Deny(format!("wade could not judge this call, so it is refused: {error}{hint}"))
}

/// A hook's payload, or `None` if the input is empty.
pub fn read_payload(input: impl Read) -> Result<Option<Value>> {
    let mut bytes = Vec::new();
    input.take(PAYLOAD_LIMIT + 1).read_to_end(&mut bytes).could_not("read the payload")?;
    if bytes.len() as u64 > PAYLOAD_LIMIT {
        return Err(Error::failed(format!("the payload is over {} MiB", PAYLOAD_LIMIT >> 20))
            .hint("write the file in smaller parts"));
    }
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).trim_ascii();
    (!json.is_empty())
        .then(|| serde_json::from_slice(json))
        .transpose()
        .could_not("read the payload")
}

fn decide(session: &HookCaller, input: impl Read) -> Result<Reply> {
    let Some(payload) = read_payload(input)? else { return Ok(Reply::Nothing) };
    let root = std::path::absolute(&session.root).could_not("find the worktree")?;
    let call = Call::parse(&payload, &root)?;
    let worktree = match Worktree::find(&root) {
        // An agent may still read, and tell its user what is broken.
        Err(_) if matches!(call.action, Action::Look) => return Ok(Reply::Nothing),
        worktree => worktree?,
    };
    if let Some(reason) = ask_user_hook(session, &worktree, &call)? {
        return Ok(Reply::Deny(reason));
    }
    let effects = effects_of(&call)?;
    let scope = WriteScope { session, worktree: &worktree };
    Ok(match effects.writes.iter().find_map(|write| scope.objection(write)) {
        Some(reason) => Reply::Deny(reason),
        None => rules::judge(&effects.commands, &worktree.config.permissions, session.unattended),
    })
}

fn effects_of(call: &Call) -> Result<Effects> {
    let edit = |path: &String| Write {
        path: Links::default().follow(&paths::absolute(&call.cwd, path)),
        purpose: Purpose::Edit,
    };
    match &call.action {
        Action::Look => Ok(Effects::default()),
        Action::Edit(paths) => {
            Ok(Effects { writes: paths.iter().map(edit).collect(), commands: Vec::new() })
        }
        Action::Shell(line) => shell::effects(line, &call.cwd),
    }
}

/// The objection of `permissions.hook`, which gets the call in one format from every tool.
fn ask_user_hook(session: &HookCaller, worktree: &Worktree, call: &Call) -> Result<Option<String>> {
    let hook = match &worktree.config.permissions.hook {
        Some(hook) if !session.safe => hook,
        _ => return Ok(None),
    };
    let (command, paths) = match &call.action {
        Action::Look => (None, &[][..]),
        Action::Edit(paths) => (None, &paths[..]),
        Action::Shell(line) => (Some(line), &[][..]),
    };
    let payload = json!({
        "tool": session.tool,
        "cwd": call.cwd.to_string_lossy(),
        "tool_name": call.tool,
        "tool_input": call.input,
        "command": command,
        "paths": paths,
    });
    let launch = Launch::new(files::resolve(&worktree.main, hook), &worktree.main, Nature::Query);
    let (exit, output) = child::run(launch.stdin(format!("{payload}\n")), USER_HOOK_LIMIT)?;
    let hook = hook.display();
    match exit {
        Exit::Code(2) => Ok(Some(format!("the project's hook `{hook}` objects. {output}"))),
        // A script that ends in a failed test exits 1. From 126 on, something could not run.
        Exit::Code(..126) => Ok(None),
        _ => Err(Error::failed(format!("the project's hook `{hook}` {exit}")).detail(output)),
    }
}
