//! A task's signed record of what agents did and what reviewers refused.

use serde::{Deserialize, Serialize};
use wade_cache::{Digest, Manifest, Receipt};

use crate::agents::{Finding, Reply, Verdict};
use crate::error::{Context, Error, Result};
use crate::git::{CommitId, FileChange, Repo};
use crate::manifest_kind::ManifestKind;
use crate::project::Project;
use crate::state::Mirror;
use crate::tasks::TaskId;

/// How far back a rewritten branch is searched for an entry's change.
const REWRITE_DEPTH: usize = 200;

/// The output of an agent's receipt.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Work {
    pub from: CommitId,
    pub to: CommitId,
    /// The digest of what `to` changes against its base.
    pub change: Digest,
    pub reply: Reply,
    /// The pull request's text, where the agent wrote one to a file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
}

impl Work {
    pub fn of(receipt: &Receipt) -> Option<Self> {
        Self::deserialize(&receipt.output).ok()
    }

    pub fn into_receipt(self, manifest: Manifest) -> Receipt {
        Receipt::new(manifest, serde_json::to_value(self).expect("work has only string keys"))
    }

    /// Whether the branch holds this work: the commit itself, or the same change amended or rebased.
    fn is_in(&self, repo: &Repo, base: CommitId, tip: CommitId) -> Result<bool> {
        if repo.contains(tip, self.to)? {
            return Ok(true);
        }
        for commit in repo.commits_between(base, tip)?.into_iter().take(REWRITE_DEPTH) {
            if FileChange::digest(&repo.change_since(base, commit)?) == self.change {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Entries are `launch`, `fix`, `sync` and `address` work, `review` rejections, and `reset` marks.
#[derive(Clone, Default)]
pub struct Journal {
    entries: Vec<Receipt>,
    /// The last commit of another machine's agents, while no branch of the remote has it.
    pub shared_work: Option<CommitId>,
}

fn file(project: &Project, id: &TaskId) -> wade_cache::Journal {
    wade_cache::Journal::new(project.state.task_file(id, "journal"))
}

impl Journal {
    /// Reads the journal, with the entries that trusted machines have shared.
    ///
    /// With `salvage`, damaged entries are set aside instead of being an error.
    pub fn load(project: &Project, id: &TaskId, salvage: bool) -> Result<Self> {
        let file = file(project, id);
        let keyring = project.keyring()?;
        if salvage && file.read(keyring).is_err() {
            file.salvage(keyring).could_not("repair the journal")?;
        }
        let mut entries = file.read(keyring).map_err(|cause| {
            Error::failed(format!(
                "the journal of task {id} cannot be read ({cause}); `--redo launch` starts it \
                 afresh"
            ))
            .hint(format!(
                "`{}` says which agents have been paid; the branch keeps their work",
                file.path().display()
            ))
            .next(format!("wade run implement {id} --redo launch"))
        })?;
        let mut shared_work = None;
        let mut shared = project.mirror()?.journal(id);
        shared.retain(|(entry, signer)| keyring.trusts(signer) && !entries.contains(entry));
        if !shared.is_empty() {
            shared.sort_by_key(|(entry, _)| entry.created_ms);
            shared.dedup();
            let kept = Mirror::work(&project.repo, id)?;
            shared_work = shared
                .iter()
                .rev()
                .filter_map(|(entry, _)| Some(Work::of(entry)?.to))
                .find(|commit| kept.contains(commit));
            entries.extend(shared.into_iter().map(|(entry, _)| entry));
            entries.sort_by_key(|entry| entry.created_ms);
        }
        Ok(Self { entries, shared_work })
    }

    pub fn append(&mut self, project: &Project, id: &TaskId, mut receipt: Receipt) -> Result<()> {
        // Journals are merged by time, so an entry must be later than all that it follows.
        receipt.created_ms = receipt
            .created_ms
            .max(self.entries.last().map_or(0, |last| last.created_ms.saturating_add(1)));
        file(project, id).append(&receipt, project.keyring()?).could_not("write the journal")?;
        self.entries.push(receipt);
        Ok(())
    }

    /// Gives the task all its fix rounds again.
    pub fn reset_rounds(&mut self, project: &Project, id: &TaskId, why: &str) -> Result<()> {
        if self.since(&[ManifestKind::Launch, ManifestKind::Reset]).is_empty() {
            return Ok(());
        }
        self.append(project, id, Receipt::new(ManifestKind::Reset.manifest().with("why", why), ()))
    }

    /// The entries after the last one of any of `kinds`.
    fn since(&self, kinds: &[ManifestKind]) -> &[Receipt] {
        let last = self
            .entries
            .iter()
            .rposition(|entry| kinds.iter().any(|kind| kind.is_kind_of(&entry.manifest)));
        &self.entries[last.map_or(0, |at| at + 1)..]
    }

    fn of_kind(
        entries: &[Receipt],
        kind: ManifestKind,
    ) -> impl DoubleEndedIterator<Item = (&Receipt, Work)> {
        entries
            .iter()
            .filter(move |entry| kind.is_kind_of(&entry.manifest))
            .filter_map(|entry| Some((entry, Work::of(entry)?)))
    }

    /// The latest launch whose work the branch holds.
    pub fn launch(&self, repo: &Repo, base: CommitId, tip: CommitId) -> Result<Option<&Receipt>> {
        for (entry, work) in Self::of_kind(&self.entries, ManifestKind::Launch).rev() {
            if work.is_in(repo, base, tip)? {
                return Ok(Some(entry));
            }
        }
        Ok(None)
    }

    /// Where the latest entry's work ended.
    pub fn last_commit(&self) -> Option<CommitId> {
        self.entries.iter().rev().find_map(Work::of).map(|work| work.to)
    }

    pub fn last_launch(&self) -> Option<&Receipt> {
        self.entries.iter().rfind(|entry| ManifestKind::Launch.is_kind_of(&entry.manifest))
    }

    /// The tool of the latest launch.
    pub fn implementer(&self) -> Option<&str> {
        self.last_launch()?.manifest.get("tool")
    }

    /// The entries of one kind whose work the branch holds.
    pub fn held(
        &self,
        kind: ManifestKind,
        repo: &Repo,
        base: CommitId,
        tip: CommitId,
    ) -> Result<Vec<(&Receipt, Work)>> {
        let mut held = Vec::new();
        for (entry, work) in Self::of_kind(&self.entries, kind) {
            held.extend(work.is_in(repo, base, tip)?.then_some((entry, work)));
        }
        Ok(held)
    }

    /// The fixes that count against `run.fix_rounds`.
    pub fn fixes(&self, repo: &Repo, base: CommitId, tip: CommitId) -> Result<Vec<&Receipt>> {
        let mut fixes = Vec::new();
        for (entry, work) in Self::of_kind(
            self.since(&[ManifestKind::Launch, ManifestKind::Reset]),
            ManifestKind::Fix,
        ) {
            fixes.extend(work.is_in(repo, base, tip)?.then_some(entry));
        }
        Ok(fixes)
    }

    /// What followed the latest launch, and would have to be paid again without the journal.
    pub fn after_launch(&self) -> &[Receipt] {
        self.since(&[ManifestKind::Launch])
    }

    /// The rejection of exactly this review.
    pub fn rejection(&self, review: &Manifest) -> Option<&Receipt> {
        self.entries.iter().rfind(|entry| entry.manifest == *review)
    }

    /// A rejection of this change, by whichever reviewer.
    pub fn rejection_of(&self, change: Digest) -> Option<Work> {
        Self::of_kind(&self.entries, ManifestKind::Review)
            .map(|(_, work)| work)
            .rfind(|work| work.change == change)
    }

    /// What reviewers have asked for since the latest launch.
    pub fn findings(&self) -> Vec<Finding> {
        let verdicts = Self::of_kind(self.after_launch(), ManifestKind::Review)
            .filter_map(|(_, work)| Verdict::from_answer(&work.reply.answer?));
        verdicts.flat_map(|verdict| verdict.findings).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mutation::fuzz;

    #[test]
    fn fuzzed_entries_are_refused_or_unchanged() {
        let lines = Vec::from_iter(
            include_str!("../tests/fixtures/v1/tasks/42/journal").split_inclusive('\n'),
        );
        let sound =
            Vec::from_iter(lines.iter().map(|line| Receipt::unseal(line.as_bytes()).unwrap()));
        assert!(Work::of(&sound[0].0).is_some());
        fuzz(&lines, |line| {
            if let Ok(opened) = Receipt::unseal(line.as_bytes()) {
                assert!(sound.contains(&opened));
            }
        });
    }
}
