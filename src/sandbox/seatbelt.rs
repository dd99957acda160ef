//! The boundary on macOS: the child is started through `sandbox-exec`.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;

use tokio::process::Command;

use super::reads::Rule;

const SANDBOX_EXEC: &str = "/usr/bin/sandbox-exec";

/// Fails where no profile can be applied, as inside another sandbox.
pub fn probe() -> io::Result<()> {
    let mut command = Command::new("/usr/bin/true");
    restrict(&mut command, Some(&[]), &[], true);
    let output = command.as_std_mut().stdin(Stdio::null()).output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    if output.status.success() { Ok(()) } else { Err(io::Error::other(said.trim())) }
}

/// Replaces `command` with one that cannot write outside `writable`, or read what `reads` hide.
///
/// Only its program, arguments, directory and environment carry over.
pub fn restrict(
    command: &mut Command,
    writable: Option<&[PathBuf]>,
    reads: &[(PathBuf, Rule)],
    inherits_environment: bool,
) {
    let (inner, mut outer) = (command.as_std(), Command::new(SANDBOX_EXEC));
    outer
        .args(arguments(writable, reads))
        .arg("--")
        .arg(inner.get_program())
        .args(inner.get_args());
    if let Some(directory) = inner.get_current_dir() {
        outer.current_dir(directory);
    }
    if !inherits_environment {
        outer.env_clear();
    }
    for (name, value) in inner.get_envs() {
        match value {
            Some(value) => outer.env(name, value),
            None => outer.env_remove(name),
        };
    }
    *command = outer;
}

/// The profile and its parameters. Paths are parameters, so that none can be read as a rule.
fn arguments(writable: Option<&[PathBuf]>, reads: &[(PathBuf, Rule)]) -> Vec<OsString> {
    let mut parameters = Vec::new();
    let mut below = |path: &PathBuf| {
        let name = format!("P{}", parameters.len());
        let mut parameter = OsString::from(format!("-D{name}="));
        // Seatbelt compares resolved paths, and `/tmp` and `/var` are links there.
        parameter.push(crate::files::real(path));
        parameters.push(parameter);
        format!("(subpath (param \"{name}\"))")
    };
    // Of the rules that match, the last one wins.
    let mut profile = String::from("(version 1)\n(allow default)\n");
    if let Some(writable) = writable {
        profile += "(deny file-write*)\n(allow file-write* (regex #\"^/dev/ttys[0-9]+$\") \
                    (subpath \"/dev/fd\") (literal \"/dev/dtracehelper\"))\n";
        for path in writable {
            profile += &format!("(allow file-write* {})\n", below(path));
        }
    }
    for (path, rule) in reads {
        let verb = if *rule == Rule::Hide { "deny" } else { "allow" };
        profile += &format!("({verb} file-read-data {})\n", below(path));
    }
    ["-p".into(), profile.into()].into_iter().chain(parameters).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_are_denied_and_then_granted_by_parameter() {
        let writable = ["/no such/a\") (allow default".into(), "/no such/b".into()];
        let arguments = arguments(Some(&writable), &[]);
        let profile = arguments[1].to_str().unwrap();
        assert!(
            profile.find("(deny file-write*)").unwrap()
                < profile.find("(allow file-write*").unwrap()
        );
        assert!(profile.contains("(subpath (param \"P1\"))") && !profile.contains("no such"));
        assert_eq!(profile.matches('(').count(), profile.matches(')').count());
        assert_eq!(arguments[2..], ["-DP0=/no such/a\") (allow default", "-DP1=/no such/b"]);
    }

    #[test]
    fn the_wrapped_command_keeps_its_words_directory_and_variables() {
        let mut command = Command::new("make");
        command.arg("-j2").current_dir("/").env("KEPT", "1").env_remove("SECRET");
        restrict(&mut command, None, &[], true);
        let command = command.as_std();
        assert_eq!(command.get_program(), SANDBOX_EXEC);
        assert_eq!(command.get_args().skip(2).collect::<Vec<_>>(), ["--", "make", "-j2"]);
        assert_eq!(command.get_current_dir(), Some("/".as_ref()));
        let variables: Vec<_> = command.get_envs().collect();
        assert_eq!(variables, [("KEPT".as_ref(), Some("1".as_ref())), ("SECRET".as_ref(), None)]);
    }
}
