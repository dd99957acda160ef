//! `wade worktree` and `wade cd`.

use clap::{Args, Subcommand};

use super::ask;
use super::attend::Desk;
use super::implement::{self, LaunchFlags};
use crate::attended::worktrees::{self, Staleness};
use crate::error::{Error, Result};
use crate::lifecycle::World;
use crate::output::format::literal;
use crate::output::{self, Table};
use crate::text;

#[derive(Subcommand)]
pub enum Worktree {
    /// List the task worktrees
    List(List),
    /// Remove a task's worktree and branch, unless that would lose work
    Remove(Remove),
    /// Print the path of a task's worktree, making it if need be
    Cd(Cd),
}

#[derive(Args, Default)]
pub struct List {
    /// Print one JSON array
    #[arg(long)]
    json: bool,
    /// Also the worktrees that are no task's
    #[arg(long)]
    all: bool,
}

#[derive(Args, Default)]
pub struct Remove {
    /// A task, or part of a worktree's name [default: ask]
    target: Option<String>,
    /// The worktrees of closed tasks whose work has landed, or that have none. Only lists without `--force`
    #[arg(long, alias = "all", conflicts_with = "target")]
    stale: bool,
    /// Do not ask
    #[arg(long)]
    force: bool,
    /// Remove it even with work in it, of which `refs/wade/wip/<task>` keeps a snapshot
    #[arg(long)]
    discard_dirty: bool,
}

#[derive(Args)]
pub struct Cd {
    /// A task, or part of a worktree's name
    target: String,
}

impl Worktree {
    pub async fn run(self, desk: &Desk<'_>) -> Result<()> {
        match self {
            Self::List(list) => list.run(desk).await,
            Self::Remove(remove) => remove.run(desk).await,
            Self::Cd(cd) => cd.run(desk).await,
        }
    }
}

impl Cd {
    pub async fn run(self, desk: &Desk<'_>) -> Result<()> {
        let all = worktrees::all(desk.project).await?;
        // One that an unattended run made has no guards or workflow for a tool started by hand yet.
        let found = worktrees::find(&all, &self.target)?;
        if let Some(ready) = found.filter(|it| {
            it.root.join(crate::skills::bundle::DIRECTORY).exists()
                || it.task.as_ref().is_some_and(|id| desk.project.state.is_running(id))
        }) {
            output::bytes(&[ready.root.as_os_str().as_encoded_bytes(), b"\n"].concat());
            return Ok(());
        }
        let id = found.and_then(|it| it.task.clone()).or(self.target.parse().ok());
        let id = id.ok_or_else(|| {
            Error::failed(format!("no worktree matches `{}`", self.target))
                .next("wade worktree list")
        })?;
        match (
            implement::start(desk, &id, None, &LaunchFlags { cd: true, ..LaunchFlags::default() })
                .await,
            found.filter(|it| it.root.is_dir()),
        ) {
            // A worktree that exists can be entered whatever has become of its task.
            (Err(error), Some(existing)) => {
                output::warn(&error.message);
                output::data(existing.root.to_string_lossy());
                Ok(())
            }
            (result, _) => result.map(drop),
        }
    }
}

impl List {
    async fn run(self, desk: &Desk<'_>) -> Result<()> {
        let (all, world) =
            futures_util::join!(worktrees::all(desk.project), World::as_last_fetched(desk.project));
        let all = all?;
        let shown: Vec<_> = all.iter().filter(|it| self.all || it.task.is_some()).collect();
        let listings = worktrees::describe(desk.project, &world?, &shown, desk.cancel).await?;
        if self.json {
            output::json(&listings);
            return Ok(());
        }
        let mut table = Table::new(&["TASK", "STATE", "AHEAD", "CHANGES", "PR", "BRANCH"]);
        for it in &listings {
            let stale = (it.staleness != Staleness::Active).then(|| {
                serde_json::json!(it.staleness).as_str().unwrap_or_default().replace('_', " ")
            });
            table.row([
                it.issue.as_ref().map_or("-".into(), ToString::to_string),
                it.node
                    .as_deref()
                    .map(literal)
                    .or(stale)
                    .unwrap_or(it.issue_state.unwrap_or("-").into()),
                it.commits_ahead.to_string(),
                it.changes.map_or("missing".into(), |count| count.to_string()),
                it.pr
                    .as_ref()
                    .and_then(|url| url.rsplit_once('/'))
                    .map_or("-".into(), |(_, number)| format!("#{number}")),
                literal(it.branch.as_deref().unwrap_or(&it.path.to_string_lossy())),
            ]);
        }
        if listings.is_empty() {
            output::note("There are no task worktrees.")
        } else {
            output::data(table.render(output::width()))
        }
        Ok(())
    }
}

impl Remove {
    async fn run(self, desk: &Desk<'_>) -> Result<()> {
        let (project, all) = (desk.project, worktrees::all(desk.project).await?);
        let ours: Vec<_> = all.iter().filter(|it| it.task.is_some()).collect();
        let name = |it: &worktrees::Worktree| literal(&it.name());
        // Whether work has landed, or is on the remote, is a question about the remote as it is now.
        let world = World::observe(
            project,
            project.repo.settings().await?,
            Default::default(),
            desk.cancel,
        )
        .await?;
        world
            .fetched
            .clone()
            .map(drop)
            .or_else(|error| if self.discard_dirty { Ok(()) } else { Err(error) })?;
        let chosen = match &self.target {
            _ if self.stale => {
                let listings = worktrees::describe(project, &world, &ours, desk.cancel).await?;
                ours.iter()
                    .zip(listings)
                    .filter(|(_, listing)| listing.staleness != Staleness::Active)
                    .map(|(it, _)| *it)
                    .collect()
            }
            Some(target) => vec![worktrees::find(&all, target)?.ok_or_else(|| {
                Error::failed(format!("no worktree matches `{target}`")).next("wade worktree list")
            })?],
            None if ask::is_possible() && !ours.is_empty() => vec![
                ours[ask::pick(
                    "Remove which worktree?",
                    &ours.iter().map(|it| name(it)).collect::<Vec<_>>(),
                )?],
            ],
            None => {
                return Err(Error::failed("name the worktree to remove").next("wade worktree list"));
            }
        };
        if self.stale && !self.force {
            chosen.iter().for_each(|it| output::data(name(it)));
            output::note(format!(
                "{}. `--force` removes them.",
                text::count(chosen.len(), "stale worktree")
            ));
            return Ok(());
        }
        if !self.force && !ask::confirm(&format!("Remove {}?", name(chosen[0])), false)? {
            return Err(
                Error::failed("nothing was removed").hint("without a terminal, pass `--force`")
            );
        }
        let mut kept = Vec::new();
        for it in chosen {
            match it.remove(project, &world, self.discard_dirty, desk.cancel).await {
                Ok(()) => output::data(format!("Removed {}.", name(it))),
                Err(error) => kept.push(error),
            }
        }
        let last = kept.pop();
        kept.iter().for_each(|error| output::note(output::error("error", error)));
        last.map_or(Ok(()), Err)
    }
}
