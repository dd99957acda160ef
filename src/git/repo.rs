//! The repository's layout, refs and history, read without a subprocess.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use git2::{ErrorCode, Repository, RepositoryOpenFlags, Sort};

use super::memo::Memo;
use super::pin::Pin;
use super::{Checkout, CommitId, Git, TreeId};
use crate::error::{Error, Result};
use crate::files;

const MAIN_NOTE: &str = "wade/v1/main-checkout";

pub struct Repo {
    pub(super) inner: Repository,
    /// The linked worktree that wade was started in, which has a HEAD of its own.
    linked: Option<Repository>,
    /// The git directory that all worktrees share.
    pub common: PathBuf,
    /// The main checkout, which policy comes from.
    pub main: Checkout,
    /// The checkout that wade was started in.
    pub here: Checkout,
    /// The merge base of each pair, if it has one.
    forks: Memo<(CommitId, CommitId), Option<CommitId>>,
    /// The paths that each commit changes against its first parent.
    pub(super) touched: Memo<CommitId, Rc<[PathBuf]>>,
}

impl Repo {
    pub fn discover(start: &Path) -> Result<Self> {
        // SAFETY: these set globals of libgit2, which only this thread uses.
        unsafe {
            // Only trees and commits are read here, and a missing tree is fetched.
            git2::opts::set_extensions(&["partialclone"])?;
            // git itself enforces `safe.directory`, from sources that libgit2 does not read.
            git2::opts::set_verify_owner_validation(false)?;
            // It would unpack and hash a directory of over a hundred entries again for each path.
            git2::opts::set_cache_object_limit(git2::ObjectType::Tree, 1 << 20)?;
            git2::opts::set_cache_max_size(8 << 20)?;
        }
        let pin = Pin::above(start);
        pin.as_ref().map(Pin::mend).transpose()?;
        let start = pin.as_ref().map_or(start, |pin| &pin.checkout.root);
        // `Repository::discover` would forget which checkout led to a separate git directory.
        let found = Repository::open_ext(start, RepositoryOpenFlags::CROSS_FS, [""; 0]).map_err(
            |error| match error.code() {
                ErrorCode::NotFound => {
                    Error::usage(format!("`{}` is not in a git repository", start.display()))
                        .hint("run wade in your project, or start one with `git init`")
                }
                _ => Error::from(error).into_usage(),
            },
        )?;
        let here = checkout_of(&found);
        let common = files::real(found.commondir());
        let (inner, linked) =
            if found.is_worktree() { (open_main(&common)?, Some(found)) } else { (found, None) };
        let main = match checkout_of(&inner) {
            Some(main) => main,
            None => main_of_bare(&inner)?,
        };
        let here = here.unwrap_or_else(|| main.clone());
        Ok(Self {
            inner,
            linked,
            common,
            main,
            here,
            forks: Memo::default(),
            touched: Memo::default(),
        })
    }

    /// Notes where the main checkout is, if its git directory is elsewhere and so cannot tell.
    pub fn note_main(&self) -> Result<()> {
        if self.main.git_dir == self.common && self.main.root.join(".git") != self.common {
            files::ensure(&self.common.join(MAIN_NOTE), self.main.root.as_os_str().as_bytes())?;
        }
        Ok(())
    }

    /// The commit of the checkout that wade was started in.
    pub fn head_here(&self) -> Result<Option<CommitId>> {
        let here = self.linked.as_ref().unwrap_or(&self.inner);
        Ok(absent(here.refname_to_id("HEAD"))?.map(CommitId))
    }

    /// The branch of the checkout that wade was started in.
    pub fn branch_here(&self) -> Option<String> {
        branch_of(self.linked.as_ref().unwrap_or(&self.inner))
    }

    /// The git CLI in the main checkout.
    pub fn git(&self) -> Git {
        Git::new(&self.main.root)
    }

    /// What a full ref name points at.
    pub fn resolve(&self, name: &str) -> Result<Option<CommitId>> {
        Ok(absent(self.inner.refname_to_id(name))?.map(CommitId))
    }

    pub fn branch(&self, name: &str) -> Result<Option<CommitId>> {
        self.resolve(&format!("refs/heads/{name}"))
    }

    /// The commit that a revision such as `HEAD~2` or a tag's id names.
    pub fn commit(&self, revision: &str) -> Result<Option<CommitId>> {
        let commit =
            self.inner.revparse_single(revision).and_then(|object| object.peel_to_commit());
        Ok(absent(commit)?.map(|commit| CommitId(commit.id())))
    }

    /// The ref that a symbolic ref names.
    pub fn symbolic_target(&self, name: &str) -> Result<Option<String>> {
        let Some(reference) = absent(self.inner.find_reference(name))? else { return Ok(None) };
        Ok(reference.symbolic_target()?.map(str::to_owned))
    }

