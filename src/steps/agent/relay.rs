//! Session commands typed inside an agent, carried out by the wade that launched it.
//!
//! That wade is outside the agent's sandbox and has the forge token, so a reviewer that it starts
//! stands beside the implementer, with its own login.

use std::env;
use std::ffi::OsString;
use std::io::{self, BufRead, IsTerminal, Read, Write};
use std::ops::ControlFlow;
use std::os::unix::net::UnixStream as BlockingStream;
use std::path::{Path, PathBuf};

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde::{Deserialize, Serialize};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use wade_graph::CancellationToken;

use crate::error::{Context, Error, Result};
use crate::files;
use crate::process::{Exit, Launch, Nature, Stream};

/// Holds the socket's path in an attended agent.
pub const VARIABLE: &str = "WADE_SESSION";
const MAX_REQUEST: u64 = 8 << 20;

#[derive(Serialize, Deserialize)]
struct Request {
    arguments: Vec<String>,
    directory: PathBuf,
    stdin: String,
}

#[derive(Serialize, Deserialize)]
enum Frame {
    Out(Vec<u8>),
    Err(Vec<u8>),
    Exit(u8),
}

/// Whether the launching wade carries this out. It starts no implementer and edits no config.
fn is_relayed(arguments: &[String]) -> bool {
    match command(arguments) {
        ("review", "implementation" | "plan" | "trigger") | ("run", "check") | ("session", _) => {
            true
        }
        ("knowledge", action) => !matches!(action, "enable" | "disable"),
        ("task" | "tasks", "deps") => arguments.iter().any(|argument| argument == "--check"),
        ("task" | "tasks", _) => true,
        (group, _) => group.ends_with("-session"),
    }
}

fn command(arguments: &[String]) -> (&str, &str) {
    let word = |at: usize| arguments.get(at).map_or("", String::as_str);
    (word(0), word(1))
}

/// The command of a confined agent. What it starts is confined too, whatever the config says.
fn confine(mut arguments: Vec<String>) -> Result<Vec<String>> {
    const LOOSENING: [&str; 4] = ["--no-sandbox", "--writable", "--yolo", "--permission-mode"];
    let name = |argument: &String| argument.split('=').next().unwrap_or_default().to_owned();
    if let Some(flag) = arguments.iter().map(name).find(|flag| LOOSENING.contains(&flag.as_str())) {
        return Err(Error::usage(format!("a confined agent cannot ask for `{flag}`")));
    }
    let starts_programs = match command(&arguments) {
        ("review", action) => action != "trigger",
        ("run", _) => true,
        ("plan-session", _) => false,
        (group, action) => {
            group.ends_with("-session") && matches!(action, "done" | "sync" | "catchup")
        }
    };
    if starts_programs {
        arguments.retain(|argument| argument != "--sandbox");
        arguments.insert(2, "--sandbox".into());
    }
    Ok(arguments)
}

/// Hands the command over, and returns its exit code. `None` means that it is for this process.
pub fn forward(arguments: &[OsString]) -> Option<u8> {
    let path = env::var_os(VARIABLE)?;
    let words = arguments.iter().skip_while(|word| *word == "-v" || *word == "--verbose");
    let arguments: Vec<_> =
        words.map(|word| word.to_str().map(str::to_owned)).collect::<Option<_>>()?;
    if !is_relayed(&arguments) {
        return None;
    }
    let mut socket = BlockingStream::connect(path).ok()?;
    let reads_stdin = arguments.starts_with(&["knowledge".into(), "add".into()])
        || arguments.iter().any(|argument| argument == "-");
    let mut stdin = String::new();
    if reads_stdin && !io::stdin().is_terminal() {
        io::stdin().take(MAX_REQUEST / 2).read_to_string(&mut stdin).ok()?;
    }
    let request = Request { arguments, directory: env::current_dir().ok()?, stdin };
    writeln!(socket, "{}", serde_json::to_string(&request).ok()?).ok()?;
    for frame in
        io::BufReader::new(socket).lines().map_while(|line| serde_json::from_str(&line.ok()?).ok())
    {
        match frame {
            Frame::Out(bytes) => io::stdout().write_all(&bytes).ok(),
            Frame::Err(bytes) => io::stderr().write_all(&bytes).ok(),
            Frame::Exit(code) => return Some(code),
        };
    }
    writeln!(io::stderr(), "error: the wade that started this session has ended").ok();
    Some(1)
}

