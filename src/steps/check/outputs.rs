//! A check's `outputs`: keeping what it built, and bringing that back.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use wade_cache::{Bundle, Digest};
use walkdir::WalkDir;

use super::command::Definition;
use crate::engine::Look;
use crate::error::{Context, Result};
use crate::files::{self, Stamp};
use crate::globs::{self, Inputs};
use crate::project::OUTPUT_BYTES;
use crate::wait;
use crate::workspace::Listing;

/// The outputs that the checkout at `root` has now, sorted. A file of the tree is never one.
pub async fn find(definition: Definition, root: &Path, listing: &Listing) -> Result<Vec<PathBuf>> {
    let patterns = &definition.check().outputs;
    let (wanted, root) = (Inputs::new(patterns)?, root.to_owned());
    let in_tree = listing.files.iter().map(|(path, _)| path).filter(|path| wanted.covers(path));
    let in_tree: HashSet<_> = in_tree.cloned().collect();
    let starts: Vec<_> = patterns.iter().filter_map(|it| globs::fixed_start(it)).collect();
    let find = move || {
        let mut found = Vec::new();
        for start in starts.iter().map(|start| root.join(start)) {
            // A link on the way could lead anywhere.
            if start != root && start.parent().is_some_and(|it| files::real(it) != it) {
                continue;
            }
            let walk = WalkDir::new(start).follow_root_links(false).into_iter();
            for entry in walk.filter_entry(|entry| entry.file_name() != ".git").flatten() {
                let path = entry.path().strip_prefix(&root).expect("the walk starts there");
                if wanted.covers(path) && !in_tree.contains(path) && path.file_name().is_some() {
                    found.push(path.to_owned());
                }
            }
        }
        found.sort();
        found.dedup();
        found
    };
    Ok(wait::blocking(find).await)
}

/// Stores what a check that has just passed has built, if it declares that.
pub async fn keep(
    look: &Look,
    definition: Definition,
    root: &Path,
    listing: &Listing,
) -> Result<Option<Digest>> {
    if definition.check().outputs.is_empty() {
        return Ok(None);
    }
    let (name, paths) = (definition.name, find(definition, root, listing).await?);
    if paths.is_empty() {
        // The pattern may be a mistake, so the checks that need this one will not go without it.
        look.run.warn(format!("check `{name}` made none of its `outputs`"));
        return Ok(None);
    }
    let (bundles, root) = (look.project().outputs(), root.to_owned());
    let put = move || {
        let digest = bundles.put(&root, &paths)?;
        bundles.trim(Duration::MAX, OUTPUT_BYTES).map(|_| digest)
    };
    let kept = wait::blocking(put).await.could_not(format_args!("keep the outputs of `{name}`"));
    Ok(kept.inspect_err(|error| look.warn(&error.message)).ok())
}

/// The bundle, if this machine has it whole.
pub async fn load(look: &Look, outputs: Option<Digest>) -> Option<Bundle> {
    let (bundles, digest) = (look.project().outputs(), outputs?);
    wait::blocking(move || bundles.get(digest)).await
}

pub async fn restore(definition: Definition, bundle: Bundle, root: &Path) -> Result<()> {
    let root = root.to_owned();
    let restored = wait::blocking(move || bundle.restore(&root)).await;
    restored.could_not(format_args!("restore the outputs of `{}`", definition.name))
}

/// A digest that changes whenever one of `paths` does.
pub fn stamp(root: &Path, paths: &[PathBuf]) -> Digest {
    Stamp::digest(paths.iter().filter_map(|it| Some((it.as_path(), Stamp::at(&root.join(it))?))))
}
