//! The Antigravity editor. It loads its guards from the same file as `agy`.

use std::path::Path;

use super::abilities::Abilities;
use super::dialect::Dialect;
use super::invocation::Invocation;
use super::{Presence, Tool};
use crate::error::Result;

pub struct Antigravity;

impl Tool for Antigravity {
    fn built_in_name(&self) -> Option<&'static str> {
        Some("antigravity")
    }

    fn program(&self) -> &Path {
        Path::new("antigravity")
    }

    fn abilities(&self, _presence: Presence) -> Abilities {
        Abilities::EDITOR
    }

    fn dialect(&self) -> Dialect {
        Dialect::Antigravity
    }

    fn prepare(&self, call: &mut Invocation<'_>) -> Result<()> {
        call.args([call.request.directory]);
        Ok(())
    }
}
