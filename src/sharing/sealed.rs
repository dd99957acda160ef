//! Work that has not passed the gate, encrypted to the key that made it.
//!
//! It travels as a commit on top of the task's base, whose tree holds only an encrypted pack.

use std::path::PathBuf;

use crate::error::{Context, Result};
use crate::git::{CommitId, Git};
use crate::project::Project;
use crate::state::mirror::{self, SEAL};
use crate::tasks::TaskId;

const PACK: &str = "pack";
const MAX_PACK: usize = 64 << 20;

/// The commit that carries `work`, which stands on the published commit `base`.
///
/// `None` where it is too large, or needs LFS objects, which could travel only in the clear.
pub async fn seal(
    project: &Project,
    git: &Git,
    id: &TaskId,
    base: CommitId,
    work: CommitId,
) -> Result<Option<CommitId>> {
    let repo = &project.repo;
    let is_pointer = |path: &PathBuf| {
        let file = repo
            .read_bounded(work, &path.to_string_lossy(), mirror::MAX_OBJECT)
            .unwrap_or_default();
        file.is_some_and(|file| file.starts_with(b"version https://git-lfs"))
    };
    if repo.written_since(base, work)?.iter().any(is_pointer) {
        return Ok(None);
    }
    let packing =
        git.query(["pack-objects", "--quiet", "--revs", "--stdout"]).limit(MAX_PACK - 1024);
    let Ok(pack) = packing.stdin(format!("{work}\n^{base}\n")).bytes().await else {
        return Ok(None);
    };
    let keyring = project.keyring()?;
    let encrypt = |bytes: &[u8]| keyring.encrypt(bytes).could_not("encrypt unfinished work");
    let files = [(SEAL, encrypt(mirror::work_ref(id, work).as_bytes())?), (PACK, encrypt(&pack)?)];
    repo.commit_only_files(base, &files, "Share unfinished work").map(Some)
}

/// Takes in the commits that this key has sealed on any machine, unless this clone has them.
pub async fn open_all(project: &Project, git: &Git) -> Result<()> {
    let (repo, keyring) = (&project.repo, project.keyring()?);
    for sealed in mirror::sealed_work(repo, keyring, "")? {
        if !repo.has_commit(sealed.work)
            && let Ok(Some(pack)) = repo.read_bounded(sealed.carrier, PACK, MAX_PACK)
            && let Some(pack) = keyring.decrypt(&pack)
        {
            git.command(["index-pack", "--stdin"]).stdin(pack).run().await?;
        }
    }
    Ok(())
}
