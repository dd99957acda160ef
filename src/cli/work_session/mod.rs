//! The commands that an agent runs in its session: `check`, `sync`, `docs`, `done` and their like.

mod docs;
mod done;
mod sync;
mod threads;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Subcommand;

use self::sync::OnConflict;
use super::{app, deferral};
use crate::attended::readiness::{Phase, Readiness};
use crate::cli::output::format::literal;
use crate::cli::output::{self, warn};
use crate::error::{Error, Result};
use crate::{files, plans, runtime, text};

#[derive(Subcommand)]
pub enum Implementation {
    #[command(flatten)]
    Shared(Shared),
    /// Like `sync`, but undo the merge if it conflicts
    Catchup(sync::Sync),
}

#[derive(Subcommand)]
pub enum Comments {
    #[command(flatten)]
    Shared(Shared),
    #[command(flatten)]
    Threads(threads::Threads),
}

#[derive(Subcommand)]
pub enum Shared {
    /// Say whether this is a worktree in which the session can work
    Check,
    /// Merge what others pushed to the branch, and the base. A conflict is exit 2
    Sync(sync::Sync),
    /// Record that this commit's docs are up to date, or need no change
    Docs(docs::Docs),
    /// Check and gate the work, push it, and make its pull request ready
    Done(done::Done),
}

#[derive(Subcommand)]
pub enum Planning {
    /// Say whether the session can write its plans
    Check,
    /// Validate the plans. wade makes the tasks once the session ends
    Done {
        /// The directory with the `PLAN*.md` files
        plan_dir: PathBuf,
    },
}

#[derive(Subcommand)]
pub enum Deps {
    /// Say whether the session can work here
    Check,
}

impl Implementation {
    pub fn run(self) -> Result<ExitCode> {
        let code = match self {
            Self::Shared(command) => command.run(Phase::Implementation),
            Self::Catchup(sync) => sync.run(Phase::Implementation, OnConflict::Undo),
        };
        code.map(ExitCode::from)
    }
}

impl Comments {
    pub fn run(self) -> Result<ExitCode> {
        let code = match self {
            Self::Shared(command) => command.run(Phase::Comments),
            Self::Threads(command) => command.run().map(|()| 0),
        };
        code.map(ExitCode::from)
    }
}

impl Shared {
    fn run(self, phase: Phase) -> Result<u8> {
        match self {
            Self::Check => check(phase),
            Self::Sync(sync) => sync.run(phase, OnConflict::Leave),
            Self::Docs(docs) => docs.run(phase).map(|()| 0),
            Self::Done(_) if deferral::is_unattended() => Ok(deferral::defer()),
            Self::Done(done) => app::run(async |app| done.run(app, phase).await).map(|()| 0),
        }
    }
}

impl Planning {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Check => check(Phase::Plan).map(ExitCode::from),
            Self::Done { plan_dir } => validate(&plan_dir).map(|()| ExitCode::SUCCESS),
        }
    }
}

impl Deps {
    pub fn run(self) -> Result<ExitCode> {
        check(Phase::Deps).map(ExitCode::from)
    }
}

fn check(phase: Phase) -> Result<u8> {
    let readiness = runtime::block_on(async |cancel| Readiness::full(phase, cancel).await)
        .map_err(Error::into_failure)?;
    let (token, code, reason) = readiness.status.describe();
    output::data(token);
    for (key, value) in &readiness.facts {
        output::data(literal(&format!("{key}={value}")));
    }
    if let Some(reason) = reason {
        output::data(format!("reason={reason}"));
    }
    if let Some(advice) = &readiness.advice {
        output::data(literal(&format!("hint: {advice}")));
    }
    Ok(code)
}

fn validate(directory: &Path) -> Result<()> {
    let plans = plans::read_all(directory);
    if plans.is_empty() {
        return Err(Error::failed(format!("there is no `PLAN*.md` in `{}`", directory.display())));
    }
    let mut errors = String::new();
    for (path, plan) in &plans {
        let name = files::name(path);
        plan.warnings.iter().for_each(|warning| warn(&format!("{name}: {warning}")));
        errors.extend(plan.errors.iter().map(|error| format!("{name}: {error}\n")));
    }
    if !errors.is_empty() {
        return Err(Error::failed("not every plan is valid").detail(errors));
    }
    let count = text::count(plans.len(), "valid plan");
    output::data(format!("{count}. wade makes the tasks once you exit."));
    Ok(())
}
