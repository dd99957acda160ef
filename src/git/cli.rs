//! Running the git CLI.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use wade_graph::CancellationToken;

use crate::error::{Cause, Error, Result};
use crate::process::{Captured, Exit, Launch, Nature};
use crate::sandbox::Confinement;
use crate::text;

/// The most output that a git command may give before it is stopped.
const OUTPUT_LIMIT: usize = 256 << 20;

/// What a command may wait for without a word.
#[derive(Clone, Copy, Debug)]
pub enum Wait {
    /// A transfer reports its progress, so it may take any time.
    Remote,
    /// A hook may run a whole test suite.
    Hook,
}

impl Wait {
    /// How long it may stay silent.
    pub fn limit(self) -> Duration {
        let usual = match self {
            Self::Remote => 300,
            Self::Hook => 3600,
        };
        crate::wait::limit("WADE_GIT_TIMEOUT", Duration::from_secs(usual))
    }
}

/// git in one directory, confined if that directory is no longer trusted.
#[derive(Clone)]
pub struct Git {
    directory: PathBuf,
    confinement: Option<Confinement>,
    cancel: CancellationToken,
}

/// One git command, ready to run.
pub struct GitCommand<'a> {
    git: &'a Git,
    launch: Launch,
    subcommand: String,
    limit: usize,
}

impl Git {
    pub fn new(directory: &Path) -> Self {
        Self {
            directory: directory.to_owned(),
            confinement: None,
            cancel: CancellationToken::new(),
        }
    }

    pub fn confined(mut self, confinement: Option<Confinement>) -> Self {
        self.confinement = confinement;
        self
    }

    /// Lets `token` end commands that can take long. Queries always finish.
    pub fn cancelled_by(mut self, token: &CancellationToken) -> Self {
        self.cancel = token.clone();
        self
    }

    /// A command that may write, run hooks or ask for a passphrase.
    pub fn command(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> GitCommand<'_> {
        let launch =
            Launch::new("git", &self.directory, Nature::Interactive).cancelled_by(&self.cancel);
        GitCommand { git: self, launch, subcommand: String::new(), limit: OUTPUT_LIMIT }.args(args)
    }

    /// A brief command that changes no ref and no file of the checkout.
    pub fn query(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> GitCommand<'_> {
        let launch = Launch::new("git", &self.directory, Nature::Query);
        GitCommand { git: self, launch, subcommand: String::new(), limit: OUTPUT_LIMIT }.args(args)
    }
}

impl GitCommand<'_> {
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        for arg in args {
            let word = arg.as_ref().to_string_lossy();
            if self.subcommand.is_empty() && !word.starts_with('-') && !word.contains('=') {
                self.subcommand = word.into_owned();
            }
            self.launch.command.arg(arg);
        }
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.launch.command.env(name, value);
        self
    }

    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.launch = self.launch.stdin(bytes);
        self
    }

    pub fn timeout(mut self, limit: Duration) -> Self {
        self.launch = self.launch.timeout(limit);
        self
    }

    /// Ends the command once it has been silent for too long, or for `WADE_GIT_TIMEOUT` seconds.
    pub fn waiting_for(mut self, wait: Wait) -> Self {
        self.launch = self.launch.patience(wait.limit());
        self
    }

    /// Ends the command with [`Exit::Stopped`] once it has printed this many bytes.
    pub fn limit(mut self, bytes: usize) -> Self {
        self.limit = bytes;
        self
    }

    /// Runs the command and leaves it to the caller to judge the exit.
    pub async fn output(mut self) -> Result<Captured> {
        super::pin::mend(&self.git.directory)?;
        self.launch.ask_for_english();
        if let Some(confinement) = &self.git.confinement {
            confinement.apply(&mut self.launch)?;
        }
        let output = self
            .launch
            .capture(self.limit)
            .await
            .map_err(|error| error.hint("wade needs git 2.39 or later on PATH"))?;
        if output.exit == Exit::Cancelled { Err(Error::interrupted()) } else { Ok(output) }
    }

    /// Runs the command, which must succeed, and returns its stdout.
    pub async fn bytes(self) -> Result<Vec<u8>> {
        let subcommand = self.subcommand.clone();
        let output = self.output().await?;
        if output.exit.success() { Ok(output.stdout) } else { Err(failure(&subcommand, &output)) }
    }

    pub async fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes().await?).trim_end().to_owned())
    }

    /// The id of the object that the command prints.
    pub async fn id<T: FromStr<Err = git2::Error>>(self) -> Result<T> {
        Ok(self.text().await?.parse()?)
    }

    pub async fn run(self) -> Result<()> {
        self.bytes().await.map(drop)
    }
}

/// The paths of a listing made with `-z` whose records have this `prefix`, without a closing slash.
pub(super) fn paths(listing: &[u8], prefix: &[u8]) -> Vec<PathBuf> {
    let records = listing.split(|&byte| byte == 0).filter(|record| !record.is_empty());
    let names = records.filter_map(|record| record.strip_prefix(prefix));
    names.map(|name| Path::new(OsStr::from_bytes(name)).components().collect()).collect()
}

/// All that a command said, less its progress and the error that a confined git gives on every commit.
pub(super) fn said(output: &Captured) -> String {
    words(&[&output.stdout[..], &output.stderr].join(&b'\n'))
}

pub(super) fn words(output: &[u8]) -> String {
    let is_noise = |line: &str| {
        let line = line.trim_start_matches("remote: ").trim_end();
        line.contains("packed-refs.lock': Permission denied")
            || line.ends_with(", done.")
            || line.starts_with("Delta compression using")
            || (line.starts_with("Total ") && line.contains("(delta "))
    };
    let text = String::from_utf8_lossy(output);
    // A terminal would show only what follows the last carriage return.
    let shown = text.lines().filter_map(|line| line.rsplit('\r').next());
    Vec::from_iter(shown.filter(|line| !is_noise(line))).join("\n").trim().to_owned()
}

/// Why git failed, where a caller acts on it. It tells only by its words.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// It will never accept these objects, as opposed to a transfer that broke.
    #[error("{0}")]
    BadObjects(String),
    #[error("a ref is locked")]
    Locked,
    #[error("git failed")]
    Other,
}

impl Refusal {
    fn of(said: &str) -> Self {
        let is_bad =
            |line: &&str| line.contains("attempting to allocate") || line.contains("fsck error");
        match said.lines().find(is_bad) {
            Some(line) => Self::BadObjects(line.trim().to_owned()),
            None if said.contains("lock") => Self::Locked,
            None => Self::Other,
        }
    }
}

pub(super) fn failure(subcommand: &str, output: &Captured) -> Error {
    let said = text::last_lines(&said(output), 12);
    let mut error = Error::failed(format!("`git {subcommand}` {}", output.exit))
        .detail(&said)
        .with_source(Refusal::of(&said));
    // A push also fails for its hook.
    let is_cut_off = ["Could not read from remote", "unable to access", "hung up unexpectedly"];
    if matches!(subcommand, "fetch" | "ls-remote") || is_cut_off.iter().any(|it| said.contains(it))
    {
        error = error.cause(Cause::Offline);
    }
    match output.exit {
        Exit::Silent(_) => error
            .hint("check the network and the git hooks, or set `WADE_GIT_TIMEOUT` to more seconds"),
        _ => error,
    }
}
