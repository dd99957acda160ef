//! A second wade process that ends the children of the first, however the first dies.
//!
//! It reads a pipe that only wade holds open. Each child writes its own group id there before it
//! runs its program, so there is no moment at which a child exists unannounced. When the pipe
//! ends, wade is gone.

use std::collections::HashSet;
use std::io::{self, PipeWriter, Read};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{Pid, test_kill_process_group};

use super::marker::Marker;
use super::stop;

/// The hidden subcommand that runs [`serve`].
pub const SUBCOMMAND: &str = "reap-children";

const GRACE: Duration = Duration::from_millis(500);

static PIPE: OnceLock<PipeWriter> = OnceLock::new();

/// The way for a new child to reach the reaper.
#[derive(Clone, Copy)]
pub(super) struct Watch(&'static PipeWriter);

/// Starts the reaper if it is not running.
pub(super) fn watch() -> io::Result<Watch> {
    if let Some(pipe) = PIPE.get() {
        return Ok(Watch(pipe));
    }
    let (reader, writer) = io::pipe()?;
    Command::new(std::env::current_exe()?)
        .args([SUBCOMMAND, &Marker::of_run().to_string()])
        .current_dir("/")
        .env_clear()
        .stdin(reader)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        // Out of reach of Ctrl-C, and of a kill aimed at wade's group.
        .process_group(0)
        .spawn()?;
    Ok(Watch(PIPE.get_or_init(|| writer)))
}

impl Watch {
    /// Called in the child, between fork and exec.
    pub(super) fn announce_self(self) -> io::Result<()> {
        self.send(rustix::process::getpid().as_raw_pid())
    }

    /// For a child that announced itself and could not run its program. wade never learns its id,
    /// which may go to someone else's process.
    pub(super) fn forget_the_dead(self) {
        self.send(0).ok();
    }

    fn send(self, message: i32) -> io::Result<()> {
        rustix::io::write(self.0, &message.to_ne_bytes())?;
        Ok(())
    }
}

/// Says that a group has ended, so that its id may be reused.
pub(super) fn forget(group: Pid) {
    if let Some(pipe) = PIPE.get() {
        Watch(pipe).send(-group.as_raw_pid()).ok();
    }
}

fn is_alive(group: &Pid) -> bool {
    test_kill_process_group(*group).is_ok()
}

/// The reaper's whole life. `run` is the marker of all its wade's children.
pub fn serve(run: &str) {
    let (mut groups, mut message, mut stdin) = (HashSet::new(), [0; 4], io::stdin().lock());
    while stdin.read_exact(&mut message).is_ok() {
        let message = i32::from_ne_bytes(message);
        match Pid::from_raw(message.saturating_abs()) {
            Some(started) if message > 0 => _ = groups.insert(started),
            Some(ended) => _ = groups.remove(&ended),
            None => groups.retain(is_alive),
        }
    }
    if groups.is_empty() {
        return;
    }
    groups.retain(|&group| stop::ask(group));
    let asked = Instant::now();
    while !groups.is_empty() && asked.elapsed() < GRACE {
        sleep(Duration::from_millis(5));
        groups.retain(is_alive);
    }
    groups.into_iter().for_each(stop::kill);
    if let Some(marker) = Marker::parse(run) {
        stop::kill_marked(marker);
    }
}
