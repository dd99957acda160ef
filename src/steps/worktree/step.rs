//! Finding out where a task stands, and giving it a worktree unless it is finished.

use std::path::PathBuf;
use std::rc::Rc;

use super::landing::{self, Finish, Finished};
use super::stack::{Parents, Stacking};
use super::{adopt, create, furnish, retarget};
use crate::config::{Command, Profile};
use crate::engine::{
    Act, Claim, Done, Label, Look, Need, NodeKind, Reported, Step, TaskReport, Todo,
};
use crate::error::{Error, Result};
use crate::forge::PullState;
use crate::git::{Checkout, CommitId, worktrees};
use crate::manifest_kind::ManifestKind;
use crate::steps::shared::repair;
use crate::steps::values::{Batch, Head, Located};
use crate::tasks::TaskState;
use crate::workspace::{Sandbox, Workspace, own_files};
use crate::{files, text};

#[derive(Clone)]
pub struct Worktree {
    pub batch: Rc<Batch>,
    /// A person is at hand, whose own work there is theirs to run unconfined.
    pub is_attended: bool,
    /// Work on the task may begin here, so it need not have a branch yet.
    pub may_start: bool,
    /// A pull request that was closed without merging stops the task.
    pub needs_pull: bool,
    pub stacking: Stacking,
    /// The branch must contain its base, whatever the config says.
    pub must_sync: bool,
    /// `--base` may take work that is under way to another base.
    pub may_move_work: bool,
    /// A worktree that wade did not make becomes the task's, with a record and wade's files.
    pub adopts: bool,
}

#[derive(Clone)]
pub enum Start {
    At(Head),
    Finished(Finished),
}

impl Reported for Start {
    fn report(&self, report: &mut TaskReport) {
        match self {
            Self::At(head) => head.report(report),
            Self::Finished(finished) => finished.report(report),
        }
    }
}

pub enum Mending {
    Make(Box<Missing>),
    /// The worktree has moved here, and this is its git directory.
    Relink(PathBuf, PathBuf),
    /// The remote branch has been renamed, and the local one still has this name.
    Rename(String),
}

/// A worktree that is missing or half made.
pub struct Missing {
    head: Head,
    root: PathBuf,
    has_branch: bool,
}

impl Step for Worktree {
    type In = (Located, Parents);
    type Out = Start;
    type Work = Mending;

    fn label(&self) -> Label {
        NodeKind::Worktree.into()
    }

    async fn inspect(&self, look: &Look, (located, parents): &Self::In) -> Result<Need<Self>> {
        let (repo, record, branches) = (look.repo(), look.record(), &self.batch.branches);
        let Located { task, branch, pull } = located.clone();
        let manifest = ManifestKind::Worktree.manifest().with("branch", &branch);
        let local = repo.branch(&branch)?;
        let tip = local.or(branches.remote_tip(repo, &branch)?).or(look.journal().shared_work);
        let base = parents.plain_base(look, branches, located)?;
        let (batch, commit) = (self.batch.clone(), tip.unwrap_or(base.commit));
        let mut head = Head { batch, task, branch, pull, workspace: None, base, commit };

        let mut root = record.worktree.clone();
        let mut checkout = worktrees::open(repo, &root);
        if let Some((mending, why)) = moved(look, &head, checkout.as_ref())? {
            let todo = Todo::new(manifest, mending).because(why);
            return Ok(todo.assuming(Start::At(head)).into());
        }
        if local.is_some() {
            landing::fetch_merged(look, &head).await?;
        }
        let may_relaunch = self.may_start && !self.is_attended;
        if let Some((how, last)) = landing::landed(look, &head, tip, may_relaunch)? {
            head.workspace = self.open(look, &head, checkout)?;
            let what = if how == Finish::Closed { "been closed" } else { "landed" };
            let done = Done::skipped(Start::Finished(Finished { how, head, last }));
            return Ok(done.keyed(manifest).because(format!("the task has {what}")).into());
        }
        self.check_open(&head, tip)?;
        parents.settle(look, &mut head, tip, self.stacking)?;
        landing::refuse_merged_into_parent(look, &head)?;
        head.base.is_required |= self.must_sync;
        head.commit = tip.unwrap_or(head.base.commit);

        if local.is_some() && checkout.is_none() {
            root = find_elsewhere(look, &head).await?.unwrap_or(root);
            checkout = worktrees::open(repo, &root);
        }
        if checkout.is_some() && !record.filling {
            head.workspace = self.open(look, &head, checkout)?;
            return Ok(Done::cached(Start::At(head)).keyed(manifest).into());
        }
        let why = if local.is_some() {
            "the worktree is missing"
        } else {
            "the task has no worktree yet"
        };
        let missing = Missing { head: head.clone(), root, has_branch: local.is_some() };
        let todo =
            Todo::new(manifest, Mending::Make(missing.into())).because(why).claiming(Claim::Disk);
        Ok(todo.assuming(Start::At(head)).into())
    }

    async fn act(&self, act: &mut Act, input: &Self::In, mending: Mending) -> Result<Done<Self>> {
        let Missing { mut head, root, has_branch } = match mending {
            Mending::Make(missing) => *missing,
            Mending::Relink(root, git_dir) => {
                let _lock = act.project().state.lock_repository(act.cancel()).await?;
                worktrees::relink(&root, &git_dir)?;
                // What setup installed may name the old place.
                act.update(|record| (record.worktree, record.setup) = (root, None))?;
                return Ok(Done::again(input.clone()));
            }
            Mending::Rename(old) => {
                act.git().command(["branch", "--move", "--", &old, &input.0.branch]).run().await?;
                return Ok(Done::again(input.clone()));
            }
        };
        let was_killed = act.record().filling;
        let checkout = create::register(act, &head, &root, has_branch).await?;
        head.workspace = self.open(act, &head, Some(checkout))?;
        create::fill(act, &mut head, was_killed).await?;
        Ok(Done::ran(Start::At(head)))
    }

