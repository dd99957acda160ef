//! What a reviewer is told besides the change: the project's rules, and the rounds so far.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};
use wade_cache::Receipt;

use super::key::NAME;
use crate::agents::{Finding, Verdict};
use crate::engine::Look;
use crate::error::Result;
use crate::journal::Work;
use crate::manifest_kind::ManifestKind;
use crate::steps::values::Head;
use crate::text;

const INSTRUCTION_FILES: &[&str] =
    &["AGENTS.md", "CLAUDE.md", "GEMINI.md", "REVIEW.md", ".github/copilot-instructions.md"];
/// The most of them that goes into a prompt. Those nearest the root come first.
const MOST_BYTES: usize = 64 << 10;

/// The base's instruction files for the directories that the change touches. The branch's own
/// versions are only part of the change.
pub fn instructions(look: &Look, head: &Head) -> Result<Vec<Value>> {
    if look.run.options.safe {
        return Ok(Vec::new());
    }
    // A parent's branch is an agent's work too.
    let (repo, branches, changes) = (look.repo(), &head.batch.branches, head.change()?);
    let base = branches.base(repo, head.base.root.as_ref().unwrap_or(&branches.main_branch))?;
    let above = changes.iter().flat_map(|change| change.path.ancestors().skip(1));
    let directories: BTreeSet<(usize, &Path)> = above.map(|it| (it.iter().count(), it)).collect();
    let (mut files, mut seen, mut room) = (Vec::new(), BTreeSet::new(), MOST_BYTES);
    for (_, directory) in directories {
        for path in INSTRUCTION_FILES.iter().map(|name| directory.join(name)) {
            let Some(bytes) = repo.read_file(base, &path)? else { continue };
            let text = text::start_of(&encoding_rs::UTF_8.decode(&bytes).0, room);
            if room > 0 && seen.insert(bytes) {
                room = room.saturating_sub(text.len());
                files.push(json!({"path": path.to_string_lossy(), "text": text}));
            }
        }
    }
    Ok(files)
}

/// What this reviewer has asked of the branch since it last passed the gate, each time with the
/// fixer's answer.
pub fn earlier_rounds(look: &Look, head: &Head, name: Option<&str>) -> Vec<Value> {
    let (journal, mut rounds) = (look.journal(), Vec::<Value>::new());
    let is_in_branch = |work: &Work| {
        // With no task, one journal serves every branch.
        journal.last_launch().is_some()
            || look.repo().contains(head.commit, work.to).unwrap_or(false)
    };
    let is_approval = |entry: &Receipt| entry.manifest.get("why") == Some("gate");
    let since = journal.after_launch().rsplit(is_approval).next().unwrap_or_default();
    for (entry, work) in since.iter().filter_map(|entry| Some((entry, Work::of(entry)?))) {
        match ManifestKind::of(&entry.manifest) {
            Some(ManifestKind::Review)
                if entry.manifest.get(NAME) == name && is_in_branch(&work) =>
            {
                let verdict = work.reply.answer.as_ref().and_then(Verdict::from_answer);
                let findings = Finding::list(verdict.iter().flat_map(|it| &it.findings));
                rounds.push(json!({"findings": findings, "answer": ""}));
            }
            Some(ManifestKind::Fix) => {
                if let Some(round) = rounds.last_mut().filter(|round| round["answer"] == "") {
                    round["answer"] = text::start_of(&work.reply.summary, 16 << 10).into();
                }
            }
            _ => {}
        }
    }
    rounds
}
