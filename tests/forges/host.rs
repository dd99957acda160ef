//! A forge as the people around wade see and use it.

use crate::server::Fault;

/// A write whose reply can go wrong.
#[derive(Clone, Copy)]
pub enum Write {
    Pull,
    Merge,
    Reply,
    Issue,
    Comment,
}

#[derive(Debug, PartialEq, Eq)]
pub enum State {
    Draft,
    Ready,
    Merged,
    Closed,
}

#[derive(Debug)]
pub struct Pull {
    pub number: u64,
    pub body: String,
    pub base: String,
    pub state: State,
}

pub trait Host {
    /// The variable that holds the token.
    fn token_variable(&self) -> &'static str;

    /// Opens an issue with the label `feature-plan`, and returns its number.
    fn add_issue(&self, title: &str, body: &str) -> String;

    fn is_closed(&self, issue: &str) -> bool;

    fn issue_comments(&self, issue: &str) -> Vec<String>;

    /// Oldest first.
    fn pulls(&self) -> Vec<Pull>;

    /// `colleague` may push, and `outsider` may not. Threads on one pull request need lines of their own.
    fn add_thread(&self, pull: u64, line: u64, author: &str, body: &str);

    /// The comments of each thread.
    fn threads(&self, pull: u64) -> Vec<Vec<String>>;

    /// Reports the check `e2e` for the head.
    fn report(&self, pull: u64, has_passed: bool);

    /// `colleague` approves the head.
    fn approve(&self, pull: u64);

    /// Someone comments on an issue.
    fn say(&self, issue: &str, author: &str, body: &str);

    fn fault(&self, write: Write, fault: Fault);

    fn has_faults_left(&self) -> bool;

    /// The requests since this was last called, as the server logs them.
    fn requests(&self) -> Vec<String>;
}
