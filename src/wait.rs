//! Waiting, without holding up the one thread that all tasks share.

use std::time::Duration;

use wade_graph::CancellationToken;

use crate::error::{Error, Result};

/// Sleeps, unless the run is interrupted first.
pub async fn sleep(duration: Duration, cancel: &CancellationToken) -> Result<()> {
    cancel.run_until_cancelled(tokio::time::sleep(duration)).await.ok_or_else(Error::interrupted)
}

/// Does slow work that cannot yield, such as a walk of the disk, on another thread.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let joined = tokio::task::spawn_blocking(work).await;
    joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

/// The time limit that `variable` sets in seconds or, if it holds no number above zero, `usual`.
pub fn limit(variable: &str, usual: Duration) -> Duration {
    seconds(&std::env::var(variable).unwrap_or_default()).unwrap_or(usual)
}

fn seconds(text: &str) -> Option<Duration> {
    let seconds = text.trim().parse::<u64>().ok().filter(|&seconds| seconds > 0)?;
    // A clock cannot be advanced by just any number.
    Some(Duration::from_secs(seconds.min(u32::MAX.into())))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_limit_is_any_number_of_seconds_above_zero() {
        let read = ["7200", " 1\n", "0", "-1", "soon", "18446744073709551615"]
            .map(|text| super::seconds(text).map(|limit| limit.as_secs()));
        assert_eq!(read, [Some(7200), Some(1), None, None, None, Some(u32::MAX.into())]);
    }
}
