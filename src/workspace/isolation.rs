//! Keeping what runs in a clean checkout away from the repository's other checkouts.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::files;
use crate::git::pointers;
use crate::project::Project;

const ACTIVE_ENVIRONMENTS: [&str; 2] = ["VIRTUAL_ENV", "CONDA_PREFIX"];
const BUILD_DIRECTORIES: [&str; 3] =
    ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"];

pub struct Isolation {
    /// The checkouts, and the directories that hold them.
    pub checkouts: Vec<PathBuf>,
    /// wade's own variables that lead into one, each with what is left of it.
    changes: Vec<(String, Option<OsString>)>,
    /// Whether the user has cargo build every project in one place.
    shares_builds: bool,
}

impl Isolation {
    pub fn of(project: &Project) -> Self {
        let mut checkouts =
            vec![project.repo.main.root.clone(), project.worktrees_dir(), project.clean_dir()];
        for git_dir in files::entries(&project.repo.common.join("worktrees")) {
            let root = pointers::root(&git_dir);
            let is_new = |root: &PathBuf| !checkouts.iter().any(|known| root.starts_with(known));
            checkouts.extend(root.filter(is_new));
        }
        // A repository of dotfiles would take every toolchain with it.
        let home = files::directory("HOME", "/");
        checkouts.retain(|checkout| !home.starts_with(checkout));

        let mut avoided = checkouts.clone();
        let active = ACTIVE_ENVIRONMENTS.iter().filter_map(env::var_os).map(PathBuf::from);
        avoided.extend(active.filter(|it| has_editable(it, &checkouts)).map(|it| files::real(&it)));
        let leads_there = |path: &PathBuf| {
            path.is_absolute() && {
                let real = files::real(path);
                avoided.iter().any(|place| real.starts_with(place))
            }
        };
        let mut changes = Vec::new();
        for (name, value) in env::vars_os() {
            let (dropped, kept): (Vec<_>, Vec<_>) = env::split_paths(&value).partition(leads_there);
            if !dropped.is_empty() && name != "PWD" {
                let left = env::join_paths(kept).ok().filter(|left| !left.is_empty());
                changes.push((name.to_string_lossy().into_owned(), left));
            }
        }
        Self { checkouts, changes, shares_builds: shares_builds() }
    }

    /// Takes what leads into a checkout out of `variables`.
    pub fn narrow(&self, variables: &mut BTreeMap<String, OsString>) {
        for (name, left) in &self.changes {
            if variables.remove(name).is_some() {
                variables.extend(left.clone().map(|left| (name.clone(), left)));
            }
        }
        variables.retain(|name, _| !BUILD_DIRECTORIES.contains(&name.as_str()));
    }

    /// The same, for a command that inherits wade's variables.
    pub fn narrow_inherited(&self, command: &mut Command) {
        for (name, left) in &self.changes {
            match left {
                Some(left) => command.env(name, left),
                None => command.env_remove(name),
            };
        }
    }

    /// Whether a program with these `variables` could rest on another checkout's files or builds.
    pub fn would_change(&self, variables: &BTreeMap<String, OsString>) -> bool {
        self.shares_builds || self.changes.iter().any(|(name, _)| variables.contains_key(name))
    }

    /// The active environment, if it is left out.
    pub fn dropped_environment(&self) -> Option<&str> {
        let mut names = self.changes.iter().map(|(name, _)| name.as_str());
        names.find(|name| ACTIVE_ENVIRONMENTS.contains(name))
    }

    /// The variables that give the checkout at `root` a build directory of its own.
    pub fn private_builds(&self, root: &Path) -> Vec<(&'static str, String)> {
        let own = |name| (name, root.join("target").display().to_string());
        if self.shares_builds { BUILD_DIRECTORIES.map(own).into() } else { Vec::new() }
    }
}

/// Whether a Python environment imports from one of `checkouts`, as after `pip install -e`.
fn has_editable(environment: &Path, checkouts: &[PathBuf]) -> bool {
    let versions = files::entries(&environment.join("lib"));
    let installed = versions.iter().flat_map(|it| files::entries(&it.join("site-packages")));
    let is_pointer = |path: &PathBuf| {
        let name = files::name(path);
        name.ends_with(".pth") || name.ends_with(".egg-link") || name.contains("_editable_")
    };
    let mut texts = installed.filter(is_pointer).flat_map(fs::read_to_string);
    texts.any(|text| {
        let paths = text.split(['\n', '\r', '\'', '"']).filter(|word| word.starts_with('/'));
        let mut paths = paths.map(|path| files::real(Path::new(path)));
        paths.any(|path| checkouts.iter().any(|checkout| path.starts_with(checkout)))
    })
}

fn shares_builds() -> bool {
    let is_in_settings = |name| {
        let text = fs::read_to_string(files::directory("CARGO_HOME", "~/.cargo").join(name));
        let settings = text.unwrap_or_default().parse::<toml::Table>().unwrap_or_default();
        let build = settings.get("build");
        build.is_some_and(|build| build.get("target-dir").or(build.get("build-dir")).is_some())
    };
    BUILD_DIRECTORIES.iter().any(|name| env::var_os(name).is_some())
        || ["config.toml", "config"].into_iter().any(is_in_settings)
}
