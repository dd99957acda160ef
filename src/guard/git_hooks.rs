//! The git hooks in which wade has a check of its own.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::config::{Config, PreCommit};
use crate::error::{Context, Error, Result};
use crate::git::Checkout;
use crate::process::Exit;
use crate::tasks::naming;

/// Subjects that git writes itself.
const GENERATED: &[&str] =
    &["Merge ", "Revert \"", "Reapply \"", "fixup! ", "squash! ", "amend! ", "Squashed "];

pub fn enabled(config: &Config) -> Vec<&'static str> {
    let hooks = [
        ("pre-commit", steps(&config.hooks.pre_commit).next().is_some()),
        ("commit-msg", config.hooks.commit_msg.conventional),
        ("pre-push", config.done.pre_push_backstop),
    ];
    hooks.into_iter().filter_map(|(name, is_on)| is_on.then_some(name)).collect()
}

/// The shell of `hooks.pre_commit`: bash, which wade-cli's configs may rely on, if there is one.
pub fn shell() -> PathBuf {
    which::which("bash").unwrap_or("/bin/sh".into())
}

fn steps(settings: &PreCommit) -> impl Iterator<Item = (&'static str, &str)> {
    let steps = [("lint", &settings.lint), ("test", &settings.test)].into_iter();
    steps.filter_map(|(name, step)| {
        Some((name, step.as_deref().filter(|it| !it.trim().is_empty())?))
    })
}

/// Runs the linter and then the tests, which print straight to git's terminal.
pub fn pre_commit(config: &Config, checkout: &Checkout) -> Result<()> {
    for (name, script) in steps(&config.hooks.pre_commit) {
        let mut command = Command::new(shell());
        command.args(["-c", script]).current_dir(&checkout.root);
        // `git commit -a` stages into an index of its own, which a linter of staged files must see.
        // Tests must not, since they may run git in other repositories.
        let index = env::var_os("WADE_INDEX_FILE").filter(|it| name == "lint" && !it.is_empty());
        command.envs(index.map(|index| ("GIT_INDEX_FILE", index)));
        let exit = Exit::from(command.status().could_not(format_args!("run `{script}`"))?);
        if !exit.success() {
            return Err(Error::failed(format!(
                "`hooks.pre_commit.{name}` {exit}, so nothing is committed"
            ))
            .hint("fix what it reports, and commit again")
            .next(script));
        }
    }
    Ok(())
}

/// Refuses a message whose subject is neither conventional nor git's own.
pub fn commit_msg(file: &Path, checkout: &Checkout) -> Result<()> {
    let message = std::fs::read(file).could_not(format_args!("read `{}`", file.display()))?;
    let message = String::from_utf8_lossy(&message);
    // `git commit -v` puts the diff under a line of scissors.
    let mut lines = message.lines().take_while(|line| !line.contains("-- >8 --"));
    let Some(subject) = lines.find(|line| !line.trim().is_empty() && !line.starts_with('#')) else {
        // git refuses an empty message itself.
        return Ok(());
    };
    let is_generated = checkout.is_merging() || GENERATED.iter().any(|it| subject.starts_with(it));
    if is_generated || naming::is_conventional(subject) {
        return Ok(());
    }
    Err(Error::failed(format!(
        "the subject `{subject}` is not conventional, so nothing is committed"
    ))
    .hint("start it with a type, as in `feat: add login` or `fix(api): retry once`")
    .next(format!("git commit --edit --file {}", crate::text::shell_word(file))))
}
