//! What an agent is told about its task.

use serde_json::{Value, json};

use crate::agents::{self, Role};
use crate::config::SkillRef;
use crate::engine::Look;
use crate::error::Result;
use crate::skills::{Binding, Delegation, SessionKind, SkillFlags, resolve};
use crate::steps::shared::talk::Talk;
use crate::steps::values::Head;
use crate::text;
use crate::workspace::SUMMARY_FILE;

/// The skills that the project, or `named`, has chosen for a role. `None` where it has only
/// built-in ones, which are part of wade's prompts already.
pub fn skills(look: &Look, head: &Head, role: Role, named: &[SkillRef]) -> Result<Option<Binding>> {
    let (project, worktree) = (look.project(), head.workspace.as_ref().map(|it| it.root()));
    let of_session = |kind| resolve::session(project, worktree, kind, &SkillFlags::default());
    let binding = match role {
        Role::Review => resolve::delegation(project, worktree, Delegation::CodeReview, named)?,
        Role::Address => of_session(SessionKind::ReviewPrComments)?.work,
        _ => of_session(SessionKind::Implementation)?.work,
    };
    let is_chosen = binding.refs().iter().any(|name| !name.starts_with("builtin:"));
    // Skills are the repository's instructions too.
    Ok((is_chosen && !look.run.options.safe).then_some(binding))
}

pub struct Prompt {
    pub role: Role,
    pub skills: Option<Binding>,
    /// The values that only this role has.
    pub values: Value,
}

impl Prompt {
    pub async fn render(&self, look: &Look, head: &Head, is_confined: bool) -> Result<String> {
        let (task, workspace) = (&head.task, head.workspace());
        let checks = look.config().checks.iter();
        let checks = checks.map(|(name, check)| json!({"name": name, "run": check.run}));
        let methods = self.skills.as_ref().map(|skills| skills.methods(&look.repo().main.root));
        let mut values = json!({
            "task": format!("# {}: {}\n\n{}", task.id, task.title, task.text()),
            "methods": methods.unwrap_or_default(),
            "branch": head.branch,
            "base": head.base.name,
            "base_commit": head.base.commit,
            "confined": is_confined,
            "generated": text::paths(workspace.generated_files()?.paths()),
            "checks": Vec::from_iter(checks),
            "summary_file": workspace.owns(SUMMARY_FILE.as_ref()),
        });
        for (name, value) in self.values.as_object().into_iter().flatten() {
            values[name] = value.clone();
        }
        if values.get("comments").is_none() {
            values["comments"] = Talk::of(look, head).await?.shown(&[]);
        }
        Ok(agents::prompt::render(self.role, &values))
    }
}
