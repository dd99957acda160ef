//! Everything that is put around a child which runs a branch's code.

use std::env;
use std::path::PathBuf;

use tempfile::TempDir;

use super::boundary::unavailable;
use super::reads::Reads;
use super::{Boundary, platform, seatbelt};
use crate::error::{Context, Result};
use crate::files;
use crate::process::Launch;

/// The limits on an agent, a check, or git in a worktree that an agent has touched.
#[derive(Clone, Debug, Default)]
pub struct Confinement {
    /// `None` under `--no-sandbox`. The other limits hold even then.
    pub boundary: Option<Boundary>,
    /// What it may not read, with or without a boundary.
    pub reads: Reads,
    /// The temp directory, where the usual one is not writable.
    pub temp: Option<PathBuf>,
    /// Variables that the child must not see.
    pub secrets: Vec<String>,
    /// Settings for the child's git.
    pub git_config: Vec<(String, String)>,
}

impl Confinement {
    pub fn granting(&self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        Self {
            boundary: self.boundary.as_ref().map(|boundary| boundary.with(paths)),
            ..self.clone()
        }
    }

    /// The same, with the files at and below `paths` unreadable, through links too.
    ///
    /// This needs no boundary. On a system that has none, nothing is hidden.
    pub fn hiding(&self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut confinement = self.clone();
        confinement.reads.hide(paths);
        confinement
    }

    /// The same, with `paths` readable although they are hidden or lie in a hidden place.
    pub fn showing(&self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut confinement = self.clone();
        confinement.reads.show(paths);
        confinement
    }

    /// Applies the limits. Call it last, after any change to the command's arguments or environment.
    pub fn apply(&self, launch: &mut Launch, inherits_environment: bool) -> Result<()> {
        let command = &mut launch.command;
        for secret in &self.secrets {
            command.env_remove(secret);
        }
        command.envs(self.temp.as_ref().map(|temp| ("TMPDIR", temp)));
        if !self.git_config.is_empty() {
            let inherited = env::var("GIT_CONFIG_COUNT").ok().filter(|_| inherits_environment);
            let first: usize = inherited.and_then(|count| count.parse().ok()).unwrap_or(0);
            for (at, (key, value)) in (first..).zip(&self.git_config) {
                command
                    .env(format!("GIT_CONFIG_KEY_{at}"), key)
                    .env(format!("GIT_CONFIG_VALUE_{at}"), value);
            }
            command.env("GIT_CONFIG_COUNT", (first + self.git_config.len()).to_string());
        }
        self.limit_files(launch, inherits_environment)
    }

    fn limit_files(&self, launch: &mut Launch, inherits_environment: bool) -> Result<()> {
        let writable = self.boundary.as_ref().map(Boundary::writable);
        let rules = self.reads.rules();
        if writable.is_none() && (rules.is_empty() || Boundary::probe().is_err()) {
            return Ok(());
        }
        if cfg!(target_os = "macos") {
            seatbelt::restrict(&mut launch.command, writable, &rules, inherits_environment);
            return Ok(());
        }
        if let Some(writable) = writable {
            platform::limit_writes(launch, writable).map_err(unavailable)?;
        }
        if rules.is_empty() {
            return Ok(());
        }
        if self.temp.is_none() && self.reads.splits(&files::real(&env::temp_dir())) {
            let temp = TempDir::with_prefix("wade-").could_not("create a temp directory")?;
            launch.command.env("TMPDIR", temp.path());
            launch.keep(temp);
        }
        platform::limit_reads(launch, rules).map_err(unavailable)
    }

    /// The path behind a failure that the boundary caused.
    pub fn refused_path(&self, output: &str) -> Option<PathBuf> {
        self.boundary.as_ref()?.refused_path(output)
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use crate::process::Nature;

    #[tokio::test]
    async fn files_can_be_hidden_from_a_child_that_writes_freely() {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path();
        for file in ["main/secret", "main/.git/HEAD", "main/tool", "own/file"] {
            files::ensure(&root.join(file), file.as_bytes()).unwrap();
        }
        std::os::unix::fs::symlink("main", root.join("link")).unwrap();
        let script = "! cat main/secret && ! cat link/secret && ! ln main/secret own/link && \
                      cat main/.git/HEAD main/tool && echo > main/new && \
                      mkdir own/sub && ln own/file own/sub && cat own/sub/file \"$(mktemp)\"";
        let mut launch = Launch::shell(script, root, Nature::Query);
        let confinement = Confinement::default().hiding([root.join("main")]);
        let confinement = confinement.showing(["main/.git", "main/tool"].map(|it| root.join(it)));
        confinement.apply(&mut launch, true).unwrap();
        let output = launch.capture(1 << 10).await.unwrap();
        assert!(output.exit.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert_eq!(output.stdout, b"main/.git/HEADmain/toolown/file");
    }
}
