//! Files that a tool reads only from its worktree, put there for the length of one launch.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::files;
use crate::git::Git;

/// Dropping this puts back what was there before.
#[derive(Default)]
pub struct Placed {
    before: Vec<(PathBuf, Option<Vec<u8>>)>,
}

impl Placed {
    /// Writes `path` under `root`, where git ignores it. A tracked file is never touched.
    pub async fn add(&mut self, git: &Git, root: &Path, path: &Path, bytes: &[u8]) -> Result<()> {
        require_free(git, root, path).await?;
        let ignored = git.query(["check-ignore", "-q", "--"]).args([path]).output().await?;
        if !ignored.exit.success() {
            // The list ignores itself, so even a launch that is killed leaves nothing to commit.
            let list = path.with_file_name(".gitignore");
            require_free(git, root, &list).await?;
            let name = files::name(path);
            let mut patterns = files::read(&root.join(&list))?.unwrap_or_default();
            patterns.extend(format!("\n/{name}\n/.gitignore\n").bytes());
            self.write(root.join(list), &patterns)?;
        }
        self.write(root.join(path), bytes)
    }

    fn write(&mut self, path: PathBuf, bytes: &[u8]) -> Result<()> {
        self.before.push((path.clone(), files::read(&path)?));
        files::ensure(&path, bytes).map(drop)
    }
}

async fn require_free(git: &Git, root: &Path, path: &Path) -> Result<()> {
    let taken = |why| Err(Error::failed(format!("wade cannot write `{}`: {why}", path.display())));
    if files::real(&root.join(path)) != files::real(root).join(path) {
        return taken("it is behind a symbolic link");
    }
    if !git.query(["ls-files", "--"]).args([path]).output().await?.stdout.is_empty() {
        return taken("the project tracks it");
    }
    Ok(())
}

impl Drop for Placed {
    fn drop(&mut self) {
        for (path, before) in self.before.iter().rev() {
            // The agent may have put a link in the way, and wade is not confined.
            if files::real(path) != *path {
                continue;
            }
            match before {
                Some(bytes) => drop(files::ensure(path, bytes)),
                None => {
                    fs::remove_file(path).ok();
                    path.parent().map(fs::remove_dir);
                }
            }
        }
    }
}
