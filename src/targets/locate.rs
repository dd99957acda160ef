//! Finding a task's branch, record and pull request before a run.

use crate::branches::Branches;
use crate::engine::Run;
use crate::error::{Error, Result};
use crate::forge::Pull;
use crate::plans::PlanFile;
use crate::services::Services;
use crate::state::Record;
use crate::steps::values::Located;
use crate::steps::worktree;
use crate::tasks::{Closing, Task, TaskState, naming};

#[derive(Clone, Copy)]
pub enum Role<'a> {
    /// A task of the run, and the branch on which the command was typed, if that decides.
    Own { typed_on: Option<&'a str> },
    /// One outside the run that a task of the run depends on.
    Parent,
}

/// Finds a task's branch by its id, whatever its title was then, and that branch's pull request.
pub async fn locate(
    run: &Run,
    services: &Services,
    branches: &Branches,
    task: Task,
    role: Role<'_>,
) -> Result<(Located, Record)> {
    let (project, id) = (&run.project, &task.id);
    let (typed_on, needs_comments) = match role {
        Role::Own { typed_on } => (typed_on, run.options.triggers_bots(&project.config)),
        Role::Parent => (None, false),
    };
    let pull_of = async |branch: &str| match &services.forge {
        Some(forge) if needs_comments => forge.pull_with_comments(branch).await,
        Some(forge) => forge.pull_of(branch).await,
        None => Ok(None),
    };
    // A record that is damaged fails only its own task, once that is opened.
    let mut stored = Record::load(&project.state, id).unwrap_or_default();
    if let Some(record) = &mut stored
        && let Some(name) = branches.renamed(project, id, record)?
    {
        record.branch = name;
    }
    if let (Some(Record { branch, .. }), Some(here)) = (&stored, typed_on)
        && branch != here
    {
        let elsewhere = format!("task {id} is on the branch `{branch}`, and this is `{here}`");
        return Err(Error::failed(elsewhere).next(format!("wade cd {id}")));
    }
    let is_known = stored.is_some();
    let (branch, known_pull) = match (&stored, typed_on) {
        (Some(record), _) => (record.branch.clone(), None),
        (None, Some(here)) => (here.to_owned(), None),
        (None, None) => branch_of(run, branches, &task, pull_of).await?,
    };
    let record = stored.unwrap_or_else(|| {
        let root = project.worktrees_dir().join(branch.replace('/', "-"));
        let noted =
            worktree::base_in(if typed_on.is_some() { &project.repo.here.root } else { &root });
        // Without a forge, the task itself holds a plan's base.
        let planned = PlanFile::parse(&format!("# {}\n\n{}", task.title, task.body)).base_branch;
        Record { base: noted.or(planned), ..Record::new(&project.state, id, branch, root) }
    });
    let may_have_pull = is_known || branches.has(&project.repo, &record.branch)?;
    let pull = match known_pull {
        None if may_have_pull => pull_of(&record.branch).await?,
        known => known,
    };
    Ok((Located::new(task, record.branch.clone(), pull), record))
}

/// The branch of a task that has not run here. One that merely has its id is someone else's, unless
/// its pull request names the task.
async fn branch_of(
    run: &Run,
    branches: &Branches,
    task: &Task,
    pull_of: impl AsyncFn(&str) -> Result<Option<Pull>>,
) -> Result<(String, Option<Pull>)> {
    let (project, id) = (&run.project, &task.id);
    let own = branches.of_task(project, task);
    if branches.has(&project.repo, &own)? {
        return Ok((own, None));
    }
    for other in branches.with_id(project, id) {
        let pull = pull_of(other).await?;
        if pull.as_ref().is_some_and(|pull| naming::mentions(&pull.body, id)) {
            return Ok((other.clone(), pull));
        }
        run.warn(format!(
            "task {id}: nothing shows that the branch `{other}` is this task's, so it is left \
             alone; if it is, rename it to `{own}`"
        ));
    }
    Ok((own, None))
}

pub fn check_task(
    run: &Run,
    branches: &Branches,
    located: &Located,
    record: &Record,
) -> Result<()> {
    let (Located { task, branch, pull }, repo) = (located, &run.project.repo);
    let has_work = pull.is_some() || record.pushed.is_some() || branches.has(repo, branch)?;
    if task.state == TaskState::Closed && task.closing != Closing::Landed && !has_work {
        let closed = format!("task {} is closed, and none of its work has landed", task.id);
        return Err(Error::usage(closed).hint("reopen it, or leave it out"));
    }
    let name = run.options.base.as_ref().unwrap_or(&branches.main_branch);
    if name == branch {
        let id = &task.id;
        return Err(Error::usage(format!(
            "`{name}` is the branch of task {id}, so it cannot be its base"
        )));
    }
    if branches.fetched.is_ok() && (run.options.base.is_some() || record.base.is_none()) {
        branches.base(repo, name)?;
    }
    Ok(())
}
