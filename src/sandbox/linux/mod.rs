//! The boundary on Linux: Landlock for files, and a seccomp filter that hands sockets to wade.

mod call;
mod caller;
mod filter;
mod landlock;
mod sockets;
mod supervisor;
mod watch;

use std::sync::mpsc;
use std::{fs, io, thread};

use rustix::process::{self, DumpableBehavior, PidfdFlags, PidfdGetfdFlags};

use self::call::checked;
use self::filter::Scope;
use self::landlock::Closed;
use self::supervisor::Supervisor;
use super::orders::{Files, Orders};
use super::reads::Reads;
use super::{Support, environment};
use crate::config::NetworkMode;
use crate::process::{Launch, Nature, orphans};

/// What Landlock cannot stop below each of its versions, and the Linux that has that version.
const LATER: &[(i64, &str, &str)] = &[
    (3, "empty any file of yours", "6.2"),
    (6, "signal your other processes", "6.12"),
    (9, "send datagrams to your Unix sockets", "7.1"),
];

/// The capabilities with which root would read wade's memory or step around the boundary: those
/// for files by handle, the network, modules, raw devices, tracing, administration, perf and BPF.
const DROPPED: [i32; 9] = [2, 12, 13, 16, 17, 19, 21, 38, 39];

pub fn probe() -> io::Result<Support> {
    landlock::writes(&[], Closed::default())?;
    let abi = landlock::abi();
    let missing = LATER.iter().filter(|(needed, ..)| abi < *needed);
    let mut gaps: Vec<_> =
        missing.map(|(_, can, linux)| format!("{can}, which Linux {linux} stops")).collect();
    let supervision = thread::spawn(try_supervising).join().expect("trying does not panic");
    // Inside wade's own sandbox, the outer wade's limits hold.
    if let (Err(cause), false) = (&supervision, environment::is_confined()) {
        gaps.insert(0, format!("reach any host and socket, since {cause}"));
    }
    let limits_network = supervision.is_ok();
    let name = if limits_network { "Landlock and seccomp" } else { "Landlock" };
    Ok(Support { name, limits_network, gaps })
}

/// Does to the calling thread what supervising a child takes.
fn try_supervising() -> Result<(), String> {
    forgo_privileges().map_err(|cause| cause.to_string())?;
    let listener =
        filter::install(Scope::default()).map_err(|cause| match cause.raw_os_error() {
            Some(libc::EBUSY) => {
                "wade is itself supervised, as in a sandbox or WSL2's mirrored network".into()
            }
            _ => format!("seccomp cannot hand calls to wade ({cause})"),
        })?;
    let own = process::pidfd_open(process::getpid(), PidfdFlags::empty());
    let number = std::os::fd::AsRawFd::as_raw_fd(&listener);
    own.and_then(|own| process::pidfd_getfd(own, number, PidfdGetfdFlags::empty()))
        .map_err(|_| "`pidfd_getfd` is forbidden, as in a container without `SYS_PTRACE`")?;
    let yama = fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope").unwrap_or_default();
    match yama.trim() {
        "2" if process::geteuid().is_root() => Ok(()),
        scope @ ("2" | "3") => Err(format!("`kernel.yama.ptrace_scope` is {scope}")),
        _ => Ok(()),
    }
}

/// Starts on the layer for `reads`, which is the slowest part of the first launch.
pub fn prepare(reads: &Reads) {
    let reads = reads.clone();
    thread::Builder::new().spawn(move || landlock::reads(reads.rules())).ok();
}

pub fn enforce(launch: &mut Launch, support: &Support, orders: Orders<'_>) -> io::Result<()> {
    let rules = orders.reads.rules();
    launch.restrict(move || {
        forgo_privileges()?;
        if rules.is_empty() { Ok(()) } else { landlock::enter(&*landlock::reads(rules)?) }
    });
    let Some(boundary) = orders.boundary else { return Ok(()) };
    // A script has to be able to stop the service that an earlier one started.
    let signals = launch.nature() != Nature::Script;
    let closed = Closed { signals, sockets: support.limits_network };
    let writes = landlock::writes(&boundary.writable, closed)?;
    // For a moment a thread of wade's is inside the boundary, where the child could trace it.
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;

    let mut handover = None;
    if support.limits_network {
        orphans::adopt()?;
        let scope = Scope {
            lists_hosts: boundary.network.mode == NetworkMode::Listed,
            watches_files: orders.files == Files::Watched,
        };
        let supervisor = Supervisor {
            boundary: boundary.clone(),
            proxy: orders.proxy,
            refusals: orders.refusals.clone(),
            reads: orders.reads.clone(),
        };
        // Started from here, since a thread inherits the limits of the one that starts it.
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new().spawn(move || receiver.recv().map(|it| supervisor.serve(it)))?;
        handover = Some((scope, sender));
    }
    launch.restrict(move || {
        if process::geteuid().is_root() {
            for capability in DROPPED {
                // SAFETY: the call takes no pointer. It fails if root here may not drop any.
                unsafe { libc::prctl(libc::PR_CAPBSET_DROP, capability, 0, 0, 0) };
            }
        }
        landlock::enter(&writes)?;
        match handover {
            Some((scope, sender)) => sender.send(filter::install(scope)?).map_err(io::Error::other),
            None => Ok(()),
        }
    });
    Ok(())
}

fn forgo_privileges() -> io::Result<()> {
    // SAFETY: the call takes no pointer.
    checked(unsafe { libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) }).map(drop)
}
