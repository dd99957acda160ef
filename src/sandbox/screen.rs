//! Keeping secret variables from a confined child.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use tokio::process::Command;

use super::Boundary;
use super::environment::{REGISTRIES, given};
use super::redaction::{is_secret, without_logins};
use crate::error::Result;
use crate::patterns::matches_any;
use crate::{files, globs};

/// What [`screen`] found.
#[derive(Default)]
pub struct Screened {
    pub withheld: Vec<String>,
    /// The files that withheld variables name, such as a service account's key.
    pub hidden_files: Vec<PathBuf>,
    /// The files that passed ones name.
    pub shown_files: Vec<PathBuf>,
}

/// Keeps wade's secret variables from `command`, but for those that `passed` names.
pub fn screen(command: &mut Command, passed: &[String], inherits: bool) -> Result<Screened> {
    let mut screened = Screened::default();
    if variables().is_empty() {
        return Ok(screened);
    }
    let passed = globs::names(passed)?;
    for (name, value) in variables() {
        let file = Some(PathBuf::from(value)).filter(|path| path.is_absolute() && path.is_file());
        if passed.is_match(name) {
            screened.shown_files.extend(file);
            continue;
        }
        screened.hidden_files.extend(file);
        if !inherits && given(command, name).is_none() {
            continue;
        }
        let address = without_logins(value);
        if matches_any(REGISTRIES, name) && !is_secret("", &address) {
            command.env(name, address);
        } else if name.starts_with("GIT_CONFIG_VALUE_") {
            // git would not start with a key that has no value.
            command.env(name, "");
            continue;
        } else {
            command.env_remove(name);
        }
        screened.withheld.push(name.clone());
    }
    Ok(screened)
}

/// The user's own builds trust their build directory, so a confined cargo builds in its checkout.
pub fn drop_shared_build_directory(command: &mut Command, boundary: &Boundary) {
    const VARIABLE: &str = "CARGO_TARGET_DIR";
    let directory = given(command, VARIABLE).map(OsString::from).or_else(|| env::var_os(VARIABLE));
    let is_closed = |path: &Path| path.is_absolute() && !boundary.grants(&files::real(path));
    if directory.is_some_and(|directory| is_closed(directory.as_ref())) {
        command.env_remove(VARIABLE);
    }
}

/// wade's own variables that are secret, by name or by value.
fn variables() -> &'static [(String, String)] {
    static SECRET: LazyLock<Vec<(String, String)>> = LazyLock::new(|| {
        let text = |it: OsString| it.to_string_lossy().into_owned();
        among(env::vars_os().map(|(name, value)| (text(name), text(value))).collect())
    });
    &SECRET
}

fn among(variables: Vec<(String, String)>) -> Vec<(String, String)> {
    let is_or_names_one = |(name, value): &(String, String)| {
        is_secret(name.strip_suffix("_FILE").unwrap_or(name), value)
    };
    let (mut secret, others): (Vec<_>, Vec<_>) = variables.into_iter().partition(is_or_names_one);
    // A password such as `postgres` is also a user's name, and a key's file is no secret itself.
    let is_distinctive = |value: &&String| {
        value.len() >= 8
            && !value.starts_with('/')
            && !value.chars().all(|c| c.is_ascii_lowercase())
    };
    let values: Vec<_> = secret.iter().map(|it| &it.1).filter(is_distinctive).cloned().collect();
    let holds_one = |text: &str| values.iter().any(|value| text.contains(value));
    secret.extend(others.into_iter().filter(|(_, value)| holds_one(value)));
    secret
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_secret_by_name_or_by_value() {
        let token = format!("ghp_{}", "aB3dE5fG7h".repeat(4));
        let secret = [
            ("NPM_TOKEN", "dummy-1234"),
            ("PGPASSWORD", "postgres"),
            ("AWS_ACCESS_KEY_ID", "x"),
            ("npm_config__authToken", "x"),
            ("MYSQL_PWD", "x"),
            ("BACKUP", &token),
            ("DATABASE_URL", "postgres://me:dummy@db.test/app"),
            ("STORAGE", "Server=db.test;Password=dummy"),
            ("HEADER", "X-Mine dummy-1234"),
        ];
        let plain = [
            ("PWD", "/home/me"),
            ("PGUSER", "postgres"),
            ("SSH_AUTH_SOCK", "/tmp/agent"),
            ("TOKENIZERS_PARALLELISM", "off"),
            ("MAX_THINKING_TOKENS", "9000"),
            ("GIT_AUTHOR_NAME", "Me"),
            ("GIT_CONFIG_KEY_0", "a.b"),
            ("USE_AUTH", "true"),
            ("REDIS_URL", "redis://localhost:6379/a@b"),
            ("BRANCH", "task-with-a-very-long-name-indeed"),
        ];
        let all = secret.iter().chain(&plain).map(|&(name, value)| (name.into(), value.into()));
        let found: Vec<_> = among(all.collect()).into_iter().map(|(name, _)| name).collect();
        assert_eq!(found, secret.map(|(name, _)| name));
    }
}
