//! An agent's failure stands until something changes. A pass that repeats would pay for it again.

use serde_json::json;
use wade_cache::{Digest, Manifest, Receipt};

use crate::engine::{Act, Look};
use crate::error::{Error, Result};
use crate::files;
use crate::manifest_kind::ManifestKind;
use crate::steps::values::{Batch, Located};

/// All that a person could change in order to have another try. `words` is what they have said.
fn circumstances(look: &Look, batch: &Batch, located: &Located, words: Digest) -> Result<Manifest> {
    let config = look.project().config_path.as_ref().map_or(Ok(None), |path| files::read(path))?;
    let pushed = batch.branches.remote_tip(look.repo(), &located.branch)?;
    Ok(ManifestKind::Failure
        .manifest()
        .with("task", located.task.digest())
        .with("words", words)
        .with("config", Digest::of(config.unwrap_or_default()))
        .with("flags", look.run.options.profile.arguments().join(" "))
        .with_all(pushed.map(|commit| ("pushed", commit))))
}

pub fn note(
    act: &Act,
    batch: &Batch,
    located: &Located,
    words: Digest,
    error: &Error,
) -> Result<()> {
    let output = json!({"message": error.message, "tip": act.repo().branch(&located.branch)?});
    act.append(Receipt::new(circumstances(act, batch, located, words)?, output))
}

/// Fails as the task last did, if nothing has changed since.
pub fn check(look: &Look, batch: &Batch, located: &Located, words: Digest) -> Result<()> {
    let journal = look.journal();
    let Some(last) = journal.failure() else { return Ok(()) };
    // A fresh runner has no branch.
    let has_moved =
        look.repo().branch(&located.branch)?.is_some_and(|tip| last.output["tip"] != json!(tip));
    if has_moved || last.manifest != circumstances(look, batch, located, words)? {
        return Ok(());
    }
    Err(Error::failed(last.output["message"].as_str().unwrap_or("an agent failed"))
        .hint(
            "`ship` pays for no second try until someone comments, gives a hint or edits the task",
        )
        .next(format!("wade run implement {}", located.task.id)))
}
