//! Lending the terminal to a child that asks for input, as a shell does for a foreground job.

use std::fs::File;
use std::sync::LazyLock;

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, getpgrp, kill_process_group, waitid};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetpgrp, tcsetattr, tcsetpgrp};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Mutex, MutexGuard};

static TERMINAL: LazyLock<Option<File>> = LazyLock::new(|| File::open("/dev/tty").ok());
static BORROWER: Mutex<()> = Mutex::const_new(());

/// Whether a child has the terminal now. Nothing should be drawn over its prompt.
pub fn is_lent() -> bool {
    BORROWER.try_lock().is_err()
}

/// Whether wade has a terminal and is its foreground job.
pub(super) fn can_lend() -> bool {
    is_lent() || TERMINAL.as_ref().is_some_and(|terminal| tcgetpgrp(terminal) == Ok(getpgrp()))
}

/// A child's hold on the terminal. Dropping it takes the terminal back.
pub(super) struct Loan {
    _turn: MutexGuard<'static, ()>,
}

impl Drop for Loan {
    fn drop(&mut self) {
        give_to(getpgrp());
    }
}

/// Gives `group` the terminal once it stops, as a background group does when it touches one.
pub(super) async fn lend_on_demand(group: Pid, loan: &mut Option<Loan>) {
    let Ok(mut children) = signal(SignalKind::child()) else { return };
    loop {
        if let Ok(Some(_)) =
            waitid(WaitId::Pid(group), WaitIdOptions::STOPPED | WaitIdOptions::NOHANG)
        {
            if loan.is_none() {
                *loan = Some(Loan { _turn: BORROWER.lock().await });
            }
            give_to(group);
            kill_process_group(group, Signal::CONT).ok();
        }
        children.recv().await;
    }
}

/// The terminal, held for a child that has it from start to end.
///
/// Dropping this takes it back in the modes that it had, which a child that crashed leaves raw.
pub(super) struct Foreground {
    modes: Termios,
    _loan: Loan,
}

impl Foreground {
    /// `None` where wade has no terminal to give.
    pub(super) async fn claim() -> Option<Self> {
        let terminal = TERMINAL.as_ref().filter(|_| can_lend())?;
        let loan = Loan { _turn: BORROWER.lock().await };
        Some(Self { modes: tcgetattr(terminal).ok()?, _loan: loan })
    }

    /// Makes the caller's group the foreground job. Safe between fork and exec, after a claim.
    pub(super) fn take() {
        give_to(getpgrp());
    }

    /// Passes Ctrl-Z on: when `group` stops wade stops too, and both continue together.
    pub(super) async fn follow_suspensions(&self, group: Pid) {
        let Ok(mut children) = signal(SignalKind::child()) else { return };
        loop {
            let options = WaitIdOptions::STOPPED | WaitIdOptions::NOHANG;
            if let Ok(Some(_)) = waitid(WaitId::Pid(group), options) {
                Self::take();
                kill_process_group(getpgrp(), Signal::TSTP).ok();
                give_to(group);
                kill_process_group(group, Signal::CONT).ok();
            }
            children.recv().await;
        }
    }
}

impl Drop for Foreground {
    fn drop(&mut self) {
        Self::take();
        TERMINAL.as_ref().map(|terminal| tcsetattr(terminal, OptionalActions::Now, &self.modes));
    }
}

fn give_to(group: Pid) {
    let Some(terminal) = TERMINAL.as_ref() else { return };
    // SAFETY: this only ignores a signal and restores it. Taking the terminal back from the
    // background would otherwise stop wade with SIGTTOU.
    unsafe {
        let previous = libc::signal(libc::SIGTTOU, libc::SIG_IGN);
        tcsetpgrp(terminal, group).ok();
        libc::signal(libc::SIGTTOU, previous);
    }
}
