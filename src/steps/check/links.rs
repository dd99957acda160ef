//! What the links among a check's inputs lead to, which are inputs too.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::error::Result;
use crate::git::{Destination, Repo};
use crate::workspace::Listing;

/// How far a directory that no tree describes is looked into.
pub const DEPTH: usize = 8;

pub struct Followed {
    /// The inputs, with the files of the tree that their links lead to.
    pub positions: Vec<usize>,
    /// Links to the same place from every checkout, with that place.
    pub absolute: Vec<(PathBuf, PathBuf)>,
    /// Links whose target differs from checkout to checkout, since the tree lacks it.
    pub loose: Vec<PathBuf>,
}

pub fn follow(repo: &Repo, listing: &Listing, positions: Vec<usize>) -> Result<Followed> {
    let is_link = |at: &usize| listing.files[*at].1.is_link();
    let mut pending: Vec<_> = positions.iter().copied().filter(is_link).collect();
    let mut followed = Followed { positions, absolute: Vec::new(), loose: Vec::new() };
    if pending.is_empty() {
        return Ok(followed);
    }
    let mut all = BTreeSet::from_iter(followed.positions);
    while let Some(at) = pending.pop() {
        let link = listing.files[at].0.clone();
        match repo.destination(listing.tree, &link)? {
            Destination::Absolute(target) => followed.absolute.push((link, target)),
            Destination::Missing => followed.loose.push(link),
            Destination::InTree(_) if all.len() == listing.files.len() => {}
            Destination::InTree(target) => {
                let mut behind = listing.positions(|path| path.starts_with(&target));
                behind.retain(|&at| all.insert(at));
                pending.extend(behind.into_iter().filter(is_link));
            }
        }
    }
    followed.positions = all.into_iter().collect();
    Ok(followed)
}
