//! What a verdict is about: the patch, wherever in its files that lies, and the task's text.

use std::collections::BTreeMap;

use wade_cache::{Digest, Manifest, Receipt};

use crate::engine::Look;
use crate::error::Result;
use crate::git::{CommitId, Entry, FileChange, Repo, hunks};
use crate::journal::Work;
use crate::manifest_kind::ManifestKind;
use crate::steps::shared::talk::Talk;
use crate::steps::values::Head;

const CONTEXT: u32 = 3;
/// A larger file is known by its whole content.
const MOST_BYTES: usize = 8 << 20;
/// The prompt's digest in the keys of format v1.
const V1_PROMPT: &str = "6dd55e9206723e846438dad453690bc3e9ea690c8699af1a2640019dd338021b";

pub const NAME: &str = "name";
const PATCH: &str = "patch:";
pub const HEARD: &str = "heard:";

pub type Patch = BTreeMap<String, String>;

fn field(kind: &str, change: &FileChange) -> String {
    match change.path.to_str() {
        Some(path) => format!("{kind}{path}"),
        None => format!("{kind}{:?}", change.path),
    }
}

/// For each file, the digest of its hunks without their line numbers and headings.
pub fn patch(repo: &Repo, changes: &[FileChange]) -> Result<Patch> {
    let digest = |change: &FileChange| {
        let whole = FileChange::digest(std::slice::from_ref(change));
        let (Some(old), Some(new)) =
            (change.old.filter(Entry::is_file), change.new.filter(Entry::is_file))
        else {
            return Ok(whole);
        };
        let (before, after) = (repo.content(old)?, repo.content(new)?);
        if before.len().max(after.len()) > MOST_BYTES {
            return Ok(whole);
        }
        let modes = if old.mode == new.mode { Vec::new() } else { new.mode.to_le_bytes().into() };
        let lines = hunks(&before, &after, CONTEXT)?.into_iter().map(|hunk| hunk.lines);
        Result::<_>::Ok(Digest::of_parts([modes].into_iter().chain(lines)))
    };
    changes.iter().map(|change| Ok((field(PATCH, change), digest(change)?.to_string()))).collect()
}

/// The key under which format v1 kept the approval of these very files, by the reviewer in `asked`.
pub fn v1(asked: &Manifest, changes: &[FileChange]) -> Manifest {
    let file = |it: &FileChange| (field("file:", it), FileChange::digest(std::slice::from_ref(it)));
    asked.clone().with("prompt", V1_PROMPT).with_all(changes.iter().map(file))
}

/// The rejection that stands against `review`, whoever gave it and however hard they thought.
/// A comment or a hint that its reviewer did not have reopens it.
pub async fn rejection(look: &Look, head: &Head, review: &Manifest) -> Result<Option<Work>> {
    let (journal, patch) = (look.journal(), patch_in(review));
    for (entry, work) in journal.all(ManifestKind::Review).rev() {
        let is_asked_alike =
            ["task", NAME].iter().all(|it| entry.manifest.get(it) == review.get(it));
        if is_asked_alike && is_of(look, head, entry, &work, &patch)? {
            return Ok(if is_reopened(look, head, entry).await? { None } else { Some(work) });
        }
    }
    Ok(None)
}

fn patch_in(review: &Manifest) -> Patch {
    let mut fields = review.fields().clone();
    fields.retain(|name, _| name.starts_with(PATCH));
    fields
}

fn is_of(look: &Look, head: &Head, entry: &Receipt, work: &Work, wanted: &Patch) -> Result<bool> {
    let (repo, stored) = (look.repo(), patch_in(&entry.manifest));
    if !stored.is_empty() {
        return Ok(stored == *wanted);
    }
    // Format v1 kept whole files, so the patch is worked out from the commit that was rejected.
    let of = |commit: CommitId| patch(repo, &repo.change_since(head.base.commit, commit)?);
    Ok(work.change == FileChange::digest(&head.change()?)
        || of(work.to).is_ok_and(|it| it == *wanted))
}

async fn is_reopened(look: &Look, head: &Head, rejection: &Receipt) -> Result<bool> {
    let mut said = Talk::of(look, head).await?.said;
    if patch_in(&rejection.manifest).is_empty() {
        // Format v1 did not note what had been said by then.
        said.retain(|it| it.comment.id == "hint");
    }
    let by_people = said.iter().filter(|it| it.comment.is_by_member).map(|it| it.digest);
    let is_new = |digest: Digest| rejection.manifest.get(&format!("{HEARD}{digest}")).is_none();
    Ok(by_people.chain(look.journal().heard()).any(is_new))
}
