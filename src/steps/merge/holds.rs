//! What holds a merge back although the forge would allow it: a draft, CI, and members' threads.

use jiff::Timestamp;

use crate::engine::{Done, Label, Look, Need, NodeKind, Step};
use crate::error::{Error, Result};
use crate::forge::{Ci, Outlook, Pull, Thread, ci_files};
use crate::steps::values::Head;
use crate::text;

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
    let has_files = ci.is_empty() && ci_files::runs_on_changes(look.repo(), head.base.commit)?;
    Ok(match ci.outlook(has_files, began, Timestamp::now()) {
        Outlook::Running => Some(format!("the check {}", text::list(&ci.running))),
        Outlook::Expected(_) => Some("CI to start".into()),
        Outlook::Absent => {
            look.warn("no check has appeared in ten minutes, so the merge goes on without CI");
            None
        }
        Outlook::Green | Outlook::Failed | Outlook::Stalled => None,
    })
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
        !thread.is_resolved && comments.any(|it| it.is_by_member && !it.is_wade_s())
    };
    let open: Vec<_> = threads.iter().filter(is_member_s).map(Thread::place).collect();
    let mut objections = Vec::new();
    if !ci.failed.is_empty() {
        objections.push(format!("the check {} failed", text::list(&ci.failed)));
    }
    objections.extend_from_slice(&ci.stalled);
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
