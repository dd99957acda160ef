//! GitLab's fake as a [`Host`], and what is particular to GitLab.

mod fake;

use serde_json::{Value, json};

use self::fake::{Gitlab, TOKEN, discuss, list};
use super::host::{Host, Pull, State, Write};
use crate::github::fake::text;
use crate::server::{Fault, Server};
use crate::support::World;

pub fn start(world: &World) -> Option<Server<Gitlab>> {
    let mut gitlab = Gitlab::default();
    (gitlab.origin, gitlab.level, gitlab.scopes) = (world.origin.clone(), 30, vec!["api"]);
    let server = Server::start(gitlab);
    world.set_env("GITLAB_TOKEN", TOKEN);
    world.set_env("GITLAB_API_URL", &format!("{}/api/v4", server.url));
    world.sh("git rm -q ISSUES.md");
    world.configure("true", "[forge]\nkind = 'gitlab'\nrepository = 'acme/tools/demo'");
    world.publish();
    Some(server)
}

fn at(number: impl ToString) -> usize {
    number.to_string().parse::<usize>().unwrap() - 1
}

/// The notes of each discussion that people started.
fn discussions(item: &mut Value) -> Vec<Vec<String>> {
    let by_people =
        list(&mut item["discussions"]).iter_mut().filter(|it| it["notes"][0]["system"] != true);
    by_people
        .map(|it| list(&mut it["notes"]).iter().map(|note| text(&note["body"]).into()).collect())
        .collect()
}

impl Host for Server<Gitlab> {
    fn token_variable(&self) -> &'static str {
        "GITLAB_TOKEN"
    }

    fn add_issue(&self, title: &str, body: &str) -> String {
        let fields = json!({"title": title, "description": body, "labels": "feature-plan"});
        self.with(|it| fake::add(&mut it.issues, &fields))["iid"].to_string()
    }

    fn is_closed(&self, issue: &str) -> bool {
        self.with(|it| it.issues[at(issue)]["state"] == "closed")
    }

    fn issue_comments(&self, issue: &str) -> Vec<String> {
        self.with(|it| discussions(&mut it.issues[at(issue)])).concat()
    }

    fn pulls(&self) -> Vec<Pull> {
        let pull = |request: &Value| Pull {
            number: request["iid"].as_u64().unwrap(),
            body: text(&request["description"]).into(),
            base: text(&request["target_branch"]).into(),
            state: match text(&request["state"]) {
                "merged" => State::Merged,
                "closed" => State::Closed,
                _ if text(&request["title"]).starts_with("Draft:") => State::Draft,
                _ => State::Ready,
            },
        };
        self.with(|it| it.requests().iter().map(pull).collect())
    }

    fn add_thread(&self, pull: u64, line: u64, author: &str, body: &str) {
        self.with(|it| {
            let note = discuss(&mut it.requests()[at(pull)], author, body);
            note["resolvable"] = json!(true);
            note["position"] = json!({"new_path": "lines.txt", "new_line": line});
        });
    }

    fn threads(&self, pull: u64) -> Vec<Vec<String>> {
        self.with(|it| discussions(&mut it.requests()[at(pull)]))
    }

    fn report(&self, pull: u64, has_passed: bool) {
        let status = if has_passed { "success" } else { "failed" };
        self.with(|it| {
            let (id, request) = (it.pipelines.len(), &mut it.requests()[at(pull)]);
            let jobs = json!([{"id": id, "name": "e2e", "status": status}]);
            let pipeline = json!({"id": id, "sha": request["sha"], "ref": "branch", "status": status, "jobs": jobs});
            request["head_pipeline"] = pipeline.clone();
            it.pipelines.push(pipeline);
        });
    }

    fn approve(&self, pull: u64) {
        self.with(|it| {
            let request = &mut it.requests()[at(pull)];
            discuss(request, "colleague", "approved this merge request")["system"] = json!(true);
            request["approved_by"] = json!([{"user": fake::user("colleague")}]);
        });
    }

    fn say(&self, issue: &str, author: &str, body: &str) {
        self.with(|it| _ = discuss(&mut it.issues[at(issue)], author, body));
    }

    fn fault(&self, write: Write, fault: Fault) {
        let request = match write {
            Write::Pull => "POST */merge_requests ",
            Write::Merge => "PUT */merge ",
            Write::Reply | Write::Comment => "POST */notes ",
            Write::Issue => "POST */issues ",
        };
        Server::fault(self, request, fault);
    }

    fn has_faults_left(&self) -> bool {
        Server::has_faults_left(self)
    }

    fn requests(&self) -> Vec<String> {
        Server::requests(self)
    }
}

