//! Running a project's program from a hook, which otherwise starts no runtime.

use std::time::Duration;

use crate::error::{Context, Result};
use crate::process::{Exit, Launch};
use crate::text;

const OUTPUT_LIMIT: usize = 8 << 20;
/// How much of the output reaches the agent.
const SHOWN: usize = 4000;

/// How the program ended, and the start of what it printed.
pub fn run(launch: Launch, limit: Duration) -> Result<(Exit, String)> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.could_not("start the runtime")?;
    let ended = runtime.block_on(launch.timeout(limit).capture(OUTPUT_LIMIT))?;
    let output = [ended.stdout, ended.stderr].concat();
    Ok((ended.exit, text::start_of(String::from_utf8_lossy(&output).trim(), SHOWN)))
}
