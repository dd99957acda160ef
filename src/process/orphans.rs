//! Staying the ancestor of descendants whose parents have ended, and reaping them in turn.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;
use std::{future, io};

use rustix::process::Pid;
use tokio::process::Child;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::timeout;

static ADOPTING: AtomicBool = AtomicBool::new(false);

/// The children whose exit a launch is waiting for.
static CLAIMED: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());

/// Keeps a child from being reaped as an orphan.
pub struct Claim(u32);

impl Claim {
    /// The child's process group, which it leads.
    pub fn group(&self) -> Pid {
        Pid::from_raw(self.0 as i32).expect("a child's id is not zero")
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        claimed().remove(&self.0);
    }
}

fn claimed() -> MutexGuard<'static, BTreeSet<u32>> {
    CLAIMED.lock().expect("nothing panics while it holds the claims")
}

pub(super) fn claim(spawn: impl FnOnce() -> io::Result<Child>) -> io::Result<(Child, Claim)> {
    // Held across the spawn, since the child may end at once.
    let mut claimed = claimed();
    let child = spawn()?;
    let id = child.id().expect("a new child has an id");
    claimed.insert(id);
    Ok((child, Claim(id)))
}

/// Has orphans pass to wade and not to init. Under Yama, only an ancestor can act for a process.
#[cfg(target_os = "linux")]
pub fn adopt() -> io::Result<()> {
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    ADOPTING.store(true, Ordering::Relaxed);
    Ok(())
}

/// Reaps orphans as they end, since a script that waits for a daemon to go would wait for ever.
pub(super) async fn keep_reaping() {
    if ADOPTING.load(Ordering::Relaxed)
        && let Ok(mut children) = signal(SignalKind::child())
    {
        loop {
            // A claimed child that has ended hides the others until its launch has reaped it.
            let wait = if reap_all() { Duration::MAX } else { Duration::from_millis(10) };
            timeout(wait, children.recv()).await.ok();
        }
    }
    future::pending().await
}

/// Says whether no child that has ended is left.
fn reap_all() -> bool {
    let claimed = claimed();
    loop {
        // SAFETY: zero is a valid `siginfo_t`, and stays its process id if no child has ended.
        let ended = unsafe {
            let mut info: libc::siginfo_t = std::mem::zeroed();
            libc::waitid(libc::P_ALL, 0, &mut info, libc::WEXITED | libc::WNOHANG | libc::WNOWAIT);
            info.si_pid()
        };
        if ended == 0 || claimed.contains(&(ended as u32)) {
            return ended == 0;
        }
        // SAFETY: the status is not asked for.
        unsafe { libc::waitpid(ended, std::ptr::null_mut(), libc::WNOHANG) };
    }
}
