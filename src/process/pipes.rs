//! Reading a child's two outputs as they come.

use std::ops::ControlFlow;
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::process::{Child, ChildStderr, ChildStdout};
use tokio::time::timeout;

/// How long to wait for more output once a child is gone. A daemon that it left may hold the pipe.
const LINGER: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

/// A child's output pipes, each `None` once it has ended.
pub struct Pipes {
    stdout: Option<ChildStdout>,
    stderr: Option<ChildStderr>,
    buffers: [Vec<u8>; 2],
}

impl Pipes {
    pub fn of(child: &mut Child) -> Self {
        let buffers = [32 << 10, 4 << 10].map(Vec::with_capacity);
        Self { stdout: child.stdout.take(), stderr: child.stderr.take(), buffers }
    }

    /// Reads until both pipes end or the reader breaks. Dropping the future loses nothing.
    pub async fn pump(
        &mut self,
        reader: &mut impl FnMut(Stream, &[u8]) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        async fn read(pipe: &mut Option<impl AsyncReadExt + Unpin>, buffer: &mut Vec<u8>) {
            buffer.clear();
            if let Some(open) = pipe
                && open.read_buf(buffer).await.unwrap_or(0) == 0
            {
                *pipe = None;
            }
        }
        let [out, err] = &mut self.buffers;
        loop {
            let (out_open, err_open) = (self.stdout.is_some(), self.stderr.is_some());
            tokio::select! {
                biased;
                () = read(&mut self.stderr, err), if err_open => reader(Stream::Err, err)?,
                () = read(&mut self.stdout, out), if out_open => reader(Stream::Out, out)?,
                else => return ControlFlow::Continue(()),
            }
        }
    }

    /// Reads what a child that is gone left in its pipes.
    pub async fn drain(
        &mut self,
        reader: &mut impl FnMut(Stream, &[u8]) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        // Twice, since a busy runtime can let the first wait pass before it has polled the pipes.
        for _ in 0..2 {
            if let Ok(flow) = timeout(LINGER / 2, self.pump(reader)).await {
                return flow;
            }
        }
        ControlFlow::Continue(())
    }
}
