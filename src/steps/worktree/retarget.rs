//! Moving a branch to another base. Changing a pull request's base does not change its ancestry.

use crate::engine::Act;
use crate::error::{Cause, Error, Result};
use crate::steps::shared::draft;
use crate::steps::values::Head;

/// Rebuilds a branch that has no work yet on the base that `--base` names, if that is a new one.
pub async fn follow_flag(act: &Act, head: &mut Head, may_move_work: bool) -> Result<()> {
    let (repo, batch, record) = (act.repo(), head.batch.clone(), act.record());
    let of_pull = head.open_pull().map(|pull| &pull.base);
    let old = of_pull.or(record.base.as_ref()).unwrap_or(&batch.branches.main_branch).clone();
    let pushed = head.pushed()?;
    if act.run.options.base.is_none() || head.base.parent.is_some() || head.base.name == old {
        return Ok(());
    }
    let Ok(old_commit) = batch.branches.base(repo, &old) else { return Ok(()) };
    let mut has_work = !head.status().await?.is_clean();
    for tip in [head.commit].into_iter().chain(pushed) {
        has_work |= !repo.change_since(old_commit, tip)?.is_empty();
    }
    if has_work && !may_move_work {
        let new = &head.base.name;
        let risk = format!("its branch has work on `{old}`, which would come along to `{new}`");
        let advice = "confirm that in a terminal, without `--yolo`";
        return Err(Error::blocked(risk).hint(advice).cause(Cause::Unconfirmed));
    }
    if has_work {
        return Ok(());
    }
    head.commit = match head.open_pull() {
        Some(_) => {
            draft::scaffold(repo, &batch.branches.settings, &head.task, head.base.commit).await?
        }
        None => head.base.commit,
    };
    let checkout =
        ["checkout", "--quiet", "--no-track", "-B", &head.branch, &head.commit.to_string()];
    head.workspace().git()?.command(checkout).run().await?;
    // What the remote has is an empty scaffold, which the next push may replace.
    act.update(|record| record.pushed = pushed)
}
