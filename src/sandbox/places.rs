//! The places that every confined child may write.

use std::env;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use crate::files;

#[rustfmt::skip]
const DEVICES: &[&str] = &[
    "/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts",
];

pub const SHARED_TEMP: &[&str] = &["/tmp", "/var/tmp", "/dev/shm"];

/// What programs on macOS write whatever their variables say.
const IN_LIBRARY: &[&str] =
    &["~/Library/Caches", "~/Library/Logs", "~/Library/Developer/Xcode/DerivedData"];

/// Makes a directory that is to be granted, unless something is there.
pub fn prepare(path: &Path) {
    DirBuilder::new().recursive(true).mode(0o700).create(path).ok();
}

/// Where macOS keeps logins. A tool that refreshes one and cannot save it logs the user out.
pub fn keychain() -> Option<PathBuf> {
    cfg!(target_os = "macos").then(|| files::resolve(Path::new("/"), "~/Library/Keychains"))
}

/// Devices and temp directories.
pub fn usual() -> Vec<PathBuf> {
    let temp = files::real(&env::temp_dir());
    let mut places = Vec::from_iter(DEVICES.iter().chain(SHARED_TEMP).map(PathBuf::from));
    if cfg!(target_os = "macos") {
        places.extend(IN_LIBRARY.iter().map(PathBuf::from));
        places.extend(per_user_directories());
    }
    places.iter().map(|path| files::resolve(Path::new("/"), path)).chain([temp]).collect()
}

/// The user's temp and cache directories, which Apple's programs ask the system for.
#[cfg(target_os = "macos")]
fn per_user_directories() -> Vec<PathBuf> {
    let ask = |name| {
        let mut buffer = [0u8; libc::PATH_MAX as usize];
        // SAFETY: the call writes at most the length that it is given.
        unsafe { libc::confstr(name, buffer.as_mut_ptr().cast(), buffer.len()) };
        let path = std::ffi::CStr::from_bytes_until_nul(&buffer).ok()?.to_str().ok()?;
        (!path.is_empty()).then(|| PathBuf::from(path))
    };
    let names = [libc::_CS_DARWIN_USER_TEMP_DIR, libc::_CS_DARWIN_USER_CACHE_DIR];
    names.into_iter().filter_map(ask).collect()
}

#[cfg(not(target_os = "macos"))]
fn per_user_directories() -> Vec<PathBuf> {
    Vec::new()
}