    /// The names of the refs under `prefix`, without it.
    pub fn names_under(&self, prefix: &str) -> Result<Vec<String>> {
        let mut references = self.inner.references_glob(&format!("{prefix}*"))?;
        Ok(references
            .names()
            .filter_map(|name| Some(name.ok()?.strip_prefix(prefix)?.to_owned()))
            .collect())
    }

    /// The main branch of a repository that has no remote to ask.
    pub fn usual_main(&self) -> Result<String> {
        for name in ["main", "master"] {
            if self.branch(name)?.is_some() {
                return Ok(name.to_owned());
            }
        }
        Ok(branch_of(&self.inner).unwrap_or("main".into()))
    }

    pub fn parents(&self, commit: CommitId) -> Result<Vec<CommitId>> {
        Ok(self.inner.find_commit(commit.0)?.parent_ids().map(CommitId).collect())
    }

    pub fn has_commit(&self, commit: CommitId) -> bool {
        self.inner.find_commit(commit.0).is_ok()
    }

    /// Whether `commit` is `tip` or one of its ancestors.
    pub fn contains(&self, tip: CommitId, commit: CommitId) -> Result<bool> {
        if tip == commit || !self.has_commit(commit) {
            return Ok(tip == commit);
        }
        self.inner.find_commit(tip.0)?;
        Ok(self.fork(tip, commit)? == Some(commit))
    }

    fn fork(&self, one: CommitId, other: CommitId) -> Result<Option<CommitId>> {
        // A fetch may yet bring a commit that is missing, so that is not remembered.
        if !self.has_commit(one) || !self.has_commit(other) {
            return Ok(None);
        }
        let work_out = || Ok(absent(self.inner.merge_base(one.0, other.0))?.map(CommitId));
        self.forks.get((one, other), work_out)
    }

    pub fn merge_base(&self, one: CommitId, other: CommitId) -> Result<CommitId> {
        self.fork(one, other)?.ok_or_else(|| {
            let error = Error::failed(format!(
                "commits {} and {} share no history",
                one.short(),
                other.short()
            ));
            if self.inner.is_shallow() {
                error.hint("the clone is shallow").next("git fetch --unshallow")
            } else {
                error
            }
        })
    }

    /// The commits that `tip` has and `base` lacks, newest first.
    pub fn commits_between(&self, base: CommitId, tip: CommitId) -> Result<Vec<CommitId>> {
        let mut walk = self.inner.revwalk()?;
        walk.set_sorting(Sort::TOPOLOGICAL)?;
        walk.push(tip.0)?;
        walk.hide(base.0)?;
        walk.map(|id| Ok(CommitId(id?))).collect()
    }

    pub fn tree_of(&self, commit: CommitId) -> Result<TreeId> {
        Ok(TreeId(self.inner.find_commit(commit.0)?.tree_id()))
    }
}

/// Turns "not found" into `None`, and keeps every other error.
pub(super) fn absent<T>(result: Result<T, git2::Error>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error)
            if matches!(
                error.code(),
                ErrorCode::NotFound | ErrorCode::UnbornBranch | ErrorCode::InvalidSpec
            ) =>
        {
            Ok(None)
        }
        Err(error) => Err(error.into()),
    }
}

pub(super) fn checkout_of(repository: &Repository) -> Option<Checkout> {
    Some(Checkout {
        root: files::real(repository.workdir()?),
        git_dir: files::real(repository.path()),
    })
}

fn branch_of(repository: &Repository) -> Option<String> {
    let head = repository.find_reference("HEAD").ok()?;
    Some(head.symbolic_target().ok()??.strip_prefix("refs/heads/")?.to_owned())
}

/// The repository as its main checkout sees it.
fn open_main(common: &Path) -> Result<Repository> {
    let noted = files::read(&common.join(MAIN_NOTE))?;
    let noted = noted.and_then(|root| Repository::open(OsStr::from_bytes(&root)).ok());
    let main = noted.filter(|main| files::real(main.path()) == common);
    let main = main.map_or_else(|| Repository::open(common), Ok)?;
    if main.workdir().is_some_and(|root| !root.join(".git").exists()) {
        return Err(Error::usage(format!(
            "`{}` does not say where its main checkout is",
            common.display()
        ))
        .hint("start wade in the main checkout"));
    }
    Ok(main)
}

/// The worktree of a bare repository's default branch.
fn main_of_bare(bare: &Repository) -> Result<Checkout> {
    let branch = branch_of(bare).unwrap_or_default();
    let names = bare.worktrees()?;
    let mut worktrees = names.iter().filter_map(|name| {
        Repository::open_from_worktree(&bare.find_worktree(name.ok()?).ok()?).ok()
    });
    let main = worktrees.find(|worktree| branch_of(worktree).as_ref() == Some(&branch));
    main.as_ref().and_then(checkout_of).ok_or_else(|| {
        Error::usage(format!(
            "this repository is bare, and its branch `{branch}` has no worktree to read the \
             config from"
        ))
        .next(format!("git worktree add {branch} {branch}"))
    })
}
