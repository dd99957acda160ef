//! A network of one test's own, so that a refusal which fails reaches nothing but that test.

use std::env;
use std::process::Command;

use crate::support::{Outcome, is_skipped_without, skip};

/// An address of that network which is not loopback's.
pub const OUTSIDE: &str = "192.0.2.1";

const INSIDE: &str = "WADE_TEST_HAS_OWN_NETWORK";

/// Starts the calling test again in a new network namespace, where it runs `test`.
pub fn isolated(test: impl FnOnce()) {
    if env::var_os(INSIDE).is_some() {
        return test();
    }
    if is_skipped_without(&["unshare", "ip", "curl", "perl", "ssh-keygen"]) {
        return;
    }
    let unshare = || {
        let mut command = Command::new("unshare");
        command.args(["--net", "--map-root-user"]);
        command
    };
    if !unshare().arg("true").output().unwrap().status.success() {
        return skip("no namespace can be made here");
    }
    let thread = std::thread::current();
    let script = format!(r#"ip link set lo up; ip address add {OUTSIDE}/32 dev lo; exec "$@""#);
    let mut command = unshare();
    command.args(["sh", "-ec", &script, "sh"]).env(INSIDE, "1");
    command.arg(env::current_exe().unwrap()).args(["--exact", thread.name().unwrap()]);
    let output = command.output().unwrap();
    Outcome::from(output).exits(0).stdout_has("1 passed");
}
