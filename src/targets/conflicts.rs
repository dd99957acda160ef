//! Which finished tasks will conflict with each other, worked out without a worktree.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use futures_util::future::try_join_all;
use wade_cache::Receipt;

use crate::engine::Conflict;
use crate::error::Result;
use crate::manifest_kind::ManifestKind;
use crate::project::Project;
use crate::steps::values::Head;

/// Fewer pairs than this are not worth a process of their own.
const MIN_SHARE: usize = 100;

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

    let changed = |task: &Head| Ok(task.change()?.into_iter().map(|change| change.path).collect());
    let changed: Vec<BTreeSet<PathBuf>> = tasks.iter().map(changed).collect::<Result<_>>()?;
    let mut pairs = meeting(&changed);
    pairs.retain(|&(a, b)| tasks[a].base.root == tasks[b].base.root);
    let heads: Vec<_> = pairs.iter().map(|&(a, b)| (tasks[a].commit, tasks[b].commit)).collect();
    // Many tasks that share one file make thousands of pairs, so each core takes a share.
    let (git, cores) =
        (project.repo.git(), std::thread::available_parallelism().map_or(1, usize::from));
    let shares = heads.chunks(heads.len().div_ceil(cores).max(MIN_SHARE));
    let merged =
        try_join_all(shares.map(|share| git.conflicts_of(&project.repo, share))).await?.concat();

    let mut conflicts = Vec::new();
    for ((a, b), paths) in pairs.into_iter().zip(merged) {
        // A conflict that a task has from its parent is reported for the parent.
        let is_own = |at: usize, path: &PathBuf| {
            tasks[at].base.parent.is_none() || changed[at].contains(path)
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

/// The pairs that change the same path, or one a file where the other has a directory.
fn meeting(changed: &[BTreeSet<PathBuf>]) -> Vec<(usize, usize)> {
    let mut changers: HashMap<&Path, Vec<usize>> = HashMap::new();
    for (at, paths) in changed.iter().enumerate() {
        paths.iter().for_each(|path| changers.entry(path).or_default().push(at));
    }
    let mut pairs = BTreeSet::new();
    for (at, paths) in changed.iter().enumerate() {
        let others = paths
            .iter()
            .flat_map(|path| path.ancestors())
            .filter_map(|path| changers.get(path))
            .flatten();
        pairs.extend(
            others.filter(|&&other| other != at).map(|&other| (at.min(other), at.max(other))),
        );
    }
    pairs.into_iter().collect()
}
