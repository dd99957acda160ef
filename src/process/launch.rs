//! Starts a child, streams its output, and ends it on timeout or cancellation.

use std::any::Any;
use std::cell::Cell;
use std::ffi::OsStr;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use std::{future, io};

use rustix::process::Signal;
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};
use tokio::time::{sleep, timeout};
use wade_graph::CancellationToken;

use super::marker::Marker;
use super::orphans::{self, Claim};
use super::pipes::Pipes;
use super::{Exit, Log, Stream, reaper, stop, terminal};
use crate::error::{Context, Result};

/// How long a child has to end by itself after SIGTERM.
pub(super) const GRACE: Duration = Duration::from_secs(3);

/// What kind of program a child is, which decides how it is tied to wade.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nature {
    /// A brief query. It ends by itself, so it is spared the cost of being watched.
    Query,
    /// A git command that may have to ask for a passphrase. It gets the terminal when it does, and
    /// helpers that it leaves, such as a credential cache, live on.
    Interactive,
    /// A setup script. It has no terminal, and only a service that detaches itself lives on.
    Script,
    /// An agent or a check. It has no terminal, and nothing that it started outlives it.
    Unattended,
}

/// A child that has ended, with all that it printed.
pub struct Captured {
    pub exit: Exit,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// A child that is about to start, in a process group of its own.
pub struct Launch {
    pub command: Command,
    nature: Nature,
    inherits_environment: bool,
    /// The mark of what it leaves running, for a child whose descendants may outlive it.
    lasting_mark: Option<Marker>,
    /// What the thread that starts the child does first.
    restrictions: Vec<Box<dyn FnOnce() -> io::Result<()> + Send>>,
    /// What must last as long as the child.
    kept: Vec<Box<dyn Any + Send>>,
    pub(super) stdin: Option<Vec<u8>>,
    timeout: Option<Duration>,
    patience: Option<Duration>,
    pub(super) cancel: CancellationToken,
}

/// Is shown each command before it starts.
pub static TRACE: std::sync::OnceLock<fn(&std::process::Command)> = std::sync::OnceLock::new();

impl Launch {
    pub fn new(program: impl AsRef<OsStr>, directory: &Path, nature: Nature) -> Self {
        let mut command = Command::new(program);
        // Some tools trust `PWD` over their real directory.
        command.current_dir(directory).env("PWD", directory);
        Self {
            command,
            nature,
            inherits_environment: true,
            lasting_mark: None,
            restrictions: Vec::new(),
            kept: Vec::new(),
            stdin: None,
            timeout: None,
            patience: None,
            cancel: CancellationToken::new(),
        }
    }

    pub fn shell(script: &str, directory: &Path, nature: Nature) -> Self {
        let mut launch = Self::new("/bin/sh", directory, nature);
        launch.command.args(["-c", script]);
        launch
    }

