//! Ending a child's process group, and the descendants that left it.

use std::path::Path;

use rustix::process::{Pid, Signal, kill_process_group};
use sysinfo::ProcessStatus::Zombie;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::marker::Marker;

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

/// Kills every process that carries `marker`, and their descendants.
pub fn kill_marked(marker: Marker) {
    // A process may fork while the list is read, so look again after any kill.
    for _ in 0..5 {
        let system = processes(ProcessRefreshKind::nothing().with_environ(UpdateKind::Always));
        let living = || system.processes().values().filter(|it| it.status() != Zombie);
        let mut doomed: Vec<_> = living().filter(|process| marker.is_on(process)).collect();
        // macOS does not show the environment of its own programs, such as `sh` and `sleep`.
        let mut at = 0;
        while let Some(parent) = doomed.get(at).map(|process| process.pid()) {
            let children = living().filter(|process| process.parent() == Some(parent));
            doomed.extend(children.filter(|process| !marker.is_on(process)));
            at += 1;
        }
        if doomed.iter().filter(|process| process.kill()).count() == 0 {
            return;
        }
    }
}

pub fn is_marked(marker: Marker) -> bool {
    let system = processes(ProcessRefreshKind::nothing().with_environ(UpdateKind::Always));
    system.processes().values().any(|process| process.status() != Zombie && marker.is_on(process))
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