/// The listening end, for as long as one agent runs.
pub struct Relay {
    listener: UnixListener,
    /// Readable by its owner alone.
    directory: TempDir,
    worktree: PathBuf,
    variables: Vec<(&'static str, String)>,
    is_confined: bool,
}

impl Relay {
    /// `variables` are given to each command that is carried out.
    pub fn open(
        worktree: &Path,
        variables: Vec<(&'static str, String)>,
        is_confined: bool,
    ) -> Result<Self> {
        // Not under `TMPDIR`, which may be too long for a socket's path.
        let directory = TempDir::with_prefix_in("wade-session-", "/tmp")
            .could_not("create a temp directory")?;
        let listener = UnixListener::bind(directory.path().join("socket"))
            .could_not("listen for session commands")?;
        Ok(Self { listener, directory, worktree: worktree.to_owned(), variables, is_confined })
    }

    pub fn socket(&self) -> PathBuf {
        self.directory.path().join("socket")
    }

    /// Serves requests until `session` ends, each after `prepare`, and then stops any that are
    /// under way.
    pub async fn during<T>(
        &self,
        session: impl Future<Output = T>,
        prepare: &impl AsyncFn() -> Result<()>,
    ) -> T {
        let (mut session, mut serving, over) =
            (std::pin::pin!(session), FuturesUnordered::new(), CancellationToken::new());
        let result = loop {
            tokio::select! {
                result = &mut session => break result,
                Ok((stream, _)) = self.listener.accept() => {
                    serving.push(self.serve(stream, prepare, over.child_token()));
                }
                Some(_) = serving.next() => {}
            }
        };
        over.cancel();
        while serving.next().await.is_some() {}
        result
    }

    async fn serve(
        &self,
        stream: UnixStream,
        prepare: &impl AsyncFn() -> Result<()>,
        cancel: CancellationToken,
    ) -> Option<()> {
        let (reader, mut writer) = stream.into_split();
        let (mut reader, mut line) = (BufReader::new(reader.take(MAX_REQUEST)), String::new());
        cancel.run_until_cancelled(reader.read_line(&mut line)).await?.ok()?;
        let request: Request = serde_json::from_str(&line).ok()?;
        let (sender, mut frames) = tokio::sync::mpsc::unbounded_channel();
        let run = async {
            let send = |frame| drop(sender.send(frame));
            let carried_out = async {
                prepare().await?;
                self.carry_out(request, &cancel, &send).await
            };
            let code = carried_out.await.unwrap_or_else(|error| {
                send(Frame::Err(format!("error: {error}\n").into_bytes()));
                2
            });
            send(Frame::Exit(code));
        };
        let answer = async {
            loop {
                tokio::select! {
                    Some(frame) = frames.recv() => {
                        let line = format!("{}\n", serde_json::json!(frame));
                        writer.write_all(line.as_bytes()).await.ok();
                        if matches!(frame, Frame::Exit(_)) { break }
                    }
                    // The agent has ended the command, as a tool does when its shell times out.
                    _ = reader.read_u8(), if !cancel.is_cancelled() => cancel.cancel(),
                }
            }
        };
        tokio::join!(run, answer);
        Some(())
    }

    async fn carry_out(
        &self,
        request: Request,
        cancel: &CancellationToken,
        send: &dyn Fn(Frame),
    ) -> Result<u8> {
        if !is_relayed(&request.arguments) {
            return Err(Error::usage("an agent cannot ask wade for that"));
        }
        let arguments =
            if self.is_confined { confine(request.arguments)? } else { request.arguments };
        let directory = Some(files::real(&request.directory))
            .filter(|directory| directory.starts_with(&self.worktree));
        let program = files::program()?;
        let mut launch =
            Launch::new(program, directory.as_ref().unwrap_or(&self.worktree), Nature::Script)
                .stdin(request.stdin)
                .cancelled_by(cancel);
        launch.command.args(arguments).envs(self.variables.clone()).env_remove(VARIABLE);
        let exit = launch.stream(|stream, bytes| {
            send(if stream == Stream::Out {
                Frame::Out(bytes.to_vec())
            } else {
                Frame::Err(bytes.to_vec())
            });
            ControlFlow::Continue(())
        });
        Ok(if let Exit::Code(code) = exit.await? { code as u8 } else { 1 })
    }
}
