//! Bringing wade into a project and a shell, keeping it current, and taking it out again.

mod block;
pub mod detect;
pub mod init;
pub mod migrate;
pub mod remove;
pub mod shell;
pub mod upgrade;

use std::path::PathBuf;

pub use block::Block;

use crate::error::Result;
use crate::git::Repo;
use crate::{config, files};

/// The repository here, and the config file of its main checkout, which may not load.
pub fn locate() -> Result<(Repo, Option<PathBuf>)> {
    let start = files::current_dir()?;
    let repo = Repo::discover(&start)?;
    let inside = start.strip_prefix(&repo.here.root).unwrap_or("".as_ref());
    // One above the repository is not this project's to change.
    let path =
        config::find(&repo.main.root.join(inside)).filter(|it| it.starts_with(&repo.main.root));
    Ok((repo, path))
}
