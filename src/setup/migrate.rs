//! Bringing an older config up to date.

use std::path::Path;

use serde_json::json;

use crate::config::{Config, Editor};
use crate::error::Result;

const CLAUDE_TIERS: [(&str, &str); 4] = [
    ("easy", "claude-haiku-4.5"),
    ("medium", "claude-sonnet-5"),
    ("complex", "claude-sonnet-5"),
    ("very_complex", "claude-opus-5"),
];

/// Edits the file that `config` was read from, and describes each change.
pub fn migrate(editor: &mut Editor, config: &Config) -> Result<Vec<String>> {
    let mut changes: Vec<_> =
        editor.remove_retired()?.iter().map(|key| format!("removed `{key}`")).collect();
    if config.version.is_none() {
        editor.set(&["version"], 2)?;
        changes.push("added `version`".into());
    }
    // A project with no tiers at all has chosen to do without.
    if config.models.contains_key("claude") {
        changes
            .extend(fill_tiers(editor)?.iter().map(|tier| format!("added `models.claude.{tier}`")));
    }
    for (tool, (tier, _)) in config.models.keys().flat_map(|tool| CLAUDE_TIERS.map(|it| (tool, it)))
    {
        let key = ["models", tool, tier];
        if let Some(model) =
            editor.get(&key).filter(|it| it.is_string() && !editor.is_toml()).cloned()
        {
            editor.set(&key, json!({"model": model, "effort": null}))?;
            changes.push(format!("expanded `{}`", key.join(".")));
        }
    }

    let knowledge = &config.knowledge;
    let own = [knowledge.file(), knowledge.ratings_file(), knowledge.legacy_ratings_file()];
    let is_other =
        |path: &&Path| !own.iter().any(|it| it == path.strip_prefix(".").unwrap_or(path));
    let key = ["hooks", "copy_to_worktree"];
    let copied = &config.hooks.copy_to_worktree;
    let kept: Vec<_> = copied.iter().map(|path| path.as_path()).filter(is_other).collect();
    if kept.len() < copied.len() {
        if kept.is_empty() { editor.remove(&key) } else { editor.set(&key, json!(kept)) }?;
        changes.push("took the knowledge files out of `hooks.copy_to_worktree`".into());
    }
    Ok(changes)
}

/// Gives Claude's unset tiers a model, and names them. A tier would override `ai.default_model`.
pub(super) fn fill_tiers(editor: &mut Editor) -> Result<Vec<&'static str>> {
    let mut filled = Vec::new();
    for (tier, model) in CLAUDE_TIERS {
        let key = ["models", "claude", tier];
        if editor.get(&key).or(editor.get(&["ai", "default_model"])).is_none() {
            editor.set(&key, model)?;
            filled.push(tier);
        }
    }
    Ok(filled)
}
