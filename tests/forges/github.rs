//! GitHub's fake as a [`Host`].

use serde_json::Value;

use super::host::{Host, Pull, State, Write};
use crate::github::fake::{Github, checks, each, job, text};
use crate::server::{Fault, Server};
use crate::support::World;

pub fn start(world: &World) -> Option<Server<Github>> {
    Some(Github::serve(world))
}

impl Server<Github> {
    fn numbered(&self, number: impl ToString) -> Value {
        self.with(|it| it.item(number.to_string().parse().unwrap()).clone())
    }
}

impl Host for Server<Github> {
    fn token_variable(&self) -> &'static str {
        "GH_TOKEN"
    }

    fn add_issue(&self, title: &str, body: &str) -> String {
        self.with(|it| it.add_issue(title, body)).to_string()
    }

    fn is_closed(&self, issue: &str) -> bool {
        self.numbered(issue)["state"] == "CLOSED"
    }

    fn issue_comments(&self, issue: &str) -> Vec<String> {
        each(&self.numbered(issue)["comments"], "body")
    }

    fn pulls(&self) -> Vec<Pull> {
        let pull = |pull: &Value| Pull {
            number: pull["number"].as_u64().unwrap(),
            body: text(&pull["body"]).into(),
            base: text(&pull["baseRefName"]).into(),
            state: match text(&pull["state"]) {
                "MERGED" => State::Merged,
                "CLOSED" => State::Closed,
                _ if pull["isDraft"] == true => State::Draft,
                _ => State::Ready,
            },
        };
        self.with(Github::pulls).iter().map(pull).collect()
    }

    fn add_thread(&self, pull: u64, line: u64, author: &str, body: &str) {
        self.with(|it| it.add_thread(pull, &format!("thread{line}"), author, body));
    }

    fn threads(&self, pull: u64) -> Vec<Vec<String>> {
        let threads = self.numbered(pull)["reviewThreads"]["nodes"].take();
        threads.as_array().unwrap().iter().map(|thread| each(&thread["comments"], "body")).collect()
    }

    fn report(&self, pull: u64, has_passed: bool) {
        let conclusion = if has_passed { "SUCCESS" } else { "FAILURE" };
        let commits = checks([job("e2e", 7, Some(conclusion))])["commits"].take();
        self.with(|it| it.item(pull)["commits"] = commits);
    }

    fn approve(&self, pull: u64) {
        self.with(|it| it.add_review(pull, "colleague", "APPROVED", ""));
    }

    fn say(&self, issue: &str, author: &str, body: &str) {
        self.with(|it| it.add_comment(issue.parse().unwrap(), author, body));
    }

    fn fault(&self, write: Write, fault: Fault) {
        let mutation = match write {
            Write::Pull => "createPullRequest",
            Write::Merge => "mergePullRequest",
            Write::Reply => "ThreadReply",
            Write::Issue => "createIssue",
            Write::Comment => "addComment",
        };
        Server::fault(self, mutation, fault);
    }

    fn has_faults_left(&self) -> bool {
        Server::has_faults_left(self)
    }

    fn requests(&self) -> Vec<String> {
        Server::requests(self)
    }
}
