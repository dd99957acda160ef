//! Where a session may write.

use std::env;
use std::path::Path;

use super::shell::{Purpose, UNKNOWN, Write};
use super::worktree::Worktree;
use super::{HookCaller, Phase};
use crate::git::pointers;
use crate::{agents, files, patterns, plans};

#[rustfmt::skip]
const DEVICES: &[&str] = &[
    "/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/stdout",
    "/dev/stderr", "/dev/stdin", "/dev/fd", "/proc/self/fd", "/dev/tcp", "/dev/udp",
];

/// What a planning session may write at the root of its worktree, and the directories below it.
const PLAN_FILES: &[&str] =
    &["PLAN.md", "PLAN-*.md", "prompt.txt", ".transcript", ".commit-msg", "PR-SUMMARY.md"];
const PLAN_DIRECTORIES: &[&str] = &[plans::DIRECTORY, ".claude/plans"];

pub struct WriteScope<'a> {
    pub session: &'a HookCaller,
    pub worktree: &'a Worktree,
}

impl WriteScope<'_> {
    /// Why the write is refused, if it is.
    pub fn objection(&self, write: &Write) -> Option<String> {
        let path = &write.path;
        let root = &self.worktree.root;
        let shown = path.to_string_lossy().replace(UNKNOWN, "*");
        let Ok(inside) = path.strip_prefix(root) else {
            let allowed = DEVICES.iter().any(|device| path.starts_with(device))
                || self.is_granted(path)
                || self.is_scratch(path)
                || self.is_own_git_state(path);
            return (!allowed).then(|| {
                format!(
                    "`{shown}` is outside this session's worktree. Write under `{}`, or in `{}` \
                     for scratch files. The user can add a path to `sandbox.writable`.",
                    root.display(),
                    env::temp_dir().display(),
                )
            });
        };
        if inside.starts_with(".git") {
            return Some(format!(
                "`{shown}` ties the worktree to its repository. Leave it to git."
            ));
        }
        let is_planning = self.session.phase == Phase::Plan && write.purpose == Purpose::Edit;
        (is_planning && !is_plan_artifact(inside)).then(|| {
            format!(
                "this session only plans, so it may not change `{shown}`. Write the plan to `{}`.",
                root.join(plans::DIRECTORY).join("PLAN.md").display()
            )
        })
    }

    fn is_granted(&self, path: &Path) -> bool {
        let configured =
            if self.session.safe { &[][..] } else { &self.worktree.config.sandbox.writable };
        let tool = agents::built_in_named(&self.session.tool);
        let notes = tool
            .into_iter()
            .flat_map(|tool| tool.notes([&self.worktree.root, &self.worktree.main]));
        let mut grants = configured.iter().chain(&self.session.writable).cloned().chain(notes);
        grants.any(|grant| path.starts_with(files::resolve(&self.worktree.main, grant)))
    }

    /// Such as a stale `index.lock`, and not the files that say where hooks and policy come from.
    fn is_own_git_state(&self, path: &Path) -> bool {
        let is_setting =
            ["config.worktree", "commondir", "gitdir", "*"].iter().any(|it| path.ends_with(it));
        !is_setting
            && pointers::git_dir(&self.worktree.root)
                .is_some_and(|own| path.starts_with(&own) && path != own)
    }

    /// Whether `path` is in a temp directory, and clear of a repository or home that lives there.
    fn is_scratch(&self, path: &Path) -> bool {
        let temps = [env::temp_dir(), "/tmp".into(), "/var/tmp".into()];
        let mut holding = temps.iter().map(|it| files::real(it)).filter(|it| path.starts_with(it));
        holding.any(|temp| {
            let home = env::home_dir().map(|home| files::real(&home));
            let mut kept =
                self.worktree.repository().into_iter().chain(home.filter(|it| *it != temp));
            path != temp && !kept.any(|kept| kept.starts_with(&temp) && overlaps(path, &kept))
        })
    }
}

/// Whether one of the paths holds the other. `pattern` may have a `*` in any name.
fn overlaps(pattern: &Path, path: &Path) -> bool {
    let mut names = pattern.iter().zip(path);
    names.all(|(pattern, name)| {
        patterns::matches(&pattern.to_string_lossy(), &name.to_string_lossy())
    })
}

fn is_plan_artifact(path: &Path) -> bool {
    let name = path.to_string_lossy();
    PLAN_DIRECTORIES.iter().any(|directory| path.starts_with(directory))
        || (!name.contains('/') && patterns::matches_any(PLAN_FILES, &name))
}
