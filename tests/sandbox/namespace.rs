//! A network of one test's own, so that a refusal which fails reaches nothing but that test.

use std::env;
use std::process::Command;

use crate::support::Outcome;

/// An address of that network which is not loopback's.
pub const OUTSIDE: &str = "192.0.2.1";

const INSIDE: &str = "WADE_TEST_HAS_OWN_NETWORK";

/// Starts the calling test again in a new network namespace, where it runs `test`.
pub fn isolated(test: impl FnOnce()) {
    if env::var_os(INSIDE).is_some() {
        return test();
    }
    if env::var_os("WADE_CONFINED").is_some() {
        return eprintln!("skipped, since no namespace can be made inside wade's own sandbox");
    }
    let thread = std::thread::current();
    let script = format!(
        r#"PATH=$PATH:/usr/sbin:/sbin; ip link set lo up; ip address add {OUTSIDE}/32 dev lo; exec "$@""#
    );
    let mut command = Command::new("unshare");
    command.args(["--net", "--map-root-user", "sh", "-ec", &script, "sh"]).env(INSIDE, "1");
    command.arg(env::current_exe().unwrap()).args(["--exact", thread.name().unwrap()]);
    let output = command.output().expect("these tests need `unshare` and `ip`");
    Outcome::from(output).exits(0).stdout_has("1 passed");
}
