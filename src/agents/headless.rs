//! The one path by which any tool is run without a person.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Failure, Tool, Usage};
use crate::error::Result;
use crate::process::{Exit, Launch, Log, Stream};

/// A longer line of stdout is not read, so that any amount of output takes constant memory.
const MAX_LINE: usize = 8 << 20;

/// What a tool said at its end.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub usage: Usage,
    /// Its last message.
    pub summary: String,
    /// Its structured answer, such as a verdict.
    pub answer: Option<Value>,
    /// The id of its conversation.
    pub session: Option<String>,
    #[serde(skip)]
    pub failure: Option<Failure>,
}

/// Runs `launch`, which starts `tool`, and reads its output.
pub async fn run(tool: &dyn Tool, launch: Launch, log: &mut Log) -> Result<(Exit, Reply)> {
    let (mut reader, mut line) = (tool.reader(), Vec::new());
    let exit = launch
        .stream(|stream, bytes| {
            if stream == Stream::Err || reader.is_plain() {
                log.write(bytes);
            }
            for part in
                bytes.split_inclusive(|&byte| byte == b'\n').filter(|_| stream == Stream::Out)
            {
                if line.len() < MAX_LINE {
                    line.extend_from_slice(part);
                }
                if part.ends_with(b"\n") {
                    let flow = reader.line(String::from_utf8_lossy(&line).trim(), log);
                    line.clear();
                    flow?;
                }
            }
            ControlFlow::Continue(())
        })
        .await?;
    let _ = reader.line(String::from_utf8_lossy(&line).trim(), log);
    Ok((exit, reader.finish(exit)))
}
