//! Everything that is put around a child which runs a branch's code.

use std::env;
use std::path::PathBuf;

use super::Boundary;
use crate::error::Result;
use crate::process::Launch;

/// The limits on an agent, a check, or git in a worktree that an agent has touched.
#[derive(Clone, Debug, Default)]
pub struct Confinement {
    /// `None` under `--no-sandbox`. The other limits hold even then.
    pub boundary: Option<Boundary>,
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
        self.boundary
            .as_ref()
            .map_or(Ok(()), |boundary| boundary.restrict(launch, inherits_environment))
    }

    /// The path behind a failure that the boundary caused.
    pub fn refused_path(&self, output: &str) -> Option<PathBuf> {
        self.boundary.as_ref()?.refused_path(output)
    }
}
