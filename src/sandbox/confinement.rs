//! Everything that is put around a child which runs a branch's code.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;

use tempfile::TempDir;
use tokio::process::Command;

use super::caches::MAVEN_OPTIONS;
use super::environment::CONFINED;
use super::network::proxy::Proxy;
use super::orders::{Files, Orders};
use super::reads::Reads;
use super::refusal::Refusals;
use super::support::unavailable;
use super::{Boundary, Registries, platform, screen};
use crate::config::{Host, NetworkMode};
use crate::error::{Context, Result};
use crate::files;
use crate::process::{Launch, Nature};

/// Through a hard link, an edit to an installed dependency would change the cache that it came from.
const NO_HARD_LINKS: [(&str, &str); 3] = [
    ("UV_LINK_MODE", "copy"),
    ("npm_config_package_import_method", "clone-or-copy"),
    ("pnpm_config_package_import_method", "clone-or-copy"),
];

/// The limits on an agent, a check, or git in a worktree that an agent has touched.
#[derive(Clone, Default)]
pub struct Confinement {
    /// `None` under `--no-sandbox`. The other limits hold even then.
    pub boundary: Option<Boundary>,
    /// What it may not read, with or without a boundary.
    pub reads: Reads,
    /// The temp directory, where the usual one is not writable.
    pub temp: Option<PathBuf>,
    /// Variables that the child must not see, whatever the config says.
    pub secrets: Vec<String>,
    /// Settings for the child's git.
    pub git_config: Vec<(String, String)>,
    /// Whether package managers copy what they install, as they must where an agent can edit it.
    pub copies_installs: bool,
    /// For trusted code with no boundary: learns the hosts that it reaches.
    pub learner: Option<Arc<Registries>>,
}

/// What came of putting one child under the limits.
#[derive(Default)]
pub(super) struct Imposed {
    pub reads: Reads,
    pub withheld: Vec<String>,
    /// Fills while the child runs.
    pub refusals: Refusals,
}

impl Confinement {
    /// The same, with `paths` writable, and readable even in a hidden place.
    pub fn granting(&self, paths: impl IntoIterator<Item = PathBuf>) -> Self {
        let paths = Vec::from_iter(paths);
        self.showing(paths.clone()).widened(|boundary| boundary.writable.extend(paths))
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

    /// The same, with the secret variables that these globs name, and the files that they name.
    pub fn passing(&self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.clone().widened(|boundary| boundary.passed.extend(names.into_iter().map(Into::into)))
    }

    pub fn reaching(&self, hosts: impl IntoIterator<Item = Host>) -> Self {
        self.clone().widened(|boundary| boundary.network.hosts.extend(hosts))
    }

    pub fn connecting_to(&self, socket: PathBuf) -> Self {
        self.clone().widened(|boundary| boundary.network.sockets.push(files::real(&socket)))
    }

    fn widened(mut self, widen: impl FnOnce(&mut Boundary)) -> Self {
        if let Some(boundary) = &mut self.boundary {
            widen(boundary);
        }
        self
    }

    pub(super) fn impose(&self, launch: &mut Launch, watching: Files) -> Result<Imposed> {
        let mut imposed = Imposed { reads: self.reads.clone(), ..Imposed::default() };
        let inherits_environment = launch.inherits_environment();
        if let Some(boundary) = &self.boundary {
            let screened =
                screen::screen(&mut launch.command, &boundary.passed, inherits_environment)?;
            imposed.withheld = screened.withheld;
            imposed.reads.hide(screened.hidden_files);
            imposed.reads.show(screened.shown_files);
            screen::drop_shared_build_directory(&mut launch.command, boundary);
            for (name, value) in &boundary.variables {
                match launch.variable(name) {
                    Some(own) if *name == MAVEN_OPTIONS => {
                        launch.command.env(name, format!("{own} {}", value.display()))
                    }
                    _ => launch.command.env(name, value),
                };
            }
            launch.command.env(CONFINED, "1");
            // A refusal is known by the complaint that it causes.
            launch.ask_for_english();
        }
        let command = &mut launch.command;
        if self.copies_installs {
            command.envs(NO_HARD_LINKS);
        }
        for secret in &self.secrets {
            command.env_remove(secret);
        }
        command.envs(self.temp.as_ref().map(|temp| ("TMPDIR", temp)));
        self.configure_git(command, inherits_environment);
        let proxy = self.start_proxy(launch, &imposed.refusals)?;

        let reads = &imposed.reads;
        let orders = Orders {
            boundary: self.boundary.as_ref(),
            reads,
            proxy,
            refusals: &imposed.refusals,
            files: watching,
        };
        if self.boundary.is_none() && (reads.rules().is_empty() || Boundary::probe().is_err()) {
            return Ok(imposed);
        }
        if self.temp.is_none() && reads.splits(&files::real(&env::temp_dir())) {
            let temp = TempDir::with_prefix("wade-").could_not("create a temp directory")?;
            launch.command.env("TMPDIR", temp.path());
            launch.keep(temp);
        }
        let cargo = self.boundary.as_ref().and_then(|boundary| boundary.cargo.as_ref());
        if let (Some(cargo), Some(directory)) = (cargo, launch.command.as_std().get_current_dir())
            && launch.nature() != Nature::Query
        {
            cargo.prepare_for(directory);
        }
        platform::enforce(launch, Boundary::probe()?, orders).map_err(unavailable)?;
        Ok(imposed)
    }

    fn configure_git(&self, command: &mut Command, inherits_environment: bool) {
        if self.git_config.is_empty() {
            return;
        }
        let inherited = env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok());
        let first: usize = if inherits_environment { inherited.unwrap_or(0) } else { 0 };
        for (at, (key, value)) in (first..).zip(&self.git_config) {
            command
                .env(format!("GIT_CONFIG_KEY_{at}"), key)
                .env(format!("GIT_CONFIG_VALUE_{at}"), value);
        }
        command.env("GIT_CONFIG_COUNT", (first + self.git_config.len()).to_string());
    }

    /// Gives the child a proxy of its own, if it needs one, and returns the port.
    fn start_proxy(&self, launch: &mut Launch, refusals: &Refusals) -> Result<Option<u16>> {
        if launch.nature() == Nature::Query {
            return Ok(None);
        }
        match (&self.boundary, &self.learner) {
            (Some(Boundary { network, .. }), _)
                if network.mode == NetworkMode::Listed && Boundary::probe()?.limits_network =>
            {
                Proxy::impose(launch, network.gate(refusals)).map(Some)
            }
            (None, Some(registries)) => Proxy::offer(launch, registries.clone().into_learner()),
            _ => Ok(None),
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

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
        confinement.apply(&mut launch).unwrap();
        let output = launch.capture(1 << 10).await.unwrap();
        assert!(output.exit.success(), "{}", String::from_utf8_lossy(&output.stderr));
        assert_eq!(output.stdout, b"main/.git/HEADmain/toolown/file");
    }
}
