//! The log files in one directory, named `<number>-<node>.log` in the order that they began.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use wade_cache::Freed;

use super::State;
use crate::error::Result;
use crate::files;
use crate::process::Log;

pub struct LogFile {
    pub number: u32,
    pub node: String,
    pub path: PathBuf,
}

/// The logs, oldest first.
pub fn list(directory: &Path) -> Vec<LogFile> {
    let parse = |path: PathBuf| {
        let name = files::name(&path);
        let (number, node) = name.strip_suffix(".log")?.split_once('-')?;
        Some(LogFile { number: number.parse().ok()?, node: node.replace("%2F", "/"), path })
    };
    let mut logs: Vec<_> = files::entries(directory).into_iter().filter_map(parse).collect();
    logs.sort_by_key(|log| log.number);
    logs
}

/// The newest log of each node, oldest first.
pub fn latest(mut logs: Vec<LogFile>) -> Vec<LogFile> {
    let mut seen = std::collections::HashSet::new();
    logs.reverse();
    logs.retain(|log| seen.insert(log.node.clone()));
    logs.reverse();
    logs
}

/// A new log, which leaves the node's earlier ones in place.
pub fn open(directory: PathBuf, node: &str) -> Log {
    let node = node.replace('/', "%2F");
    Log::new(move || {
        let number = list(&directory).last().map_or(1, |log| log.number + 1);
        directory.join(format!("{number:04}-{node}.log"))
    })
}

impl State {
    /// Deletes the logs that were last written longer ago than `keep`.
    pub fn prune_logs(&self, keep: Duration) -> Result<Freed> {
        let owners = ["tasks", "worktrees"]
            .into_iter()
            .flat_map(|area| files::entries(&self.root.join(area)));
        let owners = owners.chain([self.root.join("main")]);
        let mut freed = Freed::default();
        for log in owners.flat_map(|owner| list(&owner.join("logs"))) {
            let Ok(metadata) = fs::metadata(&log.path) else { continue };
            if metadata
                .modified()
                .is_ok_and(|written| written.elapsed().is_ok_and(|age| age >= keep))
            {
                files::remove(&log.path)?;
                freed = Freed { files: freed.files + 1, bytes: freed.bytes + metadata.len() };
            }
        }
        Ok(freed)
    }
}
