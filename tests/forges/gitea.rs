//! A repository on the real Gitea as a [`Host`], and what is particular to Gitea.

mod server;

use serde_json::{Value, json};

use self::server::{GITEA, Gitea, READING, Relay};
use super::host::{Host, Pull, State, Write};
use crate::github::fake::text;
use crate::server::{Fault, Server};
use crate::support::{World, wait_until};

pub struct Repository {
    gitea: &'static Gitea,
    relay: Server<Relay>,
    path: String,
}

/// Makes a repository with a protected main branch, and has it be the world's remote.
pub fn start(world: &World) -> Option<Repository> {
    let gitea = GITEA.as_ref()?;
    let name = format!("demo-{:08x}", fastrand::u32(..));
    gitea.call(
        "owner",
        "POST",
        "user/repos",
        &json!({"name": name, "private": true, "default_branch": "main"}),
    );
    let relay = Server::start(Relay { to: gitea, link: String::new() });
    let repository = Repository { gitea, relay, path: format!("repos/owner/{name}") };
    for (user, permission) in [("wade", "write"), ("colleague", "write"), ("outsider", "read")] {
        repository.call(
            "owner",
            "PUT",
            &format!("/collaborators/{user}"),
            json!({"permission": permission}),
        );
    }
    repository.call(
        "owner",
        "POST",
        "/labels",
        json!({"name": "feature-plan", "color": "#0e8a16"}),
    );

    let (address, token) = (gitea.address, &gitea.tokens["wade"]);
    world.set_env("GITEA_TOKEN", token);
    world.set_env("GITEA_API_URL", &format!("{}/api/v1", repository.relay.url));
    world.write("../home/.git-credentials", format!("http://wade:{token}@{address}\n"));
    world.sh(&format!(
        "git config --global credential.helper store; git rm -q ISSUES.md
         git remote set-url origin http://{address}/owner/{name}.git"
    ));
    world.publish();
    wait_until("Gitea has seen the push", || repository.get("")["empty"] == false);
    repository.call("owner", "POST", "/branch_protections", json!({"rule_name": "main"}));
    Some(repository)
}

impl Repository {
    #[track_caller]
    fn call(&self, user: &str, method: &str, path: &str, body: Value) -> Value {
        self.gitea.call(user, method, &format!("{}{path}", self.path), &body)
    }

    fn get(&self, path: &str) -> Value {
        self.call("owner", "GET", path, Value::Null)
    }

    fn list(&self, path: &str) -> Vec<Value> {
        self.get(path).as_array().unwrap().clone()
    }
}

impl Host for Repository {
    fn token_variable(&self) -> &'static str {
        "GITEA_TOKEN"
    }

    fn add_issue(&self, title: &str, body: &str) -> String {
        let labels = self.list("/labels");
        let label = labels.iter().find(|label| label["name"] == "feature-plan").unwrap();
        let issue = json!({"title": title, "body": body, "labels": [label["id"]]});
        self.call("colleague", "POST", "/issues", issue)["number"].to_string()
    }

    fn is_closed(&self, issue: &str) -> bool {
        self.get(&format!("/issues/{issue}"))["state"] == "closed"
    }

    fn issue_comments(&self, issue: &str) -> Vec<String> {
        self.list(&format!("/issues/{issue}/comments"))
            .iter()
            .map(|it| text(&it["body"]).into())
            .collect()
    }

    fn pulls(&self) -> Vec<Pull> {
        let pull = |pull: &Value| Pull {
            number: pull["number"].as_u64().unwrap(),
            body: text(&pull["body"]).into(),
            base: text(&pull["base"]["ref"]).into(),
            state: match text(&pull["state"]) {
                _ if pull["merged"] == true => State::Merged,
                "closed" => State::Closed,
                _ if pull["draft"] == true => State::Draft,
                _ => State::Ready,
            },
        };
        let mut pulls: Vec<_> = self.list("/pulls?state=all").iter().map(pull).collect();
        pulls.sort_by_key(|pull| pull.number);
        pulls
    }

    fn add_thread(&self, pull: u64, line: u64, author: &str, body: &str) {
        let remark = json!({"path": "lines.txt", "new_position": line, "body": body});
        let review = json!({"event": "COMMENT", "comments": [remark]});
        self.call(author, "POST", &format!("/pulls/{pull}/reviews"), review);
    }

    fn threads(&self, pull: u64) -> Vec<Vec<String>> {
        let mut threads = indexmap::IndexMap::<String, Vec<String>>::new();
        for review in self.list(&format!("/pulls/{pull}/reviews")) {
            for remark in self.list(&format!("/pulls/{pull}/reviews/{}/comments", review["id"])) {
                threads
                    .entry(remark["position"].to_string())
                    .or_default()
                    .push(text(&remark["body"]).into());
            }
        }
        threads.into_values().collect()
    }

    fn report(&self, pull: u64, has_passed: bool) {
        let head = self.get(&format!("/pulls/{pull}"))["head"]["sha"].take();
        let state = if has_passed { "success" } else { "failure" };
        let status =
            json!({"context": "e2e", "state": state, "description": "the button is missing"});
        self.call("owner", "POST", &format!("/statuses/{}", text(&head)), status);
    }

    fn approve(&self, pull: u64) {
        let head = self.get(&format!("/pulls/{pull}"))["head"]["sha"].take();
        let review = json!({"event": "APPROVED", "commit_id": head});
        self.call("colleague", "POST", &format!("/pulls/{pull}/reviews"), review);
    }

    fn say(&self, issue: &str, author: &str, body: &str) {
        self.call(author, "POST", &format!("/issues/{issue}/comments"), json!({"body": body}));
    }

    fn fault(&self, write: Write, fault: Fault) {
        let request = match write {
            Write::Pull => "POST */pulls ",
            Write::Merge => "POST */merge ",
            Write::Reply => "POST */reviews ",
            Write::Issue => "POST */issues ",
            Write::Comment => "POST */comments ",
        };
        self.relay.fault(request, fault);
    }

    fn has_faults_left(&self) -> bool {
        self.relay.has_faults_left()
    }

    fn requests(&self) -> Vec<String> {
        self.relay.requests()
    }
}

