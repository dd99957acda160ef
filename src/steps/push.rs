//! `push`: puts the gated commit on the remote, whatever the branch points at by now.

use std::rc::Rc;

use futures_util::join;
use jiff::Timestamp;
use wade_cache::Manifest;

use super::gate::Gated;
use super::shared::{marks, merging, pre_push};
use super::values::{Batch, Head};
use crate::engine::{Act, Done, Label, Look, Need, NodeKind, Reported, Step, TaskReport, Todo};
use crate::error::{Error, Result};
use crate::forge::Pull;
use crate::git::{self, CommitId, Git, Remote};
use crate::manifest_kind::ManifestKind;

pub struct Push(pub Rc<Batch>);

#[derive(Clone)]
pub struct Pushed {
    pub gated: Gated,
    /// The remote did not have the commit before this run.
    pub is_new: bool,
    /// The branch's open pull request.
    pub pull: Option<Rc<Pull>>,
}

impl Reported for Pushed {
    fn report(&self, report: &mut TaskReport) {
        if self.gated.head().batch.branches.remote.is_some() {
            report.result = "pushed";
        }
        self.pull.iter().for_each(|pull| pull.report(report));
    }
}

impl Step for Push {
    type In = Gated;
    type Out = Pushed;
    type Work = (Remote, Pushed);

    fn label(&self) -> Label {
        NodeKind::Push.into()
    }

    fn is_switched_off(&self) -> bool {
        self.0.branches.remote.is_none()
    }

    async fn inspect(&self, _: &Look, gated: &Gated) -> Result<Need<Self>> {
        let head = gated.head();
        let pull = head.pull.clone().filter(|pull| pull.is_open());
        let pushed = Pushed { gated: gated.clone(), is_new: false, pull };
        let Some(remote) = self.0.branches.remote.clone() else {
            return Ok(Done::skipped(pushed).because("there is no remote").into());
        };
        let manifest = manifest(head);
        if head.pushed()? == Some(head.commit) {
            return Ok(Done::cached(pushed).keyed(manifest).into());
        }
        let todo = Todo::new(manifest, (remote, pushed.clone())).assuming(pushed);
        Ok(todo.because("the remote does not have this commit").into())
    }

    async fn act(&self, act: &mut Act, gated: &Gated, work: Self::Work) -> Result<Done<Self>> {
        let ((remote, pushed), head) = (work, gated.head());
        self.0.claims.confirm(head.id()).await?;
        let replacing = head.pushed()?;
        if let Some(there) = replacing
            && !act.repo().contains(head.commit, there)?
        {
            save(act, head, there).await?;
        }
        let push = git::Push { commit: head.commit, branch: head.branch.clone(), replacing };
        let remote = pre_push::judge(act, head, &remote, &push).await?;
        let git = act.git();
        let pushing =
            self.0.pushes.submit(push, async |pushes| push_all(&remote, &git, pushes).await);
        // With a pull request, the step that reads it again asks in the same request.
        let asking =
            async { if pushed.pull.is_none() { marks::refuse_closed(head).await } else { Ok(()) } };
        let (result, is_still_wanted) = join!(pushing, asking);
        result?;
        note_pushed(act, head)?;
        is_still_wanted?;
        Ok(Done::ran(Pushed { is_new: true, ..pushed }).keeping(()))
    }

    async fn finish(&self, act: &mut Act, gated: &Gated, _: &mut Pushed) -> Result<()> {
        if self.0.branches.remote.is_some() {
            note_pushed(act, gated.head())?;
        }
        if self.0.services.forge.is_none() {
            marks::finish(act, gated.head()).await;
        }
        Ok(())
    }
}

fn manifest(head: &Head) -> Manifest {
    ManifestKind::Push.manifest().with("branch", &head.branch).with("commit", head.commit)
}

/// When the remote got the head or, if wade did not push it from here, when it was committed.
pub fn time_of(look: &Look, head: &Head) -> Result<Timestamp> {
    let receipt = look.project().receipt(&manifest(head))?;
    match receipt.and_then(|it| Timestamp::from_millisecond(it.created_ms as i64).ok()) {
        Some(pushed) => Ok(pushed),
        None => Ok(look.repo().read_commit(head.commit)?.time),
    }
}

fn note_pushed(act: &Act, head: &Head) -> Result<()> {
    let theirs =
        act.record().theirs.filter(|&it| act.repo().contains(head.commit, it).unwrap_or(false));
    act.update(|record| {
        (record.pushed, record.theirs, record.replaces) = (Some(head.commit), theirs, None);
        record.refused.clear();
    })
}

async fn push_all(remote: &Remote, git: &Git, pushes: &[git::Push]) -> Vec<Result<()>> {
    remote.push_all(git, pushes).await.unwrap_or_else(|error| vec![Err(error); pushes.len()])
}

/// Lets the push replace wade's own earlier commit, which is kept under `refs/wade/wip/`.
async fn save(act: &Act, head: &Head, there: CommitId) -> Result<()> {
    if merging::pushed_by_others(act, head)?.is_some() {
        return Err(Error::failed("the remote branch has commits that this run has not merged"));
    }
    let (repo, why) = (act.repo(), "replaced on the remote");
    repo.git().snapshot(repo, head.id().as_str(), repo.tree_of(there)?, Some(there), why).await
}
