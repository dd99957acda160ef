//! What CI says of the head of a pull request.

use jiff::{SignedDuration, Timestamp};

/// How long CI that nothing requires may take to appear.
const PATIENCE: SignedDuration = SignedDuration::from_mins(10);

/// The checks of the head by name, whether or not the forge requires them. Each counts by its
/// latest run.
#[derive(Clone, Debug, Default)]
pub struct Ci {
    pub passed: Vec<String>,
    /// Also those that are required and have not started.
    pub running: Vec<String>,
    pub failed: Vec<String>,
    /// What gave no verdict on the code, each as a clause such as "`e2e` was cancelled".
    pub stalled: Vec<String>,
    /// The names of those that fail on the tip of the base.
    pub fails_on_base: Vec<String>,
    /// Whether the tip of the base has any.
    pub runs_on_base: bool,
}

/// What to make of a head's checks.
#[derive(Debug, PartialEq, Eq)]
pub enum Outlook {
    /// Also where the repository has no CI.
    Green,
    /// The repository has CI, and none has appeared for so long that none will.
    Absent,
    /// None has appeared, and it is worth waiting for until then.
    Expected(Timestamp),
    Running,
    /// All have ended, and some found fault with the code.
    Failed,
    /// Only a person can get it going again.
    Stalled,
}

/// A failed check, as an agent should hear of it.
#[derive(Clone, Debug, Default)]
pub struct FailedJob {
    pub name: String,
    /// The end of its log as the forge gives it, or nothing.
    pub log: String,
    /// Its summary and its annotations, such as `src/a.rs:3: unused import`.
    pub notes: Vec<String>,
}

impl Ci {
    pub fn is_empty(&self) -> bool {
        self.passed.is_empty() && self.has_only_passes()
    }

    pub(super) fn has_only_passes(&self) -> bool {
        self.running.is_empty() && self.failed.is_empty() && self.stalled.is_empty()
    }

    /// `has_files` says whether the base defines any CI, and the head was pushed by `pushed`.
    pub fn outlook(&self, has_files: bool, pushed: Timestamp, now: Timestamp) -> Outlook {
        if !self.running.is_empty() {
            return Outlook::Running;
        }
        if !self.failed.is_empty() {
            return Outlook::Failed;
        }
        if !self.stalled.is_empty() {
            return Outlook::Stalled;
        }
        if !self.is_empty() || !(has_files || self.runs_on_base) {
            return Outlook::Green;
        }
        let until = pushed.saturating_add(PATIENCE).unwrap_or(pushed);
        if now < until { Outlook::Expected(until) } else { Outlook::Absent }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_check_yet_is_not_green_where_there_is_ci() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let none = Ci::default();
        assert_eq!(none.outlook(false, at(0), at(1)), Outlook::Green);
        assert_eq!(none.outlook(true, at(0), at(599)), Outlook::Expected(at(600)));
        assert_eq!(none.outlook(true, at(0), at(600)), Outlook::Absent);
        let on_base = Ci { runs_on_base: true, ..Ci::default() };
        assert_eq!(on_base.outlook(false, at(0), at(1)), Outlook::Expected(at(600)));
        let unstarted = Ci { stalled: vec!["`CI` failed to start".into()], ..Ci::default() };
        assert_eq!(unstarted.outlook(true, at(0), at(9000)), Outlook::Stalled);
    }
}
