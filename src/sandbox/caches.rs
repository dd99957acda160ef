//! The caches of confined programs.
//!
//! Most tools trust whatever is in their cache, so a write there would be code in the user's next
//! build. Confined programs therefore share caches of their own. Only npm and pnpm, which check
//! what they take out against a hash, go on using the user's.

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use super::cargo_home::CargoHome;
use super::credentials::{self, Reader, Settings};
use super::redaction::redacted;
use super::{Boundary, places};
use crate::error::Result;
use crate::files;

/// A variable that moves a cache, the cache's usual place, and its place below wade's own.
#[rustfmt::skip]
const MOVED: &[(&str, &str, &str)] = &[
    ("XDG_CACHE_HOME", "~/.cache", "cache"),
    ("PIP_CACHE_DIR", "~/.cache/pip", "cache/pip"),
    ("UV_CACHE_DIR", "~/.cache/uv", "cache/uv"),
    ("GOCACHE", "~/.cache/go-build", "cache/go-build"),
    ("GOPATH", "~/go", "cache/go"),
    ("GOMODCACHE", "~/go/pkg/mod", "cache/go/pkg/mod"),
    ("YARN_GLOBAL_FOLDER", "~/.yarn/berry", "cache/yarn-berry"),
    ("BUN_INSTALL_CACHE_DIR", "~/.bun/install/cache", "cache/bun"),
    ("npm_config_logs_dir", "~/.npm/_logs", "cache/npm-logs"),
    ("GRADLE_USER_HOME", "~/.gradle", "gradle"),
    ("MAVEN_USER_HOME", "~/.m2", "maven/.m2"),
];

/// Entries of the user's cache that hold installed programs or models, which are lent read-only.
#[rustfmt::skip]
const LENT: &[&str] = &[
    "ms-playwright", "Cypress", "puppeteer", "electron", "prisma", "node", "node-gyp", "pypoetry", "pre-commit",
    "bazelisk", "huggingface", "torch",
];

/// The boundary adds to this variable, where it replaces the others.
pub const MAVEN_OPTIONS: &str = "MAVEN_OPTS";

/// How far the repository is trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    Usual,
    /// `--safe`: it gets caches of its own, and reads little of the home.
    None,
}

pub struct Caches<'a> {
    /// wade's own, which only wade may write.
    pub root: &'a Path,
    pub trust: Trust,
    /// The user's settings, and what of them a confined program may not read.
    pub settings: &'a [Settings],
    pub is_hidden: &'a dyn Fn(&Path) -> bool,
    /// Where the checkouts are.
    pub worktrees: &'a Path,
}

