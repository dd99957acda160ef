//! What a worktree gets besides the branch's files.

use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::error::{Context, Result};
use crate::files;
use crate::lifecycle::context::Cx;
use crate::lifecycle::nodes::hooks;
use crate::lifecycle::task_run::SESSION_FILES;

/// The session files and copied files, less those that the project tracks.
pub fn own_files(cx: &Cx<'_>) -> Result<Vec<PathBuf>> {
    let noted = cx.config.hooks.copy_to_worktree.iter().chain(&cx.task.record.session_files);
    let mut own = Vec::new();
    for path in SESSION_FILES.iter().map(Path::new).chain(noted.map(PathBuf::as_path)) {
        let path: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
        own.extend(cx.repo.entry(cx.task.base().commit, &path)?.is_none().then_some(path));
    }
    Ok(own)
}

/// Puts in the worktree what git does not: the ports, the plan and the copied files.
pub fn furnish(cx: &mut Cx<'_>) -> Result<()> {
    let (state, task) = (&cx.project.state, &cx.task.task);
    cx.task.record.port = Some(state.claim_ports(&task.id, cx.task.record.port)?);
    let checkout = cx.task.checkout();

    let config =
        cx.project.config_path.as_ref().and_then(|path| path.strip_prefix(&cx.repo.main.root).ok());
    let inside = config.and_then(Path::parent).unwrap_or(Path::new(""));
    state.note_worktree(checkout, &task.id, inside)?;
    hooks::write_excludes(cx)?;
    if cx.task.owns(Path::new("PLAN.md")) && cx.repo.entry(cx.task.head(), "PLAN.md")?.is_none() {
        cx.workplace()?.place(Path::new("PLAN.md"), task.as_document().as_bytes())?;
    }
    for path in &cx.config.hooks.copy_to_worktree {
        copy(cx, path)?;
    }
    cx.save()
}

fn copy(cx: &Cx<'_>, path: &Path) -> Result<()> {
    let source = cx.repo.main.root.join(path);
    let warn = |why: &str| {
        cx.run.voice.warn(format!("`{}` is not copied into worktrees: {why}", path.display()))
    };
    if !source.is_file() {
        warn("the main checkout has no such file");
    } else if !cx.task.owns(path.strip_prefix(".").unwrap_or(path)) {
        warn("git tracks it");
    } else if cx.workplace()?.place(path, &files::read(&source)?.unwrap_or_default())? {
        let permissions = fs::metadata(&source).map(|metadata| metadata.permissions());
        let target = cx.task.checkout().root.join(path);
        permissions
            .and_then(|it| fs::set_permissions(target, it))
            .could_not(format_args!("copy `{}`", path.display()))?;
    }
    Ok(())
}
