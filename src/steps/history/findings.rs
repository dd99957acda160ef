//! What a version of a file holds that must not be published.

use indexmap::IndexSet;

use crate::engine::Look;
use crate::error::Result;
use crate::git::Addition;
use crate::globs::Inputs;
use crate::steps::values::Head;
use crate::{secrets, wait};

/// GitHub refuses a larger file, and every clone would carry it for ever.
const LARGEST_FILE: usize = 100 << 20;

/// Each finding in words, which never repeat a secret. What the branch has published is none.
pub async fn of(look: &Look, head: &Head, addition: &Addition) -> Result<Vec<String>> {
    let (repo, path) = (look.repo(), addition.path.display());
    let size = repo.size_of(addition.entry);
    if size > LARGEST_FILE {
        return Ok(vec![format!("`{path}` has {} MiB", size >> 20)]);
    }
    let allowed = &look.config().secrets.allow;
    if !allowed.is_empty() && Inputs::new(allowed)?.covers(&addition.path) {
        return Ok(Vec::new());
    }
    let content = repo.content_at_hand(addition.entry);
    let (found, content) = if size > 1 << 20 {
        wait::blocking(move || (secrets::find(&content), content)).await
    } else {
        (secrets::find(&content), content)
    };
    let (mut findings, mut seen) = (IndexSet::new(), IndexSet::new());
    for secret in found {
        let lines = content[secret.range.clone()].split(|byte| b"\r\n\0".contains(byte));
        let longest = lines.max_by_key(|line| line.len()).unwrap_or_default();
        if seen.insert(longest) && !is_published(look, head, longest).await? {
            let line = 1 + content[..secret.range.start].iter().filter(|&&it| it == b'\n').count();
            findings.insert(format!("`{path}` has {} on line {line}", secret.what));
        }
    }
    Ok(findings.into_iter().collect())
}

/// A value that the project has already, such as the default in `.env.example`, is no secret.
async fn is_published(look: &Look, head: &Head, text: &[u8]) -> Result<bool> {
    let git = look.git();
    for commit in [head.base.commit].into_iter().chain(head.pushed()?) {
        if git.holds_text(commit, text).await? {
            return Ok(true);
        }
    }
    Ok(false)
}
