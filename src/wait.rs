//! Waiting, without holding up the one thread that all tasks share.

use std::time::Duration;

use wade_graph::CancellationToken;

use crate::error::{Error, Result};

/// Sleeps, unless the run is interrupted first.
pub async fn sleep(duration: Duration, cancel: &CancellationToken) -> Result<()> {
    cancel.run_until_cancelled(tokio::time::sleep(duration)).await.ok_or_else(Error::interrupted)
}
