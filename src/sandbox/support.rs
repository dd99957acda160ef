//! How much of the boundary this machine can enforce.

use std::sync::LazyLock;

use super::parent::Parent;
use super::{Boundary, Support, platform};
use crate::error::{Error, Result};

impl Boundary {
    /// Fails where the system cannot even limit reads and writes.
    pub fn probe() -> Result<&'static Support> {
        static PROBED: LazyLock<Result<Support>> =
            LazyLock::new(|| platform::probe().map_err(|cause| unavailable(cause).into_usage()));
        PROBED.as_ref().map_err(Error::clone)
    }
}

pub(super) fn unavailable(cause: std::io::Error) -> Error {
    Error::failed(format!("agents and checks cannot be confined here: {cause}")).hint(
        match Parent::detect() {
            Parent::Sandboxed(_) => {
                "wade is inside a sandbox already; pass `--no-sandbox` to rely on that one"
            }
            _ => "pass `--no-sandbox` to run them without a boundary",
        },
    )
}
