//! What the boundary refused one child, and whether that is why it failed.
//!
//! wade sees every refused connection. Landlock reports nothing, and watching each use of a file
//! would slow a child down, so a script that fails with a complaint is watched on a second run.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex_lite::Regex;
use rustix::fs::{Access, access};

use super::confinement::Imposed;
use super::orders::Files;
use super::refusal::Refusals;
use super::{Boundary, Confinement, Refusal, environment};
use crate::error::{Error, Result};
use crate::files;
use crate::patterns::says;
use crate::process::{Exit, Launch};

const DENIALS: &[&str] =
    &["permission denied", "eacces", "operation not permitted", "accessdenied"];

/// What `sudo`, `unshare`, bubblewrap, browsers and `sandbox-exec` say inside the boundary.
#[rustfmt::skip]
const PRIVILEGE_FAILURES: &[&str] = &[
    "no new privileges", "/uid_map", "/setgroups", "setting up uid map", "no usable sandbox", "sandbox_apply",
];

/// What programs say when a name lookup or a datagram socket of their own fails.
#[rustfmt::skip]
const LOOKUP_FAILURES: &[&str] = &[
    "eai_again", "name resolution", "could not resolve host", "unknownhostexception", "dial udp", "bind eacces",
    "usable wildcard ip", "socketexception: permission denied", "sock_dgram", "udpsocket",
];

pub struct Witness {
    confinement: Confinement,
    refusals: Refusals,
    withheld: Vec<String>,
}

impl Witness {
    /// The connections that were refused, the latest first.
    fn connections(&self, output: &str) -> Vec<Refusal> {
        let mut seen = self.refusals.all();
        // The C library asks for a datagram socket even to look up `localhost`, and does without.
        seen.retain(|refusal| *refusal != Refusal::Datagrams || says(output, LOOKUP_FAILURES));
        seen.reverse();
        seen.sort_by_key(|refusal| *refusal == Refusal::Datagrams);
        seen
    }

    /// All that an agent was refused. It cannot be run again, so files are known only by its words.
    pub fn refusals(&self, output: &str) -> Vec<Refusal> {
        let variable = self.missed_variable(output, "sandbox.pass_env");
        let file = self.confinement.suspected_in(output);
        file.into_iter().chain(variable).chain(self.connections(output)).collect()
    }

    /// The refusal behind the failure of a check or a setup script, which `again` would start anew.
    pub async fn cause(
        &self,
        output: &str,
        again: impl FnOnce() -> Launch,
    ) -> Result<Option<Refusal>> {
        if self.confinement.boundary.is_none() {
            return Ok(None);
        }
        let connections = self.connections(output);
        let is_named =
            |refusal: &&Refusal| matches!(refusal, Refusal::Host(it) if output.contains(it));
        if let Some(refusal) = connections.iter().find(is_named).or(connections.first()) {
            return Ok(Some(refusal.clone()));
        }
        if !says(output, DENIALS) && !says(output, PRIVILEGE_FAILURES) {
            return Ok(None);
        }
        if !(cfg!(target_os = "linux") && Boundary::probe()?.limits_network) {
            return Ok(self.confinement.suspected_in(output));
        }
        let mut launch = again();
        let watched = self.confinement.impose(&mut launch, Files::Watched)?;
        if launch.stream(|_, _| std::ops::ControlFlow::Continue(())).await? == Exit::Cancelled {
            return Err(Error::interrupted());
        }
        Ok(complained_of(watched.refusals.all(), output))
    }

    /// The withheld variable that `output` says is missing. `key` is the one that would pass it.
    pub fn missed_variable(&self, output: &str, key: &str) -> Option<Refusal> {
        let name = environment::missed_in(output, &self.withheld)?;
        Some(Refusal::Variable(name.to_owned(), key.to_owned()))
    }
}

impl Confinement {
    /// Applies the limits. Call it last, after any change to the command's arguments or environment.
    pub fn apply(&self, launch: &mut Launch) -> Result<Witness> {
        let Imposed { reads, withheld, refusals } = self.impose(launch, Files::Unwatched)?;
        let confinement = Self { reads, ..self.clone() };
        Ok(Witness { confinement, refusals, withheld })
    }