impl Caches<'_> {
    /// Adds the caches to `boundary`. One of the user's that it grants already stays in use.
    pub fn add_to(&self, boundary: &mut Boundary) -> Result<()> {
        let is_granted = |variable, usual| boundary.grants(&files::directory(variable, usual));
        let moved = MOVED.iter().filter(|(variable, usual, _)| !is_granted(variable, usual));
        let mut variables: Vec<(&str, OsString)> =
            moved.map(|(variable, _, own)| (*variable, self.root.join(own).into())).collect();
        let mut writable = ["cache", "gradle", "maven"].map(|own| self.root.join(own)).to_vec();

        if !is_granted("MAVEN_USER_HOME", "~/.m2") {
            let home = self.root.join("maven");
            variables.push((MAVEN_OPTIONS, format!("-Duser.home={}", home.display()).into()));
        }
        let gradle = files::directory("GRADLE_USER_HOME", "~/.gradle").join("caches");
        if self.trust == Trust::Usual && gradle.join("modules-2").exists() {
            variables.push(("GRADLE_RO_DEP_CACHE", gradle.into()));
        }
        self.add_javascript(&mut writable, &mut variables);
        writable.iter().for_each(|path| places::prepare(path));
        self.lend(boundary);
        self.copy_settings()?;

        if !boundary.grants(&credentials::cargo_home()) {
            let cargo = CargoHome::new(self.root.join(self.cargo_name()));
            writable.extend(cargo.writable());
            variables.push(("CARGO_HOME", cargo.root().into()));
            boundary.cargo = Some(Arc::new(cargo));
        }
        boundary.writable.extend(writable);
        boundary.variables.extend(variables);
        Ok(())
    }

    fn add_javascript(&self, writable: &mut Vec<PathBuf>, variables: &mut Vec<(&str, OsString)>) {
        if env::var_os("YARN_CACHE_FOLDER").is_some() || cfg!(target_os = "macos") {
            variables.push(("YARN_CACHE_FOLDER", self.root.join("cache/yarn").into()));
        }
        // `_npx` holds programs, so npm gets a folder of its own with a link to the downloads.
        let own = self.root.join("cache/npm");
        variables
            .extend(["npm_config_cache", "NPM_CONFIG_CACHE"].map(|it| (it, own.clone().into())));
        if self.trust == Trust::Usual && which::which("npm").is_ok() {
            let downloads = self.npm_setting("cache", "~/.npm".into()).join("_cacache");
            places::prepare(&own);
            places::prepare(&downloads);
            if files::real(&own) == own && downloads.is_dir() {
                symlink(&downloads, own.join("_cacache")).ok();
            }
            writable.push(downloads);
        }
        if which::which("pnpm").is_ok() {
            let store = match self.trust {
                Trust::Usual => self.npm_setting("store-dir", usual_pnpm_home().join("store")),
                Trust::None => self.root.join("cache/pnpm-store"),
            };
            // Unless told, a pnpm that cannot write beside its store makes another in the checkout.
            let names = ["npm_config_store_dir", "pnpm_config_store_dir"];
            variables.extend(names.map(|name| (name, store.clone().into())));
            writable.push(store);
        }
    }

    /// A directory that the user has chosen for npm or pnpm, or else `usual`.
    fn npm_setting(&self, key: &str, usual: PathBuf) -> PathBuf {
        let variable = format!("npm_config_{}", key.replace('-', "_"));
        let from_variable = env::var(&variable).or_else(|_| env::var(variable.to_uppercase())).ok();
        let is_npm_s =
            |file: &&Settings| file.path.ends_with(".npmrc") || file.path.ends_with("rc");
        let lines = self.settings.iter().filter(is_npm_s).flat_map(|file| file.text.lines());
        let mut pairs = lines.filter_map(|line| line.split_once('='));
        let from_file = pairs.find(|(name, _)| name.trim() == key).map(|(_, value)| value.trim());
        let chosen = from_variable.as_deref().or(from_file).map(PathBuf::from);
        let is_usable = |path: &PathBuf| path.is_absolute() || path.starts_with("~");
        files::resolve(Path::new("/"), chosen.filter(is_usable).unwrap_or(usual))
    }

    /// Links entries of the user's cache into wade's: the lent ones, and those that are granted.
    fn lend(&self, boundary: &Boundary) {
        if self.trust == Trust::None {
            return;
        }
        let users = files::directory("XDG_CACHE_HOME", "~/.cache");
        let granted =
            boundary.writable.iter().filter(|path| path.parent() == Some(&users)).cloned();
        for entry in LENT.iter().map(|name| users.join(name)).chain(granted) {
            if entry.exists() {
                symlink(&entry, self.root.join("cache").join(files::name(&entry))).ok();
            }
        }
    }

    /// cargo also reads the settings above a checkout, and would join the lists of a second copy.
    fn cargo_name(&self) -> &'static str {
        let users = credentials::cargo_home();
        let is_above = users.ends_with(".cargo")
            && users.parent().is_some_and(|parent| self.worktrees.starts_with(parent));
        if is_above { "cargo-below-home" } else { "cargo" }
    }

    /// Every project shares these copies, so none may hold a secret.
    fn copy_settings(&self) -> Result<()> {
        for own in credentials::HOME_COPIES {
            let copy = self.root.join(own);
            // A confined program may have put a link in the way, and wade is not confined.
            let Some(directory) = copy.parent().filter(|it| files::real(it) == *it) else {
                continue;
            };
            match self.settings.iter().find(|file| file.reader == Reader::Home(own)) {
                None => drop(fs::remove_file(&copy)),
                Some(file) if !(self.is_hidden)(&file.path) && file.holds_secret() => {
                    if files::real(&copy) != file.path {
                        files::make_dir(directory)?;
                        fs::remove_file(&copy).ok();
                        symlink(&file.path, &copy).ok();
                    }
                }
                Some(file) => {
                    if copy.is_symlink() {
                        fs::remove_file(&copy).ok();
                    }
                    files::ensure(&copy, redacted(&file.text).as_bytes())?;
                }
            }
        }
        Ok(())
    }
}

fn usual_pnpm_home() -> PathBuf {
    let data = if cfg!(target_os = "macos") { "~/Library" } else { "~/.local/share" };
    let usual = files::directory("XDG_DATA_HOME", data).join("pnpm");
    files::directory("PNPM_HOME", &usual.to_string_lossy())
}
