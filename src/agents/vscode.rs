//! Visual Studio Code, an editor.

use std::path::Path;

use super::abilities::Abilities;
use super::invocation::Invocation;
use super::{Presence, Tool};
use crate::error::Result;

pub struct VsCode;

impl Tool for VsCode {
    fn built_in_name(&self) -> Option<&'static str> {
        Some("vscode")
    }

    fn program(&self) -> &Path {
        Path::new("code")
    }

    fn abilities(&self, _presence: Presence) -> Abilities {
        Abilities::EDITOR
    }

    fn prepare(&self, call: &mut Invocation<'_>) -> Result<()> {
        call.args([call.request.directory]);
        Ok(())
    }
}
