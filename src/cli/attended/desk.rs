//! What the attended commands share: their project, and asking the graph about one task.

use std::path::Path;

use wade_graph::CancellationToken;

use crate::cli::output::format::literal;
use crate::cli::output::{self, Progress};
use crate::error::{Error, Result};
use crate::files::TextFile;
use crate::lifecycle::{self, Options, Seen, Target, TaskReport};
use crate::project::Project;
use crate::runtime;
use crate::sandbox::environment::is_inside_agent;
use crate::tasks::TaskId;

/// A command of wade-cli's, with its project. There, only a wrong command line is exit 2.
pub fn run<T>(work: impl AsyncFnOnce(&Desk<'_>) -> Result<T>) -> Result<T> {
    read(async |desk| {
        let marker = desk.project.mark_run(desk.cancel).await;
        let done = work(desk).await?;
        marker.withdraw(&desk.project.repo).await;
        Ok(done)
    })
}

/// Like [`run`], for a command that changes nothing in git, and so neither clears up nor waits.
pub fn read<T>(work: impl AsyncFnOnce(&Desk<'_>) -> Result<T>) -> Result<T> {
    let project = Project::open().map_err(Error::into_failure)?;
    runtime::block_on(async |cancel| work(&Desk { project: &project, cancel }).await)
        .map_err(Error::into_failure)
}

pub struct Desk<'a> {
    pub project: &'a Project,
    pub cancel: &'a CancellationToken,
}

impl Desk<'_> {
    /// Runs `target` for one task. The report holds the error, if it did not get there.
    pub async fn graph(
        &self,
        target: Target,
        id: &TaskId,
        options: &Options,
    ) -> Result<(TaskReport, Seen)> {
        let progress = if target == Target::Done { Progress::new(false) } else { Progress::Brief };
        let observer = |event: lifecycle::Event<'_>| progress.observe(event);
        let task = vec![id.clone()].into();
        let run =
            lifecycle::run_tasks(self.project, target, &task, options, self.cancel, &observer);
        let mut reports = progress.show(run).await?.tasks.into_iter();
        if let Some(mut report) = reports.next()
            && let Some(seen) = report.seen.take()
        {
            return Ok((report, *seen));
        }
        Err(Error::failed(format!("task {id} is a tracking issue with no open task")))
    }

    /// Like [`Desk::graph`], where stopping short is the command's failure.
    pub async fn reach(
        &self,
        target: Target,
        id: &TaskId,
        options: &Options,
    ) -> Result<(TaskReport, Seen)> {
        match self.graph(target, id, options).await? {
            (TaskReport { error: Some(error), next, .. }, _) => Err(Error { next, ..error }),
            reached => Ok(reached),
        }
    }
}

pub fn tell(words: &str) {
    output::note(literal(words));
}

/// The text of a file that the command line names.
pub fn read_file(path: &Path) -> Result<String> {
    match TextFile::read(path)? {
        Some(file) => Ok(file.text),
        None => Err(Error::failed(format!("there is no file `{}`", path.display()))),
    }
}

/// Refuses a command that starts agents when it is typed inside one that wade started.
pub fn refuse_inside_agent() -> Result<()> {
    if is_inside_agent() {
        return Err(Error::refused("an agent that wade started cannot start more agents"));
    }
    Ok(())
}
