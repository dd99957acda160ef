//! What a commit must pass, as a digest, and the gate receipt that says it did.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wade_cache::{Digest, Manifest};

use crate::config::{Config, ProfileFlags};
use crate::error::Result;
use crate::git::CommitId;
use crate::manifest_kind::ManifestKind;
use crate::project::Project;
pub use crate::state::Waiver;
use crate::tasks::TaskId;

/// The output of a gate receipt.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    pub task: TaskId,
    /// The keys of the receipts that it rests on, by step.
    pub receipts: BTreeMap<String, Digest>,
    /// How it got through without the review that the policy asks for. `wade verify` accepts none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waiver: Option<Waiver>,
}

/// A gate is found by commit and policy alone, so a git hook or another machine can ask for it.
pub fn gate_manifest(config: &Config, commit: CommitId) -> Manifest {
    ManifestKind::Gate.manifest().with("commit", commit).with("policy", parts(config).key())
}

impl Project {
    /// Whether a trusted receipt says that `commit` passed the gate under this project's policy.
    pub fn has_passed(&self, commit: CommitId) -> Result<bool> {
        Ok(self.receipt(&gate_manifest(self.policy()?, commit))?.is_some())
    }
}

/// Finds the [`parts`] of the policy that a commit last passed, to explain a gate that is missing.
pub fn index_manifest(commit: CommitId) -> Manifest {
    ManifestKind::Gated.manifest().with("commit", commit)
}

/// The tool and the model that the policy names as its reviewer.
fn reviewer(config: &Config) -> [Option<&String>; 2] {
    let (ai, review) = (&config.ai, &config.ai.review_implementation);
    let tool = review.tool.as_ref().or(ai.implement.tool.as_ref()).or(ai.default_tool.as_ref());
    [tool, review.model.as_ref().or(ai.default_model.as_ref())]
}

pub fn names_another_reviewer(config: &Config, flags: &ProfileFlags) -> bool {
    let mut pairs = [&flags.ai, &flags.model].into_iter().zip(reviewer(config));
    pairs.any(|(flag, named)| flag.as_ref().zip(named).is_some_and(|(flag, named)| flag != named))
}

/// The digest of each part of the policy.
pub fn parts(config: &Config) -> Manifest {
    let (ai, review) = (&config.ai, &config.ai.review_implementation);
    let [reviewer, model] = reviewer(config);
    let review = json!({
        "required": config.reviews(),
        "tool": reviewer,
        "command": reviewer.and_then(|name| config.tools.get(name)).map(|tool| &tool.command),
        "model": model,
        "effort": review.effort.as_ref().or(ai.effort.as_ref()),
    });
    let checks = config.checks.iter().map(|(name, check)| (format!("checks.{name}"), json!(check)));
    let further = config.reviews.iter().map(|(name, it)| (format!("reviews.{name}"), json!(it)));
    let others = [
        ("done".to_owned(), json!(config.done)),
        ("review".to_owned(), review),
        ("skills".to_owned(), json!(config.skill_lists().collect::<Vec<_>>())),
    ];
    ManifestKind::Policy
        .manifest()
        .with_all(checks.chain(further).chain(others).map(|(name, part)| (name, digest(part))))
}

/// What is unset is left out, so that a key added in a later version changes no digest.
fn digest(mut part: Value) -> Digest {
    if let Some(table) = part.as_object_mut() {
        table.retain(|_, value| !value.is_null() && *value != json!([]));
    }
    part.sort_all_objects();
    Digest::of(part.to_string())
}