    async fn finish(&self, act: &mut Act, _: &Self::In, start: &mut Start) -> Result<()> {
        let Start::At(head) = start else { return Ok(()) };
        if !self.adopts {
            return Ok(());
        }
        let (earlier, workspace) = (act.record(), head.workspace().clone());
        if !workspace.is_fresh {
            repair::after_kill(act, head, self.is_attended).await?;
        }
        if earlier.base_commit.is_none() {
            adopt::from_wade_cli(act, head).await?;
        }
        if self.may_start {
            retarget::follow_flag(act, head, self.may_move_work).await?;
        }
        act.update(|record| {
            create::note(record, head, workspace.root());
            record.base.clone_from(&head.base.root);
            record.closed = false;
            record.untrusted |= workspace.is_untrusted();
        })?;
        self.batch.task_branches.borrow_mut().insert(head.branch.clone());
        furnish::furnish(act, head)
    }
}

impl Worktree {
    fn open(&self, look: &Look, head: &Head, at: Option<Checkout>) -> Result<Option<Workspace>> {
        let Some(checkout) = at else { return Ok(None) };
        let (record, options) = (look.record(), &look.run.options);
        let sandbox =
            match Profile::chosen_sandbox(look.config(), Command::Implement, &options.profile) {
                Some(false) => Sandbox::Never,
                None if self.is_attended => Sandbox::OnceUntrusted,
                _ => Sandbox::Always,
            };
        let mut workspace = Workspace::new(&self.batch.limits, checkout, look.cancel())
            .sandboxed(sandbox, &self.batch.branches.settings);
        workspace.branch = Some(head.branch.clone());
        workspace.own_files = own_files(look.project(), head.base.commit, &record.session_files)?;
        workspace.variables = record.variables(head.id(), Some(&head.base.name));

        // A branch that wade did not make here may hold anyone's hooks and scripts. But a person
        // who types a session command has been working there unconfined.
        let is_unknown = record.base_commit.is_none() && !self.is_attended;
        let is_foreign = is_unknown && !look.repo().contains(head.base.commit, head.commit)?;
        if record.untrusted || options.safe || head.base.parent.is_some() || is_foreign {
            workspace.distrust();
        }
        Ok(Some(workspace))
    }

    /// Refuses, before any agent is paid, a task that somebody has given up.
    fn check_open(&self, head: &Head, tip: Option<CommitId>) -> Result<()> {
        let id = head.id();
        if head.task.state == TaskState::Closed {
            return Err(Error::failed("the task is closed, although its branch has not landed")
                .hint("reopen it, or leave it out"));
        }
        if tip.is_none() && !self.may_start {
            return Err(Error::failed("the task has no branch yet")
                .next(format!("wade run implement {id}")));
        }
        match &head.pull {
            Some(pull) if pull.state == PullState::Closed && tip.is_some() && self.needs_pull => {
                let number = pull.number;
                Err(Error::failed(format!("its pull request #{number} was closed without merging"))
                    .hint("reopen that one, or ask for a new one")
                    .next(format!("wade run implement {id} --redo pr")))
            }
            _ => Ok(()),
        }
    }
}

/// What it takes to follow a worktree that was moved or a branch that was renamed, and why.
fn moved(
    look: &Look,
    head: &Head,
    checkout: Option<&Checkout>,
) -> Result<Option<(Mending, &'static str)>> {
    let (repo, record, new) = (look.repo(), look.record(), &head.branch);
    if checkout.is_none() && !record.filling {
        let beside = look.project().worktrees_dir().join(files::name(&record.worktree));
        for root in [beside, record.worktree.clone()] {
            if let Some(git_dir) = worktrees::stranded(repo, &root) {
                return Ok(Some((Mending::Relink(root, git_dir), "the project has moved")));
            }
        }
    }
    if record.branch == *new {
        return Ok(None);
    }
    if repo.branch(new)?.is_none() && repo.branch(&record.branch)?.is_some() {
        return Ok(Some((Mending::Rename(record.branch.clone()), "its branch was renamed")));
    }
    // A push under the new name would open a second pull request.
    if head.batch.services.forge.is_some()
        && head.batch.branches.remote_tip(repo, &record.branch)?.is_some()
        && head.pushed()?.is_none()
    {
        let (old, worktree) = (&record.branch, text::shell_word(&record.worktree));
        return Err(Error::blocked(format!(
            "its branch is `{new}` here, and still `{old}` on the remote"
        ))
        .hint("rename it there too, or back here")
        .next(format!("git -C {worktree} branch --move {}", text::shell_line([new, old]))));
    }
    Ok(None)
}

/// A worktree that has the branch under another path, such as one that wade-cli made.
async fn find_elsewhere(look: &Look, head: &Head) -> Result<Option<PathBuf>> {
    let (repo, branch) = (look.repo(), &head.branch);
    let listed = worktrees::list(&repo.git()).await?;
    let root = listed.into_iter().find(|it| it.branch.as_ref() == Some(branch)).map(|it| it.root);
    if root.as_ref() == Some(&repo.main.root) {
        let main = text::shell_word(&head.batch.branches.main_branch);
        return Err(Error::blocked(format!(
            "its branch `{branch}` is checked out in the main checkout, which wade leaves alone"
        ))
        .next(format!("git -C {} switch {main}", text::shell_word(&repo.main.root))));
    }
    Ok(root)
}