    /// A shell that stops at the first command that fails, even within a pipeline if it can.
    pub fn strict_shell(script: &str, directory: &Path, nature: Nature) -> Self {
        static BASH: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
            let usual = ["/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"].map(PathBuf::from);
            usual
                .into_iter()
                .find(|path| path.exists())
                .or_else(|| which::which_global("bash").ok())
        });
        let mut launch =
            Self::new(BASH.as_deref().unwrap_or("/bin/sh".as_ref()), directory, nature);
        // bash reads the user's startup file if its input seems to come from a network.
        let options: &[_] = if BASH.is_some() { &["--norc", "-eo", "pipefail"] } else { &["-e"] };
        launch.command.args(options).args(["-c", script]);
        launch
    }

    pub fn marked(mut self, marker: Marker) -> Self {
        self.lasting_mark = Some(marker);
        self
    }

    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = Some(bytes.into());
        self
    }

    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = Some(limit);
        self
    }

    /// Ends the child once it has printed nothing for `limit`.
    pub fn patience(mut self, limit: Duration) -> Self {
        self.patience = Some(limit);
        self
    }

    pub fn cancelled_by(mut self, token: &CancellationToken) -> Self {
        self.cancel = token.clone();
        self
    }

    /// Holds on to `resource` until the child has ended.
    pub fn keep(&mut self, resource: impl Any + Send) {
        self.kept.push(Box::new(resource));
    }

    /// Has the child inherit what `restrict` does to the thread that calls it.
    #[cfg(target_os = "linux")]
    pub fn restrict(&mut self, restrict: impl FnOnce() -> io::Result<()> + Send + 'static) {
        self.restrictions.push(Box::new(restrict));
    }

    /// Has the child start with none of wade's variables.
    pub fn clear_environment(&mut self) -> &mut Command {
        self.inherits_environment = false;
        self.command.env_clear()
    }

    pub fn inherits_environment(&self) -> bool {
        self.inherits_environment
    }

    /// The value that the child would see for a variable, whether it is given or inherited.
    pub fn variable(&self, name: &str) -> Option<String> {
        match self.command.as_std().get_envs().find(|(given, _)| *given == name) {
            Some((_, value)) => Some(value?.to_string_lossy().into_owned()),
            None if self.inherits_environment => std::env::var(name).ok(),
            None => None,
        }
    }

    /// For a child whose messages wade reads. The rest of its locale stays the user's.
    pub fn ask_for_english(&mut self) {
        let is_foreign = |name| {
            let locale = self.variable(name).unwrap_or_default();
            !matches!(locale.split(['_', '.', ':']).next(), Some("" | "C" | "POSIX" | "en"))
        };
        if ["LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"].into_iter().any(is_foreign) {
            self.command.env("LANGUAGE", "en");
        }
    }

    pub fn nature(&self) -> Nature {
        self.nature
    }

    /// Runs the child and keeps its output in memory. It is stopped past `limit` bytes.
    pub async fn capture(self, limit: usize) -> Result<Captured> {
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let keep = |stream, bytes: &[u8]| {
            if stream == Stream::Out { &mut stdout } else { &mut stderr }.extend_from_slice(bytes);
            if stdout.len() + stderr.len() > limit {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        let exit = self.stream(keep).await?;
        Ok(Captured { exit, stdout, stderr })
    }

    /// Runs the child with its output going to `log`.
    pub async fn log(self, log: &mut Log) -> Result<Exit> {
        self.stream(|_, bytes| {
            log.write(bytes);
            ControlFlow::Continue(())
        })
        .await
    }

    /// Runs the child and gives `reader` its output as it comes. An error means it never started.
    pub async fn stream(
        mut self,
        mut reader: impl FnMut(Stream, &[u8]) -> ControlFlow<()>,
    ) -> Result<Exit> {
        if self.cancel.is_cancelled() {
            return Ok(Exit::Cancelled);
        }
        let program = self.command.as_std().get_program().display().to_string();
        let may_borrow_terminal = self.nature == Nature::Interactive && terminal::can_lend();
        let marker = (self.nature == Nature::Unattended).then(Marker::next);
        let (mut child, claim) = self
            .spawn(may_borrow_terminal, marker.or(self.lasting_mark))
            .could_not(format_args!("start `{program}`"))?;
        let group = claim.group();
        let mut pipes = Pipes::of(&mut child);

        let mut loan = None;
        let mut exit = {
            let (stdin, input) = (child.stdin.take(), self.stdin.take());
            let feed = async {
                if let (Some(mut stdin), Some(input)) = (stdin, input) {
                    // A child that exits without reading its input is judged by its exit.
                    stdin.write_all(&input).await.ok();
                }
                future::pending().await
            };
            let lend = async {
                if may_borrow_terminal {
                    terminal::lend_on_demand(group, &mut loan).await;
                }
                future::pending().await
            };
            let heard = Cell::new(Instant::now());
            let read = async {
                let mut listener = |stream, bytes: &[u8]| {
                    heard.set(Instant::now());
                    reader(stream, bytes)
                };
                if pipes.pump(&mut listener).await.is_continue() {
                    future::pending::<()>().await;
                }
            };
            let [limit, patience] =
                [self.timeout, self.patience].map(|limit| limit.unwrap_or(Duration::MAX));
            let silence = async {
                while let Some(left) = patience.checked_sub(heard.get().elapsed()) {
                    sleep(left).await;
                }
            };
            tokio::select! {
                biased;
                () = self.cancel.cancelled() => Exit::Cancelled,
                status = child.wait() => status.could_not(format_args!("wait for `{program}`"))?.into(),
                () = sleep(limit) => Exit::TimedOut(limit),
                () = read => Exit::Stopped,
                () = silence => Exit::Silent(patience),
                () = orphans::keep_reaping() => unreachable!("reaping never ends"),
                () = feed => unreachable!("feeding never ends"),
                () = lend => unreachable!("lending never ends"),
            }
        };

        let cut_short = !matches!(exit, Exit::Code(_) | Exit::Signal(_));
        if cut_short {
            stop::ask(group);
            let read = async {
                let _ = pipes.pump(&mut reader).await;
            };
            timeout(GRACE, async { tokio::join!(child.wait(), read) }).await.ok();
        }
        if cut_short || matches!(self.nature, Nature::Script | Nature::Unattended) {
            stop::kill(group);
            child.wait().await.ok();
        }
        if let Some(marker) = marker {
            crate::wait::blocking(move || stop::kill_marked(marker)).await;
        }
        if self.nature != Nature::Query {
            reaper::forget(group);
        }
        if loan.take().is_some() && exit == Exit::Signal(Signal::INT.as_raw()) {
            // Ctrl-C went to the child, which had the terminal, and was meant for the whole run.
            rustix::process::kill_process(rustix::process::getpid(), Signal::INT).ok();
            exit = Exit::Cancelled;
        }
        if pipes.drain(&mut reader).await.is_break() && !cut_short {
            exit = Exit::Stopped;
        }
        Ok(exit)
    }

    /// Starts the child in a group of its own, which the reaper does not know of.
    pub(super) fn spawn_unwatched(&mut self) -> io::Result<(Child, Claim)> {
        self.command.process_group(0);
        self.start()
    }

    /// Starts the command as it stands.
    pub(super) fn start(&mut self) -> io::Result<(Child, Claim)> {
        let (command, restrictions) = (&mut self.command, std::mem::take(&mut self.restrictions));
        if restrictions.is_empty() {
            return orphans::claim(|| command.spawn());
        }
        // A spare thread, unlike `pre_exec`, needs no fork and shares its files with wade.
        let runtime = tokio::runtime::Handle::current();
        let start = move || {
            let _runtime = runtime.enter();
            restrictions.into_iter().try_for_each(|restrict| restrict())?;
            orphans::claim(|| command.spawn())
        };
        std::thread::scope(|scope| scope.spawn(start).join().expect("spawning does not panic"))
    }

    fn spawn(
        &mut self,
        may_borrow_terminal: bool,
        marker: Option<Marker>,
    ) -> io::Result<(Child, Claim)> {
        if let Some(trace) = TRACE.get() {
            trace(self.command.as_std());
        }
        let stdin = if self.stdin.is_some() { Stdio::piped() } else { Stdio::null() };
        self.command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
        self.command.envs(marker.map(Marker::variable));
        if self.nature == Nature::Query {
            return self.spawn_unwatched();
        }
        let watch = reaper::watch()?;
        // SAFETY: between fork and exec the closure only makes system calls and allocates nothing.
        unsafe {
            self.command.pre_exec(move || {
                if may_borrow_terminal {
                    rustix::process::setpgid(None, None)?;
                } else {
                    // A session has no terminal, so a prompt fails at once instead of hanging.
                    rustix::process::setsid()?;
                }
                if let Some(marker) = marker {
                    marker.brand_self();
                }
                watch.announce_self()
            });
        }
        self.start().inspect_err(|_| watch.forget_the_dead())
    }
}
