//! What a run says while it goes on.

use std::cell::RefCell;
use std::collections::HashSet;

use crate::lifecycle::{NodeReport, TaskReport};

/// A `row` is a task's id or, for checks on a checkout, a check's name.
pub enum Event<'a> {
    /// Nothing is wrong with the request, and the graph starts. Each row has a title.
    Began {
        headline: String,
        rows: Vec<(String, String)>,
    },
    /// A node has work to do and waits for a slot.
    Queued {
        row: &'a str,
        node: &'a str,
    },
    /// A node waits for `what`, which is outside the run. It may say so many times.
    Waiting {
        row: &'a str,
        what: &'a str,
    },
    Working {
        row: &'a str,
        node: &'a str,
        detail: &'a str,
    },
    Spent {
        row: &'a str,
        usd: f64,
    },
    NodeEnded {
        row: &'a str,
        report: &'a NodeReport,
    },
    TaskEnded(&'a TaskReport),
    Warning(&'a str),
}

pub type Observer<'a> = &'a dyn Fn(Event<'_>);

/// Reports events, and each warning only once.
pub struct Voice<'a> {
    observer: Observer<'a>,
    warned: RefCell<HashSet<String>>,
}

impl<'a> Voice<'a> {
    pub fn new(observer: Observer<'a>) -> Self {
        Self { observer, warned: RefCell::default() }
    }

    pub fn say(&self, event: Event<'_>) {
        (self.observer)(event);
    }

    pub fn warn(&self, warning: impl AsRef<str>) {
        if self.warned.borrow_mut().insert(warning.as_ref().to_owned()) {
            self.say(Event::Warning(warning.as_ref()));
        }
    }
}
