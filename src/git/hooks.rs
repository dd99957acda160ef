//! The hooks directory of task worktrees: wade's own hooks, then the project's, of every name.

use std::collections::BTreeSet;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use wade_cache::Digest;

use crate::error::{Context, Result};
use crate::files;
use crate::text::shell_word;

/// Forwarded even if the project has none yet, since its setup may install them.
///
/// Other names are forwarded only if they exist: some fire on every ref update, and some change
/// what git does just by being there.
const USUAL: &[&str] = &[
    "applypatch-msg",
    "pre-applypatch",
    "post-applypatch",
    "pre-commit",
    "pre-merge-commit",
    "prepare-commit-msg",
    "commit-msg",
    "post-commit",
    "pre-rebase",
    "post-checkout",
    "post-merge",
    "pre-push",
    "post-rewrite",
];

const SCRIPT: &str = "wade-hook.sh";

/// One script, linked under each hook's name.
pub struct HookSet {
    script: String,
    names: BTreeSet<String>,
    /// The names for which the project has a hook now.
    pub existing: BTreeSet<String>,
}

impl HookSet {
    /// `project` is the project's hooks directory, and `own` the hooks for which wade runs first.
    pub fn new(project: &Path, main: &Path, worktree: &Path, own: &[&str]) -> Result<Self> {
        let listed =
            [main, worktree].into_iter().flat_map(|root| files::entries(&root.join(project)));
        let is_hook_name =
            |name: &String| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        let existing: BTreeSet<_> =
            listed.map(|path| files::name(&path)).filter(is_hook_name).collect();
        let names =
            USUAL.iter().map(|&name| name.to_owned()).chain(existing.iter().cloned()).collect();
        let wade = files::program()?;
        let settings = format!(
            "wade={}\nown={}\nproject={}\nfallback={}",
            shell_word(wade),
            shell_word(own.join(" ")),
            shell_word(Path::new(".").join(project)),
            shell_word(main.join(project)),
        );
        Ok(Self {
            script: include_str!("hook.sh")
                .replace("wade='' own='' project='' fallback=''", &settings),
            names,
            existing,
        })
    }

    pub fn digest(&self) -> Digest {
        Digest::of_parts([&self.script].into_iter().chain(&self.names))
    }

    /// Where the set lives under `parent`. Worktrees with the same hooks share it.
    pub fn directory(&self, parent: &Path) -> PathBuf {
        parent.join(format!("{:.16}", self.digest()))
    }

    /// Whether the directory is as written. A hook installer may have put its own files there.
    pub fn is_intact(&self, directory: &Path) -> bool {
        let linked = |name: &String| {
            fs::read_link(directory.join(name)).is_ok_and(|target| target == Path::new(SCRIPT))
        };
        fs::read(directory.join(SCRIPT)).is_ok_and(|script| script == self.script.as_bytes())
            && self.names.iter().all(linked)
    }

    /// Writes the set. Each file is renamed into place, since git may be running the old one.
    pub fn write(&self, directory: &Path) -> Result<()> {
        files::make_dir(directory)?;
        let write = || {
            let drafts = tempfile::tempdir_in(directory)?;
            let draft = drafts.path().join("draft");
            fs::write(&draft, &self.script)?;
            fs::set_permissions(&draft, Permissions::from_mode(0o755))?;
            fs::rename(&draft, directory.join(SCRIPT))?;
            self.names.iter().try_for_each(|name| {
                symlink(SCRIPT, &draft).and_then(|()| fs::rename(&draft, directory.join(name)))
            })
        };
        write().could_not(format_args!("write hooks to `{}`", directory.display()))
    }
}
