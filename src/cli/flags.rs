//! How the plain types of the lower layers are written on the command line.

use clap::builder::PossibleValue;
use clap::{Args, ValueEnum};
use strum::{EnumMessage, VariantArray};

use super::run_flags::switch;
use crate::agents::hooks::{Event, Phase};
use crate::config::{Effort, Mode, Permission, ProfileFlags, SkillRef};
use crate::engine::NodeKind;
use crate::knowledge::Direction;
use crate::setup::shell::Shell;
use crate::skills::{Delegation, SessionKind, SkillFlags};

/// Lets enums be the values of arguments. A variant's doc comment is its help.
macro_rules! choices {
    ($($plain:ty),*) => {$(
        impl ValueEnum for $plain {
            fn value_variants<'a>() -> &'a [Self] {
                Self::VARIANTS
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                let value = PossibleValue::new(<&str>::from(self)).aliases(self.get_serializations());
                Some(self.get_documentation().into_iter().fold(value, PossibleValue::help))
            }
        }
    )*};
}

choices!(
    Delegation,
    Direction,
    Effort,
    Event,
    Mode,
    NodeKind,
    Permission,
    Phase,
    SessionKind,
    Shell
);

/// Lets a command flatten `$plain`, which is parsed as `$args` and made from that.
macro_rules! parsed_as {
    ($plain:ty, $args:ty) => {
        impl Args for $plain {
            fn augment_args(command: clap::Command) -> clap::Command {
                <$args>::augment_args(command)
            }

            fn augment_args_for_update(command: clap::Command) -> clap::Command {
                <$args>::augment_args_for_update(command)
            }
        }

        impl clap::FromArgMatches for $plain {
            fn from_arg_matches(matches: &clap::ArgMatches) -> clap::error::Result<Self> {
                <$args>::from_arg_matches(matches).map(Self::from)
            }

            fn update_from_arg_matches(
                &mut self,
                matches: &clap::ArgMatches,
            ) -> clap::error::Result<()> {
                Self::from_arg_matches(matches).map(|parsed| *self = parsed)
            }
        }
    };
}

parsed_as!(ProfileFlags, ProfileArgs);
parsed_as!(SkillFlags, SkillArgs);

// clap would take a doc comment on these structs for the description of each command that has them.
#[derive(Args)]
#[command(next_help_heading = "Profile")]
struct ProfileArgs {
    /// The AI tool: a built-in one, or one from `[tools]`
    #[arg(long, value_name = "TOOL")]
    ai: Option<String>,
    /// The model
    #[arg(long)]
    model: Option<String>,
    /// How hard the model thinks
    #[arg(long, ignore_case = true)]
    effort: Option<Effort>,
    /// How much the agent may do without asking
    #[arg(long, value_name = "MODE", ignore_case = true)]
    permission_mode: Option<Permission>,
    /// Short for `--permission-mode yolo`
    #[arg(long)]
    yolo: bool,
    /// Confine agents and checks to their worktree (the default when unattended)
    #[arg(long, overrides_with = "no_sandbox")]
    sandbox: bool,
    /// Let agents and checks write anywhere that you can
    #[arg(long, overrides_with = "sandbox")]
    no_sandbox: bool,
}

impl From<ProfileArgs> for ProfileFlags {
    fn from(args: ProfileArgs) -> Self {
        Self {
            ai: args.ai,
            model: args.model,
            effort: args.effort,
            permission: args.permission_mode.or(args.yolo.then_some(Permission::Yolo)),
            sandbox: switch(args.sandbox, args.no_sandbox),
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Skills")]
struct SkillArgs {
    /// A method for the work: builtin:NAME, project:NAME or path:DIRECTORY; may be repeated
    #[arg(long, value_name = "REF")]
    skill: Vec<SkillRef>,
    /// A method for the review; may be repeated
    #[arg(long, value_name = "REF")]
    review_skill: Vec<SkillRef>,
    /// Replace the skills that were frozen when the session began
    #[arg(long)]
    refresh_skills: bool,
}

impl From<SkillArgs> for SkillFlags {
    fn from(SkillArgs { skill, review_skill, refresh_skills }: SkillArgs) -> Self {
        Self { skill, review_skill, refresh_skills }
    }
}
