//! `wade logs`.

use std::fs::File;
use std::io::{BufRead, BufReader, IsTerminal, Read};
use std::time::Duration;

use clap::Args;

use crate::cli::output::{self, format};
use crate::error::{Context, Error, Result};
use crate::project::Project;
use crate::state::History;
use crate::state::logs::{self, LogFile};
use crate::tasks::TaskId;
use crate::text;

const POLL: Duration = Duration::from_millis(100);
const CHUNK: u64 = 64 << 10;

#[derive(Args)]
pub struct Logs {
    /// The task
    id: TaskId,
    /// A node such as `launch` or `check:test`, or a kind such as `check` [default: all]
    node: Option<String>,
    /// Keep printing until the task's run ends
    #[arg(short, long)]
    follow: bool,
    /// Also print what a node printed in earlier runs
    #[arg(long)]
    all: bool,
}

impl Logs {
    pub fn run(self) -> Result<()> {
        let project = Project::open()?;
        let id = &self.id;
        super::require_state(&project, id)?;
        let directory = project.state.task_file(id, "logs");
        let wanted = |log: &LogFile| {
            self.node.as_ref().is_none_or(|node| super::names_node(node, id, &log.node))
        };
        let mut newest = 0;
        let mut open = None;
        loop {
            // Asked first, so that nothing written before the run ended is missed.
            let goes_on = self.follow && project.state.is_running(id);
            let found: Vec<_> = logs::list(&directory)
                .into_iter()
                .filter(|log| log.number > newest && wanted(log))
                .collect();
            open.iter_mut().try_for_each(copy)?;
            for log in if self.all { found } else { logs::latest(found) } {
                let heading = format!("==> {id}/{} <==", format::literal(&log.node));
                output::data(console::style(heading).bold().to_string());
                let file = File::open(&log.path)
                    .could_not(format_args!("read `{}`", log.path.display()))?;
                copy(open.insert(BufReader::new(file)))?;
                newest = log.number;
            }
            if !goes_on {
                break;
            }
            std::thread::sleep(POLL);
        }
        if newest > 0 { Ok(()) } else { self.without_log(&project) }
    }

    /// A node may have printed nothing, or be known only by its receipt.
    fn without_log(&self, project: &Project) -> Result<()> {
        let id = &self.id;
        let history = History::load(&project.state, &self.id)?;
        let is_named = |step: &&String| {
            self.node.as_ref().is_none_or(|node| super::names_node(node, id, step))
        };
        let steps: Vec<_> = history.nodes.keys().filter(is_named).collect();
        if let (Some(node), []) = (&self.node, steps.as_slice()) {
            return Err(Error::usage(format!(
                "task {id} has no node `{node}`; {}",
                text::suggest(node, history.nodes.keys())
            )));
        }
        for step in &steps {
            let receipt = project.receipt(&history.nodes[*step].manifest)?;
            if let Some(kept) =
                receipt.and_then(|receipt| project.store.blob(*receipt.blobs.get("output")?))
            {
                output::data(format!("==> {id}/{} (from its receipt) <==", format::literal(step)));
                return copy(&mut kept.as_slice());
            }
        }
        output::note("Nothing was printed.");
        Ok(())
    }
}

/// Prints what is left of a log. On a terminal, an agent's escape codes stay text.
fn copy(log: &mut impl BufRead) -> Result<()> {
    let on_terminal = std::io::stdout().is_terminal() || output::is_in_actions();
    let mut chunk = Vec::new();
    loop {
        chunk.clear();
        // Up to a line's end, so that no letter or escape code is cut in two.
        let mut read = || {
            log.by_ref().take(CHUNK).read_to_end(&mut chunk)?;
            log.by_ref().take(CHUNK).read_until(b'\n', &mut chunk)
        };
        read().could_not("read the log")?;
        if chunk.is_empty() {
            return Ok(());
        }
        if on_terminal {
            let text = format::literal_lines(&String::from_utf8_lossy(&chunk));
            output::bytes(output::defused(&text).as_bytes());
        } else {
            output::bytes(&chunk);
        }
    }
}
