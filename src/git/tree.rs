//! Trees and the differences between them. No file is read: the hashes come from git.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use git2::{AttrValue, ObjectType, Tree};
use wade_cache::Digest;

use super::repo::absent;
use super::{CommitId, ObjectId, Repo, TreeId, Treeish};
use crate::error::Result;

/// A file, link or submodule in a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub mode: i32,
    pub id: ObjectId,
}

/// A path that differs between two trees. A rename is a deletion and an addition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileChange {
    pub path: PathBuf,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Entry {
    fn is_directory(&self) -> bool {
        self.mode == i32::from(git2::FileMode::Tree)
    }

    /// The digest of paths with their entries.
    pub fn digest<'a>(entries: impl IntoIterator<Item = (&'a Path, Option<Self>)>) -> Digest {
        Digest::of_parts(entries.into_iter().map(|(path, entry)| {
            let mut part = path.as_os_str().as_bytes().to_vec();
            part.push(0);
            if let Some(entry) = entry {
                part.extend(entry.mode.to_le_bytes().iter().chain(entry.id.0.as_bytes()));
            }
            part
        }))
    }
}

impl FileChange {
    /// The digest of a change: the same wherever in history the change is made.
    pub fn digest(changes: &[Self]) -> Digest {
        Entry::digest(
            changes
                .iter()
                .flat_map(|it| [(it.path.as_path(), it.old), (it.path.as_path(), it.new)]),
        )
    }
}

