//! A task's signed record of what agents did and what reviewers refused.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use wade_cache::{Digest, Manifest, Receipt};

use crate::agents::Reply;
use crate::error::{Context, Error, Result};
use crate::git::{CommitId, FileChange, Repo};
use crate::manifest_kind::ManifestKind;
use crate::project::Project;
use crate::state::{Footing, Mirror};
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
    /// What people had said that this work took in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub heard: Vec<Digest>,
    /// The published commits beneath it, by which another machine sees that they were withdrawn.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub upon: Vec<Footing>,
}

impl Work {
    pub fn of(receipt: &Receipt) -> Option<Self> {
        Self::deserialize(&receipt.output).ok()
    }

    pub fn into_receipt(self, manifest: Manifest) -> Receipt {
        Receipt::new(manifest, serde_json::to_value(self).expect("work has only string keys"))
    }
}

/// The output of a `fold` entry: one commit has taken the place of several of an agent's.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fold {
    pub commit: CommitId,
    pub replaces: Vec<CommitId>,
}

impl Fold {
    pub fn into_receipt(self) -> Receipt {
        let manifest = ManifestKind::Fold.manifest().with("commit", self.commit);
        Receipt::new(manifest, serde_json::json!(self))
    }
}

/// Entries are `launch`, `fix`, `sync` and `address` work, questions, `review` rejections, folds,
/// and marks: a `reset`, a `failure`, and what was `notified`.
#[derive(Clone, Default)]
pub struct Journal {
    entries: Vec<Receipt>,
    /// The last commit of another machine's agents, while no branch of the remote has it.
    pub shared_work: Option<CommitId>,
}

/// The commit that the branch stood at after an entry.
fn end_of(entry: &Receipt) -> Option<CommitId> {
    let fold = || Some(Fold::deserialize(&entry.output).ok()?.commit);
    Work::of(entry).map(|work| work.to).or_else(fold)
}

/// Whether a branch that lacks the commits of `work` still changes some of the same files, or has
/// one of them in another form. One that was emptied, or begun afresh, does not.
fn is_rewrite_of(work: &Work, repo: &Repo, base: CommitId, tip: CommitId) -> Result<bool> {
    let present = repo.change_since(base, tip)?;
    if present.is_empty() || work.from == tip {
        return Ok(false);
    }
    if !repo.has_commit(work.to) || !repo.has_commit(work.from) {
        // It was made on another machine, and no ref has its commits any more.
        return Ok(true);
    }
    let made = repo.changes(work.from, work.to)?;
    let paths: HashSet<_> = made.iter().map(|change| &change.path).collect();
    let old = repo.commits_beyond(&[work.to], &[work.from])?;
    let new = repo.commits_beyond(&[tip], &[base, work.from])?;
    Ok(present.iter().any(|change| paths.contains(&change.path))
        || new.iter().any(|commit| old.iter().any(|it| it.is_like(commit))))
}

