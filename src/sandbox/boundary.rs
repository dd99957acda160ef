//! A set of writable paths: putting a child inside it, and recognising a write that it refused.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex_lite::Regex;
use rustix::fs::Access;

use super::parent::Parent;
use super::{platform, seatbelt};
use crate::error::{Error, Result};
use crate::files;
use crate::process::{Launch, Nature};

/// The places that a confined child may write.
#[derive(Clone, Debug, Default)]
pub struct Boundary {
    writable: Vec<PathBuf>,
}

impl Boundary {
    /// What enforces a boundary on this system.
    pub const NAME: &str = if cfg!(target_os = "macos") { "Seatbelt" } else { "Landlock" };

    /// Fails where the system cannot enforce a boundary.
    pub fn probe() -> Result<()> {
        static PROBED: LazyLock<Result<()>> = LazyLock::new(|| {
            let probe = if cfg!(target_os = "macos") {
                seatbelt::probe()
            } else {
                platform::limit_writes(&mut Launch::new("true", Path::new("/"), Nature::Query), &[])
            };
            probe.map_err(|cause| unavailable(cause).into_usage())
        });
        PROBED.clone()
    }

    pub fn with(&self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        Self { writable: self.writable.iter().cloned().chain(paths).collect() }
    }

    pub(super) fn writable(&self) -> &[PathBuf] {
        &self.writable
    }

    /// A path that `output` says could not be written, and that only this boundary forbids.
    pub fn refused_path(&self, output: &str) -> Option<PathBuf> {
        const REFUSALS: [&str; 4] =
            ["permission denied", "eacces", "operation not permitted", "accessdenied"];
        let lines: Vec<&str> = output.lines().collect();
        (0..lines.len()).rev().find_map(|at| {
            let line = lines[at].to_lowercase();
            REFUSALS.iter().find(|words| line.contains(*words))?;
            // cargo names the path a few lines above the cause.
            let mut nearby =
                lines[at.saturating_sub(4)..=at].iter().rev().map(|line| paths_in(line));
            let paths = if line.contains("os error") {
                nearby.find(|paths| !paths.is_empty())
            } else {
                nearby.next()
            };
            paths?.into_iter().rev().find(|path| self.alone_forbids(path))
        })
    }

    fn alone_forbids(&self, path: &Path) -> bool {
        let path = files::real(path);
        // git tries this lock on every commit, and carries on without it.
        let harmless = path.ends_with("packed-refs.lock");
        // A shell starts its errors with its own path, or with the script's.
        let is_program = path.is_file() && rustix::fs::access(&path, Access::EXEC_OK).is_ok();
        let nearest = path.ancestors().find(|ancestor| ancestor.exists());
        let user_may_write =
            nearest.is_some_and(|nearest| rustix::fs::access(nearest, Access::WRITE_OK).is_ok());
        user_may_write
            && !harmless
            && !is_program
            && !self.writable.iter().any(|root| path.starts_with(root))
    }

    /// The error for a failure that [`Boundary::refused_path`] explains.
    pub fn refusal(what: &str, path: &Path) -> Error {
        Error::failed(format!(
            "{what} tried to write `{}`, which is outside the sandbox; if it has to, add the path \
             to `sandbox.writable`",
            path.display()
        ))
    }
}

pub(super) fn unavailable(cause: std::io::Error) -> Error {
    Error::failed(format!("agents and checks cannot be confined here: {cause}")).hint(
        match Parent::detect() {
            Parent::Sandboxed(_) => {
                "wade is inside a sandbox already; pass `--no-sandbox` to rely on that one"
            }
            _ => "pass `--no-sandbox` to run them without a boundary",
        },
    )
}

/// The absolute paths in a line of output: in quotes, before a colon, or as a bare word.
fn paths_in(line: &str) -> Vec<PathBuf> {
    static PATH: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"['"`‘](/[^'"`’]+)['"`’]|(?:^|\s)(/[^:'"`]+): |(?:^|\s)(/[^\s:'"`]+)"#)
            .expect("the pattern is valid")
    });
    let path = |found: regex_lite::Captures<'_>| {
        found.iter().skip(1).flatten().next().map(|it| it.as_str().into())
    };
    PATH.captures_iter(line).filter_map(path).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refusals_are_told_from_other_failures() {
        let directory = tempfile::tempdir().unwrap();
        let root = files::real(directory.path());
        let boundary = Boundary::default().with([root.join("inside")]);
        let refused =
            |text: &str| boundary.refused_path(&text.replace("ROOT", root.to_str().unwrap()));
        for output in [
            "touch: cannot touch 'ROOT/a b': Permission denied",
            "/bin/sh: 1: cannot create ROOT/a b: Permission denied",
            "PermissionError: [Errno 13] Permission denied: 'ROOT/a b'",
            "error: failed to create directory `ROOT/a b`\n\nCaused by:\n  Permission denied (os \
             error 13)",
        ] {
            assert_eq!(refused(output), Some(root.join("a b")), "{output}");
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
}
