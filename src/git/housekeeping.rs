//! git's own packing of objects and refs.
//!
//! git starts it after a commit or a fetch, but not after wade's: a confined git could not finish
//! it, and a fetch should not wait. A clone that only wade uses would get slower with every task.

use super::{Git, Settings};
use crate::error::Result;

impl Git {
    /// Starts it in the background, if git finds it due and the user has not switched it off.
    pub async fn keep_house(&self, settings: &Settings) -> Result<()> {
        if settings.get("maintenance.auto").is_some() && !settings.is_on("maintenance.auto") {
            return Ok(());
        }
        self.command(["gc", "--auto", "--quiet"]).run().await
    }
}
