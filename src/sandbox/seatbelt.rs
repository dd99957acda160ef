//! The boundary on macOS: the child is started through `sandbox-exec`.

// Its tests run everywhere.
#![cfg_attr(target_os = "linux", allow(dead_code))]

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::process::Command;

use super::network::loopback::closed_ports;
use super::orders::Orders;
use super::places::SHARED_TEMP;
use super::reads::{Reads, Rule};
use super::{Boundary, Support};
use crate::config::NetworkMode;
use crate::files;
use crate::process::{Launch, Nature};

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

const GAPS: &[&str] = &[
    "ask the keychain for what you have let its tools read",
    "start a server that other machines can call",
];

/// Fails where no profile can be applied, as inside another sandbox.
pub fn probe() -> io::Result<Support> {
    let mut profile = Profile::new();
    profile.confine(&Boundary::default());
    profile.close_signals();
    let mut launch = Launch::new("/usr/bin/true", Path::new("/"), Nature::Query);
    profile.wrap(&mut launch);
    let output = launch.command.as_std_mut().stdin(Stdio::null()).output()?;
    if !output.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim()));
    }
    let gaps = GAPS.iter().map(|&gap| gap.to_owned()).collect();
    Ok(Support { name: "Seatbelt", limits_network: true, gaps })
}

pub fn prepare(_reads: &Reads) {}

pub fn enforce(launch: &mut Launch, _support: &Support, orders: Orders<'_>) -> io::Result<()> {
    // Seatbelt reports nothing, and all of loopback is open, the proxy's port included.
    let _ = (orders.proxy, orders.refusals, orders.files);
    let mut profile = Profile::new();
    if let Some(boundary) = orders.boundary {
        profile.confine(boundary);
        // A script has to be able to stop the service that an earlier one started.
        if launch.nature() != Nature::Script {
            profile.close_signals();
        }
    }
    profile.limit_reads(&orders.reads.rules());
    profile.wrap(launch);
    Ok(())
}

/// Of the rules that match, the last wins. Paths are parameters, so that none is read as a rule.
struct Profile {
    rules: Vec<String>,
    parameters: Vec<OsString>,
}

