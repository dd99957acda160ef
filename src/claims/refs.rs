//! Reading and writing the refs of claims, many in one connection.

use std::time::Duration;

use wade_graph::CancellationToken;

use super::lease::Lease;
use crate::error::Result;
use crate::git::{CommitId, Git, Remote, Repo};
use crate::project::Project;
use crate::tasks::TaskId;
use crate::wait;

const REMOTE: &str = "refs/wade/claims/";
const LOCAL: &str = "refs/wade/fetched/claims/";

fn timeout() -> Duration {
    wait::limit("WADE_GIT_TIMEOUT", Duration::from_secs(60))
}

pub fn name(id: &TaskId) -> String {
    format!("{REMOTE}{id}")
}

/// A move of a claim's ref. `None` stands for no ref.
pub struct Swap {
    pub id: TaskId,
    pub old: Option<CommitId>,
    pub new: Option<CommitId>,
}

/// Makes each swap whose ref is still where it was, and says which those were.
pub async fn swap(git: &Git, remote: &Remote, swaps: &[Swap]) -> Result<Vec<bool>> {
    let text = |commit: Option<CommitId>| commit.map(String::from).unwrap_or_default();
    let leases =
        swaps.iter().map(|it| format!("--force-with-lease={}:{}", name(&it.id), text(it.old)));
    let refspecs = swaps.iter().map(|it| format!("{}:{}", text(it.new), name(&it.id)));
    // The project's pre-push hook is about its code.
    let push =
        ["push", "--porcelain", "--no-verify", "--no-follow-tags", "--recurse-submodules=no"];
    let push = git.command(push).args(leases).args(["--", &remote.name]).args(refspecs);
    let output = push.timeout(timeout()).output().await?;
    let report = String::from_utf8_lossy(&output.stdout);
    let is_made = |swap: &Swap| {
        let target = format!(":{}\t", name(&swap.id));
        report.lines().any(|line| line.contains(&target) && !line.starts_with('!'))
    };
    Ok(swaps.iter().map(is_made).collect())
}

/// Where each of the refs `names` stands on the remote.
pub async fn look(git: &Git, remote: &Remote, names: &[String]) -> Result<Vec<Option<CommitId>>> {
    let list = git.command(["ls-remote", "--refs", "--", &remote.name]).args(names);
    let listing = list.timeout(timeout()).text().await?;
    let find = |name: &String| {
        listing.lines().find_map(|line| line.strip_suffix(name)?.strip_suffix('\t')?.parse().ok())
    };
    Ok(names.iter().map(find).collect())
}

/// Brings this clone's copies of all claims up to date.
pub async fn fetch(project: &Project, remote: &Remote, cancel: &CancellationToken) -> Result<()> {
    let _lock = project.state.lock_repository(cancel).await?;
    let (git, refspec) = (project.repo.git().cancelled_by(cancel), format!("+{REMOTE}*:{LOCAL}*"));
    git.fetch(&remote.name, &[], [refspec].into_iter()).timeout(timeout()).run().await
}

pub(super) fn last_seen(repo: &Repo, id: &TaskId) -> Result<Option<CommitId>> {
    repo.resolve(&format!("{LOCAL}{id}"))
}

/// The tasks that other clones had at the last fetch, each with who that is.
pub fn fetched(project: &Project) -> Result<Vec<(TaskId, String)>> {
    let holder = |name: String| {
        let id = name.parse().ok()?;
        let lease = Lease::read(&project.repo, last_seen(&project.repo, &id).ok()??)?;
        (lease.is_live() && !lease.is_of(project)).then(|| (id, lease.holder()))
    };
    Ok(project.repo.names_under(LOCAL)?.into_iter().filter_map(holder).collect())
}
