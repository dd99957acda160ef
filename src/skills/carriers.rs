//! The untracked files through which each tool finds the support skills and the workflow.

use std::path::{Path, PathBuf};

use super::built_in;
use crate::error::Result;
use crate::git::{CommitId, Repo};

const POINTER: &str = include_str!("text/pointer.md");

/// Every tool reads one of these.
const SKILL_ROOTS: [&str; 3] = [".claude/skills", ".agents/skills", ".cursor/skills"];

/// A file to write into a worktree, and to have git ignore there.
pub struct Carrier {
    pub path: PathBuf,
    pub content: String,
}

/// The carriers for a worktree at `commit`. None is, or lies behind, anything that it tracks.
pub fn for_commit(repo: &Repo, commit: CommitId) -> Result<Vec<Carrier>> {
    choose(|path| repo.is_in_the_way(commit, path))
}

fn choose(is_tracked: impl Fn(&Path) -> Result<bool>) -> Result<Vec<Carrier>> {
    let mut carriers = Vec::new();
    for (root, (name, text)) in
        SKILL_ROOTS.iter().flat_map(|root| built_in::SUPPORT.iter().map(move |it| (root, it)))
    {
        let directory = Path::new(root).join(name);
        if !is_tracked(&directory)? {
            carriers.push(Carrier { path: directory.join("SKILL.md"), content: text.to_string() });
        }
    }
    // Some tools read the project's own file only while they find no other, so a pointer names it.
    let has_agents = is_tracked("AGENTS.md".as_ref())?;
    let has_claude = is_tracked("CLAUDE.md".as_ref())?;
    let pointers = [
        ("CLAUDE.local.md", true, if has_agents && !has_claude { "@AGENTS.md\n\n" } else { "" }),
        ("AGENTS.md", true, if has_claude { "Read `CLAUDE.md`, and follow it.\n\n" } else { "" }),
        (".github/copilot-instructions.md", has_agents, ""),
        (".cursorrules", has_agents, ""),
    ];
    for (path, is_needed, start) in pointers {
        if is_needed && !is_tracked(path.as_ref())? {
            carriers.push(Carrier { path: path.into(), content: format!("{start}{POINTER}") });
        }
    }
    Ok(carriers)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_project_tracks_is_left_out_and_still_read() {
        let tracked = ["AGENTS.md", ".claude/skills/task"].map(Path::new);
        let carriers = choose(|path| Ok(tracked.contains(&path))).unwrap();
        let content = |path: &str| {
            carriers.iter().find(|it| it.path == Path::new(path)).map(|it| &it.content)
        };
        assert!(
            content("AGENTS.md").is_none() && content(".claude/skills/task/SKILL.md").is_none()
        );
        assert!(content(".claude/skills/knowledge/SKILL.md").is_some());
        assert!(content("CLAUDE.local.md").unwrap().starts_with("@AGENTS.md\n"));
    }
}
