//! What a push has to send: the files that this key's tree lacks, and the journals' commits.

use indexmap::IndexSet;
use wade_cache::{Digest, Receipt};

use super::sealed;
use crate::error::{Context, Result};
use crate::files;
use crate::git::{CommitId, Git};
use crate::journal::Journal;
use crate::manifest_kind::ManifestKind;
use crate::project::Project;
use crate::state::Record;
use crate::state::mirror::{self, Mirror};
use crate::tasks::TaskId;

/// What a push should make sure that the remote has.
pub struct Outgoing {
    receipts: Vec<Digest>,
    tasks: Vec<TaskId>,
}

impl Outgoing {
    /// These receipts, and the journals and endings of these tasks.
    pub fn new(project: &Project, receipts: Vec<Digest>, tasks: Vec<TaskId>) -> Result<Self> {
        let mut receipts: IndexSet<_> = receipts.into_iter().collect();
        for id in &tasks {
            receipts.extend(project.keep_ending(id)?);
        }
        Ok(Self { receipts: receipts.into_iter().collect(), tasks })
    }

    /// Everything that this clone has.
    pub fn all(project: &Project) -> Result<Self> {
        let receipts = project.store.keys().could_not("list the receipts")?;
        Self::new(project, receipts, project.state.task_ids())
    }

    /// The files that this key's shared tree lacks, or has in an older form.
    pub(super) fn files(&self, project: &Project) -> Result<Vec<(String, Vec<u8>)>> {
        let keyring = project.keyring()?;
        let mut files = Vec::new();
        let own = Mirror::of(&project.repo, [keyring.public()]);
        let shared = |path: &str| own.files(path).next().and_then(Result::ok);
        for &key in &self.receipts {
            let Ok(line) = project.store.sealed(key) else { continue };
            let path = mirror::receipt_path(key);
            let shared = shared(&path);
            // Nobody would read a larger one, and every push would send it again.
            if shared.as_ref() == Some(&line) || line.len() > mirror::MAX_OBJECT {
                continue;
            }
            let time = |line: &[u8]| {
                let (receipt, signer) = Receipt::unseal_for(line, key).ok()?;
                (signer == keyring.public() && ManifestKind::is_shared(&receipt.manifest))
                    .then_some(receipt.created_ms)
            };
            if time(&line) > shared.as_deref().and_then(time) {
                files.push((path, line));
            }
        }
        for id in &self.tasks {
            let path = mirror::journal_path(id);
            let shared = shared(&path).unwrap_or_default();
            let local = files::read(&project.state.task_file(id, "journal"))?.unwrap_or_default();
            let is_entry = |line: &&[u8]| Receipt::open(line, keyring).is_ok();
            let known: IndexSet<_> = mirror::lines(&shared).collect();
            let new: Vec<_> = mirror::lines(&local)
                .filter(|line| !known.contains(line))
                .filter(is_entry)
                .collect();
            if !new.is_empty() {
                let all = known.into_iter().filter(is_entry).chain(new);
                files.push((path, all.flatten().copied().collect()));
            }
        }
        Ok(files)
    }

    /// The refs that carry each journal's last commit until a branch of the remote has it, and with
    /// no commit those that have served their purpose.
    pub(super) async fn work(
        &self,
        project: &Project,
        git: &Git,
    ) -> Result<Vec<(String, Option<CommitId>)>> {
        let (repo, mut updates) = (&project.repo, Vec::new());
        for id in &self.tasks {
            let (Ok(Some(record)), Ok(journal)) =
                (Record::load(&project.state, id), Journal::load(project, id, false))
            else {
                continue;
            };
            let holds = |tip: Option<CommitId>, commit| {
                let mut forms = journal.with_folds(commit).into_iter();
                tip.is_some_and(|tip| forms.any(|it| repo.contains(tip, it).unwrap_or(false)))
            };
            let tip = repo.branch(&record.branch).ok().flatten();
            let last = journal.last_commit();
            let last = last.filter(|&last| holds(tip, last) && !holds(record.pushed, last));
            let shared = Mirror::work(repo, project.keyring()?, id)?;
            if let (Some(last), Some(base)) = (last, record.base_commit)
                && !shared.contains(&last)
            {
                let carrier = sealed::seal(project, git, id, base, last).await?;
                updates.extend(carrier.map(|carrier| (mirror::work_ref(id, last), Some(carrier))));
            }
            let outdated = shared.into_iter().filter(|&old| {
                Some(old) != last && (holds(last, old) || holds(record.pushed, old))
            });
            updates.extend(outdated.map(|old| (mirror::work_ref(id, old), None)));
        }
        Ok(updates)
    }
}
