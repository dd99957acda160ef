//! What a commit must pass, as a digest, and the gate receipt that says it did.

use wade_cache::{Digest, Manifest};

use crate::config::Config;
use crate::git::Sha;

/// A gate is found by commit and policy alone, so a git hook or another machine can ask for it.
/// The receipts that it rests on are its signed output.
pub fn gate_manifest(config: &Config, commit: Sha) -> Manifest {
    Manifest::new("gate").with("commit", commit).with("policy", digest(config))
}

fn digest(config: &Config) -> Digest {
    let review = &config.ai.review_implementation;
    let reviewer = review
        .tool
        .as_ref()
        .or(config.ai.implement.tool.as_ref())
        .or(config.ai.default_tool.as_ref());
    let mut policy = serde_json::json!({
        "checks": config.checks,
        "done": config.done,
        "review": {
            "required": config.reviews(),
            "tool": reviewer,
            "command": reviewer.and_then(|name| config.tools.get(name)).map(|tool| &tool.command),
            "model": review.model.as_ref().or(config.ai.default_model.as_ref()),
            "effort": review.effort.as_ref().or(config.ai.effort.as_ref()),
        },
    });
    policy.sort_all_objects();
    Digest::of(policy.to_string())
}
