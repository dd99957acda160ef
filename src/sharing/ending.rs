//! How a task's last run ended, as a receipt, so that `wade status` can say it on any machine.

use serde::Deserialize;
use serde_json::json;
use wade_cache::{Digest, Manifest, Receipt};

use crate::error::Result;
use crate::manifest_kind::ManifestKind;
use crate::project::Project;
use crate::state::{History, Mirror};
use crate::tasks::TaskId;

fn manifest(id: &TaskId) -> Manifest {
    ManifestKind::Ending.manifest().with("task", id)
}

impl Project {
    /// Signs the task's ending on this machine, if it has one, and gives the receipt's key.
    pub(super) fn keep_ending(&self, id: &TaskId) -> Result<Option<Digest>> {
        let Some(history) = History::load(&self.state, id).ok().filter(|it| it.ending.is_some())
        else {
            return Ok(None);
        };
        let manifest = manifest(id);
        let output = json!(History { nodes: Default::default(), ..history });
        let key = manifest.key();
        // Signing an old ending again would put it ahead of another machine's later one.
        if !self.store.get(key, self.keyring()?).is_ok_and(|kept| kept.output == output) {
            self.keep(&Receipt::new(manifest, output))?;
        }
        Ok(Some(key))
    }

    /// The task's history here or, if it never ran here, the last that a trusted machine shared.
    pub fn history(&self, id: &TaskId) -> Result<History> {
        let own = History::load(&self.state, id)?;
        if own != History::default() || !Mirror::exists(&self.repo)? {
            return Ok(own);
        }
        let shared = self.receipt(&manifest(id))?;
        Ok(shared.and_then(|shared| History::deserialize(&shared.output).ok()).unwrap_or(own))
    }
}
