//! The `CARGO_HOME` that confined programs share.
//!
//! It is one path for agents and checks, since a build is warm only under the home that made it.
//! cargo never checks a crate that it has unpacked, so before each launch wade moves the new ones
//! out of reach and leaves links. One that was edited meanwhile is dropped, and unpacked again.

use std::collections::HashSet;
use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use rustix::fs::{CWD, RenameFlags, renameat_with};
use walkdir::WalkDir;

use super::{credentials, places};
use crate::files::{self, Changed};

const LOCKS: [&str; 2] = [".package-cache", ".package-cache-mutate"];

pub struct CargoHome {
    root: PathBuf,
    users: PathBuf,
    /// The lockfiles and directories that need no second look while they have these times.
    settled: Mutex<HashSet<(PathBuf, SystemTime)>>,
}

impl CargoHome {
    pub fn new(root: PathBuf) -> Self {
        Self { root, users: credentials::cargo_home(), settled: Mutex::default() }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Makes and returns what cargo has to write.
    pub fn writable(&self) -> Vec<PathBuf> {
        let downloads = ["registry", "git"].map(|name| self.root.join(name));
        downloads.iter().for_each(|path| places::prepare(path));
        let locks = LOCKS.map(|name| self.root.join(name));
        for lock in &locks {
            File::options().create(true).append(true).open(lock).ok();
        }
        symlink(self.users.join("bin"), self.root.join("bin")).ok();
        downloads.into_iter().chain(locks).collect()
    }

    /// Gets the home ready for a launch in `checkout`. What fails here costs only a download.
    pub fn prepare_for(&self, checkout: &Path) {
        let lockfile = checkout.join("Cargo.lock");
        if lockfile.is_file() && self.has_changed(&lockfile) {
            self.borrow(&fs::read_to_string(&lockfile).unwrap_or_default());
        }
        for registry in files::entries(&self.root.join("registry/src")) {
            if self.has_changed(&registry) && is_plain(&registry) {
                self.seal(&registry);
            }
        }
    }

    fn has_changed(&self, path: &Path) -> bool {
        let Ok(time) = path.metadata().and_then(|it| it.modified()) else { return false };
        self.settled.lock().expect("inserting does not panic").insert((path.to_owned(), time))
    }

    /// Lends what the user's cargo has of a lockfile's crates, which may have needed their login.
    fn borrow(&self, lockfile: &str) {
        for registry in files::entries(&self.users.join("registry/cache")) {
            let registry = files::name(&registry);
            let index = Path::new("registry/index").join(&registry);
            for (name, version) in packages(lockfile) {
                let archive = format!("registry/cache/{registry}/{name}-{version}.crate");
                if self.link(Path::new(&archive)) {
                    self.copy(&index.join("config.json"));
                    self.copy(&index.join(".cache").join(index_entry(name)));
                }
            }
        }
        if lockfile.contains("source = \"git+") {
            let below = |path: &str| files::entries(&self.users.join(path));
            let revisions = below("git/checkouts").into_iter().flat_map(|it| files::entries(&it));
            for path in below("git/db").into_iter().chain(revisions) {
                path.strip_prefix(&self.users).map(|path| self.link(path)).ok();
            }
        }
    }

    /// Links a path to the user's, and says whether the link is new.
    fn link(&self, path: &Path) -> bool {
        let (own, users) = (self.root.join(path), self.users.join(path));
        if own.exists() || !users.exists() || !make_parent(&own) {
            return false;
        }
        symlink(users, own).is_ok()
    }

    fn copy(&self, path: &Path) {
        let own = self.root.join(path);
        if let Ok(bytes) = fs::read(self.users.join(path))
            && make_parent(&own)
            && !own.is_symlink()
        {
            files::ensure(&own, &bytes).ok();
        }
    }

    fn seal(&self, registry: &Path) {
        let vault = self.root.join("sealed").join(files::name(registry));
        places::prepare(&vault);
        for entry in fs::read_dir(registry).into_iter().flatten().flatten() {
            let (unpacked, sealed) = (entry.path(), vault.join(entry.file_name()));
            if let Ok(target) = fs::read_link(&unpacked) {
                if target != sealed {
                    fs::remove_file(&unpacked).ok();
                }
                continue;
            }
            match is_as_unpacked(&unpacked) {
                // cargo is at work on it, so the next launch has to look again.
                None => {
                    let mut settled = self.settled.lock().expect("removing does not panic");
                    settled.retain(|(path, _)| path != registry);
                }
                // Exchanged in one step, since another task may be building with it.
                Some(true) if symlink(&sealed, &sealed).is_ok() => {
                    if renameat_with(CWD, &unpacked, CWD, &sealed, RenameFlags::EXCHANGE).is_err() {
                        fs::remove_file(&sealed).ok();
                    }
                }
                Some(_) => {
                    if !unpacked.is_symlink()
                        && fs::remove_dir_all(&unpacked).is_ok()
                        && sealed.is_dir()
                    {
                        symlink(&sealed, &unpacked).ok();
                    }
                }
            }
        }
    }
}

/// Whether no link leads `path` elsewhere. A confined program can plant one, and wade is not confined.
fn is_plain(path: &Path) -> bool {
    files::real(path) == path
}

fn make_parent(path: &Path) -> bool {
    path.parent().is_some_and(|parent| is_plain(parent) && files::make_dir(parent).is_ok())
}

/// Whether nothing changed after the file that cargo writes last. `None` if that is not there yet.
fn is_as_unpacked(directory: &Path) -> Option<bool> {
    let done = Changed::of(&directory.join(".cargo-ok").metadata().ok()?);
    let mut files = WalkDir::new(directory).into_iter().map(|entry| entry?.metadata());
    Some(files.all(|file| file.is_ok_and(|it| Changed::of(&it) <= done)))
}

/// The name and version of each package in a lockfile, which is the branch's and may say anything.
fn packages(lockfile: &str) -> impl Iterator<Item = (&str, &str)> {
    fn value<'a>(line: &'a str, key: &str) -> Option<&'a str> {
        let value = line.strip_prefix(key)?.strip_prefix(" = \"")?.strip_suffix('"')?;
        let is_word = value.starts_with(|c: char| c.is_ascii_alphanumeric())
            && value.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c));
        (is_word && !value.contains("..")).then_some(value)
    }
    let pairs = lockfile.lines().zip(lockfile.lines().skip(1));
    pairs.filter_map(|(name, version)| Some((value(name, "name")?, value(version, "version")?)))
}

/// Where an index keeps a crate, as "Registry Index" in the Cargo Book lays it out.
fn index_entry(name: &str) -> String {
    let name = name.to_lowercase();
    match name.len() {
        length @ (1 | 2) => format!("{length}/{name}"),
        3 => format!("3/{}/{name}", &name[..1]),
        _ => format!("{}/{}/{name}", &name[..2], &name[2..4]),
    }
}
