//! `sync` with a person at hand: their edits are kept aside, and a conflict is theirs to resolve.

use std::collections::HashSet;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::{gate, sync};
use crate::error::{Error, Kind, Result};
use crate::git::{CommitId, Status, worktrees};
use crate::lifecycle::context::Cx;
use crate::lifecycle::{NodeStatus, Target};
use crate::state::Trouble;
use crate::text;

pub async fn run(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    match (catch_up(cx).await, cx.run.target) {
        (Err(error), Target::Enter) if error.kind != Kind::Interrupted => {
            cx.warn(format!("the branch is still behind: {}", error.message));
            cx.task.behind = Some(error.message);
            Ok(NodeStatus::Failed)
        }
        (Err(error), Target::Done) if error.kind != Kind::Interrupted => {
            cx.task.proof.is_unsettled = true;
            gate::refuse(
                cx,
                Trouble { headline: error.message, evidence: error.hint.unwrap_or_default() },
            )
        }
        (result, _) => result,
    }
}

/// One of wade-cli's JSON events.
fn tell(cx: &mut Cx<'_>, event: &str, mut fields: Value) {
    fields.as_object_mut().expect("an event is a table").shift_insert(
        0,
        "event".into(),
        event.into(),
    );
    cx.task.events.push(fields);
}

fn lines<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> String {
    paths.into_iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join("\n")
}

async fn catch_up(cx: &mut Cx<'_>) -> Result<NodeStatus> {
    if cx.task.proof.is_unsettled {
        return Ok(NodeStatus::Skipped);
    }
    let (base, branch) = (cx.task.base().name.clone(), cx.task.record.branch.clone());
    let names = json!({"branch": branch, "main": base});
    let request = &cx.run.options.attended.sync;
    let incoming = sync::incoming(cx).await?;
    let is_asked = cx.run.target == Target::Sync;
    let status = if is_asked || !incoming.is_empty() {
        cx.status_at_head().await?
    } else {
        Status::default()
    };
    if cx.task.checkout().is_merging() && (is_asked || !incoming.is_empty()) {
        tell(cx, "error", json!({"reason": "dirty_worktree", "details": "a merge is in progress"}));
        return Err(Error::failed("a merge is in progress")
            .hint("commit it, or give it up with `git merge --abort`"));
    }
    if request.no_stash && !status.is_clean() {
        tell(cx, "error", json!({"reason": "dirty_worktree", "details": lines(status.paths())}));
        let paths = text::paths(status.paths());
        return Err(Error::failed(format!("the worktree has uncommitted changes: {paths}")));
    }
    let tracked = cx.committed_own_files()?;
    if is_asked && !request.aborts && !tracked.is_empty() {
        tell(cx, "tracked_session_files_warning", json!({"tracked_files": tracked}));
    }
    tell(cx, "preflight_ok", json!({"current_branch": branch, "main_branch": base}));
    let mut behind = 0;
    for merge in &incoming {
        behind += cx.repo.commits_between(cx.task.head(), merge.commit)?.len();
    }
    if incoming.is_empty() {
        tell(cx, "up_to_date", names.clone());
        tell(cx, "done", names);
        return Ok(NodeStatus::Cached);
    }
    if cx.only_plans(format!("it is {} behind", text::count(behind, "commit"))) {
        tell(cx, "dry_run", json!({"action": "merge_main_into_feature", "behind": behind}));
        return Ok(NodeStatus::Planned);
    }
    refuse_collisions(cx, &status, incoming.iter().map(|merge| merge.commit))?;

    cx.begin("")?;
    let stash = if status.changed.is_empty() { None } else { Some(stash(cx).await?) };
    let aborts = request.aborts || stash.is_some() || cx.run.target == Target::Enter;
    let mut merged = Ok(());
    for merge in &incoming {
        merged = merge_one(cx, merge, aborts).await;
        if merged.is_err() {
            break;
        }
    }
    if merged.is_ok() {
        tell(cx, "merged", json!({"commits_merged": behind}));
        tell(cx, "done", names);
    }
    let restored = if let Some(stash) = stash { restore(cx, stash).await } else { Ok(()) };
    merged.and(restored).map(|()| NodeStatus::Ran)
}

/// Untracked files are never stashed, so one that the merge would overwrite stops it.
fn refuse_collisions(
    cx: &mut Cx<'_>,
    status: &Status,
    incoming: impl Iterator<Item = CommitId>,
) -> Result<()> {
    let mut arriving = HashSet::new();
    for commit in incoming {
        arriving.extend(cx.repo.written_since(cx.task.head(), commit)?);
    }
    let colliding: Vec<_> =
        status.untracked.iter().filter(|path| arriving.contains(*path)).cloned().collect();
    if colliding.is_empty() {
        return Ok(());
    }
    tell(cx, "untracked_conflict", json!({"paths": lines(&colliding)}));
    Err(Error::failed(format!(
        "the merge would overwrite the untracked {}",
        text::paths(&colliding)
    ))
    .hint("commit, move or delete them first"))
}

