//! The rules for files on Linux: one layer of Landlock for writes, and one for reads.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use rustix::fs::{CWD, Mode, OFlags, openat};

use super::call::checked;
use crate::sandbox::reads::Rule;

/// The kernel's version of Landlock, or less than one if it has none.
pub fn abi() -> i64 {
    const VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, VERSION) }
}

/// What a layer for writes closes besides, where the kernel can.
#[derive(Clone, Copy, Default)]
pub struct Closed {
    pub signals: bool,
    /// Unix sockets that were made outside. Only datagrams depend on this.
    pub sockets: bool,
}

/// A layer under which only `writable` can be written. Paths that do not exist are skipped.
pub fn writes(writable: &[PathBuf], closed: Closed) -> io::Result<OwnedFd> {
    supported(write_layer(writable, closed))
}

/// A layer under which what `rules` hide cannot be read.
pub fn reads(rules: Vec<(PathBuf, Rule)>) -> io::Result<Arc<OwnedFd>> {
    // A layer has hundreds of rules, and a run asks for the same few thousands of times.
    const KEPT: usize = 16;
    static RECENT: Mutex<Vec<ReadLayer>> = Mutex::new(Vec::new());
    let mut recent = RECENT.lock().expect("building a layer does not panic");
    let known = recent.iter().position(|layer| layer.rules == rules).map(|at| recent.remove(at));
    let layer = match known.filter(ReadLayer::is_current) {
        Some(layer) => layer,
        None => ReadLayer::build(rules)?,
    };
    let ruleset = layer.ruleset.clone();
    recent.insert(0, layer);
    recent.truncate(KEPT);
    Ok(ruleset)
}

/// Puts the calling thread, which can gain no privileges, under `layer`.
pub fn enter(layer: &OwnedFd) -> io::Result<()> {
    // SAFETY: the call takes no pointer. The crate's `restrict_self` would use the layer up.
    checked(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, layer.as_raw_fd(), 0) })?;
    Ok(())
}

fn supported(layer: Result<RulesetCreated, RulesetError>) -> io::Result<OwnedFd> {
    let ruleset = layer.ok().and_then(Option::<OwnedFd>::from);
    ruleset.ok_or_else(|| {
        io::Error::other("this kernel has no Landlock of ABI 2 (Linux 5.19) or later")
    })
}

fn write_layer(writable: &[PathBuf], closed: Closed) -> Result<RulesetCreated, RulesetError> {
    // ABI 2 brings `Refer`, without which no file can be renamed across directories. ABI 3 adds
    // truncation, which is restricted where the kernel can.
    let writes = AccessFs::from_write(ABI::V3);
    let mut layer = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(ABI::V2))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(writes)?;
    if closed.signals {
        layer = layer.scope(Scope::Signal)?;
    }
    if closed.sockets {
        layer = layer.scope(Scope::AbstractUnixSocket)?.handle_access(AccessFs::ResolveUnix)?;
    }
    layer.create()?.add_rules(path_beneath_rules(writable, writes))
}

/// Landlock can only grant, so this grants everything beside the way to each hidden path.
struct ReadLayer {
    rules: Vec<(PathBuf, Rule)>,
    ruleset: Arc<OwnedFd>,
    /// The directories on those ways. A grant holds an inode, so it misses what they gain later.
    walked: Vec<PathBuf>,
    built: SystemTime,
}

impl ReadLayer {
    fn build(rules: Vec<(PathBuf, Rule)>) -> io::Result<Self> {
        let built = SystemTime::now();
        let ruleset = supported(read_layer())?;
        let walked = grant_all_but_hidden(&ruleset, &rules)?;
        Ok(Self { rules, ruleset: Arc::new(ruleset), walked, built })
    }

    fn is_current(&self) -> bool {
        // File times lag the clock by up to a tick.
        let settled = self.built - Duration::from_millis(20);
        let changed = |directory: &PathBuf| directory.metadata().and_then(|it| it.modified());
        self.walked.iter().all(|directory| changed(directory).is_ok_and(|time| time < settled))
    }
}

fn read_layer() -> Result<RulesetCreated, RulesetError> {
    // A layer that does not grant `Refer` forbids every rename across directories. With it, only
    // those fail that would make a hidden file readable.
    Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::ReadFile | AccessFs::Refer)?
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::Refer))
}

/// Grants the largest places that hold nothing hidden, and returns the directories that it split.
fn grant_all_but_hidden(ruleset: &OwnedFd, rules: &[(PathBuf, Rule)]) -> io::Result<Vec<PathBuf>> {
    let paths = |wanted| rules.iter().filter(move |(_, rule)| *rule == wanted).map(|it| &it.0);
    let hidden: HashSet<_> = paths(Rule::Hide).map(|path| path.as_os_str()).collect();
    let ways: HashSet<_> =
        paths(Rule::Hide).flat_map(|path| path.ancestors()).map(Path::as_os_str).collect();
    let mut pending: Vec<PathBuf> = paths(Rule::Show).cloned().chain(["/".into()]).collect();
    let mut walked = Vec::new();
    while let Some(path) = pending.pop() {
        if hidden.contains(path.as_os_str()) {
            continue;
        }
        if !ways.contains(path.as_os_str()) {
            grant_reading(ruleset, CWD, path.as_os_str())?;
            continue;
        }
        walked.push(path.clone());
        let Ok(directory) = open(CWD, path.as_os_str()) else { continue };
        let entries = fs::read_dir(&path).into_iter().flatten().flatten();
        // What a link leads to is granted where it is, or is hidden.
        for entry in entries.filter(|it| it.file_type().is_ok_and(|kind| !kind.is_symlink())) {
            if ways.contains(entry.path().as_os_str()) {
                pending.push(entry.path());
            } else {
                grant_reading(ruleset, directory.as_fd(), &entry.file_name())?;
            }
        }
    }
    Ok(walked)
}

fn open(directory: BorrowedFd<'_>, name: &OsStr) -> rustix::io::Result<OwnedFd> {
    openat(directory, name, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())
}

/// The crate would first ask for each place's type, on which this right does not depend.
fn grant_reading(ruleset: &OwnedFd, directory: BorrowedFd<'_>, name: &OsStr) -> io::Result<()> {
    const PATH_BENEATH: u32 = 1;
    #[repr(C, packed)]
    struct PathBeneath {
        access: u64,
        place: RawFd,
    }
    let Ok(place) = open(directory, name) else { return Ok(()) };
    let rule = PathBeneath { access: AccessFs::ReadFile as u64, place: place.as_raw_fd() };
    let (call, ruleset) = (libc::SYS_landlock_add_rule, ruleset.as_raw_fd());
    // SAFETY: the call only reads `rule`, which is laid out as `landlock_path_beneath_attr`.
    checked(unsafe { libc::syscall(call, ruleset, PATH_BENEATH, &raw const rule, 0) }).map(drop)
}
