//! A mark that all descendants of a child carry.
//!
//! Agents run their commands in sessions of their own, so a process group does not hold everything
//! that they start. The mark is a variable. A daemon that renames itself overwrites its variables,
//! so on Linux the mark is also the limit on file locks, which the kernel keeps and never applies.

use std::fmt;
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use sysinfo::Process;
use wade_cache::Digest;

const VARIABLE: &str = "WADE_CHILD";

/// Stands for one child, or for all those of one wade.
#[derive(Clone, Copy, Debug)]
pub struct Marker {
    run: u32,
    child: Option<u32>,
}

impl Marker {
    pub fn of_run() -> Self {
        // No limit that anyone sets, infinity included, has one of these as its upper half.
        static RUN: LazyLock<u32> = LazyLock::new(|| fastrand::u32(1..i32::MAX as u32));
        Self { run: *RUN, child: None }
    }

    pub fn next() -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        Self { child: Some(COUNT.fetch_add(1, Ordering::Relaxed)), ..Self::of_run() }
    }

    /// Stands for what the setup of one checkout has left running, whichever wade started it.
    pub fn of_checkout(root: &Path) -> Self {
        let digest = format!("{:.7}", Digest::of(root.as_os_str().as_encoded_bytes()));
        Self { run: 1 + u32::from_str_radix(&digest, 16).expect("a digest is hex"), child: None }
    }

    /// Reads what [`Marker::of_run`] displays as.
    pub fn parse(text: &str) -> Option<Self> {
        Some(Self { run: text.strip_suffix('.')?.parse().ok()?, child: None })
    }

    pub fn variable(self) -> (&'static str, String) {
        (VARIABLE, self.to_string())
    }

    /// Called in the child, between fork and exec.
    pub fn brand_self(self) {
        limit::set((u64::from(self.run) << 32) | u64::from(self.child.unwrap_or(0)));
    }

    pub fn is_on(self, process: &Process) -> bool {
        let is_branded = limit::of(process.pid().as_u32()).is_some_and(|brand| {
            (brand >> 32) as u32 == self.run && self.child.is_none_or(|child| child == brand as u32)
        });
        let entry = format!("{VARIABLE}={self}");
        let mut variables = process.environ().iter().map(|it| it.as_encoded_bytes());
        is_branded || variables.any(|variable| variable.starts_with(entry.as_bytes()))
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.", self.run)?;
        self.child.map_or(Ok(()), |child| write!(f, "{child}."))
    }
}

#[cfg(target_os = "linux")]
mod limit {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    pub fn set(value: u64) {
        let limit = Rlimit { current: Some(value), ..getrlimit(Resource::Locks) };
        setrlimit(Resource::Locks, limit).ok();
    }

    pub fn of(pid: u32) -> Option<u64> {
        let mut limit = libc::rlimit64 { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: with no new limit, the call only fills in `limit`.
        let result = unsafe {
            libc::prlimit64(pid as i32, libc::RLIMIT_LOCKS, std::ptr::null(), &mut limit)
        };
        (result == 0).then_some(limit.rlim_cur)
    }
}

#[cfg(not(target_os = "linux"))]
mod limit {
    pub fn set(_value: u64) {}

    pub fn of(_pid: u32) -> Option<u64> {
        None
    }
}
