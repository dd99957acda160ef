//! Pulses from a time of last update, which misses some changes.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fmt::Debug;

use jiff::{SignedDuration, Timestamp};
use wade_cache::Digest;

use super::Thread;

/// A forge does not move that time again for a `blind` spell, so the pulse changes once after it.
pub(super) fn of(updated_at: Timestamp, blind: SignedDuration, more: impl Debug) -> Digest {
    let is_settled = Timestamp::now().duration_since(updated_at) > blind;
    Digest::of(format!("{updated_at} {is_settled} {more:?}"))
}

/// The pull requests that had open threads when last read. No list shows that one was resolved.
#[derive(Default)]
pub(super) struct OpenThreads(RefCell<HashSet<u64>>);

impl OpenThreads {
    pub fn note<'a>(&self, number: u64, threads: impl IntoIterator<Item = &'a Thread>) {
        if threads.into_iter().all(|thread| thread.is_resolved) {
            self.0.borrow_mut().remove(&number);
        } else {
            self.0.borrow_mut().insert(number);
        }
    }

    /// For a pulse: changes every minute while the pull request has any.
    pub fn tick(&self, number: u64) -> Option<i64> {
        self.0.borrow().contains(&number).then(|| Timestamp::now().as_second() / 60)
    }
}
