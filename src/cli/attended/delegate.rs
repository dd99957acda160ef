//! The flags of a command that puts one question to an agent.

use clap::Args;

use crate::cli::app::{self, App, tell};
use crate::cli::output;
use crate::cli::output::format::literal_lines;
use crate::config::{Command, Mode, ProfileFlags, SkillRef};
use crate::error::Result;
use crate::skills::{Delegation, resolve};
use crate::steps::agent::delegate::{Answer, Delegate, Question};

/// The exit code that says: here is the prompt, so review it yourself.
pub const PROMPTED: u8 = 2;

#[derive(Args, Default)]
pub struct DelegateFlags {
    /// Who answers [default: `ai.<command>.mode`]
    #[arg(long, ignore_case = true)]
    pub mode: Option<Mode>,
    /// A method to use: builtin:NAME, project:NAME or path:DIRECTORY; may be repeated
    #[arg(long, value_name = "REF")]
    pub skill: Vec<SkillRef>,
    #[command(flatten)]
    pub profile: ProfileFlags,
}

impl DelegateFlags {
    /// The config's section for `delegation`, and how it is answered.
    pub fn mode(&self, app: &App<'_>, delegation: Delegation) -> Result<(Command, Mode)> {
        let (command, usual) = match delegation {
            Delegation::PlanReview => (Command::ReviewPlan, Mode::Prompt),
            Delegation::CodeReview => (Command::ReviewImplementation, Mode::Prompt),
            Delegation::BatchReview => (Command::ReviewBatch, Mode::Interactive),
            Delegation::DependencyAnalysis => (Command::Deps, Mode::Headless),
        };
        let mode = Mode::of(app.project, command, self.mode, usual);
        if mode != Mode::Prompt {
            app::refuse_inside_agent()?;
        }
        Ok((command, mode))
    }

    /// One question about `input`, in the current checkout.
    pub async fn ask(&self, app: &App<'_>, delegation: Delegation, input: &str) -> Result<Answer> {
        let App { project, cancel } = app;
        let (command, mode) = self.mode(app, delegation)?;
        let (flags, directory) = (&self.profile, &project.repo.here.root);
        let methods = resolve::delegation(project, Some(directory), delegation, &self.skill)?;
        let delegate = Delegate { project, command, flags, directory, cancel, tell: &tell };
        delegate.ask(mode, &Question { delegation, methods: &methods, input }).await
    }
}

/// Prints an answer, and returns its exit code.
pub fn show(answer: &Answer) -> u8 {
    output::data(literal_lines(answer.text().trim_end()));
    if matches!(answer, Answer::Prompt(_)) { PROMPTED } else { 0 }
}
