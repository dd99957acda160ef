//! Keeping a worktree tied to its repository once confined code may write to it.
//!
//! Three small files say which repository a worktree belongs to, and so whose config git obeys
//! there. Whoever can commit can also replace them. So wade notes what they should say where no
//! confined program can write, and puts them right before it starts git or opens the repository.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Once};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use wade_cache::Digest;

use super::Checkout;
use super::pointers::{self, line};
use crate::error::{Context, Result};
use crate::files;

static NOTES: LazyLock<PathBuf> =
    LazyLock::new(|| files::directory("XDG_DATA_HOME", "~/.local/share").join("wade/worktrees"));

#[derive(Serialize, Deserialize)]
pub struct Pin {
    pub checkout: Checkout,
    /// Tells its two directories from later ones at their paths. Confined code can replace neither.
    identity: [Identity; 2],
}

type Identity = (u64, Option<SystemTime>);

impl Pin {
    /// Notes a linked worktree before confined code gets to write to it.
    pub fn set(checkout: &Checkout) -> Result<()> {
        static TIDIED: Once = Once::new();
        let is_linked = checkout.git_dir.parent().is_some_and(|it| it.ends_with("worktrees"));
        if !is_linked || Self::at(&checkout.root).is_some() {
            return Ok(());
        }
        TIDIED.call_once(|| {
            for note in files::entries(&NOTES).iter().filter(|note| Self::is_stale(note)) {
                files::remove(note).ok();
            }
        });
        let Some(identity) = identity(checkout) else { return Ok(()) };
        files::write_json(&note(&checkout.root), &Self { checkout: checkout.clone(), identity })
    }

    /// The pin of the worktree whose root this is.
    pub fn at(root: &Path) -> Option<Self> {
        files::read_json(&note(root)).ok()?.filter(Self::holds)
    }

    /// The pin of the worktree that `path` is in. A repository nested there is an agent's work too.
    pub fn above(path: &Path) -> Option<Self> {
        files::real(path).ancestors().find_map(Self::at)
    }

    fn holds(&self) -> bool {
        identity(&self.checkout) == Some(self.identity)
    }

    /// Whether a note is of a worktree that is gone. Another wade's draft of one is not.
    fn is_stale(note: &Path) -> bool {
        matches!(files::read_json::<Self>(note), Ok(Some(pin)) if !pin.holds())
    }

    /// Ties the worktree to its repository again, and says whether that was needed.
    pub fn mend(&self) -> Result<bool> {
        let Checkout { root, git_dir } = &self.checkout;
        let common = git_dir.ancestors().nth(2).unwrap_or(git_dir);

        let mut was_needed = false;
        let mut put = |file: PathBuf, is_right: &dyn Fn() -> bool, text: Vec<u8>| {
            // Reading a pipe would never end, and a link can be made to lead elsewhere later.
            if file.symlink_metadata().is_ok_and(|it| it.is_file()) && is_right() {
                return Ok(());
            }
            was_needed = true;
            self.replace(&file, &text).could_not(format_args!("restore `{}`", file.display()))
        };
        let link = root.join(".git");
        let leads_home = || pointers::git_dir(root).as_ref() == Some(git_dir);
        put(link.clone(), &leads_home, line("gitdir: ", git_dir))?;
        let shares = || pointers::common_dir(git_dir).as_deref() == Some(common);
        put(git_dir.join("commondir"), &shares, line("", common))?;
        let leads_back = || pointers::root(git_dir).as_ref() == Some(root);
        put(git_dir.join("gitdir"), &leads_back, line("", &link))?;
        Ok(was_needed)
    }

    fn replace(&self, file: &Path, text: &[u8]) -> std::io::Result<()> {
        if file.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            // It may hold the only copy of an agent's commits.
            let aside = self.checkout.git_dir.join(format!("replaced-{:08x}", fastrand::u32(..)));
            fs::rename(file, aside)?;
        }
        let draft = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
        fs::write(&draft, text)?;
        Ok(draft.persist(file).map(drop)?)
    }
}

/// Mends the worktree at `root`, if it is pinned.
pub fn mend(root: &Path) -> Result<bool> {
    Pin::at(root).map_or(Ok(false), |pin| pin.mend())
}

fn note(root: &Path) -> PathBuf {
    NOTES.join(format!("{:.32}", Digest::of(root.as_os_str().as_bytes())))
}

fn identity(checkout: &Checkout) -> Option<[Identity; 2]> {
    let of = |path: &Path| path.metadata().ok().map(|it| (it.ino(), it.created().ok()));
    Some([of(&checkout.root)?, of(&checkout.git_dir)?])
}
