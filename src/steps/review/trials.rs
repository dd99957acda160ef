//! Trees that show whether a change's tests test it: its tests on the base's code, and the base's
//! tests on its code.

use crate::error::Result;
use crate::git::{CommitId, FileChange, Repo};
use crate::globs::Inputs;
use crate::steps::check::Definition;
use crate::steps::values::{Head, Verdict};
use crate::text;

pub struct Trial {
    pub check: Definition,
    pub commit: CommitId,
    kind: Kind,
    /// The test files that it is about, in words.
    files: String,
}

#[derive(Clone, Copy)]
enum Kind {
    NewTests,
    OldTests,
}

/// The trials that the head's change calls for.
pub fn of(repo: &Repo, head: &Head, checks: &[Definition]) -> Result<Vec<Trial>> {
    let (fork, changes, mut trials) = (head.fork()?, head.change()?, Vec::new());
    for &check in checks.iter().filter(|it| !it.check().tests.is_empty()) {
        let patterns = Inputs::new(&check.check().tests)?;
        let tests: Vec<_> = changes.iter().filter(|change| patterns.covers(&change.path)).collect();
        // With no other change, both trees would only be the base's and the head's.
        if tests.len() == changes.len() {
            continue;
        }
        let named = |is_wanted: fn(&FileChange) -> bool| {
            text::paths(tests.iter().filter(|it| is_wanted(it)).map(|it| &it.path))
        };
        if tests.iter().any(|test| test.new.is_some()) {
            let theirs: Vec<_> = tests.iter().map(|it| (it.path.as_path(), it.new)).collect();
            let commit =
                repo.scratch_commit(repo.tree_changed(repo.tree_of(fork)?, &theirs)?, &[fork])?;
            trials.push(Trial {
                check,
                commit,
                kind: Kind::NewTests,
                files: named(|it| it.new.is_some()),
            });
        }
        if tests.iter().any(|test| test.old.is_some()) {
            let edited = tests.iter().filter(|it| it.old.is_some());
            let before: Vec<_> = edited.map(|it| (it.path.as_path(), it.old)).collect();
            let commit =
                repo.scratch_commit(repo.tree_changed(head.tree()?, &before)?, &[head.commit])?;
            trials.push(Trial {
                check,
                commit,
                kind: Kind::OldTests,
                files: named(|it| it.old.is_some()),
            });
        }
    }
    Ok(trials)
}

impl Trial {
    /// Tells its check from the gate's.
    pub fn prefix(&self) -> &'static str {
        match self.kind {
            Kind::NewTests => "new-tests:",
            Kind::OldTests => "old-tests:",
        }
    }

    /// What its result shows, if anything.
    pub fn finding(&self, verdict: &Verdict) -> Option<String> {
        let (name, files) = (self.check.name, &self.files);
        let is_its_own = |headline: &str| headline.starts_with(&format!("check `{name}`"));
        Some(match (self.kind, verdict) {
            (Kind::NewTests, Verdict::Passed(_)) => format!(
                "The tests in {files} pass without the rest of the change, so they do not show that it works (check `{name}`)."
            ),
            (Kind::NewTests, Verdict::Failed(trouble)) if is_its_own(&trouble.headline) => {
                format!(
                    "The tests in {files} do not pass on the base's code, as they should not (check `{name}`)."
                )
            }
            (Kind::OldTests, Verdict::Failed(trouble)) if is_its_own(&trouble.headline) => format!(
                "The tests in {files}, as they were before they were edited or removed, fail with the change (check `{name}`)."
            ),
            _ => return None,
        })
    }
}
