//! The files that decide what lands, which no agent may change without a person.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::config::Config;
use crate::engine::Look;
use crate::error::Result;
use crate::forge::ci_files;
use crate::git::{CommitId, FileChange};

const CONFIGS: [&str; 2] = ["wade.toml", ".wade.yml"];
#[rustfmt::skip]
const SCRIPT_TYPES: &[&str] =
    &["sh", "bash", "zsh", "fish", "py", "js", "mjs", "cjs", "ts", "rb", "pl", "php", "lua", "ps1", "mk"];

/// Those of them that `tip` changes.
pub fn changed(look: &Look, base: CommitId, tip: CommitId) -> Result<Vec<PathBuf>> {
    let named = named_paths(look.config());
    let is_rule = |change: &FileChange| {
        let path = &change.path;
        // The config may stand in a subdirectory, from which its paths then start.
        let is_named = named.iter().any(|name| path.ends_with(name));
        ci_files::defines_ci(path)
            || CONFIGS.iter().any(|name| path.ends_with(name))
            || (is_named && is_script(look, [base, tip], change))
    };
    let changes = look.repo().change_since(base, tip)?;
    Ok(changes.into_iter().filter(is_rule).map(|change| change.path).collect())
}

/// A command also names the files that it only reads.
fn is_script(look: &Look, commits: [CommitId; 2], change: &FileChange) -> bool {
    let has_shebang = |commit| {
        let content = look.repo().read_bounded(commit, &change.path.to_string_lossy(), 1 << 20);
        content.is_ok_and(|content| content.is_some_and(|it| it.starts_with(b"#!")))
    };
    change.path.extension().is_none_or(|it| SCRIPT_TYPES.iter().any(|known| it == *known))
        || [change.old, change.new].iter().flatten().any(|entry| entry.mode & 0o111 != 0)
        || commits.into_iter().any(has_shebang)
}

/// Each word of each command and hook of the config, as a path.
fn named_paths(config: &Config) -> HashSet<PathBuf> {
    let hooks = &config.hooks;
    let of_checks = config.checks.values().flat_map(|it| [Some(&it.run), it.fingerprint.as_ref()]);
    let of_hooks = [&hooks.pre_commit.lint, &hooks.pre_commit.test, &hooks.post_tool_use.lint_cmd];
    let of_tools = config.tools.values().flat_map(|tool| &tool.command);
    let commands = of_checks.chain(of_hooks.map(Option::as_ref)).flatten().chain(of_tools);
    let words =
        commands.flat_map(|it| it.split(|c: char| c.is_whitespace() || "\"';|&()<>=`".contains(c)));
    let programs =
        [&hooks.post_worktree_create, &hooks.teardown, &hooks.notify, &config.permissions.hook];
    let paths = words.map(Path::new).chain(programs.into_iter().filter_map(Option::as_deref));
    let plain =
        paths.map(|path| path.strip_prefix("$PWD").or(path.strip_prefix(".")).unwrap_or(path));
    plain.filter(|path| path.file_name().is_some()).map(Path::to_owned).collect()
}
