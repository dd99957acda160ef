//! Which tool, model, effort, permission and sandbox a launch gets: the one place of precedence.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use strum::{Display, EnumMessage, EnumString, IntoStaticStr, VariantArray};

use super::{AiCommand, Complexity, Config, FurtherReview, Tier};

/// The commands that have a table of their own under `ai`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Plan,
    Deps,
    Implement,
    ReviewPlan,
    ReviewImplementation,
    ReviewBatch,
    ReviewPrComments,
}

impl Command {
    pub const ALL: [Self; 7] = [
        Self::Plan,
        Self::Deps,
        Self::Implement,
        Self::ReviewPlan,
        Self::ReviewImplementation,
        Self::ReviewBatch,
        Self::ReviewPrComments,
    ];

    /// The name and content of its table.
    pub fn settings(self, config: &Config) -> (&'static str, &AiCommand) {
        let ai = &config.ai;
        match self {
            Self::Plan => ("plan", &ai.plan),
            Self::Deps => ("deps", &ai.deps),
            Self::Implement => ("implement", &ai.implement),
            Self::ReviewPlan => ("review_plan", &ai.review_plan),
            Self::ReviewImplementation => ("review_implementation", &ai.review_implementation),
            Self::ReviewBatch => ("review_batch", &ai.review_batch),
            Self::ReviewPrComments => ("review_pr_comments", &ai.review_pr_comments),
        }
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    EnumMessage,
    IntoStaticStr,
    VariantArray,
    Display,
    EnumString,
)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Effort {
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

/// How much an agent may do without asking, from least to most.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    EnumMessage,
    IntoStaticStr,
    VariantArray,
    Display,
    EnumString,
)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Permission {
    Default,
    #[strum(to_string = "accept-edits", serialize = "accept_edits")]
    AcceptEdits,
    Auto,
    Yolo,
}

/// Who answers a review or another question.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, EnumMessage, IntoStaticStr, VariantArray, Display, EnumString,
)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Mode {
    /// Print the prompt, for the caller to answer
    Prompt,
    /// Start a tool in this terminal
    Interactive,
    /// Run a tool with nobody watching
    Headless,
}

impl Mode {
    /// The mode that a table of the config names.
    pub fn configured(settings: &AiCommand) -> Option<Self> {
        parse(settings.mode.as_deref()?)
    }
}

/// The profile as far as the command line names it.
#[derive(Clone, Debug, Default)]
pub struct ProfileFlags {
    pub ai: Option<String>,
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub permission: Option<Permission>,
    pub sandbox: Option<bool>,
}

impl ProfileFlags {
    /// These flags, as a further reviewer's settings would override them.
    pub fn for_reviewer(&self, review: &FurtherReview) -> Self {
        let effort = review.effort.as_deref().and_then(parse);
        Self { ai: review.tool.clone(), model: review.model.clone(), effort, ..self.sandbox_only() }
    }

    /// Only the choice of sandbox, which holds for every agent of a run.
    pub fn sandbox_only(&self) -> Self {
        Self { sandbox: self.sandbox, ..Self::default() }
    }

    /// The same flags, as arguments of another wade.
    pub fn arguments(&self) -> Vec<String> {
        let valued = [
            ("--ai", self.ai.clone()),
            ("--model", self.model.clone()),
            ("--effort", self.effort.map(|effort| effort.to_string())),
            ("--permission-mode", self.permission.map(|mode| mode.to_string())),
        ];
        let valued = valued.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?]));
        let sandbox = self.sandbox.map(|on| if on { "--sandbox" } else { "--no-sandbox" });
        valued.flatten().chain(sandbox.map(str::to_owned)).collect()
    }

    /// The fields of [`Profile::fields`] that a flag sets.
    pub fn named_fields(&self) -> impl Iterator<Item = &'static str> {
        let set = [
            ("tool", self.ai.is_some()),
            ("model", self.model.is_some()),
            ("effort", self.effort.is_some()),
            ("permission", self.permission.is_some()),
            ("sandbox", self.sandbox.is_some()),
        ];
        set.into_iter().filter_map(|(field, set)| set.then_some(field))
    }
}

/// Everything that decides how an agent is launched.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile {
    pub tool: String,
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub permission: Permission,
    pub sandbox: bool,
    /// The configured limit for a headless run.
    pub timeout: Option<Duration>,
}

