//! Making a profile say what its tool will really get.

use super::abilities::{Ignores, Interface};
use super::{Presence, Tool};
use crate::config::{Permission, Profile};
use crate::error::{Error, Result};

/// What a tool is wanted for.
#[derive(Clone, Copy, Debug)]
pub struct Job {
    pub presence: Presence,
    /// wade must know when it has ended.
    pub awaited: bool,
    pub read_only: bool,
    pub confined: bool,
    /// The repository's instruction files and agent settings must be left out.
    pub safe: bool,
}

impl Job {
    /// Fails if the tool called `name` cannot do this.
    pub fn check(self, name: &str, tool: &dyn Tool) -> Result<()> {
        let abilities = tool.abilities(self.presence);
        let editor = abilities.interface == Interface::Editor;
        let why = if editor && self.presence == Presence::Headless {
            "is an editor, and cannot run headless"
        } else if editor && self.awaited {
            "is an editor, and never says when it is done"
        } else if editor && self.confined {
            "is an editor, and cannot be confined"
        } else if self.safe && !self.read_only && abilities.ignores == Ignores::Nothing {
            "cannot be kept from the repository's settings, as `--safe` asks"
        } else {
            return Ok(());
        };
        Err(Error::usage(format!("tool `{name}` {why}"))
            .hint("choose another tool with `--ai`, or in `ai.<command>.tool`"))
    }
}

/// Changes `profile` to what `tool` will get for `job`, and returns a warning for each change.
pub fn fit(tool: &dyn Tool, profile: &mut Profile, job: Job) -> Vec<String> {
    let (abilities, name) = (tool.abilities(job.presence), profile.tool.clone());
    let mut warnings = Vec::new();
    if job.read_only {
        profile.permission = Permission::Default;
    } else if job.presence == Presence::Headless {
        // Nobody is there to approve an edit.
        profile.permission = profile.permission.max(Permission::AcceptEdits);
    }
    if job.safe && profile.permission == Permission::Yolo {
        warnings.push(format!("`--safe` rules out yolo, so {name} gets accept-edits"));
        profile.permission = Permission::AcceptEdits;
    }
    if job.safe && !job.read_only && abilities.ignores == Ignores::AllButSkills {
        warnings.push(format!("{name} may still see the repository's skills under `--safe`"));
    }

    let asked = profile.permission;
    let tier = abilities.tiers.iter().copied().filter(|&tier| tier <= asked).max();
    profile.permission = tier.unwrap_or(Permission::Default);
    if profile.permission != asked {
        warnings.push(format!("{name} has no {asked} tier here, and gets {}", profile.permission));
    }
    if let Some(asked) = profile.effort.filter(|&asked| Some(asked) > abilities.highest_effort) {
        profile.effort = abilities.highest_effort;
        warnings.push(match profile.effort {
            Some(effort) => format!("{name} has no effort {asked}, and gets {effort}"),
            None => format!("{name} takes no effort here, so {asked} is left out"),
        });
    }
    if let Some(model) = profile.model.take_if(|_| abilities.interface == Interface::Editor) {
        warnings.push(format!("{name} takes no model, so choose `{model}` in its window"));
    }
    warnings.extend(tool.adapt(profile, job.presence));
    warnings
}

/// Leaves out a model that the tool cannot run, with a warning.
pub(super) fn drop_foreign_model(profile: &mut Profile, runs: fn(&str) -> bool) -> Vec<String> {
    let foreign = profile.model.take_if(|model| !runs(model));
    let tool = &profile.tool;
    Vec::from_iter(
        foreign.map(|it| format!("{tool} cannot run the model `{it}`, and uses its default")),
    )
}

/// For a tool in which only yolo frees the shell, which a confined headless agent needs.
pub(super) fn free_shell_by_yolo(profile: &mut Profile, presence: Presence) -> Vec<String> {
    let needed = presence == Presence::Headless
        && profile.sandbox
        && profile.permission == Permission::AcceptEdits;
    if !needed {
        return Vec::new();
    }
    profile.permission = Permission::Yolo;
    vec![format!(
        "{} runs commands unasked only as yolo, which it gets inside the sandbox",
        profile.tool
    )]
}
