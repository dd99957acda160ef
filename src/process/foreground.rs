//! Children that a person works with: one that takes over the terminal, and one that opens a window.

use std::future;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::time::timeout;

use super::launch::GRACE;
use super::terminal::Foreground;
use super::{Exit, Launch, orphans, reaper, stop};
use crate::error::{Context, Error, Result};

/// How long a program that opens a window is watched for failing.
const FIRST_MOMENT: Duration = Duration::from_millis(300);

impl Launch {
    /// Runs the child on wade's own streams, as the terminal's foreground job if there is one.
    ///
    /// Ctrl-C is then the child's to answer. It does not outlive wade.
    pub async fn foreground(mut self) -> Result<Exit> {
        if self.cancel.is_cancelled() {
            return Ok(Exit::Cancelled);
        }
        let start = format!("start `{}`", self.command.as_std().get_program().display());
        let watch = reaper::watch().could_not(&start)?;
        let terminal = Foreground::claim().await;
        let has_terminal = terminal.is_some();
        if self.stdin.is_some() {
            self.command.stdin(Stdio::piped());
        }
        // SAFETY: between fork and exec the closure only makes system calls and allocates nothing.
        unsafe {
            self.command.pre_exec(move || {
                if has_terminal {
                    rustix::process::setpgid(None, None)?;
                    // Here and not in wade, so that the child never runs in the background.
                    Foreground::take();
                } else {
                    rustix::process::setsid()?;
                }
                watch.announce_self()
            });
        }
        let (mut child, claim) =
            self.start().inspect_err(|_| watch.forget_the_dead()).could_not(&start)?;
        let group = claim.group();
        let (stdin, input) = (child.stdin.take(), self.stdin.take());
        let attend = async {
            if let (Some(mut stdin), Some(input)) = (stdin, input) {
                stdin.write_all(&input).await.ok();
            }
            if let Some(terminal) = &terminal {
                terminal.follow_suspensions(group).await;
            }
            future::pending().await
        };
        let exit = tokio::select! {
            biased;
            () = self.cancel.cancelled() => Exit::Cancelled,
            status = child.wait() => status.could_not("wait for the tool")?.into(),
            () = orphans::keep_reaping() => unreachable!("reaping never ends"),
            () = attend => unreachable!("attending never ends"),
        };
        if exit == Exit::Cancelled {
            stop::ask(group);
            timeout(GRACE, child.wait()).await.ok();
            stop::kill(group);
            child.wait().await.ok();
        }
        reaper::forget(group);
        Ok(exit)
    }

    /// Starts the child and leaves it to live on after wade.
    pub async fn detach(mut self) -> Result<()> {
        let start = format!("start `{}`", self.command.as_std().get_program().display());
        self.command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        let (mut child, _claim) = self.spawn_unwatched().could_not(&start)?;
        // Some openers hand over and end at once, and others last as long as their window.
        match timeout(FIRST_MOMENT, child.wait()).await {
            Ok(Ok(status)) if !status.success() => {
                Err(Error::failed(format!("could not {start}: it {}", Exit::from(status))))
            }
            _ => Ok(()),
        }
    }
}
