//! `fetch`: what the remote and the forge hold.

use std::rc::Rc;

use super::values::{Batch, Located};
use crate::engine::{Done, Label, Look, Need, NodeKind, Step};
use crate::error::Result;
use crate::manifest_kind::ManifestKind;

/// Reports the fetch that was made for the whole batch, beside the reading of its tasks.
pub struct Fetch {
    pub batch: Rc<Batch>,
    /// Where nothing is proved or pushed, a person may go on offline.
    pub may_fail: bool,
}

impl Step for Fetch {
    type In = ();
    type Out = ();
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Fetch.into()
    }

    async fn inspect(&self, look: &Look, (): &()) -> Result<Need<Self>> {
        let branches = &self.batch.branches;
        let Some(remote) = &branches.remote else {
            return Ok(Done::skipped(()).because("there is no remote").into());
        };
        let done = match &branches.fetched {
            Ok(took) => {
                let main = &branches.main_branch;
                let tip = remote.tip(look.repo(), main)?.map(|tip| (main, tip));
                Done::ran(()).keyed(ManifestKind::Fetch.manifest().with_all(tip)).took(*took)
            }
            Err(error) if self.may_fail => {
                look.warn(format!("the branches may be out of date, since {}", error.message));
                Done::failed((), &error.message)
            }
            Err(error) => Done::error(error.clone()),
        };
        Ok(done.into())
    }
}

/// Reads one task, its branches and its pull request again, for another try.
pub struct Refetch(pub Rc<Batch>);

impl Step for Refetch {
    type In = Located;
    type Out = Located;
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Fetch.into()
    }

    async fn inspect(&self, look: &Look, earlier: &Located) -> Result<Need<Self>> {
        let Batch { branches, services, .. } = &*self.0;
        let base = look.record().base.clone().unwrap_or_else(|| branches.main_branch.clone());
        branches.fetch(look.project(), [&base, &earlier.branch], look.cancel()).await?;
        look.project().adopt_policy()?;
        let task = services.provider.read_one(&earlier.task.id).await?;
        let pull = match &services.forge {
            Some(forge) => forge.pull_of(&earlier.branch).await?,
            None => None,
        };
        Ok(Done::skipped(Located::new(task, earlier.branch.clone(), pull)).into())
    }
}
