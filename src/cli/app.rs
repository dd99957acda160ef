//! What a command works with: its project, Ctrl-C, and the runs that it starts.

use std::path::Path;
use std::rc::Rc;

use wade_graph::CancellationToken;

use super::output::format::literal;
use super::output::{self, Progress};
use crate::engine::{Options, Run};
use crate::error::{Error, Result};
use crate::files::TextFile;
use crate::project::Project;
use crate::runtime;
use crate::sandbox::environment::is_inside_agent;

pub struct App<'a> {
    pub project: &'a Rc<Project>,
    pub cancel: &'a CancellationToken,
}

/// One of wade-cli's commands, where only a wrong command line is exit 2.
pub fn run<T>(work: impl AsyncFnOnce(&App<'_>) -> Result<T>) -> Result<T> {
    read(async |app| {
        let marker = app.project.mark_run(app.cancel).await;
        let done = work(app).await?;
        marker.withdraw(&app.project.repo).await;
        Ok(done)
    })
}

/// Like [`run`], for a command that changes nothing in git, and so neither clears up nor waits.
pub fn read<T>(work: impl AsyncFnOnce(&App<'_>) -> Result<T>) -> Result<T> {
    open(work).map_err(Error::into_failure)
}

pub fn open<T>(work: impl AsyncFnOnce(&App<'_>) -> Result<T>) -> Result<T> {
    let project = Project::open()?;
    runtime::block_on(async |cancel| work(&App { project: &project, cancel }).await)
}

impl App<'_> {
    /// Takes a run to its target, and shows how it goes.
    pub async fn perform<T>(
        &self,
        options: Options,
        progress: Progress,
        target: impl AsyncFnOnce(&Rc<Run>) -> T,
    ) -> T {
        let progress = Rc::new(progress);
        let shown = progress.clone();
        let run =
            Run::new(self.project, options, self.cancel, Rc::new(move |it| shown.observe(it)));
        progress.show(Box::pin(target(&run))).await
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
