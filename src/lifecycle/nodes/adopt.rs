//! Taking over a worktree that wade-cli left, whose hooks call a program that may be gone.

use std::fs;
use std::path::{Path, PathBuf};

use wade_cache::atomic::Survives;

use crate::error::Result;
use crate::files;
use crate::lifecycle::context::Cx;

/// The files into which wade-cli wrote a block, and its markers.
const BLOCKS: [(&str, &str, &str); 3] = [
    (".gitignore", "# wade:worktree:start", "# wade:worktree:end"),
    ("AGENTS.md", "<!-- wade:pointer:start -->", "<!-- wade:pointer:end -->"),
    ("CLAUDE.md", "<!-- wade:pointer:start -->", "<!-- wade:pointer:end -->"),
];

const HOOK_FILES: [&str; 5] = [
    ".claude/settings.json",
    ".codex/hooks.json",
    ".cursor/hooks.json",
    ".github/hooks/hooks.json",
    ".agents/hooks.json",
];

/// The base that wade-cli noted in a worktree.
pub fn base_in(worktree: &Path) -> Option<String> {
    let base = fs::read_to_string(worktree.join(".wade/base_branch")).ok()?.trim().to_owned();
    git2::Branch::name_is_valid(&base).ok()?.then_some(base)
}

/// Removes exactly what wade-cli wrote into tracked files, and shows the edits that it hid.
pub async fn from_wade_cli(cx: &mut Cx<'_>) -> Result<()> {
    let (root, head) = (cx.task.checkout().root.clone(), cx.task.head());
    if !root.join(".wade").is_dir() {
        return Ok(());
    }
    let git = cx.workplace()?.git;
    let is_tracked = |name: &str| cx.repo.entry(head, name).map(|entry| entry.is_some());
    let mut ignored = Vec::new();
    for (name, start, end) in BLOCKS {
        let path = root.join(name);
        let text = if path.is_symlink() { None } else { fs::read_to_string(&path).ok() };
        let parts = text
            .as_deref()
            .and_then(|text| text.split_once(start))
            .and_then(|(before, rest)| Some((before, rest.split_once(end)?)));
        let Some((before, (block, after))) = parts else { continue };
        if name == ".gitignore" {
            ignored.extend(
                block
                    .lines()
                    .map(|line| line.trim().trim_matches('/'))
                    .filter(|line| !line.is_empty() && !line.starts_with('#'))
                    .map(PathBuf::from),
            );
        }
        let rest = format!("{}\n{}", before.trim_end(), after.trim_start());
        let committed = cx.task.checkout().committed(Path::new(name)).await?;
        match &committed {
            None if rest.trim().is_empty() => files::remove(&path)?,
            Some(bytes) if bytes.trim_ascii() == rest.trim().as_bytes() => {
                files::write(&path, bytes, Survives::Crash)?
            }
            _ => files::write(&path, rest.as_bytes(), Survives::Crash)?,
        }
        if committed.is_some() {
            git.command(["update-index", "--no-skip-worktree", "--", name]).run().await?;
        }
    }
    for name in HOOK_FILES {
        let path = root.join(name);
        if !is_tracked(name)?
            && fs::read_to_string(&path).is_ok_and(|text| text.contains("wade-hook"))
        {
            // Aside and not away, in case a person added settings of their own.
            files::write(
                &cx.project.state.task_file(cx.id(), "set-aside").join(name),
                &files::read(&path)?.unwrap_or_default(),
                Survives::Crash,
            )?;
            files::remove(&path)?;
        }
    }
    let alias = root.join("CLAUDE.md");
    if alias.is_symlink() && !alias.exists() && !is_tracked("CLAUDE.md")? {
        files::remove(&alias)?;
    }
    ignored.retain(|path| {
        root.join(path).symlink_metadata().is_ok()
            && cx.repo.entry(head, path).is_ok_and(|entry| entry.is_none())
    });
    cx.task.own_files.extend(ignored.iter().cloned());
    cx.task.record.session_files.extend(ignored);
    Ok(())
}
