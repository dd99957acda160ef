//! The kinds of session and delegation, and the slots that methods fill.

use serde::{Deserialize, Serialize};
use strum::{EnumMessage, IntoStaticStr, VariantArray};

use crate::agents::hooks::Phase;
use crate::config::{Command, Config, DelegationSkills, SessionSkills};

/// An agent that follows a workflow.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    EnumMessage,
    IntoStaticStr,
    VariantArray,
)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum SessionKind {
    Plan,
    Implementation,
    #[strum(to_string = "review-pr-comments", serialize = "review_pr_comments")]
    ReviewPrComments,
}

/// An agent that answers one question.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumMessage, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Delegation {
    #[strum(to_string = "plan-review", serialize = "plan_review")]
    PlanReview,
    #[strum(to_string = "code-review", serialize = "code_review")]
    CodeReview,
    #[strum(to_string = "batch-review", serialize = "batch_review")]
    BatchReview,
    #[strum(to_string = "dependency-analysis", serialize = "dependency_analysis")]
    DependencyAnalysis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Slot {
    Work,
    Review,
}

impl SessionKind {
    /// What the hooks are told of it.
    pub fn phase(self) -> Phase {
        match self {
            Self::Plan => Phase::Plan,
            Self::ReviewPrComments => Phase::Review,
            Self::Implementation => Phase::Implement,
        }
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The delegation that its review slot serves.
    pub fn review(self) -> Delegation {
        if self == Self::Plan { Delegation::PlanReview } else { Delegation::CodeReview }
    }

    pub fn command(self) -> Command {
        match self {
            Self::Plan => Command::Plan,
            Self::Implementation => Command::Implement,
            Self::ReviewPrComments => Command::ReviewPrComments,
        }
    }

    pub(super) fn method(self) -> &'static str {
        match self {
            Self::Plan => "planning",
            Self::Implementation => "implementation",
            Self::ReviewPrComments => "review-comments",
        }
    }

    pub(super) fn settings(self, config: &Config) -> &SessionSkills {
        match self {
            Self::Plan => &config.sessions.plan.skills,
            Self::Implementation => &config.sessions.implementation.skills,
            Self::ReviewPrComments => &config.sessions.review_pr_comments.skills,
        }
    }
}

impl Delegation {
    /// Also the name of its built-in method.
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub(super) fn settings(self, config: &Config) -> &DelegationSkills {
        match self {
            Self::PlanReview => &config.delegations.plan_review.skills,
            Self::CodeReview => &config.delegations.code_review.skills,
            Self::BatchReview => &config.delegations.batch_review.skills,
            Self::DependencyAnalysis => &config.delegations.dependency_analysis.skills,
        }
    }
}

impl Slot {
    pub const ALL: [Self; 2] = [Self::Work, Self::Review];
}
