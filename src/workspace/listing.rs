//! The files of a tree, and those among them that say what a project depends on.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use wade_cache::Digest;

use crate::error::Result;
use crate::git::{Entry, Repo, TreeId};

/// The names of manifests, lockfiles and version pins, and the toolchain that each calls for.
#[rustfmt::skip]
const MANIFESTS: &[(&str, &[&str])] = &[
    ("rustc", &["Cargo.toml", "rust-toolchain", "rust-toolchain.toml"]),
    ("node", &["package.json", "pnpm-workspace.yaml", ".npmrc", ".yarnrc", ".yarnrc.yml", ".nvmrc", ".node-version"]),
    ("python3", &["pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "uv.toml", ".python-version", "environment.yml"]),
    ("go", &["go.mod", "go.work"]),
    ("java", &["pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts", "libs.versions.toml"]),
    ("ruby", &["Gemfile", ".ruby-version"]),
    ("php", &["composer.json"]),
    ("dotnet", &["global.json", "Directory.Packages.props"]),
    ("elixir", &["mix.exs"]),
    ("swift", &["Package.swift"]),
    ("deno", &["deno.json", "deno.jsonc"]),
    ("bun", &["bunfig.toml", "bun.lock", "bun.lockb"]),
    ("cc", &["meson.build", "configure.ac", "CMakeLists.txt"]),
    ("", &["go.sum", "Package.resolved", "Podfile", ".tool-versions", "mise.toml", ".mise.toml"]),
];

#[rustfmt::skip]
const ENDINGS: &[(&str, &[&str])] = &[
    ("", &[".lock", ".lockfile", "lock.json", "lock.yaml", ".lock.hcl", "shrinkwrap.json"]),
    ("ruby", &[".gemspec"]),
    ("dotnet", &[".csproj", ".fsproj"]),
];

/// For a manifest, a lockfile or a version pin: the toolchain that it calls for, which may be none.
pub fn toolchain_of(path: &Path) -> Option<&'static str> {
    let name = path.file_name()?.to_str()?;
    let is_requirements = name.ends_with(".txt")
        && (name.contains("requirements") || path.parent()?.ends_with("requirements"));
    if is_requirements {
        return Some("python3");
    }
    let by_name = MANIFESTS.iter().find(|(_, names)| names.contains(&name));
    let by_ending = || ENDINGS.iter().find(|(_, ends)| ends.iter().any(|end| name.ends_with(end)));
    by_name.or_else(by_ending).map(|(toolchain, _)| *toolchain)
}

/// By their exact names, since no reviewer is shown what they hold.
pub fn is_lockfile(path: &Path) -> bool {
    #[rustfmt::skip]
    const NAMES: &[&str] = &[
        "Cargo.lock", "package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "deno.lock",
        "uv.lock", "poetry.lock", "pdm.lock", "pixi.lock", "Pipfile.lock", "Gemfile.lock", "composer.lock", "go.sum",
        "flake.lock", "pubspec.lock", "Podfile.lock", "Package.resolved", "packages.lock.json", "gradle.lockfile",
    ];
    NAMES.iter().any(|name| path.ends_with(name))
}

pub struct Listing {
    pub tree: TreeId,
    /// In git's order.
    pub files: Vec<(PathBuf, Entry)>,
    manifests: Vec<usize>,
}

impl Listing {
    /// Listed once for all the checks that ask.
    pub fn of(repo: &Repo, tree: TreeId) -> Result<Rc<Self>> {
        thread_local!(static RECENT: RefCell<VecDeque<Rc<Listing>>> = RefCell::default());
        let known = RECENT.with_borrow(|recent| recent.iter().find(|it| it.tree == tree).cloned());
        if let Some(listing) = known {
            return Ok(listing);
        }
        let files = repo.files(tree)?;
        let manifests = (0..files.len()).filter(|&at| toolchain_of(&files[at].0).is_some());
        let listing = Rc::new(Self { tree, manifests: manifests.collect(), files });
        RECENT.with_borrow_mut(|recent| {
            recent.push_front(listing.clone());
            recent.truncate(4);
        });
        Ok(listing)
    }

    pub fn manifests(&self) -> impl Iterator<Item = &Path> {
        self.manifests.iter().map(|&at| self.files[at].0.as_path())
    }

    pub fn digest_of_manifests(&self) -> Digest {
        self.digest(self.manifests.iter().copied())
    }

    /// The digest of the files at these positions.
    pub fn digest(&self, positions: impl IntoIterator<Item = usize>) -> Digest {
        let files = positions.into_iter().map(|at| &self.files[at]);
        Entry::digest(files.map(|(path, entry)| (path.as_path(), Some(*entry))))
    }

    pub fn positions(&self, is_wanted: impl Fn(&Path) -> bool) -> Vec<usize> {
        (0..self.files.len()).filter(|&at| is_wanted(&self.files[at].0)).collect()
    }

    /// The directories that are kept from commit to commit: `more`, and cargo's, which knows when
    /// what it holds is stale.
    pub fn build_directories(&self, more: &[PathBuf]) -> Vec<PathBuf> {
        let crates = self.manifests().filter(|path| path.ends_with("Cargo.toml"));
        let mut directories: Vec<_> = crates.map(|path| path.with_file_name("target")).collect();
        if !directories.is_empty() {
            directories.push("target".into());
        }
        let plain = |path: &PathBuf| path.strip_prefix(".").unwrap_or(path).components().collect();
        directories.extend(more.iter().map(plain));
        directories.sort();
        directories.dedup();
        directories
    }
}
