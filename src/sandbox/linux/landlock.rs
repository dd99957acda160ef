//! The rules for files on Linux: one layer of Landlock for writes, and one for reads.

use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use rustix::fs::{Mode, OFlags};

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
pub fn writes(writable: &[PathBuf], closed: Closed) -> io::Result<Arc<OwnedFd>> {
    supported(write_layer(writable, closed)).map(Arc::new)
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
        let (granted, walked) = walk(&rules);
        let ruleset = Arc::new(supported(read_layer(&granted))?);
        Ok(Self { rules, ruleset, walked, built })
    }

    fn is_current(&self) -> bool {
        // File times lag the clock by up to a tick.
        let settled = self.built - Duration::from_millis(20);
        let changed = |directory: &PathBuf| directory.metadata().and_then(|it| it.modified());
        self.walked.iter().all(|directory| changed(directory).is_ok_and(|time| time < settled))
    }
}

/// The largest places that hold nothing hidden, and the directories that were split to find them.
fn walk(rules: &[(PathBuf, Rule)]) -> (Vec<PathBuf>, Vec<PathBuf>) {
    let paths = |wanted| rules.iter().filter(move |(_, rule)| *rule == wanted).map(|it| &it.0);
    let mut pending: Vec<PathBuf> = paths(Rule::Show).cloned().collect();
    pending.push("/".into());
    let (mut granted, mut walked) = (Vec::new(), Vec::new());
    while let Some(path) = pending.pop() {
        match paths(Rule::Hide).find(|hidden| starts_with(hidden, &path)) {
            None => granted.push(path),
            Some(hidden) if *hidden == path => {}
            Some(_) => {
                let entries = fs::read_dir(&path).into_iter().flatten().flatten();
                // What a link leads to is granted where it is, or is hidden.
                let own = entries.filter(|it| it.file_type().is_ok_and(|kind| !kind.is_symlink()));
                pending.extend(own.map(|entry| entry.path()));
                walked.push(path);
            }
        }
    }
    (granted, walked)
}

/// As [`Path::starts_with`], which is slow to say no.
fn starts_with(path: &Path, base: &Path) -> bool {
    let [whole, start] = [path, base].map(|it| it.as_os_str().as_encoded_bytes());
    whole.starts_with(start) && path.starts_with(base)
}

fn read_layer(granted: &[PathBuf]) -> Result<RulesetCreated, RulesetError> {
    // A layer that does not grant `Refer` forbids every rename across directories. With it, only
    // those fail that would make a hidden file readable.
    let layer = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::ReadFile | AccessFs::Refer)?
        .create()?
        .add_rules(path_beneath_rules(["/"], AccessFs::Refer))?;
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let opened =
        granted.iter().filter_map(|path| rustix::fs::open(path, flags, Mode::empty()).ok());
    layer.add_rules(opened.map(|place| Ok(PathBeneath::new(place, AccessFs::ReadFile))))
}
