//! `wade explain`.

use clap::Args;
use wade_cache::Change;

use crate::cli::output;
use crate::cli::output::format::literal;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::state::History;
use crate::tasks::TaskId;
use crate::text;

/// How many changed fields are shown for each node, unless one node is asked for.
const SHOWN: usize = 10;

#[derive(Args)]
pub struct Explain {
    /// The task
    id: TaskId,
    /// A node such as `launch` or `check:test`, or a kind such as `check` [default: all]
    node: Option<String>,
}

impl Explain {
    pub fn run(self) -> Result<()> {
        let project = Project::open()?;
        let id = &self.id;
        super::require_state(&project, id)?;
        let history = History::load(&project.state, id)?;
        // Every round of a step shares one entry.
        let wanted =
            self.node.as_deref().map(|node| node.rsplit_once('@').map_or(node, |(step, _)| step));
        let nodes: Vec<_> = history
            .nodes
            .iter()
            .filter(|(step, _)| wanted.is_none_or(|node| super::names_node(node, id, step)))
            .collect();
        if let (Some(node), []) = (wanted, nodes.as_slice()) {
            return Err(Error::usage(format!(
                "task {id} has run no node `{node}`; {}",
                text::suggest(node, history.nodes.keys())
            )));
        }
        for (step, node) in nodes {
            let outcome = match (node.reused, node.failed) {
                (true, _) => "was reused; it last ran",
                (false, true) => "failed; it ran",
                (false, false) => "ran",
            };
            output::data(literal(&format!("{id}/{step} {outcome} because {}", node.why)));
            let shown = if wanted.is_some() { usize::MAX } else { SHOWN };
            node.changes
                .iter()
                .take(shown)
                .for_each(|change| output::data(format!("  {}", literal(&describe(change)))));
            if node.changes.len() > shown {
                output::data(format!("  and {} more fields", node.changes.len() - shown));
            }
        }
        Ok(())
    }
}

fn describe(change: &Change) -> String {
    // Even the digest of a variable would let a short value be guessed.
    let is_private = change.field.starts_with("env:") || change.field.starts_with("copied:");
    let show = |value: &str| match value {
        "" => "(default)".into(),
        _ if value.len() >= 40 && value.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
            value[..10].to_owned()
        }
        _ => text::start_of(value, 200),
    };
    let what = match (&change.before, &change.after) {
        (None, _) => "added".into(),
        (_, None) => "removed".into(),
        _ if is_private => "changed".into(),
        (Some(before), Some(after)) => format!("{} -> {}", show(before), show(after)),
    };
    format!("{}: {what}", change.field)
}