    /// The refusal of a file that `output` reports, if only the boundary can be the reason.
    pub fn suspected_in(&self, output: &str) -> Option<Refusal> {
        let boundary = self.boundary.as_ref()?;
        // A shell starts its errors with its own path, or with the script's.
        let is_program = |path: &Path| path.is_file() && access(path, Access::EXEC_OK).is_ok();
        let refusal = |path: PathBuf| {
            let path = files::real(&path);
            match self.reads.refuses(&path) {
                None if !is_program(&path) => boundary.refuses_write(&path),
                read => read,
            }
        };
        if says(output, PRIVILEGE_FAILURES) {
            return Some(Refusal::Privileges);
        }
        complaints(output).into_iter().flat_map(paths_in).find_map(refusal)
    }
}

/// The lines that report a denial, the last first.
fn complaints(output: &str) -> Vec<&str> {
    let lines: Vec<&str> = output.lines().collect();
    let complaint = |at: usize| {
        // cargo names the path a few lines above the cause.
        let reach = if lines[at].contains("os error") { 4 } else { 0 };
        let mut nearby = lines[at.saturating_sub(reach)..=at].iter().rev();
        *nearby.find(|line| line.contains('/')).unwrap_or(&lines[at])
    };
    (0..lines.len()).rev().filter(|&at| says(lines[at], DENIALS)).map(complaint).collect()
}

/// Of the files that wade saw refused, the one that `output` is about. Programs shrug many off.
fn complained_of(seen: Vec<Refusal>, output: &str) -> Option<Refusal> {
    if seen.contains(&Refusal::Privileges) && says(output, PRIVILEGE_FAILURES) {
        return Some(Refusal::Privileges);
    }
    let complaints = complaints(output);
    let is_named = |refusal: &&Refusal| {
        let Some(path) = refusal.path() else { return false };
        let names_it = |line: &&str| {
            let ending = format!("/{}", files::name(path));
            line.contains(&ending) || paths_in(line).iter().any(|it| files::real(it) == *path)
        };
        complaints.iter().any(names_it)
    };
    let named = seen.iter().rev().find(is_named);
    if named.is_some() || complaints.iter().any(|line| line.contains('/')) {
        return named.cloned();
    }
    seen.into_iter().rfind(|refusal| refusal.path().is_some())
}

/// The absolute paths in a line of output, the last first: in quotes, before a colon, or bare.
fn paths_in(line: &str) -> Vec<PathBuf> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"['"`‘](/[^'"`’]+)['"`’]|(?:^|\s)(/[^:'"`]+): |(?:^|\s)(/[^\s:'"`]+)"#)
            .expect("the pattern is valid")
    });
    let path = |found: regex_lite::Captures<'_>| {
        found.iter().skip(1).flatten().next().map(|it| it.as_str().into())
    };
    let mut paths: Vec<PathBuf> = PATH.captures_iter(line).filter_map(path).collect();
    paths.reverse();
    paths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reports_of_refusals_are_told_from_other_failures() {
        let directory = tempfile::tempdir().unwrap();
        let root = files::real(directory.path());
        let confinement = Confinement { boundary: Some(Boundary::default()), ..Default::default() };
        let confinement = confinement.granting([root.join("inside")]);
        let refused =
            |text: &str| confinement.suspected_in(&text.replace("ROOT", root.to_str().unwrap()));
        for output in [
            "touch: cannot touch 'ROOT/a b': Permission denied",
            "/bin/sh: 1: cannot create ROOT/a b: Permission denied",
            "PermissionError: [Errno 13] Permission denied: 'ROOT/a b'",
            "error: failed to create directory `ROOT/a b`\n\nCaused by:\n  Permission denied (os \
             error 13)",
        ] {
            assert_eq!(refused(output), Some(Refusal::Write(root.join("a b"))), "{output}");
        }
        for output in [
            "touch: cannot touch 'ROOT/inside/a': Permission denied",
            "/bin/sh: ./test.sh: Permission denied",
            "error: Unable to create 'ROOT/.git/packed-refs.lock': Permission denied",
            "reading ROOT/a\nexpected 200, got 403 permission denied",
        ] {
            assert_eq!(refused(output), None, "{output}");
        }
    }

    #[test]
    fn a_refusal_that_was_shrugged_off_explains_no_other_complaint() {
        let seen = || vec![Refusal::Write("/no/state".into()), Refusal::Read("/no/.netrc".into())];
        let cause = |output| complained_of(seen(), output);
        assert_eq!(cause("open ../state: permission denied"), seen().first().cloned());
        assert_eq!(cause("Error: Permission denied (os error 13)"), seen().pop());
        assert_eq!(cause("FAILED: Permission denied: '/no/.myapprc'"), None);
    }
}
