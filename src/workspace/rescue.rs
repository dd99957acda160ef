//! Saving the ignored files of a task's worktree that a person or an agent may have written.

use std::fs;
use std::path::{Path, PathBuf};

use super::checkout::{Workspace, own_files};
use crate::error::Result;
use crate::globs::Inputs;
use crate::state::{Record, SetupRuns};
use crate::tasks::TaskId;
use crate::{files, text, wait};

/// Directories that only a tool writes.
#[rustfmt::skip]
const TOOL_DIRECTORIES: &[&str] = &[
    "node_modules", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".nox", ".gradle", ".next",
    ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".pnpm-store", ".dart_tool", ".zig-cache", ".stack-work",
    "dist-newstyle", "htmlcov", ".nyc_output",
];
/// Files by which a tool claims its directory.
const TOOL_SIGNS: &[&str] = &["CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"];
/// Names that mean build output beside one of these manifests, and may be sources anywhere else.
#[rustfmt::skip]
const OUTPUTS: &[(&[&str], &[&str])] = &[
    (&["dist", "build", "out", "coverage"], &["package.json", "pyproject.toml", "setup.py"]),
    (&["build"], &["build.gradle", "build.gradle.kts", "pubspec.yaml"]),
    (&["target"], &["Cargo.toml", "pom.xml", "build.sbt"]),
    (&["_build", "deps"], &["mix.exs"]),
    (&["vendor"], &["composer.json"]),
    (&[".build"], &["Package.swift"]),
];
#[rustfmt::skip]
const TOOL_ENDINGS: &[&str] = &[
    ".pyc", ".o", ".obj", ".class", ".egg-info", ".tsbuildinfo", ".eslintcache", ".coverage", ".DS_Store",
];

/// Moves them to the task's `set-aside` directory, and says so if there were any.
pub async fn ignored_files(workspace: &Workspace, id: &TaskId) -> Result<Option<String>> {
    let (project, root) = (&workspace.project, workspace.root().to_owned());
    let generated = workspace.generated_files()?;
    let (mut own, record) = (workspace.own_files.clone(), Record::load(&project.state, id)?);
    if let Some(base) =
        record.as_ref().and_then(|it| it.base_commit).filter(|&it| project.repo.has_commit(it))
    {
        own.extend(own_files(project, base, &record.unwrap_or_default().session_files)?);
    }
    let (config, mut outputs) = (&project.config, Vec::new());
    own.extend(config.run.keep.iter().filter_map(|path| project.repo.in_main(path)));
    for check in config.checks.values().filter(|check| !check.outputs.is_empty()) {
        outputs.push(Inputs::new(&check.outputs)?);
    }
    let mut ignored = workspace.git()?.ignored().await?;
    ignored.retain(|path| !generated.holds(path) && !outputs.iter().any(|it| it.covers(path)));
    let setup = SetupRuns::load(&project.state, &workspace.checkout);
    let aside = files::unused_name(&project.state.task_file(id, "set-aside").join("ignored"));
    wait::blocking(move || {
        // A cache that ignores itself is listed file by file.
        let is_in_built = |path: &Path| {
            path.ancestors()
                .skip(1)
                .any(|it| it.file_name().is_some() && is_built(&root.join(it), true))
        };
        ignored.retain(|path| !is_in_built(path));
        let mut written = Vec::new();
        ignored.iter().for_each(|path| collect(&root, path, &own, &setup, &mut written));
        if written.is_empty() {
            return Ok(None);
        }
        written.iter().try_for_each(|path| files::relocate(&root.join(path), &aside.join(path)))?;
        let (paths, aside) = (text::paths(&written), aside.display());
        Ok(Some(format!("git ignores {paths}, of which `{aside}` now has the only copy")))
    })
    .await
}

/// Adds the files at or below `path` that neither wade, setup nor a build has made.
fn collect(
    root: &Path,
    path: &Path,
    own: &[PathBuf],
    setup: &SetupRuns,
    written: &mut Vec<PathBuf>,
) {
    let full = root.join(path);
    let Ok(found) = fs::symlink_metadata(&full) else { return };
    if own.iter().any(|own| path.starts_with(own)) || is_built(&full, found.is_dir()) {
        return;
    }
    if found.is_dir() {
        for entry in files::entries(&full) {
            collect(root, &path.join(entry.file_name().unwrap_or_default()), own, setup, written);
        }
    } else if found.is_file() && !setup.made(&found) {
        written.push(path.to_owned());
    }
}

fn is_built(path: &Path, is_directory: bool) -> bool {
    let name = files::name(path);
    let is_output = |(names, manifests): &(&[&str], &[&str])| {
        names.contains(&&*name) && manifests.iter().any(|it| path.with_file_name(it).exists())
    };
    TOOL_ENDINGS.iter().any(|ending| name.ends_with(ending))
        || (is_directory
            && (TOOL_DIRECTORIES.contains(&&*name)
                || TOOL_SIGNS.iter().any(|sign| path.join(sign).exists())
                || OUTPUTS.iter().any(is_output)))
}
