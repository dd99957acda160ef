//! A provider as the people around wade see and use it.

use crate::forges::host::{Host, Write};
use crate::server::Fault;

pub trait Tracker {
    /// Opens a task with the label `feature-plan`, and returns its id.
    fn add(&self, title: &str, body: &str) -> String;

    fn comments(&self, task: &str) -> Vec<String>;

    /// `colleague` is a member. Where the provider knows of outsiders, `outsider` is one.
    fn comment(&self, task: &str, author: &str, body: &str);

    fn has_outsiders(&self) -> bool {
        true
    }
}

/// One that is reached over the network.
pub trait WebTracker: Tracker {
    /// The variable that holds the token.
    fn variable(&self) -> &'static str;

    /// Spoils the next write of an issue or a comment.
    fn spoil(&self, write: Write, fault: Fault);

    /// Whether it can tell that a new issue whose reply was lost does not exist.
    fn finds_new_issues_at_once(&self) -> bool {
        true
    }
}

impl<T: Host> Tracker for T {
    fn add(&self, title: &str, body: &str) -> String {
        self.add_issue(title, body)
    }

    fn comments(&self, task: &str) -> Vec<String> {
        self.issue_comments(task)
    }

    fn comment(&self, task: &str, author: &str, body: &str) {
        self.say(task, author, body);
    }
}

impl<T: Host> WebTracker for T {
    fn variable(&self) -> &'static str {
        self.token_variable()
    }

    fn spoil(&self, write: Write, fault: Fault) {
        self.fault(write, fault);
    }
}
