//! The boundary on Linux.

use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::PathBuf;

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
    path_beneath_rules,
};

use crate::process::Launch;

/// Makes `launch` start unable to write outside `writable`. Paths that do not exist are skipped.
pub fn restrict(launch: &mut Launch, writable: &[PathBuf]) -> io::Result<()> {
    let unavailable =
        || io::Error::other("this kernel has no Landlock of ABI 2 (Linux 5.19) or later");
    let ruleset = ruleset(writable).ok().flatten().ok_or_else(unavailable)?;
    // SAFETY: between fork and exec the closure only makes two system calls. The crate's own
    // `restrict_self` is not documented as safe there.
    unsafe {
        launch.restrict(move || {
            let failed = libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0
                || libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) != 0;
            if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
        });
    }
    Ok(())
}

fn ruleset(writable: &[PathBuf]) -> Result<Option<OwnedFd>, RulesetError> {
    // ABI 2 brings `Refer`, without which no file can be renamed across directories. ABI 3 adds
    // truncation, which is restricted where the kernel can.
    let writes = AccessFs::from_write(ABI::V3);
    let ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_write(ABI::V2))?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(writes)?
        .create()?
        .add_rules(path_beneath_rules(writable, writes))?;
    Ok(ruleset.into())
}