impl Profile {
    fn new() -> Self {
        let mut profile = Self { rules: Vec::new(), parameters: Vec::new() };
        profile.add("(version 1) (allow default)");
        // It is setuid, which no sandboxed program may be.
        profile.add(r#"(allow process-exec (with no-sandbox) (literal "/bin/ps"))"#);
        profile
    }

    fn add(&mut self, rule: impl Into<String>) {
        self.rules.push(rule.into());
    }

    /// A filter for everything at and below `path`.
    fn below(&mut self, path: &Path) -> String {
        let name = format!("P{}", self.parameters.len());
        let mut parameter = OsString::from(format!("-D{name}="));
        // Seatbelt compares resolved paths, and `/tmp` and `/var` are links there.
        parameter.push(files::real(path));
        self.parameters.push(parameter);
        format!("(subpath (param \"{name}\"))")
    }

    fn confine(&mut self, boundary: &Boundary) {
        // Either would have a program outside do the work.
        self.add("(deny appleevent-send) (deny lsopen)");
        self.add("(deny file-write*)");
        self.add(r#"(allow file-write* (regex #"^/dev/ttys[0-9]+$") (subpath "/dev/fd"))"#);
        self.add(r#"(allow file-write* (literal "/dev/dtracehelper"))"#);
        for path in &boundary.writable {
            let place = self.below(path);
            self.add(format!("(allow file-write* {place})"));
        }
        self.limit_hosts(boundary);
        self.limit_sockets(boundary);
    }

    fn limit_hosts(&mut self, boundary: &Boundary) {
        self.add("(deny network-outbound)");
        if boundary.network.mode == NetworkMode::Open {
            self.add(r#"(allow network-outbound (remote ip "*:*"))"#);
            self.add(r#"(allow network-outbound (literal "/private/var/run/mDNSResponder"))"#);
            return;
        }
        let protocol = if boundary.network.udp { "ip" } else { "tcp" };
        self.add(format!("(allow network-outbound (remote {protocol} \"localhost:*\"))"));
        for &port in closed_ports() {
            if !boundary.network.admits(([127, 0, 0, 1], port).into()) {
                self.add(format!("(deny network-outbound (remote ip \"localhost:{port}\"))"));
            }
        }
    }

    /// A child's own sockets are those in places that are its alone, so not in a shared temp.
    fn limit_sockets(&mut self, boundary: &Boundary) {
        let shared: Vec<_> = SHARED_TEMP.iter().map(|path| files::real(Path::new(path))).collect();
        let is_shared = |path: &&PathBuf| {
            shared.contains(path)
                || (path.starts_with("/private/var/folders") && path.ends_with("T"))
        };
        let own = boundary.writable.iter().filter(|path| !is_shared(path));
        for path in own.chain(boundary.network.sockets.iter().filter(|path| path.is_absolute())) {
            let place = self.below(path);
            self.add(format!("(allow network-outbound (remote unix-socket {place}))"));
        }
        self.add(r#"(allow network-outbound (regex #"/(\.s\.PGSQL\.[0-9]+|mysqld?\.sock)$"))"#);
    }

    fn close_signals(&mut self) {
        self.add("(deny signal) (allow signal (target same-sandbox))");
    }

    fn limit_reads(&mut self, rules: &[(PathBuf, Rule)]) {
        for (path, rule) in rules {
            let place = self.below(path);
            self.add(match rule {
                // Names stay visible, since programs list the directories above their own.
                Rule::Hide => {
                    format!("(deny file-read-data (require-all {place} (vnode-type REGULAR-FILE)))")
                }
                Rule::Show => format!("(allow file-read-data {place})"),
            });
        }
    }

    /// Replaces the command of `launch` with one that runs under the profile.
    ///
    /// Only its program, arguments, directory and environment carry over.
    fn wrap(self, launch: &mut Launch) {
        let (inner, mut outer) = (launch.command.as_std(), Command::new(SANDBOX_EXEC));
        outer.arg("-p").arg(self.rules.join("\n")).args(self.parameters);
        outer.arg("--").arg(inner.get_program()).args(inner.get_args());
        if let Some(directory) = inner.get_current_dir() {
            outer.current_dir(directory);
        }
        if !launch.inherits_environment() {
            outer.env_clear();
        }
        for (name, value) in inner.get_envs() {
            match value {
                Some(value) => outer.env(name, value),
                None => outer.env_remove(name),
            };
        }
        launch.command = outer;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_denial_comes_before_its_exceptions_and_paths_are_parameters() {
        let odd = PathBuf::from("/no such/a\") (allow default");
        let mut profile = Profile::new();
        profile.confine(&Boundary { writable: vec![odd], ..Boundary::default() });
        profile.limit_reads(&[("/no such".into(), Rule::Hide), ("/no such/b".into(), Rule::Show)]);
        let text = profile.rules.join("\n");
        for operation in ["file-write*", "network-outbound", "file-read-data"] {
            let first = |verb| text.find(&format!("({verb} {operation}")).unwrap();
            assert!(first("deny") < first("allow"), "{operation}");
        }
        assert!(text.contains(r#"(deny network-outbound (remote ip "localhost:53"))"#));
        assert!(text.contains("(subpath (param \"P3\"))") && !text.contains("no such"));
        assert_eq!(text.matches('(').count(), text.matches(')').count());
        assert_eq!(profile.parameters[0], "-DP0=/no such/a\") (allow default");
    }

    #[test]
    fn the_wrapped_command_keeps_its_words_directory_and_variables() {
        let mut launch = Launch::new("make", Path::new("/"), Nature::Query);
        launch.command.arg("-j2").env("PWD", "/kept").env_remove("SECRET");
        Profile::new().wrap(&mut launch);
        let command = launch.command.as_std();
        assert_eq!(command.get_program(), SANDBOX_EXEC);
        assert_eq!(command.get_args().skip(2).collect::<Vec<_>>(), ["--", "make", "-j2"]);
        assert_eq!(command.get_current_dir(), Some("/".as_ref()));
        let variables: Vec<_> = command.get_envs().collect();
        assert_eq!(
            variables,
            [("PWD".as_ref(), Some("/kept".as_ref())), ("SECRET".as_ref(), None)]
        );
    }
}
