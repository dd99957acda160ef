//! Reading a commit's files on another thread, and only if they turn out to be needed.

use std::path::{Path, PathBuf};

use git2::{Repository, TreeWalkMode, TreeWalkResult};

use super::{CommitId, Repo};

impl Repo {
    /// A function that gives the text of each `wanted` file of `commit` that this clone has.
    pub fn read_later(
        &self,
        commit: Option<CommitId>,
        wanted: fn(&Path) -> bool,
    ) -> impl FnOnce() -> Vec<(PathBuf, String)> + Send + use<> {
        let common = self.common.clone();
        move || commit.and_then(|commit| read(&common, commit, wanted).ok()).unwrap_or_default()
    }
}

fn read(
    common: &Path,
    commit: CommitId,
    wanted: fn(&Path) -> bool,
) -> Result<Vec<(PathBuf, String)>, git2::Error> {
    let repository = Repository::open(common)?;
    let mut texts = Vec::new();
    repository.find_commit(commit.0)?.tree()?.walk(
        TreeWalkMode::PreOrder,
        |directory, entry| {
            let path = Path::new(directory).join(&*String::from_utf8_lossy(entry.name_bytes()));
            if wanted(&path)
                && let Ok(blob) = repository.find_blob(entry.id())
            {
                texts.push((path, String::from_utf8_lossy(blob.content()).into_owned()));
            }
            TreeWalkResult::Ok
        },
    )?;
    Ok(texts)
}
