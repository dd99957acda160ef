//! Tracked files that `git status` has been told not to look at, with `--assume-unchanged` or
//! `--skip-worktree`. An edit to one is in no tree.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use git2::{Index, IndexEntryExtendedFlag, IndexEntryFlag};

use super::State;
use crate::error::Result;
use crate::files;
use crate::git::{Checkout, Git};

impl State {
    /// The checkout's unwatched files. The answer is kept for as long as its index stays the same.
    pub async fn unwatched(&self, checkout: &Checkout, git: &Git) -> Result<Vec<PathBuf>> {
        let index = checkout.git_dir.join("index");
        let kept = self.checkout_file(checkout, "unwatched.json");
        let Ok(metadata) = fs::metadata(&index) else { return Ok(Vec::new()) };
        let stamp = (metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec());
        if let Some((_, paths)) =
            files::read_json(&kept)?.filter(|(then, _): &(_, _)| stamp.eq(then))
        {
            return Ok(paths);
        }
        let names: Vec<Vec<u8>> = match Index::open(&index) {
            Ok(index) => {
                let is_unwatched = |entry: &git2::IndexEntry| {
                    entry.flags & IndexEntryFlag::VALID.bits() != 0
                        || entry.flags_extended & IndexEntryExtendedFlag::SKIP_WORKTREE.bits() != 0
                };
                index.iter().filter(is_unwatched).map(|entry| entry.path).collect()
            }
            // libgit2 reads no split or sparse index. git tags an ordinary file `H`.
            Err(_) => {
                let listing = git.query(["ls-files", "-v", "-z", "--sparse"]).bytes().await?;
                let tagged = listing.split(|&byte| byte == 0).filter(|it| !it.starts_with(b"H"));
                tagged.filter_map(|it| Some(it.get(2..)?.to_vec())).collect()
            }
        };
        let paths = names.into_iter().map(|name| PathBuf::from(OsString::from_vec(name)));
        // A sparse checkout marks all the files that it lacks.
        let paths: Vec<_> = paths.filter(|path| checkout.root.join(path).is_file()).collect();
        files::write_json(&kept, &(stamp, &paths)).ok();
        Ok(paths)
    }
}
