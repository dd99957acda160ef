//! What every confined child may write, whichever worktree it works in.

use std::env;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::Boundary;
use crate::error::{Context, Result};
use crate::files;

const DEVICES: &[&str] = &[
    "/dev/null",
    "/dev/zero",
    "/dev/full",
    "/dev/random",
    "/dev/urandom",
    "/dev/tty",
    "/dev/ptmx",
    "/dev/pts",
];

const SHARED_TEMP: &[&str] = &["/tmp", "/var/tmp", "/dev/shm"];

/// Toolchain caches: the program that uses one, the variable that moves it, and its default place.
const CACHES: &[(&str, &str, &str)] = &[
    ("sh", "XDG_CACHE_HOME", "~/.cache"),
    ("cargo", "CARGO_HOME", "~/.cargo"),
    ("cargo", "CARGO_TARGET_DIR", ""),
    ("rustup", "RUSTUP_HOME", "~/.rustup"),
    ("npm", "npm_config_cache", "~/.npm"),
    ("npm", "NPM_CONFIG_CACHE", ""),
    ("pnpm", "PNPM_HOME", "~/.local/share/pnpm"),
    ("pnpm", "", "~/.local/state/pnpm"),
    ("", "", "~/.pnpm-store"),
    ("", "", "~/Library/pnpm"),
    ("yarn", "YARN_CACHE_FOLDER", ""),
    ("yarn", "", "~/.yarn"),
    ("bun", "", "~/.bun/install"),
    ("pip", "PIP_CACHE_DIR", ""),
    ("uv", "UV_CACHE_DIR", ""),
    ("uv", "", "~/.local/share/uv"),
    ("go", "GOMODCACHE", "~/go/pkg"),
    ("go", "GOPATH", ""),
    ("go", "GOCACHE", ""),
    ("java", "GRADLE_USER_HOME", "~/.gradle"),
    ("java", "", "~/.m2"),
    ("docker", "BUILDX_CONFIG", "~/.docker/buildx"),
    ("", "", "~/Library/Caches"),
];

/// The common part of a run's boundaries.
pub struct Grants {
    pub boundary: Boundary,
    /// Stands in for the temp directory where that one holds the repository.
    private_temp: Option<TempDir>,
}

impl Grants {
    /// The usual grants and `extra`, which the user asked for.
    ///
    /// A usual grant that would cover something `protected` is left out.
    pub fn new(protected: &[PathBuf], extra: &[PathBuf]) -> Result<Self> {
        let safe = |grant: &PathBuf| !protected.iter().any(|path| path.starts_with(grant));
        let temp = files::real(&env::temp_dir());
        let private_temp = (!safe(&temp)).then(|| TempDir::with_prefix_in("wade-", &temp));
        let private_temp = private_temp.transpose().could_not("create a temp directory")?;

        let fixed = DEVICES.iter().chain(SHARED_TEMP).map(|path| files::real(Path::new(path)));
        let caches = CACHES.iter().filter_map(|&(program, variable, default)| {
            let moved = env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute());
            let path = moved.or((!default.is_empty()).then(|| default.into()))?;
            Some((program, files::resolve(Path::new("/"), path)))
        });
        let caches = caches.map(|(program, path)| {
            // A confined program could not make its own cache, and only what exists can be granted.
            if !path.exists() && !program.is_empty() && which::which(program).is_ok() {
                Self::prepare(&path);
            }
            path
        });
        // macOS keeps each user's caches, which the keychain and compilers need, beside their temp.
        let beside_temp = (temp.starts_with("/private/var/folders") && temp.ends_with("T"))
            .then(|| temp.with_file_name("C"));
        let usual = fixed.chain(caches).chain(beside_temp).chain([temp]).filter(safe);
        extra.iter().for_each(|path| Self::prepare(path));
        let own =
            private_temp.iter().map(|temp| temp.path().to_owned()).chain(extra.iter().cloned());
        Ok(Self { boundary: Boundary::default().with(usual.chain(own)), private_temp })
    }

    /// Makes a directory that is to be granted, unless something is there.
    pub fn prepare(path: &Path) {
        DirBuilder::new().recursive(true).mode(0o700).create(path).ok();
    }

    /// Where macOS keeps logins. A tool that refreshes one and cannot save it logs the user out.
    pub fn keychain() -> Option<PathBuf> {
        cfg!(target_os = "macos").then(|| files::resolve(Path::new("/"), "~/Library/Keychains"))
    }

    pub fn private_temp(&self) -> Option<&Path> {
        self.private_temp.as_ref().map(TempDir::path)
    }
}
