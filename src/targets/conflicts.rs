//! Which finished tasks will conflict with each other, worked out without a worktree.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use futures_util::future::try_join_all;
use wade_cache::Receipt;

use crate::engine::Conflict;
use crate::error::Result;
use crate::git::{Entry, FileChange, Hunk, Repo, hunks};
use crate::manifest_kind::ManifestKind;
use crate::project::Project;
use crate::steps::values::Head;

/// Fewer pairs than this are not worth a process of their own.
const MIN_SHARE: usize = 100;
/// Nobody reads more, and tasks that all conflict have a pair for every two.
const MOST_PAIRS: usize = 20_000;

/// The conflicts among `tasks`, which have passed the gate and have not landed.
pub async fn predict(project: &Project, tasks: &[Head]) -> Result<Vec<Conflict>> {
    if tasks.len() < 2 {
        return Ok(Vec::new());
    }
    let commits = tasks.iter().enumerate().map(|(at, task)| {
        (at.to_string(), format!("{} {} {}", task.id(), task.base.commit, task.commit))
    });
    let manifest = ManifestKind::Conflicts.manifest().with_all(commits);
    if let Some(known) =
        project.receipt(&manifest)?.and_then(|receipt| serde_json::from_value(receipt.output).ok())
    {
        return Ok(known);
    }

    let changes: Vec<_> = tasks.iter().map(Head::change).collect::<Result<_>>()?;
    let changed: Vec<BTreeSet<&Path>> =
        changes.iter().map(|it| it.iter().map(|change| change.path.as_path()).collect()).collect();
    let mut meetings = meetings(&project.repo, &changes)?;
    meetings.retain(|&(a, b), _| tasks[a].base.root == tasks[b].base.root);
    let pairs: Vec<_> =
        meetings.iter().filter(|(_, it)| it.is_none()).map(|(&pair, _)| pair).collect();
    let heads: Vec<_> = pairs.iter().map(|&(a, b)| (tasks[a].commit, tasks[b].commit)).collect();
    let (git, cores) =
        (project.repo.git(), std::thread::available_parallelism().map_or(1, usize::from));
    let shares = heads.chunks(heads.len().div_ceil(cores).max(MIN_SHARE));
    let merged =
        try_join_all(shares.map(|share| git.conflicts_of(&project.repo, share))).await?.concat();

    let mut conflicts = Vec::new();
    meetings.extend(pairs.into_iter().zip(merged.into_iter().map(Some)));
    for ((a, b), paths) in meetings {
        let paths = paths.unwrap_or_default();
        // A conflict that a task has from its parent is reported for the parent.
        let is_own = |at: usize, path: &PathBuf| {
            tasks[at].base.parent.is_none() || changed[at].contains(path.as_path())
        };
        let paths: Vec<_> =
            paths.iter().filter(|path| is_own(a, path) && is_own(b, path)).collect();
        if !paths.is_empty() {
            let paths = paths.into_iter().map(|path| path.to_string_lossy().into_owned()).collect();
            conflicts.push(Conflict { tasks: [a, b].map(|at| tasks[at].task.id.clone()), paths });
        }
    }
    project.keep(&Receipt::new(manifest, serde_json::json!(conflicts)))?;
    Ok(conflicts)
}

/// For each pair of tasks that may conflict: the paths, or `None` where only git can tell.
type Meetings = BTreeMap<(usize, usize), Option<Vec<PathBuf>>>;

/// Edits to one text conflict where their lines touch, so each task's are worked out once, and
/// not once for each other task.
fn meetings(repo: &Repo, changes: &[Vec<FileChange>]) -> Result<Meetings> {
    let mut changers: BTreeMap<&Path, Vec<(usize, &FileChange)>> = BTreeMap::new();
    for (at, own) in changes.iter().enumerate() {
        own.iter().for_each(|change| changers.entry(&change.path).or_default().push((at, change)));
    }
    let mut meetings = Meetings::new();
    let mut meet = |a: usize, b: usize, path: Option<&Path>| {
        if a == b || meetings.len() >= MOST_PAIRS {
            return;
        }
        let known = meetings.entry((a.min(b), a.max(b))).or_insert_with(|| Some(Vec::new()));
        match (known.as_mut(), path) {
            (Some(paths), Some(path)) => paths.push(path.to_owned()),
            _ => *known = None,
        }
    };
    for (path, own) in &changers {
        // One has a file where the other has a directory.
        for (other, _) in path.ancestors().skip(1).filter_map(|it| changers.get(it)).flatten() {
            own.iter().for_each(|(at, _)| meet(*at, *other, None));
        }
        if own.len() < 2 {
            continue;
        }
        let edits: Vec<_> =
            own.iter().map(|(_, change)| edits(repo, change)).collect::<Result<_>>()?;
        for (later, &(a, one)) in own.iter().enumerate() {
            for (earlier, &(b, other)) in own[..later].iter().enumerate() {
                match (&edits[later], &edits[earlier]) {
                    _ if one.new == other.new => {}
                    (Some(ours), Some(theirs)) if one.old == other.old => {
                        if ours.iter().any(|hunk| theirs.iter().any(|it| clash(hunk, it))) {
                            meet(a, b, Some(path));
                        }
                    }
                    _ => meet(a, b, None),
                }
            }
        }
    }
    Ok(meetings)
}

/// The changed lines of a file that git merges line by line.
fn edits(repo: &Repo, change: &FileChange) -> Result<Option<Vec<Hunk>>> {
    let is_file = |entry: Option<Entry>| entry.is_some_and(|entry| entry.is_file());
    if !is_file(change.new)
        || (change.old.is_some() && !is_file(change.old))
        || !repo.merges_as_text(&change.path)
    {
        return Ok(None);
    }
    let read = |entry: Option<Entry>| entry.map_or(Ok(Vec::new()), |entry| repo.content(entry));
    let (old, new) = (read(change.old)?, read(change.new)?);
    if old.contains(&0) || new.contains(&0) { Ok(None) } else { hunks(&old, &new, 0).map(Some) }
}

fn clash(one: &Hunk, other: &Hunk) -> bool {
    let touch = one.old.start <= other.old.end && other.old.start <= one.old.end;
    touch && (one.old != other.old || one.lines != other.lines)
}
