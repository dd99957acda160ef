//! The one path by which any tool is run without a person.

use std::ops::ControlFlow;
use std::time::Duration;

use wade_graph::CancellationToken;

use super::abilities::Interface;
use super::invocation::{Invocation, Mode};
use super::reply::Reading;
use super::settings::Watched;
use super::{Failure, Presence, Product, Reply, Request, Tool, answer, check_version};
use crate::error::{Error, Result};
use crate::process::{Exit, Log, Nature, Stream};
use crate::sandbox::parent::Parent;
use crate::sandbox::{Refusal, Witness};
use crate::text;

/// A longer line of stdout is not read, so that any amount of output takes constant memory.
const MAX_LINE: usize = 8 << 20;
/// How much of the end of stderr is searched for the cause of a failure.
const MAX_STDERR: usize = 4 << 10;

/// What is known of a launch before it ends.
pub enum Sign<'a> {
    /// The id of its conversation, whose end wade may not see.
    Session(&'a str),
    /// A call that the agent makes.
    Action(&'a str),
}

/// A launch that has ended, well or not.
pub struct Outcome {
    pub exit: Exit,
    pub reply: Reply,
    /// What it was refused, each as the rest of a sentence about it.
    pub refusals: Vec<String>,
    /// Whether it continued the conversation that it was asked to.
    pub resumed: bool,
    /// Set if the guard did not run, or the user's own settings for the tool changed meanwhile.
    pub tampering: Option<Error>,
    acted: bool,
}

/// Runs `tool` and reads its output. A conversation that the tool no longer knows starts afresh.
pub async fn run(
    tool: &dyn Tool,
    request: &Request<'_>,
    timeout: Duration,
    cancel: &CancellationToken,
    log: &mut Log,
    hear: &mut dyn FnMut(Sign<'_>),
) -> Result<Outcome> {
    let mode = if request.product == Product::Changes { Mode::Working } else { Mode::Reading };
    if mode == Mode::Working {
        check_version(&request.profile.tool, tool).await?;
    }
    let watched = tool.settings();
    let before: Vec<_> = watched.iter().map(Watched::digest).collect();
    let mut resume = request.resume.as_ref();
    let mut may_retry = tool.races_at_start();
    let mut outcome = loop {
        let call = Invocation::new(tool, request, mode, resume)?;
        let outcome = once(tool, call, timeout, cancel, log, hear).await?;
        if outcome.acted || !matches!(outcome.exit, Exit::Code(_)) {
            break outcome;
        }
        match outcome.reply.failure {
            Some(Failure::Other(_)) if may_retry => {
                log.line("wade: it failed before it did anything, so it starts once more");
                may_retry = false;
            }
            Some(Failure::Other(_) | Failure::TooLong(_)) if outcome.resumed => {
                log.line("wade: the conversation cannot be continued, so a new one starts");
                resume = None;
            }
            _ => break outcome,
        }
    };
    if let Some((changed, _)) = watched.iter().zip(before).find(|(it, old)| it.digest() != *old) {
        let (path, who) = (changed.path.display(), request.role.noun());
        let error = Error::failed(format!("the hook settings in `{path}` changed while {who} ran"));
        outcome.tampering = Some(error.hint(
            "they run programs outside the sandbox in your own sessions, so read that file before you go on",
        ));
    }
    Ok(outcome)
}

async fn once(
    tool: &dyn Tool,
    mut call: Invocation<'_>,
    timeout: Duration,
    cancel: &CancellationToken,
    log: &mut Log,
    hear: &mut dyn FnMut(Sign<'_>),
) -> Result<Outcome> {
    if let Some(error) = call.place_files().await.pop() {
        let tool = &call.request.profile.tool;
        return Err(error.hint(format!(
            "{tool} can be guarded only through that file; untrack it, or choose another \
             tool with `--ai`"
        )));
    }
    let (launch, witness) = call.launch(tool, Nature::Unattended)?;
    call.session.iter().for_each(|session| hear(Sign::Session(session)));

    let plain = tool.abilities(Presence::Headless).interface == Interface::Plain;
    let free_text = call.request.product == Product::Text;
    let (mut reading, mut line, mut stderr) = (Reading::new(log), Vec::new(), Vec::new());
    let mut read = |line: &[u8], reading: &mut Reading<'_>| {
        let (line, known) = (String::from_utf8_lossy(line), reading.reply.session.is_some());
        match line.trim() {
            "" => {}
            // Free text is all of stdout. Otherwise only the last line means anything.
            _ if plain && free_text => {
                let text = &mut reading.reply.summary;
                if text.len() < MAX_LINE {
                    text.extend([if text.is_empty() { "" } else { "\n" }, line.trim_end()]);
                }
            }
            line if plain => line.clone_into(&mut reading.reply.summary),
            line => match serde_json::from_str(line) {
                Ok(event) => tool.read(&event, reading),
                Err(_) => reading.log.line(line),
            },
        }
        if let (Some(session), false) = (&reading.reply.session, known) {
            hear(Sign::Session(session));
        }
        if let Some(action) = reading.action.take() {
            hear(Sign::Action(&action));
        }
    };
    let follow = |stream, bytes: &[u8]| {
        if stream == Stream::Err || plain {
            reading.log.write(bytes);
        }
        if stream == Stream::Err {
            stderr.extend_from_slice(bytes);
            stderr.drain(..stderr.len().saturating_sub(MAX_STDERR));
            return ControlFlow::Continue(());
        }
        let hopeless = reading.hopeless;
        for part in bytes.split_inclusive(|&byte| byte == b'\n') {
            if line.len() < MAX_LINE {
                line.extend_from_slice(part);
            }
            if part.ends_with(b"\n") {
                read(&line, &mut reading);
                line.clear();
            }
        }
        // Only once, so that what the tool says as it ends is still read.
        if reading.hopeless && !hopeless {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    };
    let launch = launch.patience(call.request.silence.unwrap_or(Duration::MAX));
    let exit = launch.timeout(timeout).cancelled_by(cancel).stream(follow).await;
    let exit = exit.map_err(|error| Parent::detect().explain(error))?;
    read(&line, &mut reading);
    if let Exit::Code(code) = exit {
        reading.code = Some(code);
    }

    let mut reply = call.conclude(tool, &mut reading);
    if matches!(exit, Exit::TimedOut(_) | Exit::Silent(_)) {
        // That is only how it took being ended.
        reply.failure.take_if(|failure| matches!(failure, Failure::Other(_)));
    }
    if !plain && !reading.finished && reply.failure.is_none() {
        reply.failure = unfinished(exit, &String::from_utf8_lossy(&stderr));
    }
    if !plain && call.wants_verdict() && reply.answer.is_none() {
        reply.answer = answer::verdict_in(&reply.summary, &call.prompt);
    }
    if !plain && call.mode == Mode::Working {
        reply.read_report();
    }
    let refusals = refusals(tool, &call, &reading, &witness);
    let mut tampering = None;
    if reading.needed_guard && reading.finished && call.went_unguarded() {
        let tool = &call.request.profile.tool;
        let error = Error::failed(format!("{tool} ran commands without running wade's guard"));
        let hint = format!("update {tool}, and see that no policy of yours switches its hooks off");
        tampering = Some(error.hint(hint));
    }
    let (resumed, acted) = (call.resume.is_some(), reading.acted);
    Ok(Outcome { exit, reply, refusals, resumed, tampering, acted })
}

/// What the sandbox and the tool itself refused the agent, as far as a person could allow it.
fn refusals(
    tool: &dyn Tool,
    call: &Invocation<'_>,
    reading: &Reading<'_>,
    witness: &Witness,
) -> Vec<String> {
    let output = reading.log.tail();
    let matters = |refusal: &&Refusal| match refusal {
        // No key lets a reviewer write.
        Refusal::Write(path) => {
            call.mode != Mode::Reading || !path.starts_with(call.request.directory)
        }
        Refusal::Host(host) => {
            !tool.background_hosts().contains(&host.as_str()) || output.contains(host)
        }
        _ => true,
    };
    let mut refusals: Vec<_> =
        witness.refusals(&output).iter().filter(matters).map(Refusal::to_string).collect();
    if !reading.denials.is_empty() {
        refusals.push(format!("was not allowed {}", text::list(&reading.denials)));
    }
    refusals
}

/// Why a tool ended by itself with no event that says so.
fn unfinished(exit: Exit, stderr: &str) -> Option<Failure> {
    match exit {
        Exit::Code(0) => Some(Failure::Other("it ended before it had finished its turn".into())),
        Exit::Code(_) => {
            let lines = text::last_lines(stderr, 20);
            let mut causes = lines.lines().map(|line| Failure::of(None, line));
            let cause = causes.find(|cause| !matches!(cause, Failure::Other(_)));
            Some(cause.unwrap_or_else(|| Failure::Other(format!("it {exit}"))))
        }
        _ => None,
    }
}
