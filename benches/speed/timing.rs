//! Timing programs turn about, so that a busy machine slows both sides alike.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{WaitId, WaitIdOptions, waitid};
use sysinfo::{Pid, ProcessesToUpdate, System};

use crate::support::Outcome;

/// The wall time of a program that must succeed.
#[track_caller]
pub fn time(command: &mut Command) -> Duration {
    let started = Instant::now();
    let output = command.output().unwrap();
    let took = started.elapsed();
    Outcome::from(output).exits(0);
    took
}

/// What a program and its children used.
pub struct Usage {
    pub wall: Duration,
    pub cpu: Duration,
    /// The part of that which is not its children's.
    pub own_cpu: Duration,
    /// The most memory that one of them had resident.
    pub mib: f64,
}

#[expect(clippy::zombie_processes, reason = "wait4 reaps it")]
pub fn usage(command: &mut Command) -> Usage {
    let started = Instant::now();
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let pid = rustix::process::Pid::from_child(&child);
    waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT).unwrap();
    let (wall, pid, mut system) = (started.elapsed(), Pid::from_u32(child.id()), System::new());
    system.refresh_processes(ProcessesToUpdate::Some(&[pid]), true);
    let own_cpu =
        Duration::from_millis(system.process(pid).map_or(0, |it| it.accumulated_cpu_time()));
    // SAFETY: zeroes are a valid `rusage`, and wait4 takes a null status.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::wait4(child.id() as i32, std::ptr::null_mut(), 0, &mut usage);
        usage
    };
    let spent = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    let unit = if cfg!(target_os = "macos") { 1 << 20 } else { 1 << 10 };
    let mib = usage.ru_maxrss as f64 / f64::from(unit);
    Usage { wall, own_cpu, cpu: spent(usage.ru_utime) + spent(usage.ru_stime), mib }
}

pub fn peak_mib(command: &mut Command) -> String {
    format!("{:.1}", usage(command).mib)
}

/// The median of each of the times that `round` gives. Round 0 only warms the caches.
pub fn medians<const N: usize>(
    rounds: usize,
    mut round: impl FnMut(usize) -> [Duration; N],
) -> [Duration; N] {
    round(0);
    let samples: Vec<_> = (1..=rounds).map(round).collect();
    std::array::from_fn(|side| {
        let mut times: Vec<_> = samples.iter().map(|sample| sample[side]).collect();
        times.sort();
        times[rounds / 2]
    })
}

pub fn shown(time: Duration) -> String {
    match time.as_secs_f64() * 1e3 {
        ms @ ..10.0 => format!("{ms:.1} ms"),
        ms @ ..1000.0 => format!("{ms:.0} ms"),
        ms => format!("{:.2} s", ms / 1e3),
    }
}

pub fn row(work: &str, ours: Duration, other: &str, theirs: Duration) {
    let speed = theirs.div_duration_f64(ours);
    let digits = if speed < 10.0 { 2 } else { 0 };
    println!("| {work} | {} | {other} | {} | {speed:.digits$}× |", shown(ours), shown(theirs));
}
