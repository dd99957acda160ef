//! Seeing which files a child is refused. Landlock still does the refusing.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use libc::c_long;

use super::caller::Caller;
use crate::files;
use crate::sandbox::reads::Reads;
use crate::sandbox::{Boundary, Refusal};

/// A system call that names a file.
pub struct Call {
    pub number: c_long,
    /// The argument with the directory at which a relative path starts, if it has one.
    directory: Option<usize>,
    path: usize,
    does: Does,
}

#[derive(Clone, Copy)]
enum Does {
    /// The next argument has the flags.
    Open,
    Run,
    Create,
    Remove,
    Replace,
}

/// A call whose path follows a directory.
const fn at(number: c_long, path: usize, does: Does) -> Call {
    Call { number, directory: Some(path - 1), path, does }
}

const fn plain(number: c_long, path: usize, does: Does) -> Call {
    Call { number, directory: None, path, does }
}

pub const CALLS: &[Call] = &[
    at(libc::SYS_openat, 1, Does::Open),
    plain(libc::SYS_execve, 0, Does::Run),
    at(libc::SYS_mkdirat, 1, Does::Create),
    at(libc::SYS_symlinkat, 2, Does::Create),
    at(libc::SYS_linkat, 3, Does::Create),
    at(libc::SYS_unlinkat, 1, Does::Remove),
    at(libc::SYS_renameat2, 3, Does::Replace),
    #[cfg(target_arch = "x86_64")]
    at(libc::SYS_renameat, 3, Does::Replace),
    #[cfg(target_arch = "x86_64")]
    plain(libc::SYS_open, 0, Does::Open),
    #[cfg(target_arch = "x86_64")]
    plain(libc::SYS_creat, 0, Does::Replace),
    #[cfg(target_arch = "x86_64")]
    plain(libc::SYS_mkdir, 0, Does::Create),
    #[cfg(target_arch = "x86_64")]
    plain(libc::SYS_symlink, 1, Does::Create),
    #[cfg(target_arch = "x86_64")]
    plain(libc::SYS_unlink, 0, Does::Remove),
    #[cfg(target_arch = "x86_64")]
    plain(libc::SYS_rmdir, 0, Does::Remove),
    #[cfg(target_arch = "x86_64")]
    plain(libc::SYS_rename, 1, Does::Replace),
];

/// The refusal that the call of `caller` is about to meet.
pub fn refusal(caller: &Caller, boundary: &Boundary, reads: &Reads) -> Option<Refusal> {
    let call = CALLS.iter().find(|call| call.number == caller.number())?;
    let directory = call.directory.map_or(libc::AT_FDCWD, |argument| caller.integer(argument));
    let mut buffer = [0; libc::PATH_MAX as usize];
    let named = caller.locate(directory, caller.read(call.path, &mut buffer).ok()?);
    // Where these lead depends on who asks.
    if named.starts_with("/dev/fd") || named.to_string_lossy().starts_with("/dev/std") {
        return None;
    }
    let path = match call.does {
        Does::Open | Does::Run => files::real(&named),
        _ => files::real(named.parent()?).join(named.file_name()?),
    };
    let (flags, exists) = (caller.integer(call.path + 1), path.symlink_metadata().is_ok());
    match call.does {
        Does::Open if path.starts_with("/proc") && maps_users(&path) => Some(Refusal::Privileges),
        _ if path.starts_with("/proc") => None,
        Does::Run if path.metadata().is_ok_and(|it| it.mode() & libc::S_ISUID != 0) => {
            Some(Refusal::Privileges)
        }
        Does::Open if !exists && flags & libc::O_CREAT == 0 => None,
        Does::Open if flags & (libc::O_ACCMODE | libc::O_CREAT) != libc::O_RDONLY => {
            boundary.refuses_write(&path)
        }
        Does::Open | Does::Run => reads.refuses(&path),
        Does::Create if exists => None,
        Does::Remove if !exists => None,
        Does::Create | Does::Remove | Does::Replace => boundary.refuses_write(&path),
    }
}

/// Whether this is a file through which a new user namespace is set up.
fn maps_users(path: &Path) -> bool {
    ["uid_map", "gid_map", "setgroups"].iter().any(|name| path.ends_with(name))
}