impl Profile {
    /// The tool that the flags or the command's own table name.
    pub fn named_tool<'a>(
        config: &'a Config,
        command: Command,
        flags: &'a ProfileFlags,
    ) -> Option<&'a str> {
        flags.ai.as_deref().or(command.settings(config).1.tool.as_deref())
    }

    /// Whether the flags or the config ask for a sandbox, if they say.
    pub fn chosen_sandbox(config: &Config, command: Command, flags: &ProfileFlags) -> Option<bool> {
        flags.sandbox.or(command.settings(config).1.sandbox).or(config.ai.sandbox)
    }

    /// Whether an unattended command is confined.
    pub fn confined(config: &Config, command: Command, flags: &ProfileFlags) -> bool {
        Self::chosen_sandbox(config, command, flags).unwrap_or(true)
    }

    /// The profile for an unattended `command` on `tool`.
    pub fn resolve(
        config: &Config,
        command: Command,
        flags: &ProfileFlags,
        tool: &str,
        complexity: Option<Complexity>,
    ) -> Self {
        let (ai, (_, own)) = (&config.ai, command.settings(config));
        let routed = matches!(command, Command::Implement | Command::ReviewPrComments);
        let tier = match (config.models.get(tool), complexity) {
            (Some(tiers), Some(complexity)) if routed => tiers.of(complexity),
            _ => None,
        };
        let (tier_model, tier_effort) = match tier {
            Some(Tier::Model(model)) => (Some(model), None),
            Some(Tier::Full { model, effort }) => (model.as_ref(), effort.as_ref()),
            None => (None, None),
        };
        let model = flags
            .model
            .as_ref()
            .or(own.model.as_ref())
            .or(tier_model)
            .or(ai.default_model.as_ref());

        let from_environment =
            std::env::var("WADE_EFFORT").ok().filter(|effort| !effort.is_empty());
        let effort = from_environment
            .as_ref()
            .or(own.effort.as_ref())
            .or(tier_effort)
            .or(ai.effort.as_ref());

        let configured = |mode: &Option<String>, yolo: Option<bool>| {
            let from_yolo =
                yolo.map(|yolo| if yolo { Permission::Yolo } else { Permission::Default });
            mode.as_deref().and_then(parse).or(from_yolo)
        };
        let permission = flags
            .permission
            .or(configured(&own.permission_mode, own.yolo))
            .or(configured(&ai.permission_mode, ai.yolo));

        Self {
            tool: tool.to_owned(),
            model: model.filter(|model| !model.is_empty()).cloned(),
            effort: flags.effort.or(effort.and_then(|effort| parse(effort))),
            permission: permission.unwrap_or(Permission::Default),
            sandbox: Self::confined(config, command, flags),
            timeout: own.timeout.map(|seconds| Duration::from_secs(seconds.get())),
        }
    }

    /// The flags that ask for exactly this profile.
    pub fn flags(&self) -> ProfileFlags {
        ProfileFlags {
            ai: Some(self.tool.clone()),
            model: self.model.clone(),
            effort: self.effort,
            permission: Some(self.permission).filter(|tier| *tier != Permission::Default),
            sandbox: Some(self.sandbox),
        }
    }

    /// The profile as fields of a manifest.
    pub fn fields(&self) -> [(&'static str, String); 5] {
        [
            ("tool", self.tool.clone()),
            ("model", self.model.clone().unwrap_or_default()),
            ("effort", self.effort.map(|effort| effort.to_string()).unwrap_or_default()),
            ("permission", self.permission.to_string()),
            ("sandbox", self.sandbox.to_string()),
        ]
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.tool)?;
        self.model.iter().try_for_each(|model| write!(f, ", model {model}"))?;
        self.effort.iter().try_for_each(|effort| write!(f, ", effort {effort}"))?;
        if self.permission != Permission::Default {
            write!(f, ", {}", self.permission)?;
        }
        f.write_str(if self.sandbox { ", confined" } else { ", not confined" })
    }
}

pub(super) fn parse<T: FromStr>(text: &str) -> Option<T> {
    text.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const CONFIG: &str = "
        ai = { default_model = 'fallback', effort = 'low', yolo = true, deps = { yolo = false, sandbox = false } }
        models.t = { easy = 'small', complex = { model = 'large', effort = 'HIGH' } }";

    fn resolve(command: Command, flags: ProfileFlags, complexity: Option<Complexity>) -> String {
        Profile::resolve(&toml::from_str(CONFIG).unwrap(), command, &flags, "t", complexity)
            .to_string()
    }

    #[test]
    fn flags_beat_commands_beat_tiers_beat_defaults() {
        let none = ProfileFlags::default;
        let complex = Some(Complexity::Complex);
        assert_eq!(
            resolve(Command::Implement, none(), None),
            "t, model fallback, effort low, yolo, confined"
        );
        assert_eq!(
            resolve(Command::Implement, none(), complex),
            "t, model large, effort high, yolo, confined"
        );
        assert_eq!(
            resolve(Command::Deps, none(), complex),
            "t, model fallback, effort low, not confined"
        );
        let flags = ProfileFlags {
            model: Some("mine".into()),
            permission: Some(Permission::Auto),
            sandbox: Some(true),
            ..none()
        };
        assert_eq!(
            resolve(Command::Deps, flags, complex),
            "t, model mine, effort low, auto, confined"
        );
    }
}
