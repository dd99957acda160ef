//! What a worktree gets besides the branch's files: the ports, the plan and the copied files.

use std::fs;
use std::path::Path;

use crate::engine::Act;
use crate::error::{Context, Result};
use crate::files;
use crate::steps::values::Head;
use crate::workspace::Workspace;

pub fn furnish(act: &Act, head: &mut Head) -> Result<()> {
    let (project, task) = (act.project(), &head.task);
    let port = project.state.claim_ports(&task.id, act.record().port)?;
    act.update(|record| record.port = Some(port))?;
    let workspace = head.workspace.as_mut().expect("there is a worktree to furnish");
    workspace.variables = act.record().variables(&task.id, Some(&head.base.name));

    let main = &project.repo.main.root;
    let config = project.config_path.as_ref().and_then(|path| path.strip_prefix(main).ok());
    let inside = config.and_then(Path::parent).unwrap_or(Path::new(""));
    project.state.note_worktree(&workspace.checkout, &task.id, inside)?;
    workspace.write_excludes()?;
    let plan = Path::new("PLAN.md");
    if workspace.owns(plan) && project.repo.entry(head.commit, plan)?.is_none() {
        workspace.place(plan, task.as_document().as_bytes())?;
    }
    project.config.hooks.copy_to_worktree.iter().try_for_each(|path| copy(act, workspace, path))
}

fn copy(act: &Act, workspace: &Workspace, path: &Path) -> Result<()> {
    let source = act.repo().main.root.join(path);
    let warn =
        |why| act.run.warn(format!("`{}` is not copied into worktrees: {why}", path.display()));
    if !source.is_file() {
        warn("the main checkout has no such file");
    } else if !workspace.owns(path) {
        warn("git tracks it");
    } else if workspace.place(path, &files::read(&source)?.unwrap_or_default())? {
        fs::metadata(&source)
            .and_then(|source| {
                fs::set_permissions(workspace.root().join(path), source.permissions())
            })
            .could_not(format_args!("copy `{}`", path.display()))?;
    }
    Ok(())
}
