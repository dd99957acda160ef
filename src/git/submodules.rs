//! What the submodules of a checkout hold that no remote has.

use std::path::{Path, PathBuf};

use super::{Checkout, CommitId, Git, ObjectId};
use crate::error::Result;

/// The paths that `.gitmodules` of `commit` gives an address.
pub async fn declared(git: &Git, commit: CommitId) -> Result<Vec<PathBuf>> {
    let file = format!("{commit}:.gitmodules");
    let list = ["config", "--blob", &file, "-z", "--get-regexp", r"^submodule\..*\.path$"];
    // It fails where there is no such file or key.
    let listed = git.query(list).output().await?.stdout;
    let listed = String::from_utf8_lossy(&listed);
    Ok(listed.split('\0').filter_map(|entry| Some(entry.split_once('\n')?.1.into())).collect())
}

/// Whether the submodule at `path` has `commit`, and no remote is known to have it.
pub async fn is_unpushed(git: &Git, path: &Path, commit: ObjectId) -> Result<bool> {
    let alone = ["rev-list", "-1", &commit.0.to_string(), "--not", "--remotes", "--tags"];
    let output = git.query(["-C"]).args([path]).args(alone).output().await?;
    Ok(output.exit.success() && !output.stdout.is_empty())
}

/// The submodules whose branches have commits that no remote is known to have.
pub async fn with_unpushed_commits(git: &Git, checkout: &Checkout) -> Result<Vec<PathBuf>> {
    if !checkout.root.join(".gitmodules").exists() {
        return Ok(Vec::new());
    }
    let name_if_alone = r#"test -z "$(git rev-list -1 HEAD --branches --not --remotes --tags)" ||
        printf '%s\0' "$displaypath""#;
    let each = git.query(["submodule", "--quiet", "foreach", "--recursive", name_if_alone]);
    Ok(each.text().await?.split_terminator('\0').map(PathBuf::from).collect())
}
