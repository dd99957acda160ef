//! What holds a merge back although the forge would allow it: a draft, CI, and members' threads.

use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;

use crate::engine::{Done, Label, Look, Need, NodeKind, Step};
use crate::error::{Error, Result};
use crate::forge::{Ci, Pull, Thread};
use crate::steps::values::Head;
use crate::text;

/// How long CI may take to show a first check.
const CI_START: Duration = Duration::from_secs(600);

/// Stops work that is still being written, before anything is paid for or pushed.
pub struct RefuseDraft {
    /// A person named the task, which says that its branch is finished.
    pub is_named: bool,
}

impl Step for RefuseDraft {
    type In = Head;
    type Out = Head;
    type Work = ();

    fn label(&self) -> Label {
        NodeKind::Merge.named("ready")
    }

    async fn inspect(&self, look: &Look, head: &Head) -> Result<Need<Self>> {
        match head.open_pull() {
            Some(pull) if pull.is_draft => return Err(draft(pull)),
            None if !self.is_named
                && look.journal().last_launch().is_none()
                && look.record().pushed.is_none()
                && head.pushed()? != Some(head.commit) =>
            {
                return Err(Error::blocked("its branch is still being written")
                    .hint("finish it with `done`, or name it to merge it as it is")
                    .next(format!("wade run merge {}", head.id())));
            }
            _ => {}
        }
        Ok(Done::skipped(head.clone()).into())
    }
}

pub fn draft(pull: &Pull) -> Error {
    Error::blocked(format!("pull request #{} is a draft", pull.number))
        .hint(format!("finish it with `done`, or mark it ready at {}", pull.url))
}

/// What CI is still to do. `began` is when the forge got the head.
pub fn awaited_ci(look: &Look, head: &Head, ci: &Ci, began: Timestamp) -> Result<Option<String>> {
    if !ci.running.is_empty() {
        return Ok(Some(format!("the check {}", text::list(&ci.running))));
    }
    if !ci.is_empty() || !(ci.runs_on_base || has_workflow(look, head)?) {
        return Ok(None);
    }
    if Timestamp::now() < began + CI_START {
        return Ok(Some("CI to start".into()));
    }
    look.warn("no check has appeared in ten minutes, so the merge goes on without CI");
    Ok(None)
}

/// Whether the base has a GitHub workflow that runs for pushes or pull requests.
fn has_workflow(look: &Look, head: &Head) -> Result<bool> {
    let repo = look.repo();
    let workflows = repo.files_in(head.base.commit, Path::new(".github/workflows"))?;
    Ok(workflows.into_iter().any(|(_, entry)| {
        let text = String::from_utf8_lossy(&repo.content_of(entry)).into_owned();
        let triggers = text.split("\njobs:").next().unwrap_or_default();
        let mut words = triggers.split(|c: char| !c.is_alphanumeric() && c != '_');
        words.any(|word| ["push", "pull_request", "pull_request_target"].contains(&word))
    }))
}

/// Refuses failed CI and members' open threads, unless `--override` lands the task despite them.
pub fn refuse_objections(
    look: &Look,
    head: &Head,
    pull: &Pull,
    ci: &Ci,
    threads: &[Thread],
) -> Result<()> {
    let is_member_s = |thread: &&Thread| {
        let mut comments = thread.comments.iter();
        !thread.is_resolved
            && comments.any(|it| it.is_by_member && !it.body.contains("<!-- wade:reply:"))
    };
    let open: Vec<_> = threads.iter().filter(is_member_s).map(Thread::place).collect();
    let mut objections = Vec::new();
    if !ci.failed.is_empty() {
        objections.push(format!("the check {} failed", text::list(&ci.failed)));
    }
    if !open.is_empty() {
        objections.push(format!("a thread on {} is open", text::list(open)));
    }
    let (objections, id) = (objections.join(", and "), head.id());
    if objections.is_empty() {
        return Ok(());
    }
    if look.run.options.overrides {
        look.warn(format!("`--override` lands it although {objections}"));
        return Ok(());
    }
    Err(Error::blocked(format!("pull request #{} cannot merge: {objections}", pull.number))
        .hint(format!("see {}; `wade run merge {id} --override` lands it all the same", pull.url))
        .next(format!("wade run address {id}")))
}
