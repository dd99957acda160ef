//! Checks that have both failed and passed on the same inputs.

use std::time::Duration;

use wade_cache::{Digest, Manifest, Receipt};

use super::command::Definition;
use crate::engine::Look;
use crate::error::Result;
use crate::manifest_kind::ManifestKind;
use crate::state::Trouble;

/// How long a flake is remembered.
const MEMORY: Duration = Duration::from_secs(14 * 24 * 3600);

fn failure(key: Digest) -> Manifest {
    ManifestKind::Failed.manifest().with("check", key)
}

fn flake(definition: Definition) -> Manifest {
    ManifestKind::Flake.manifest().with("run", &definition.check().run)
}

/// How often a failure is tried again before it counts.
pub fn retries(look: &Look, definition: Definition) -> Result<u32> {
    if let Some(retries) = definition.check().retries {
        return Ok(retries);
    }
    let now = jiff::Timestamp::now().as_millisecond() as u128;
    let is_recent = |seen: Receipt| now < u128::from(seen.created_ms) + MEMORY.as_millis();
    Ok(look.project().receipt(&flake(definition))?.is_some_and(is_recent).into())
}

pub fn note_failure(
    look: &Look,
    definition: Definition,
    manifest: &Manifest,
    trouble: &Trouble,
) -> Result<()> {
    if look.project().receipt(manifest)?.is_some() {
        note_flake(look, definition, "has passed before on the same inputs")?;
    }
    look.project().keep(&Receipt::new(failure(manifest.key()), trouble.headline.clone()))
}

pub fn last_failure(look: &Look, key: Digest) -> Result<Option<Trouble>> {
    let headline =
        look.project().receipt(&failure(key))?.and_then(|it| Some(it.output.as_str()?.into()));
    Ok(headline.map(|headline| Trouble { headline, evidence: String::new() }))
}

/// Says whether the check is a flake, since it has failed on these inputs.
pub fn note_pass(look: &Look, definition: Definition, key: Digest) -> Result<bool> {
    if look.project().receipt(&failure(key))?.is_none() {
        return Ok(false);
    }
    look.project().forget(&failure(key))?;
    note_flake(look, definition, "failed, and then passed on the same inputs").map(|()| true)
}

pub fn note_flake(look: &Look, definition: Definition, how: &str) -> Result<()> {
    look.warn(format!("check `{}` is flaky: it {how}", definition.name));
    look.project().keep(&Receipt::new(flake(definition), ()))
}
