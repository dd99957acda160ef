//! What a confined child may write and reach.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{Access, access};

use super::cargo_home::CargoHome;
use super::{Network, Refusal};

/// The places that a confined child may write, and what it may reach.
#[derive(Clone, Default)]
pub struct Boundary {
    pub(super) writable: Vec<PathBuf>,
    pub(super) network: Network,
    /// Globs for the secret variables that it gets.
    pub(super) passed: Vec<String>,
    /// Variables that lead its tools to the caches and settings that are meant for it.
    pub(super) variables: Vec<(&'static str, OsString)>,
    pub(super) cargo: Option<Arc<CargoHome>>,
}

impl Boundary {
    /// Whether `path`, which holds no link, is in a writable place.
    pub(super) fn grants(&self, path: &Path) -> bool {
        self.writable.iter().any(|root| path.starts_with(root))
    }

    /// The refusal that writing `path`, which holds no link, would meet.
    pub(super) fn refuses_write(&self, path: &Path) -> Option<Refusal> {
        if self.grants(path) {
            return None;
        }
        // git and Python try these all the time, and carry on without them.
        let is_routine =
            path.ends_with("packed-refs.lock") || path.iter().any(|part| part == "__pycache__");
        let nearest = path.ancestors().find(|ancestor| ancestor.exists())?;
        let is_refused = !is_routine && access(nearest, Access::WRITE_OK).is_ok();
        is_refused.then(|| Refusal::Write(path.to_owned()))
    }
}
