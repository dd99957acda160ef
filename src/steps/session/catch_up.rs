//! `sync` with a person at hand: their edits are kept aside, and a conflict is theirs to resolve.

use std::collections::HashSet;
use std::path::PathBuf;

use wade_graph::CancellationToken;

use crate::engine::{Act, Done, Label, Look, Need, NodeKind, Reported, Step, TaskReport, Todo};
use crate::error::{Error, Kind, Result};
use crate::git::{CommitId, Status};
use crate::skills::SessionKind;
use crate::steps::shared::merging::{self, Incoming};
use crate::steps::sync;
use crate::steps::values::Head;
use crate::text;

#[derive(Clone, Copy)]
pub struct CatchUp {
    pub session: SessionKind,
    /// Give up on a conflict instead of leaving it to be resolved.
    pub aborts: bool,
    /// Put uncommitted changes aside instead of refusing them.
    pub stashes: bool,
    /// Look at the worktree even if there is nothing to merge.
    pub is_thorough: bool,
}

#[derive(Clone)]
pub struct CaughtUp {
    pub head: Head,
    pub events: Vec<SyncEvent>,
    /// Why the branch is still behind, or the edits are not back.
    pub error: Option<Error>,
}

#[derive(Clone, Debug)]
pub enum SyncEvent {
    MergeInProgress,
    Uncommitted(Vec<PathBuf>),
    OwnFilesCommitted(Vec<PathBuf>),
    Ready,
    UpToDate,
    /// In a dry run, by so many commits.
    Behind(usize),
    WouldOverwrite(Vec<PathBuf>),
    Stashed {
        commit: CommitId,
        name: String,
    },
    NotStashed,
    Conflict {
        source: String,
        paths: Vec<PathBuf>,
    },
    ConflictDiff(String),
    NotAborted,
    Merged(usize),
    StashRestored(CommitId),
    StashLeft {
        commit: CommitId,
        hint: String,
    },
}

impl Reported for CaughtUp {
    fn report(&self, report: &mut TaskReport) {
        self.head.report(report);
    }
}

pub struct Behind {
    so_far: CaughtUp,
    incoming: Vec<Incoming>,
    commits: usize,
    status: Status,
}

impl Step for CatchUp {
    type In = Head;
    type Out = CaughtUp;
    type Work = Behind;

    fn label(&self) -> Label {
        NodeKind::Sync.into()
    }

    async fn inspect(&self, look: &Look, head: &Head) -> Result<Need<Self>> {
        let mut so_far = CaughtUp { head: head.clone(), events: Vec::new(), error: None };
        let incoming = merging::incoming(look, head)?;
        let mut status = Status::default();
        if self.is_thorough || !incoming.is_empty() {
            match self.check_worktree(&mut so_far).await {
                Ok(found) => status = found,
                Err(error) => return Ok(so_far.ending(Err(error))?.into()),
            }
        }
        so_far.events.push(SyncEvent::Ready);
        if incoming.is_empty() {
            so_far.events.push(SyncEvent::UpToDate);
            return Ok(Done::cached(so_far).keyed(sync::manifest(head)).into());
        }
        let mut commits = 0;
        for merge in &incoming {
            commits += look.repo().commits_between(head.commit, merge.commit)?.len();
        }
        let mut assumed = so_far.clone();
        assumed.events.push(SyncEvent::Behind(commits));
        let todo = Todo::new(sync::manifest(head), Behind { so_far, incoming, commits, status });
        let why = format!("it is {} behind", text::count(commits, "commit"));
        Ok(todo.because(why).assuming(assumed).into())
    }

    async fn act(&self, act: &mut Act, _: &Head, mut behind: Behind) -> Result<Done<Self>> {
        let result = self.merge_all(act, &mut behind).await;
        behind.so_far.ending(result)
    }
}

impl CaughtUp {
    fn ending(self, result: Result<()>) -> Result<Done<CatchUp>> {
        match result {
            Ok(()) => Ok(Done::ran(self)),
            Err(error) if error.kind == Kind::Interrupted => Err(error),
            Err(error) => {
                Ok(Done::failed(Self { error: Some(error.clone()), ..self }, error.message))
            }
        }
    }
}

impl CatchUp {
    async fn check_worktree(&self, CaughtUp { head, events, .. }: &mut CaughtUp) -> Result<Status> {
        if head.workspace.is_none() {
            return Ok(Status::default());
        }
        let status = head.status().await?;
        if head.workspace().checkout.is_merging() {
            events.push(SyncEvent::MergeInProgress);
            return Err(Error::failed("a merge is in progress")
                .hint("commit it, or give it up with `git merge --abort`"));
        }
        if !self.stashes && !status.is_clean() {
            events.push(SyncEvent::Uncommitted(status.paths().cloned().collect()));
            let paths = text::paths(status.paths());
            return Err(Error::failed(format!("the worktree has uncommitted changes: {paths}")));
        }
        let committed = head.committed_own_files()?;
        if !self.aborts && !committed.is_empty() {
            events.push(SyncEvent::OwnFilesCommitted(committed));
        }
        Ok(status)
    }

