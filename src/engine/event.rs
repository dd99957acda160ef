//! What a run says while it goes on.

use std::rc::Rc;

use super::report::{NodeReport, TaskReport};

/// A `row` is a task's id or, for a node of no task, its name.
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
    /// What a node's agent is doing now.
    Action {
        row: &'a str,
        what: &'a str,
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
    /// Words for the person who started the run.
    Note(&'a str),
    Warning(&'a str),
}

pub type Observer = Rc<dyn Fn(Event<'_>)>;
