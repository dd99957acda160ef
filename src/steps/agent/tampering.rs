//! Taking back what a confined agent did to the files that tell git what to run in its worktree.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::files;
use crate::git::{Checkout, pin};

/// A worktree's own git settings as they were before an agent ran. A person's git obeys them too.
pub struct GitSettings {
    root: PathBuf,
    file: PathBuf,
    before: Option<Vec<u8>>,
}

impl GitSettings {
    pub fn note(checkout: &Checkout) -> Self {
        let file = checkout.git_dir.join("config.worktree");
        Self { root: checkout.root.clone(), before: read_plain(&file), file }
    }

    /// Puts them back. An agent that led the worktree to another repository is an error.
    pub fn restore(self, who: &str) -> Result<()> {
        let was_led_away = pin::mend(&self.root)?;
        if self.file.is_symlink() || read_plain(&self.file) != self.before {
            files::remove(&self.file)?;
            if let Some(before) = self.before {
                files::ensure(&self.file, &before)?;
            }
        }
        if was_led_away {
            let root = self.root.display();
            return Err(Error::failed(format!("{who} pointed its worktree at another repository"))
                .hint(format!(
                    "wade has undone that; read what else is in `{root}` before you go on"
                )));
        }
        Ok(())
    }
}

/// Reading a pipe would never end.
fn read_plain(file: &Path) -> Option<Vec<u8>> {
    if file.is_file() { fs::read(file).ok() } else { None }
}