    async fn merge_all(&self, act: &Act, behind: &mut Behind) -> Result<()> {
        let Behind { so_far, incoming, commits, status } = behind;
        refuse_collisions(act, so_far, status, incoming)?;
        let mut stash = None;
        if !status.changed.is_empty() {
            stash = Some(self.stash(act, so_far).await?);
        }
        let sync = Self { aborts: self.aborts || stash.is_some(), ..*self };
        let mut merged = Ok(());
        for next in incoming {
            merged = sync.merge_one(act, so_far, next).await;
            if merged.is_err() {
                break;
            }
        }
        if merged.is_ok() {
            so_far.events.push(SyncEvent::Merged(*commits));
        }
        match stash {
            Some(stash) => merged.and(restore(act, so_far, stash).await),
            None => merged,
        }
    }

    async fn merge_one(&self, act: &Act, so_far: &mut CaughtUp, next: &Incoming) -> Result<()> {
        let CaughtUp { head, events, .. } = so_far;
        let merge = next.prepare(act, head).await?;
        if merging::merge(act, head, &merge).await? {
            return Ok(());
        }
        let (git, name) = (head.workspace().git()?, &merge.name);
        let paths = head.workspace().status().await?.conflicted_paths();
        let error = Error::failed(match paths.as_slice() {
            [] => format!("a hook refused the merge of {name}"),
            paths => format!("merging {name} conflicts in {}", text::paths(paths)),
        });
        events.push(SyncEvent::Conflict { source: name.replace('`', ""), paths });
        if !self.aborts {
            let diff = git.query(["diff", "--no-ext-diff", "--no-color"]).text().await?;
            events.push(SyncEvent::ConflictDiff(text::start_of(&diff, 256 << 10)));
            return Err(error.hint("the merge is open: resolve the conflicts and commit"));
        }
        let aborted = git.command(["merge", "--abort"]).run().await;
        aborted.inspect_err(|_| events.push(SyncEvent::NotAborted))?;
        Err(error.hint(format!(
            "nothing was changed; commit your edits, then run `{} sync` and resolve them",
            self.session.phase().commands()
        )))
    }

    /// Puts tracked edits on the stash. All worktrees share that stack, so they are known by their id.
    async fn stash(
        &self,
        act: &Act,
        CaughtUp { head, events, .. }: &mut CaughtUp,
    ) -> Result<CommitId> {
        let kind = if self.aborts { "catchup" } else { self.session.name() };
        let time = jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S");
        let branch = head.branch.replace('/', "_");
        let name = format!("wade-autostash/{kind}/{branch}/{time}-{}", std::process::id());
        let git = head.workspace().git()?;
        let stashed = async {
            head.snapshot("before a sync").await?;
            let stash: CommitId = git.command(["stash", "create", &name]).id().await?;
            let _lock = act.project().state.lock_repository(act.cancel()).await?;
            let store = ["stash", "store", "--quiet", "-m", &name, &stash.to_string()];
            act.repo().git().command(store).run().await?;
            git.command(["read-tree", "--reset", "-u", "HEAD"]).run().await.map(|()| stash)
        };
        let commit = stashed.await.inspect_err(|_| events.push(SyncEvent::NotStashed))?;
        events.push(SyncEvent::Stashed { commit, name });
        Ok(commit)
    }
}

/// Untracked files are never stashed, so one that the merge would overwrite stops it.
fn refuse_collisions(
    act: &Act,
    so_far: &mut CaughtUp,
    status: &Status,
    incoming: &[Incoming],
) -> Result<()> {
    let mut arriving = HashSet::new();
    for next in incoming {
        arriving.extend(act.repo().written_since(so_far.head.commit, next.commit)?);
    }
    let mut colliding = status.untracked.clone();
    colliding.retain(|path| arriving.contains(path));
    if colliding.is_empty() {
        return Ok(());
    }
    let paths = text::paths(&colliding);
    so_far.events.push(SyncEvent::WouldOverwrite(colliding));
    Err(Error::failed(format!("the merge would overwrite the untracked {paths}"))
        .hint("commit, move or delete them first"))
}

async fn restore(
    act: &Act,
    CaughtUp { head, events, .. }: &mut CaughtUp,
    commit: CommitId,
) -> Result<()> {
    // Even after Ctrl-C, the edits must come back.
    let never = CancellationToken::new();
    let (git, id) = (head.workspace().git()?.cancelled_by(&never), commit.to_string());
    let apply = async |options: &[&str]| {
        git.command(["stash", "apply", "--quiet"]).args(options).args([&id]).run().await.is_ok()
    };
    // Where the index does not fit, git stops before it has touched a file.
    let is_back = apply(&["--index"]).await
        || (head.workspace().status().await?.changed.is_empty() && apply(&[]).await);
    if !is_back {
        let hint = format!(
            "resolve the conflicts in the worktree; `git stash show -p {id}` has your edits"
        );
        events.push(SyncEvent::StashLeft { commit, hint: hint.clone() });
        return Err(
            Error::failed("your uncommitted edits conflict with what was merged").hint(hint)
        );
    }
    let _lock = act.project().state.lock_repository(&never).await?;
    let main = act.repo().git();
    let stack = main.query(["stash", "list", "--format=%H"]).text().await?;
    if let Some(position) = stack.lines().position(|line| line == id) {
        main.command(["stash", "drop", "--quiet", &format!("stash@{{{position}}}")]).run().await?;
    }
    events.push(SyncEvent::StashRestored(commit));
    Ok(())
}
