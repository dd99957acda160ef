//! Why something that another machine shared does not count here.

use wade_cache::{Manifest, Miss, PublicKey, Receipt};

use crate::project::Project;
use crate::state::mirror::{journal_path, lines};
use crate::tasks::TaskId;

impl Project {
    /// Why a shared receipt for this manifest, if there is one, does not count.
    pub fn refused_receipt(&self, manifest: &Manifest) -> Option<String> {
        let mut copies = self.mirror().ok()?.receipts(manifest.key()).into_iter();
        let miss = copies.find_map(|copy| self.refusal(copy))?;
        Some(format!("a shared `{}` receipt is ignored: {miss}", manifest.kind()))
    }

    /// Why an entry of the task's shared journals, if there is one, does not count.
    pub fn refused_journal(&self, id: &TaskId) -> Option<String> {
        let mirror = self.mirror().ok()?;
        let path = journal_path(id);
        let miss = mirror.files(&path).find_map(|file| match file {
            Ok(file) => lines(&file).find_map(|line| self.refusal(Receipt::unseal(line))),
            Err(miss) => Some(miss),
        })?;
        Some(format!("an entry of the shared journal is ignored: {miss}"))
    }

    fn refusal(&self, copy: Result<(Receipt, PublicKey), Miss>) -> Option<Miss> {
        match copy {
            Ok((_, signer)) if self.keyring().ok()?.trusts(&signer) => None,
            Ok((_, signer)) => Some(Miss::Untrusted(signer)),
            Err(miss) => Some(miss),
        }
    }
}
