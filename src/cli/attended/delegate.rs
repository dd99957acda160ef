//! The flags of a command that puts one question to an agent.

use clap::Args;

use super::desk::{self, Desk, tell};
use crate::config::{Command, Mode, ProfileFlags, SkillRef};
use crate::error::Result;
use crate::lifecycle::Said;
use crate::lifecycle::crew::delegate::{Delegate, Question};
use crate::skills::{Delegation, resolve};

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
    /// Who answers `delegation`, in which mode, in the current checkout.
    pub fn delegate<'a>(
        &'a self,
        desk: &'a Desk<'_>,
        delegation: Delegation,
    ) -> Result<(Delegate<'a>, Mode)> {
        let (command, usual) = match delegation {
            Delegation::PlanReview => (Command::ReviewPlan, Mode::Prompt),
            Delegation::CodeReview => (Command::ReviewImplementation, Mode::Prompt),
            Delegation::BatchReview => (Command::ReviewBatch, Mode::Interactive),
            Delegation::DependencyAnalysis => (Command::Deps, Mode::Headless),
        };
        let Desk { project, cancel } = *desk;
        let mode = Mode::of(project, command, self.mode, usual);
        if mode != Mode::Prompt {
            desk::refuse_inside_agent()?;
        }
        let (flags, directory) = (&self.profile, &project.repo.here.root);
        Ok((Delegate { project, command, flags, directory, cancel, tell: &tell }, mode))
    }

    /// One question about `input`.
    pub async fn ask(&self, desk: &Desk<'_>, delegation: Delegation, input: &str) -> Result<Said> {
        let (delegate, mode) = self.delegate(desk, delegation)?;
        let methods =
            resolve::delegation(desk.project, Some(delegate.directory), delegation, &self.skill)?;
        delegate.ask(mode, &Question { delegation, methods: &methods, input }).await
    }
}