async fn merge_one(cx: &mut Cx<'_>, merge: &sync::Incoming, aborts: bool) -> Result<()> {
    let (place, branch) = (cx.workplace()?, cx.task.record.branch.clone());
    merge.note(&mut cx.task.record);
    cx.save()?;
    place.git.merge(&place.checkout, merge.commit, &sync::merge_message(cx, &merge.name)).await?;
    if !place.checkout.is_merging() {
        cx.follow_branch()?;
        return worktrees::update_submodules(&place.git, &place.checkout).await;
    }
    let conflicts = place.status().await?.conflicted;
    tell(
        cx,
        "conflict",
        json!({"source": merge.name.replace('`', ""), "target": branch, "files": lines(&conflicts)}),
    );
    let error = match conflicts.as_slice() {
        [] => Error::failed(format!("a hook refused the merge of {}", merge.name)),
        paths => {
            Error::failed(format!("merging {} conflicts in {}", merge.name, text::paths(paths)))
        }
    };
    if !aborts {
        let diff = place.git.query(["diff", "--no-ext-diff", "--no-color"]).text().await?;
        tell(cx, "conflict_diff", json!({"diff": text::start_of(&diff, 256 << 10)}));
        return Err(error.hint("the merge is open: resolve the conflicts and commit"));
    }
    if let Err(error) = place.git.command(["merge", "--abort"]).run().await {
        tell(cx, "error", json!({"reason": "abort_merge_failed"}));
        return Err(error);
    }
    Err(error.hint(format!(
        "nothing was changed; commit your edits, then run `{} sync` and resolve them",
        cx.run.options.attended.phase().commands()
    )))
}

/// Puts tracked edits on the stash. All worktrees share that stack, so they are known by their id.
async fn stash(cx: &mut Cx<'_>) -> Result<CommitId> {
    let request = &cx.run.options.attended;
    let kind = if request.sync.aborts || cx.run.target == Target::Enter {
        "catchup"
    } else {
        request.session().name()
    };
    let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S");
    let name = format!(
        "wade-autostash/{kind}/{}/{time}-{}",
        cx.task.record.branch.replace('/', "_"),
        std::process::id()
    );
    let git = cx.workplace()?.git;
    let stashed = async {
        cx.snapshot("before a sync").await?;
        let stash: CommitId = git.command(["stash", "create", &name]).id().await?;
        let _lock = cx.project.state.lock_repository(&cx.run.cancel).await?;
        cx.repo
            .git()
            .command(["stash", "store", "--quiet", "-m", &name, &stash.to_string()])
            .run()
            .await?;
        git.command(["read-tree", "--reset", "-u", "HEAD"]).run().await.map(|()| stash)
    };
    let stashed = stashed.await;
    match &stashed {
        Ok(stash) => tell(cx, "autostashed", json!({"stash_ref": stash, "stash_name": name})),
        Err(_) => tell(cx, "error", json!({"reason": "stash_failed"})),
    }
    stashed
}

async fn restore(cx: &mut Cx<'_>, stash: CommitId) -> Result<()> {
    // Even after Ctrl-C, the edits must come back.
    let (git, id) = (cx.workplace()?.git.cancelled_by(&Default::default()), stash.to_string());
    let apply = async |options: &[&str]| {
        git.command(["stash", "apply", "--quiet"]).args(options).args([&id]).run().await
    };
    let with_index = apply(&["--index"]).await;
    // Where the index does not fit, git stops before it has touched a file.
    if with_index.is_err() && !(cx.status().await?.changed.is_empty() && apply(&[]).await.is_ok()) {
        let hint = format!(
            "resolve the conflicts in the worktree; `git stash show -p {id}` has your edits"
        );
        tell(cx, "stash_left_behind", json!({"stash_ref": stash, "recovery_hint": hint}));
        return Err(
            Error::failed("your uncommitted edits conflict with what was merged").hint(hint)
        );
    }
    let _lock = cx.project.state.lock_repository(&Default::default()).await?;
    let main = cx.repo.git();
    let stack = main.query(["stash", "list", "--format=%H"]).text().await?;
    if let Some(position) = stack.lines().position(|line| line == id) {
        main.command(["stash", "drop", "--quiet", &format!("stash@{{{position}}}")]).run().await?;
    }
    tell(cx, "stash_restored", json!({"stash_ref": stash}));
    Ok(())
}
