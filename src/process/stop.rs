//! Ending a child's process group, and the descendants that left it.

use std::cell::Cell;
use std::path::Path;
use std::sync::LazyLock;
use std::time::SystemTime;

use rustix::process::{Pid, Signal, kill_process_group};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

/// A variable that descendants inherit. Agents run their commands in sessions of their own, so a
/// process group does not hold everything that they start.
pub const MARKER: &str = "WADE_CHILD";

/// The start of every marker that this wade gives out.
pub static RUN: LazyLock<String> = LazyLock::new(|| {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    format!("{}.{}.", std::process::id(), now.as_nanos())
});

pub fn new_marker() -> String {
    thread_local!(static COUNT: Cell<u64> = const { Cell::new(0) });
    COUNT.set(COUNT.get() + 1);
    format!("{}{}.", *RUN, COUNT.get())
}

/// Asks a group to end, which lets git remove its lock files. Says whether the group exists.
pub fn ask(group: Pid) -> bool {
    // A stopped process acts on SIGTERM only once it continues.
    kill_process_group(group, Signal::TERM)
        .and_then(|()| kill_process_group(group, Signal::CONT))
        .is_ok()
}

pub fn kill(group: Pid) {
    kill_process_group(group, Signal::KILL).ok();
}

/// Kills every process whose marker starts with `marker`.
pub fn kill_marked(marker: &str) {
    let entry = format!("{MARKER}={marker}");
    // A process may fork while the list is read, so look again after any kill.
    for _ in 0..5 {
        let system = processes(ProcessRefreshKind::nothing().with_environ(UpdateKind::Always));
        let marked = system.processes().values().filter(|process| {
            process
                .environ()
                .iter()
                .any(|variable| variable.as_encoded_bytes().starts_with(entry.as_bytes()))
        });
        if marked.filter(|process| process.kill()).count() == 0 {
            return;
        }
    }
}

/// Whether anyone's `program` is at work in or below `directory`.
pub fn runs_in(program: &str, directory: &Path) -> bool {
    processes(ProcessRefreshKind::nothing().with_cwd(UpdateKind::Always))
        .processes_by_exact_name(program.as_ref())
        .any(|process| process.cwd().is_some_and(|cwd| cwd.starts_with(directory)))
}

fn processes(wanted: ProcessRefreshKind) -> System {
    // Otherwise sysinfo holds a file open for each process.
    sysinfo::set_open_files_limit(0);
    let mut system = System::new();
    system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted.without_tasks());
    system
}