/// A world on GitLab with issue 1.
fn world() -> (World, Server<Gitlab>) {
    let world = World::new();
    let gitlab = start(&world).unwrap();
    gitlab.add_issue("feat: add search", "Work.");
    (world, gitlab)
}

#[test]
fn a_push_that_is_noticed_late_is_waited_for() {
    let (world, gitlab) = world();
    gitlab.with(|it| it.lag = 3);
    world.implement("1").exits(0);
    assert_eq!(gitlab.pulls().len(), 1);
}

#[test]
fn a_reporter_a_reading_token_and_an_unknown_project_are_named_before_any_agent() {
    let (world, gitlab) = world();
    for rights in [(20, vec!["api"]), (30, vec!["read_api"])] {
        gitlab.with(|it| (it.level, it.scopes) = rights);
        world.implement("1").exits(1).stderr_has("can only read acme/tools/demo");
    }
    world.write("wade.toml", world.read("wade.toml").replace("acme/tools", "acme"));
    world.implement("1").exits(2).stderr_has("no project acme/demo");
    assert_eq!(world.calls(), "");
}

#[test]
fn links_give_dependencies_and_a_blocker_elsewhere_blocks() {
    let (world, gitlab) = world();
    gitlab.add_issue("feat: add filters", "Work.");
    gitlab.with(|it| {
        let mut blocker = it.issues[0].clone();
        blocker["link_type"] = json!("is_blocked_by");
        it.issues[1]["links"] = json!([blocker]);
    });
    let run = world.implement("1 2").exits(0);
    assert_eq!(run.task("2", "base"), run.task("1", "branch"));

    gitlab.add_issue("feat: add sorting", "Work.");
    gitlab.with(|it| {
        it.issues[2]["links"] = it.issues[1]["links"].clone();
        it.issues[2]["links"][0]["project_id"] = json!(8);
    });
    assert_eq!(world.implement("3").exits(1).task("3", "status"), "blocked");
}

#[test]
fn the_project_s_rules_hold_a_merge_with_their_reason() {
    let (world, gitlab) = world();
    world.implement("1").exits(0);
    for (status, reason) in
        [("not_approved", "needs an approval"), ("locked_paths", "`locked_paths`")]
    {
        gitlab.with(|it| it.requests()[0]["detailed_merge_status"] = json!(status));
        world.wade("run merge 1").exits(1).stderr_has(reason);
    }
}

#[test]
fn a_remote_s_host_tells_the_forge_and_a_task_file_stays_the_provider() {
    let world = World::new();
    world.sh("git remote set-url origin git@gitlab.example.test:acme/tools/demo.git");
    world.set_env("GIT_ALLOW_PROTOCOL", "file");
    world.wade("doctor").stdout_has("no token for acme/tools/demo on gitlab.example.test");
    world.set_env("GITLAB_TOKEN", "dummy");
    world.wade("task read 42").exits(0).stdout_has("add login");
    world.set_env("GITLAB_HOST", "gitlab.other.test");
    world.wade("doctor").stdout_has("names another host");
    world.configure("true", "[forge]\nkind = 'none'");
    world.wade("doctor").stdout_has("opens no pull requests");
    for bad in ["repository = 'https://a.test/b/c'", "kind = 'gitea'\n[provider]\nname = 'gitlab'"]
    {
        world.configure("true", &format!("[forge]\n{bad}"));
        world.wade("task list").exits(1).stderr_has("`forge.");
    }
}
