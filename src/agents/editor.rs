//! The editors, which are only opened on a worktree.

use std::path::Path;

use super::abilities::{Abilities, Ignores, Interface, Resuming};
use super::dialect::Dialect;
use super::invocation::Invocation;
use super::{Presence, Tool};
use crate::error::Result;

pub struct Editor {
    name: &'static str,
    program: &'static str,
    dialect: Dialect,
}

/// It loads its guards from the same file as `agy`.
pub const ANTIGRAVITY: Editor =
    Editor { name: "antigravity", program: "antigravity", dialect: Dialect::Antigravity };

pub const VS_CODE: Editor = Editor { name: "vscode", program: "code", dialect: Dialect::Claude };

impl Tool for Editor {
    fn built_in_name(&self) -> Option<&'static str> {
        Some(self.name)
    }

    fn program(&self) -> &Path {
        Path::new(self.program)
    }

    fn abilities(&self, _presence: Presence) -> Abilities {
        Abilities {
            interface: Interface::Editor,
            plan_mode: false,
            resuming: Resuming::No,
            highest_effort: None,
            tiers: &[],
            reports_dollars: false,
            ignores: Ignores::Nothing,
            markers: &[],
        }
    }

    fn dialect(&self) -> Dialect {
        self.dialect
    }

    fn prepare(&self, call: &mut Invocation<'_>) -> Result<()> {
        call.args([call.request.directory]);
        Ok(())
    }
}
