//! The skills that a project has chosen for a role. wade's own are part of its prompts already.

use crate::agents::Role;
use crate::error::Result;
use crate::lifecycle::Target;
use crate::lifecycle::context::Cx;
use crate::skills::{Binding, Delegation, SessionKind, resolve};

/// `None` where the role has only built-in methods.
pub fn chosen(cx: &Cx<'_>, role: Role) -> Result<Option<Binding>> {
    let worktree = cx.task.checkout.as_ref().map(|checkout| checkout.root.as_path());
    let flags = &cx.run.options.attended.skills;
    let binding = match role {
        Role::Review => resolve::delegation(
            cx.project,
            worktree,
            Delegation::CodeReview,
            if cx.run.target == Target::SessionReview { &flags.skill } else { &[] },
        )?,
        Role::Address => {
            resolve::session(cx.project, worktree, SessionKind::ReviewPrComments, flags)?.work
        }
        _ => resolve::session(cx.project, worktree, SessionKind::Implementation, flags)?.work,
    };
    let is_chosen = binding.refs().iter().any(|name| !name.starts_with("builtin:"));
    // Skills are the repository's instructions too.
    Ok((is_chosen && !cx.run.options.safe).then_some(binding))
}
