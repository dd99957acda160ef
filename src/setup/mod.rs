//! Bringing wade into a project and a shell, keeping it current, and taking it out again.

mod block;
pub mod detect;
pub mod init;
pub mod migrate;
pub mod remove;
pub mod shell;
pub mod upgrade;

use std::env;
use std::path::PathBuf;

pub use block::Block;

use crate::config;
use crate::error::{Context, Result};
use crate::git::Repo;

/// The repository here, and the config file of its main checkout, which may not load.
pub fn locate() -> Result<(Repo, Option<PathBuf>)> {
    let start = env::current_dir().could_not("read the current directory")?;
    let repo = Repo::discover(&start)?;
    let inside = start.strip_prefix(&repo.here.root).unwrap_or("".as_ref());
    // One above the repository is not this project's to change.
    let path =
        config::find(&repo.main.root.join(inside)).filter(|it| it.starts_with(&repo.main.root));
    Ok((repo, path))
}
