//! Bringing wade into a project and a shell, keeping it current, and taking it out again.

pub mod detect;
pub mod init;
pub mod migrate;
pub mod proposal;
pub mod remove;
pub mod shell;
pub mod upgrade;

use std::path::PathBuf;

use crate::error::Result;
use crate::git::Repo;
use crate::project::policy_dir;
use crate::{config, files};

/// The repository here, and the config file of its main checkout, which may not load.
pub fn locate() -> Result<(Repo, Option<PathBuf>)> {
    let start = files::current_dir()?;
    let repo = Repo::discover(&start)?;
    // One above the repository is not this project's to change.
    let path =
        config::find(&policy_dir(&repo, &start)?).filter(|it| it.starts_with(&repo.main.root));
    Ok((repo, path))
}