impl Repo {
    /// The tree of a commit, or a tree itself.
    fn tree(&self, id: impl Treeish) -> Result<Tree<'_>> {
        let id = self.inner.find_commit(id.oid()).map_or(id.oid(), |commit| commit.tree_id());
        if let Some(tree) = absent(self.inner.find_tree(id))? {
            return Ok(tree);
        }
        self.fetch_tree(TreeId(id))?;
        Ok(self.inner.find_tree(id)?)
    }

    /// Every file of a commit or tree, in git's order.
    pub fn files(&self, id: impl Treeish) -> Result<Vec<(PathBuf, Entry)>> {
        let mut files = Vec::new();
        self.collect(&self.tree(id)?, Path::new(""), &mut files)?;
        Ok(files)
    }

    /// Every file below one directory of a commit.
    pub fn files_in(&self, commit: CommitId, directory: &Path) -> Result<Vec<(PathBuf, Entry)>> {
        let mut files = Vec::new();
        if let Some(entry) = self.entry(commit, directory)?.filter(Entry::is_directory) {
            self.collect(&self.tree(TreeId(entry.id.0))?, directory, &mut files)?;
        }
        Ok(files)
    }

    fn collect(
        &self,
        tree: &Tree<'_>,
        directory: &Path,
        files: &mut Vec<(PathBuf, Entry)>,
    ) -> Result<()> {
        for entry in tree {
            let path = directory.join(OsStr::from_bytes(entry.name_bytes()));
            if entry.kind() == Some(ObjectType::Tree) {
                self.collect(&self.tree(TreeId(entry.id()))?, &path, files)?;
            } else {
                files.push((path, entry_of(&entry)));
            }
        }
        Ok(())
    }

    pub fn entry(&self, id: impl Treeish, path: impl AsRef<Path>) -> Result<Option<Entry>> {
        Ok(absent(self.tree(id)?.get_path(path.as_ref()))?.as_ref().map(entry_of))
    }

    /// Whether `commit` tracks `path`, or a file or link that a write to it would go through.
    pub fn is_in_the_way(&self, commit: CommitId, path: &Path) -> Result<bool> {
        for part in path.ancestors().filter(|part| part.file_name().is_some()) {
            if self.entry(commit, part)?.is_some_and(|it| part == path || !it.is_directory()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// What differs between two commits or trees, by path.
    pub fn changes(&self, old: impl Treeish, new: impl Treeish) -> Result<Vec<FileChange>> {
        let mut changes = Vec::new();
        self.compare(Some(&self.tree(old)?), Some(&self.tree(new)?), Path::new(""), &mut changes)?;
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }

    /// libgit2's own diff walks both trees whole. This one skips every subtree that is the same.
    fn compare(
        &self,
        old: Option<&Tree<'_>>,
        new: Option<&Tree<'_>>,
        directory: &Path,
        changes: &mut Vec<FileChange>,
    ) -> Result<()> {
        let find =
            |tree: Option<&Tree<'_>>, name: &[u8]| Some(entry_of(&tree?.get_name_bytes(name)?));
        let kept_or_removed = old.into_iter().flatten();
        let added =
            new.into_iter().flatten().filter(|entry| find(old, entry.name_bytes()).is_none());
        for entry in kept_or_removed.chain(added) {
            let sides = [old, new].map(|tree| find(tree, entry.name_bytes()));
            if sides[0] == sides[1] {
                continue;
            }
            let path = directory.join(OsStr::from_bytes(entry.name_bytes()));
            let is_tree = Entry::is_directory;
            let [old_tree, new_tree] = sides
                .map(|side| side.filter(is_tree).map(|it| self.tree(TreeId(it.id.0))).transpose());
            self.compare(old_tree?.as_ref(), new_tree?.as_ref(), &path, changes)?;
            let [old, new] = sides.map(|side| side.filter(|entry| !is_tree(entry)));
            if old != new {
                changes.push(FileChange { path, old, new });
            }
        }
        Ok(())
    }

    /// The files among `changes` that were moved, each from where and to where.
    pub fn moves(
        &self,
        old: impl Treeish,
        new: impl Treeish,
        changes: &[FileChange],
    ) -> Result<Vec<(PathBuf, PathBuf)>> {
        if changes.iter().all(|it| it.new.is_some()) || changes.iter().all(|it| it.old.is_some()) {
            return Ok(Vec::new());
        }
        let (old, new) = (self.tree(old)?, self.tree(new)?);
        let mut diff = self.inner.diff_tree_to_tree(Some(&old), Some(&new), None)?;
        // In a partial clone that lacks a file, it merely shows as deleted and added.
        diff.find_similar(Some(git2::DiffFindOptions::new().renames(true))).ok();
        let moved = diff.deltas().filter(|delta| delta.status() == git2::Delta::Renamed);
        Ok(moved
            .filter_map(|it| Some((it.old_file().path()?.into(), it.new_file().path()?.into())))
            .collect())
    }

    /// A file's value for one of the main checkout's attributes.
    fn attribute(&self, path: &Path, name: &str) -> AttrValue<'_> {
        AttrValue::from_bytes(
            self.inner.get_attr_bytes(path, name, Default::default()).unwrap_or_default(),
        )
    }

    pub fn is_marked_undiffable(&self, path: &Path) -> bool {
        self.attribute(path, "diff") == AttrValue::False
    }

    /// Whether git merges a file line by line, as it does unless told otherwise.
    pub fn merges_as_text(&self, path: &Path) -> bool {
        self.attribute(path, "merge") == AttrValue::Unspecified
    }

    /// What `tip` changes since it left `base`.
    pub fn change_since(&self, base: CommitId, tip: CommitId) -> Result<Vec<FileChange>> {
        self.changes(self.merge_base(base, tip)?, tip)
    }

    /// The paths that `tip` adds or changes since it left `base`.
    pub fn written_since(&self, base: CommitId, tip: CommitId) -> Result<Vec<PathBuf>> {
        let changes = self.change_since(base, tip)?.into_iter();
        Ok(changes.filter(|it| it.new.is_some()).map(|it| it.path).collect())
    }
}

fn entry_of(entry: &git2::TreeEntry<'_>) -> Entry {
    Entry { mode: entry.filemode(), id: ObjectId(entry.id()) }
}
