//! The async runtime of a command, and what Ctrl-C does to it.

use tokio::signal::unix::{SignalKind, signal};
use wade_graph::CancellationToken;

use crate::error::{Context, Kind, Result};

/// Runs `work` on this thread. wade waits on children and the network, so one thread is enough.
///
/// The first Ctrl-C or SIGTERM cancels the token, so that work is saved. The second exits at once.
pub fn block_on<T>(work: impl AsyncFnOnce(&CancellationToken) -> Result<T>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .could_not("start the runtime")?;
    let token = CancellationToken::new();
    runtime.block_on(async {
        let mut interrupt = signal(SignalKind::interrupt()).could_not("watch for Ctrl-C")?;
        let mut terminate = signal(SignalKind::terminate()).could_not("watch for SIGTERM")?;
        let mut work = Box::pin(work(&token));
        loop {
            tokio::select! {
                biased;
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
                result = &mut work => return result,
            }
            if token.is_cancelled() {
                std::process::exit(Kind::Interrupted.exit_code().into());
            }
            token.cancel();
        }
    })
}