fn is_a_writer_s(entry: &Receipt) -> bool {
    use ManifestKind::{Address, Fix, Launch, Question, Sync};
    matches!(ManifestKind::of(&entry.manifest), Some(Launch | Fix | Address | Sync | Question))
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
        let mut shared = project.mirror()?.journal(id);
        shared.retain(|(entry, signer)| keyring.trusts(signer) && !entries.contains(entry));
        if shared.is_empty() {
            return Ok(Self { entries, shared_work: None });
        }
        shared.sort_by_key(|(entry, _)| entry.created_ms);
        shared.dedup();
        let ends: Vec<_> = shared.iter().filter_map(|(entry, _)| end_of(entry)).collect();
        entries.extend(shared.into_iter().map(|(entry, _)| entry));
        entries.sort_by_key(|entry| entry.created_ms);
        let journal = Self { entries, shared_work: None };
        let kept = Mirror::work(&project.repo, keyring, id)?;
        let shared_work =
            ends.into_iter().rfind(|&end| kept.contains(&end) && !journal.was_folded(end));
        Ok(Self { shared_work, ..journal })
    }

    pub fn folds(&self) -> impl Iterator<Item = Fold> {
        let entries = self.entries.iter().filter(|it| ManifestKind::Fold.is_kind_of(&it.manifest));
        entries.filter_map(|entry| Fold::deserialize(&entry.output).ok())
    }

    pub fn was_folded(&self, commit: CommitId) -> bool {
        self.folds().any(|fold| fold.replaces.contains(&commit))
    }

    /// `commit`, and each fold that has stood for it since.
    pub fn with_folds(&self, commit: CommitId) -> Vec<CommitId> {
        let mut commits = vec![commit];
        for fold in self.folds() {
            if commits.iter().any(|commit| fold.replaces.contains(commit)) {
                commits.push(fold.commit);
            }
        }
        commits
    }

    /// Whether the branch holds `work`: its commit, a fold of it, or the same change rebased.
    fn holds(&self, work: &Work, repo: &Repo, base: CommitId, tip: CommitId) -> Result<bool> {
        for commit in self.with_folds(work.to) {
            if repo.contains(tip, commit)? {
                return Ok(true);
            }
        }
        for commit in repo.commits_between(base, tip)?.into_iter().take(REWRITE_DEPTH) {
            if FileChange::digest(&repo.change_since(base, commit)?) == work.change {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The work of one kind, oldest first, whether or not the branch still holds it.
    pub fn work(&self, kind: ManifestKind) -> impl Iterator<Item = Work> {
        Self::of_kind(&self.entries, kind).map(|(_, work)| work)
    }

    /// What the entries' work was built on.
    pub fn footings(&self) -> IndexSet<Footing> {
        self.entries.iter().filter_map(Work::of).flat_map(|work| work.upon).collect()
    }

    /// The work of agents that write, whether or not the branch still holds it.
    pub fn written(&self) -> impl Iterator<Item = Work> {
        use ManifestKind::{Address, Fix, Launch, Sync};
        [Launch, Fix, Sync, Address].into_iter().flat_map(|kind| self.work(kind))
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

    /// The latest launch whose work the branch holds, even if a person has since rewritten it.
    pub fn launch(&self, repo: &Repo, base: CommitId, tip: CommitId) -> Result<Option<&Receipt>> {
        for (entry, work) in Self::of_kind(&self.entries, ManifestKind::Launch).rev() {
            if self.holds(&work, repo, base, tip)? {
                return Ok(Some(entry));
            }
        }
        let Some((entry, work)) = Self::of_kind(&self.entries, ManifestKind::Launch).next_back()
        else {
            return Ok(None);
        };
        Ok(is_rewrite_of(&work, repo, base, tip)?.then_some(entry))
    }

    /// Where the latest entry's work ended.
    pub fn last_commit(&self) -> Option<CommitId> {
        self.entries.iter().rev().find_map(end_of)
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
            held.extend(self.holds(&work, repo, base, tip)?.then_some((entry, work)));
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
            fixes.extend(self.holds(&work, repo, base, tip)?.then_some(entry));
        }
        Ok(fixes)
    }

    /// What followed the latest launch, and would have to be paid again without the journal.
    pub fn after_launch(&self) -> &[Receipt] {
        self.since(&[ManifestKind::Launch])
    }

    pub fn has(&self, manifest: &Manifest) -> bool {
        self.entries.iter().any(|entry| entry.manifest == *manifest)
    }

    /// The latest entry of an agent that may write.
    pub fn last_work(&self) -> Option<&Receipt> {
        self.entries.iter().rfind(|entry| is_a_writer_s(entry))
    }

    /// The question after which no agent has finished.
    pub fn question(&self) -> Option<&Receipt> {
        self.last_work().filter(|entry| ManifestKind::Question.is_kind_of(&entry.manifest))
    }

    /// The failure after which no agent has finished.
    pub fn failure(&self) -> Option<&Receipt> {
        let mut since_work = self.entries.iter().rev().take_while(|entry| !is_a_writer_s(entry));
        since_work.find(|entry| ManifestKind::Failure.is_kind_of(&entry.manifest))
    }

    /// What people have said that some agent has been told.
    pub fn heard(&self) -> Vec<Digest> {
        self.entries.iter().filter_map(Work::of).flat_map(|work| work.heard).collect()
    }

    /// The same, of agents that then finished their work.
    pub fn heard_at_work(&self) -> Vec<Digest> {
        let finished =
            self.entries.iter().filter(|it| !ManifestKind::Question.is_kind_of(&it.manifest));
        finished.filter_map(Work::of).flat_map(|work| work.heard).collect()
    }

    /// The rounds on checks, comments and conflicts, from the one that last heard a person.
    pub fn rounds_since_a_person_spoke(&self) -> usize {
        let mut rounds = 0;
        for entry in self.after_launch().iter().rev() {
            let kind = ManifestKind::of(&entry.manifest);
            rounds += usize::from(matches!(kind, Some(ManifestKind::Address | ManifestKind::Sync)));
            if kind != Some(ManifestKind::Question)
                && Work::of(entry).is_some_and(|it| !it.heard.is_empty())
            {
                break;
            }
        }
        rounds
    }

    /// The entries of one kind, each with its work.
    pub fn all(&self, kind: ManifestKind) -> impl DoubleEndedIterator<Item = (&Receipt, Work)> {
        Self::of_kind(&self.entries, kind)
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
