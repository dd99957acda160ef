//! A throwaway project for one test: a clone, its bare remote, a home and a scripted agent.

mod outcome;
mod world;

use std::time::{Duration, Instant};

pub use outcome::Outcome;
pub use world::World;

pub const APPROVE: &str = r#"echo '{"verdict": "approve", "findings": []}'"#;

/// Starts a child that would outlive any test, and says so through `$CTL/child`.
pub const HANG: &str = r#"sleep 600 & echo $! > "$CTL/child"; wait"#;

/// The shell line with which a reviewer asks for changes.
pub fn reject(message: &str) -> String {
    format!(r#"echo '{{"verdict": "changes", "findings": [{{"message": "{message}"}}]}}'"#)
}

/// Whether a test has to be skipped, since one of `programs` is not on PATH.
pub fn is_skipped_without(programs: &[&str]) -> bool {
    let missing = programs.iter().find(|program| which::which(program).is_err());
    missing.inspect(|program| skip(&format!("`{program}` is not on PATH"))).is_some()
}

/// Says why a test cannot run here. With `WADE_SKIP_NO_TEST` set, that fails it.
pub fn skip(why: &str) {
    assert!(std::env::var_os("WADE_SKIP_NO_TEST").is_none(), "{why}");
    eprintln!("skipped, since {why}");
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Whether the process with this id is running.
pub fn is_alive(pid: &str) -> bool {
    let (pid, mut system) = (pid.parse().unwrap(), sysinfo::System::new());
    system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[pid]), true);
    system.process(pid).is_some_and(|process| process.status() != sysinfo::ProcessStatus::Zombie)
}
