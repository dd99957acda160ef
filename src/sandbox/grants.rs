//! What every confined child may read, write and reach, whichever worktree it works in.

use std::env;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use tempfile::TempDir;
use wade_cache::Digest;

use super::caches::{Caches, Trust};
use super::credentials::{self, Settings};
use super::reads::Reads;
use super::{Boundary, Confinement, Network, places, platform};
use crate::error::{Context, Result};
use crate::files;

/// What stays readable of the home under `--safe`, besides the installations that `PATH` leads to.
#[rustfmt::skip]
const TOOLCHAINS: &[(&str, &str)] = &[
    ("RUSTUP_HOME", "~/.rustup"), ("CARGO_HOME", "~/.cargo"), ("NVM_DIR", "~/.nvm"), ("VOLTA_HOME", "~/.volta"),
    ("PYENV_ROOT", "~/.pyenv"), ("RBENV_ROOT", "~/.rbenv"), ("ASDF_DATA_DIR", "~/.asdf"), ("SDKMAN_DIR", "~/.sdkman"),
    ("MISE_DATA_DIR", "~/.local/share/mise"), ("MISE_CONFIG_DIR", "~/.config/mise"), ("FNM_DIR", "~/.local/share/fnm"),
    ("UV_PYTHON_INSTALL_DIR", "~/.local/share/uv/python"), ("UV_TOOL_DIR", "~/.local/share/uv/tools"),
    ("PIPX_HOME", "~/.local/share/pipx"), ("", "~/.local/lib"), ("", "~/.tool-versions"), ("", "~/.config/git"),
];

/// What a run's boundaries are made from.
pub struct Grants {
    pub trust: Trust,
    /// The main checkout and the git directory.
    pub repository: [PathBuf; 2],
    pub worktrees: PathBuf,
    /// Secrets besides the usual ones: wade's signing key and the AI tools' logins.
    pub hidden: Vec<PathBuf>,
    /// What the user asked for.
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    pub pass_env: Vec<String>,
    pub network: Network,
}

impl Grants {
    /// The common part of the run's confinements, and a directory that has to last as long.
    pub fn confinement(self) -> Result<(Confinement, TempDir)> {
        let scratch = TempDir::with_prefix("wade-").could_not("create a temp directory")?;
        let own_temp = files::real(scratch.path());
        let settings = Settings::all();
        let root = self.cache_root().unwrap_or_else(|| own_temp.join("caches"));
        self.writable.iter().for_each(|path| places::prepare(path));
        let mut reads = self.reads(&settings, &root);
        reads.show([own_temp.clone()]);
        platform::prepare(&reads);

        let mut boundary = Boundary { writable: self.writable.clone(), ..Boundary::default() };
        let is_hidden = |path: &Path| reads.hides(path);
        boundary.variables = credentials::copies(&settings, is_hidden, &root.join("settings"))?;
        let (trust, worktrees) = (self.trust, &self.worktrees);
        Caches { root: &root, trust, settings: &settings, is_hidden: &is_hidden, worktrees }
            .add_to(&mut boundary)?;

        // A usual grant that would cover one of these is left out.
        let protected = || self.repository.iter().chain(&self.hidden).chain([&self.worktrees]);
        let is_safe = |grant: &PathBuf| !protected().any(|path| path.starts_with(grant));
        boundary.writable.extend(places::usual().into_iter().filter(is_safe));
        boundary.writable.push(own_temp.clone());
        // Seatbelt tells a child's sockets from other programs' only by where they are.
        let needs_own_temp = !is_safe(&files::real(&env::temp_dir())) || cfg!(target_os = "macos");

        boundary.passed = self.pass_env;
        boundary.network = self.network;
        let confinement = Confinement {
            boundary: Some(boundary),
            reads,
            copies_installs: true,
            temp: needs_own_temp.then_some(own_temp),
            ..Confinement::default()
        };
        Ok((confinement, scratch))
    }

    /// Where the caches of confined programs are. `None` if the user's cache cannot be written.
    fn cache_root(&self) -> Option<PathBuf> {
        let name = match self.trust {
            Trust::Usual => "sandbox".to_owned(),
            Trust::None => {
                let [_, git_dir] = &self.repository;
                format!("safe-{:.16}", Digest::of(git_dir.as_os_str().as_encoded_bytes()))
            }
        };
        let root = files::directory("XDG_CACHE_HOME", "~/.cache").join("wade").join(name);
        places::prepare(&root);
        access(&root, Access::WRITE_OK).is_ok().then(|| files::real(&root))
    }

    fn reads(&self, settings: &[Settings], cache_root: &Path) -> Reads {
        let mut reads = Reads::default();
        reads.hide(credentials::places().into_iter().chain(self.hidden.clone()));
        reads.hide(settings.iter().filter(|it| it.holds_secret()).map(|it| it.path.clone()));
        let home = files::resolve(Path::new("/"), "~");
        if self.trust == Trust::None && home != Path::new("/") {
            let toolchains = TOOLCHAINS.iter().map(|(name, usual)| files::directory(name, usual));
            let plain = settings.iter().map(|it| it.path.clone());
            let wanted = toolchains.chain(plain).chain(installations(&home));
            let shown: Vec<_> = wanted.filter(|path| !reads.hides(path)).collect();
            reads.hide([home]);
            reads.show(shown.into_iter().chain([self.worktrees.clone()]));
            reads.show(self.repository.clone());
        }
        // The repository, wade and its caches have to work wherever they are.
        reads.show(files::program().into_iter().chain([cache_root.to_owned()]));
        reads.show(self.readable.iter().chain(&self.writable).cloned());
        reads
    }
}

/// The directories of `PATH` that are in the home, each with the libraries beside it.
fn installations(home: &Path) -> Vec<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let directories = env::split_paths(&path).map(|directory| files::real(&directory));
    let beside =
        |bin: PathBuf| ["lib", "libexec"].map(|it| bin.with_file_name(it)).into_iter().chain([bin]);
    directories.filter(|it| it.starts_with(home) && it != home).flat_map(beside).collect()
}
