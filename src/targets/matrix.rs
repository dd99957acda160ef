//! A batch split into jobs that can run on separate machines.

use indexmap::IndexMap;

use super::selection::Dependencies;
use crate::error::Result;
use crate::tasks::{Task, TaskId};

/// The most jobs that a matrix of GitHub Actions may have.
const MAX_JOBS: usize = 256;

/// One job for each group of tasks that dependencies join, or fewer if there would be too many.
pub fn jobs(tasks: &[Task]) -> Result<Vec<Vec<&TaskId>>> {
    let mut joined = petgraph::unionfind::UnionFind::<usize>::new(tasks.len());
    for (task, parents) in Dependencies::of(tasks)?.parents.iter().enumerate() {
        for &parent in parents {
            joined.union(task, parent);
        }
    }
    let mut groups: IndexMap<usize, Vec<&TaskId>> = IndexMap::new();
    for (group, task) in joined.into_labeling().into_iter().zip(tasks) {
        groups.entry(group).or_default().push(&task.id);
    }
    let mut jobs: Vec<_> = groups.into_values().collect();
    for group in jobs.split_off(jobs.len().min(MAX_JOBS)) {
        jobs.iter_mut().min_by_key(|job| job.len()).expect("there are jobs").extend(group);
    }
    Ok(jobs)
}
