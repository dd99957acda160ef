//! Moving a branch to another base. Changing a pull request's base does not change its ancestry.

use crate::error::{Cause, Error, Result};
use crate::lifecycle::Target;
use crate::lifecycle::context::Cx;
use crate::lifecycle::forge::draft;

/// Rebuilds a branch that has no work yet on the base that `--base` names.
pub async fn from(cx: &mut Cx<'_>, old: &str) -> Result<()> {
    let (base, head) = (cx.task.base().clone(), cx.task.head());
    let branch = cx.task.record.branch.clone();
    let Ok(old_commit) = cx.run.world.base(cx.repo, old) else { return Ok(()) };
    let remote = cx.run.world.remote_tip(cx.repo, &branch)?;
    let mut has_work = !cx.status_at_head().await?.is_clean();
    for tip in [head].into_iter().chain(remote) {
        has_work |= !cx.repo.change_since(old_commit, tip)?.is_empty();
    }
    if has_work {
        if cx.run.target == Target::Enter && !cx.run.options.attended.may_retarget {
            cx.task.record.base =
                cx.task.stored.record.as_ref().and_then(|stored| stored.base.clone());
            let new = &base.name;
            let risk = format!("its branch has work on `{old}`, which would come along to `{new}`");
            let advice = "confirm that in a terminal, without `--yolo`";
            return Err(Error::blocked(risk).hint(advice).cause(Cause::Unconfirmed));
        }
        return Ok(());
    }
    cx.begin("")?;
    let start = match cx.task.open_pull() {
        Some(_) => {
            draft::scaffold(cx.repo, &cx.run.world.settings, &cx.task.task, base.commit).await?
        }
        None => base.commit,
    };
    cx.workplace()?
        .git
        .command(["checkout", "--quiet", "--no-track", "-B", &branch, &start.to_string()])
        .run()
        .await?;
    // What the remote has is an empty scaffold, which the next push may replace.
    (cx.task.head, cx.task.record.pushed) = (Some(start), remote);
    cx.save()
}