/// Runs `test` on a repository with issue 1, if there is a Gitea.
fn with_gitea(test: impl FnOnce(&World, &Repository)) {
    let world = World::new();
    if let Some(gitea) = start(&world) {
        gitea.add_issue("feat: add search", "Work.");
        test(&world, &gitea);
    }
}

#[test]
fn a_reader_a_pull_request_and_an_unknown_repository_are_named_before_any_agent() {
    with_gitea(|world, gitea| {
        world.set_env("GITEA_TOKEN", &gitea.gitea.tokens["outsider"]);
        world.implement("1").exits(1).stderr_has("can only read owner/demo");
        world.set_env("GITEA_TOKEN", &gitea.gitea.tokens[READING]);
        world.implement("1").exits(1).stderr_has("can only read owner/demo");
        world.configure("true", "[forge]\nrepository = 'owner/other'");
        world.implement("1").exits(2).stderr_has("no repository owner/other");
        assert_eq!(world.calls(), "");

        world.configure("true", "");
        world.set_env("GITEA_TOKEN", &gitea.gitea.tokens["wade"]);
        world.implement("1").exits(0);
        world.implement("2").exits(2).stderr_has("is a pull request");
    });
}

#[test]
fn a_batch_makes_each_label_once_and_follows_the_server_s_dependencies() {
    with_gitea(|world, gitea| {
        gitea.add_issue("feat: add filters", "Work.");
        gitea.add_issue("feat: add sorting", "Work.");
        let blocker = json!({"owner": "owner", "repo": gitea.get("")["name"], "index": 1});
        gitea.call("owner", "POST", "/issues/2/dependencies", blocker);
        let run = world.implement("1 2 3").exits(0);
        assert_eq!(run.task("2", "base"), run.task("1", "branch"));
        let names =
            |path| Vec::from_iter(gitea.list(path).into_iter().map(|mut it| it["name"].take()));
        assert_eq!(names("/labels"), ["feature-plan", "implemented-by:scripted", "in-progress"]);
        assert_eq!(names("/issues/3/labels"), ["feature-plan", "implemented-by:scripted"]);
    });
}

#[test]
fn a_blocker_counts_however_many_closed_ones_are_listed_before_it() {
    with_gitea(|world, gitea| {
        let (task, repo) = (gitea.add_issue("feat: add filters", "Work."), &gitea.get("")["name"]);
        // The list starts with the newest, by whole seconds.
        world.sh("sleep 1");
        let done = json!({"title": "chore: done", "closed": true});
        let closed = (0..50).map(|_| gitea.call("owner", "POST", "/issues", done.clone()));
        for blocker in closed.chain([gitea.get("/issues/1")]) {
            let blocker = json!({"owner": "owner", "repo": repo, "index": blocker["number"]});
            gitea.call("owner", "POST", &format!("/issues/{task}/dependencies"), blocker);
        }
        world.implement(&task).exits(1).stderr_has(&format!("wade run implement 1 {task}"));
        assert_eq!(world.calls(), "");
    });
}

#[test]
fn the_rules_of_a_protected_branch_hold_a_merge_with_their_reason() {
    with_gitea(|world, gitea| {
        let rules = json!({"required_approvals": 1, "enable_status_check": true, "status_check_contexts": ["e2*"]});
        gitea.call("owner", "PATCH", "/branch_protections/main", rules);
        world.implement("1").exits(0);
        gitea.report(2, false);
        world.wade("run merge 1 --override").exits(1).stderr_has("required check `e2e` failed");
        gitea.report(2, true);
        world.wade("run merge 1").exits(1).stderr_has("needs an approving review");
        gitea.approve(2);
        world.wade("run merge 1").exits(0);
    });
}

#[test]
fn a_pull_request_that_a_person_made_a_draft_stays_one() {
    with_gitea(|world, gitea| {
        world.implement("1").exits(0);
        gitea.call("owner", "PATCH", "/pulls/2", json!({"title": "[WIP] feat: add search"}));
        world.implement("1").exits(0);
        assert_eq!(gitea.get("/pulls/2")["title"], "[WIP] feat: add search");
    });
}

#[test]
fn a_base_that_wants_branches_up_to_date_gets_that() {
    with_gitea(|world, gitea| {
        gitea.call(
            "owner",
            "PATCH",
            "/branch_protections/main",
            json!({"block_on_outdated_branch": true}),
        );
        gitea.add_issue("feat: add filters", "Work.");
        world.implement("1 2").exits(0);
        world.wade("run merge 1 2").exits(0);
        assert!(gitea.is_closed("1") && gitea.is_closed("2"));
    });
}
