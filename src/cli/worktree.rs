//! `wade worktree`.

use clap::{Args, Subcommand};

use super::ask;
use super::cd::Cd;
use crate::attended::worktrees::{self, Staleness};
use crate::branches::Branches;
use crate::cli::app::App;
use crate::cli::output::format::literal;
use crate::cli::output::{self, Table};
use crate::error::{Error, Kind, Result};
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

impl Worktree {
    pub async fn run(self, app: &App<'_>) -> Result<()> {
        match self {
            Self::List(list) => list.run(app).await,
            Self::Remove(remove) => remove.run(app).await,
            Self::Cd(cd) => cd.run(app).await,
        }
    }
}

impl List {
    async fn run(self, app: &App<'_>) -> Result<()> {
        let (all, branches) = futures_util::join!(
            worktrees::all(app.project),
            Branches::as_last_fetched(app.project)
        );
        let all = all?;
        let shown: Vec<_> = all.iter().filter(|it| self.all || it.task.is_some()).collect();
        let listings = worktrees::describe(app.project, &branches?, &shown, app.cancel).await?;
        if self.json {
            output::json(&listings);
            return Ok(());
        }
        let mut table = Table::new(&["TASK", "STATE", "AHEAD", "CHANGES", "PR", "BRANCH"]);
        for it in &listings {
            let state = match (&it.node, it.staleness) {
                (Some(node), _) => literal(node),
                (None, Staleness::Active) => it.issue_state.unwrap_or("-").into(),
                (None, stale) => stale.to_string().replace('_', " "),
            };
            let pull = it.pr.as_ref().and_then(|url| url.rsplit_once('/'));
            table.row([
                it.issue.as_ref().map_or("-".into(), ToString::to_string),
                state,
                it.commits_ahead.to_string(),
                it.changes.map_or("missing".into(), |count| count.to_string()),
                pull.map_or("-".into(), |(_, number)| format!("#{number}")),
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
    async fn run(self, app: &App<'_>) -> Result<()> {
        let project = app.project;
        let all = worktrees::all(app.project).await?;
        // Whether work has landed, or is on the remote, is a question about the remote as it is now.
        let branches = match Branches::fetched(project, None, app.cancel).await {
            Err(error) if self.discard_dirty && error.kind != Kind::Interrupted => {
                Branches::as_last_fetched(project).await?
            }
            fetched => fetched?,
        };
        let chosen = self.choose(app, &branches, &all).await?;
        if chosen.is_empty() {
            output::note("No worktree is stale.");
            return Ok(());
        }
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
            match it.remove(project, &branches, self.discard_dirty, app.cancel).await {
                Ok(note) => {
                    note.iter().for_each(|note| output::warn(note));
                    output::data(format!("Removed {}.", name(it)));
                }
                Err(error) => kept.push(error),
            }
        }
        let last = kept.pop();
        kept.iter().for_each(|error| output::note(output::error("error", error)));
        last.map_or(Ok(()), Err)
    }

    async fn choose<'a>(
        &self,
        app: &App<'_>,
        branches: &Branches,
        all: &'a [worktrees::Worktree],
    ) -> Result<Vec<&'a worktrees::Worktree>> {
        let ours: Vec<_> = all.iter().filter(|it| it.task.is_some()).collect();
        if self.stale {
            let listings = worktrees::describe(app.project, branches, &ours, app.cancel).await?;
            let listed = ours.into_iter().zip(listings);
            let stale = listed.filter(|(_, listing)| listing.staleness != Staleness::Active);
            return Ok(stale.map(|(it, _)| it).collect());
        }
        let one = match &self.target {
            Some(target) => {
                worktrees::find(all, target)?.ok_or_else(|| worktrees::no_match(target))?
            }
            None if ask::is_possible() && !ours.is_empty() => {
                let names: Vec<_> = ours.iter().map(|it| name(it)).collect();
                ours[ask::pick("Remove which worktree?", &names)?]
            }
            None => {
                return Err(Error::failed("name the worktree to remove").next("wade worktree list"));
            }
        };
        Ok(vec![one])
    }
}

fn name(worktree: &worktrees::Worktree) -> String {
    literal(&worktree.name())
}
