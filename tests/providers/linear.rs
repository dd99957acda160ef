//! Linear's fake as a [`Tracker`], and what is particular to Linear.

mod fake;

use serde_json::{Value, json};

use self::fake::{KEY, Linear, comment_on, list, state, user};
use super::listed;
use super::tracker::{Tracker, WebTracker};
use crate::forges::host::Write;
use crate::github::fake::{Github, text};
use crate::server::{Fault, Server};
use crate::support::{Outcome, World, wait_until};

const PROVIDER: &str = "[provider]\nname = 'linear'\nproject = 'eng'";

pub fn start(world: &World) -> Option<Server<Linear>> {
    let server = Server::start(Linear::default());
    world.set_env("LINEAR_API_URL", &server.url);
    world.set_env("LINEAR_API_KEY", KEY);
    world.configure("true", PROVIDER);
    Some(server)
}

impl Tracker for Server<Linear> {
    fn add(&self, title: &str, body: &str) -> String {
        self.with(|it| text(&it.add("ENG", title, body)["identifier"]).into())
    }

    fn comments(&self, task: &str) -> Vec<String> {
        self.with(|it| {
            list(&mut it.issue(task).unwrap()["comments"])
                .iter()
                .map(|it| text(&it["body"]).into())
                .collect()
        })
    }

    fn comment(&self, task: &str, author: &str, body: &str) {
        self.with(|it| comment_on(it.issue(task).unwrap(), body, author, body));
    }
}

impl WebTracker for Server<Linear> {
    fn variable(&self) -> &'static str {
        "LINEAR_API_KEY"
    }

    fn spoil(&self, write: Write, fault: Fault) {
        self.fault(
            if matches!(write, Write::Issue) { "issueCreate" } else { "commentCreate" },
            fault,
        );
    }
}

fn linear() -> (World, Server<Linear>) {
    let world = World::new();
    let server = start(&world).unwrap();
    (world, server)
}

fn states(linear: &Server<Linear>) -> Vec<Value> {
    linear.with(|it| it.issues.iter().map(|issue| issue["state"]["name"].clone()).collect())
}

#[test]
fn a_blocker_of_another_team_is_stacked_and_each_moves_through_its_own_states() {
    let (world, linear) = linear();
    linear.with(|it| {
        it.add("OPS", "feat: first", "Work.")["state"] = state("In Review");
        let related = json!({"type": "related", "issue": {"identifier": "OPS-9"}});
        let blocks = json!({"type": "blocks", "issue": {"identifier": "OPS-1"}});
        // The one that counts is on the second page.
        it.add("ENG", "feat: second", "Work.")["inverseRelations"] =
            json!([vec![related; 25], vec![blocks]].concat());
    });
    linear.fault("issueUpdate", Fault::FailAfterEffect);
    world.script("implement", &["test -z \"$LINEAR_API_KEY\" && work"]);
    assert_eq!(world.implement("2 ops-1").exits(0).task("ENG-2", "base"), "feat/OPS-1-feat-first");
    assert_eq!(states(&linear), ["In Review", "Doing"]);
    linear.fault("issueUpdate", Fault::DropAfterEffect);
    world.wade("run merge OPS-1 ENG-2").exits(0);
    assert_eq!(states(&linear), ["Shipped"; 2]);
}

#[test]
fn states_count_by_their_type_and_links_by_their_address() {
    let (world, linear) = linear();
    linear.with(|it| {
        it.add("ENG", "feat: dropped", "")["state"] = state("Dropped");
        it.add("ENG", "feat: trashed", "")["trashed"] = json!(true);
        it.add(
            "ENG",
            "feat: moved",
            "Depends on [it](https://linear.test/acme/issue/ENG-1/dropped)",
        )["previousIdentifiers"] = json!(["OPS-7"]);
        it.add("ENG", "feat: whole", "")["children"] =
            json!([{"identifier": "ENG-3", "state": state("Doing")}]);
    });
    assert_eq!(listed(&world, ""), ["ENG-3", "ENG-4"]);
    world.implement("OPS-7").exits(1).stderr_has("task ENG-1, which was closed as not planned");
    world.implement("ENG-2").exits(2).stderr_has("no issue ENG-2");
    world.implement("ENG-4").exits(1).stderr_has("wade run implement ENG-3");
}

#[test]
fn a_pull_request_names_its_task_and_no_other() {
    let (world, linear) = linear();
    let github = Github::serve(&world);
    linear.add("feat: follow up on ENG-7", "Work.");
    world.script("implement", &["work; echo 'Fixes eng-8 and OPS-9.'"]);
    world.implement("ENG-1").exits(0);
    let pull = github.with(Github::pulls).remove(0);
    assert_eq!(
        [&pull["headRefName"], &pull["title"]],
        ["feat/ENG-1-feat-follow-up-on-eng7", "feat: follow up on ENG7"]
    );
    let body = text(&pull["body"]);
    assert!(body.starts_with("Closes ENG-1 (https://linear.test/acme/issue/ENG-1)\n"), "{body}");
    assert!(body.contains("Fixes eng") && !body.contains("eng-8") && !body.contains("OPS-9"));
}

#[test]
fn an_unknown_team_and_an_ignored_filter_are_errors() {
    let (world, linear) = linear();
    world.wade("doctor").exits(0).stdout_has("`Engineering`");
    linear.add("feat: first", "Work.");
    linear.with(|it| it.ignores_filters = true);
    world
        .implement("--label tonight")
        .exits(1)
        .stderr_has("under the label `tonight`, which it lacks");
    linear.with(|it| it.ignores_filters = false);
    world.configure("true", &PROVIDER.replace("eng", "egn"));
    world.implement("--label feature-plan").exits(2).stderr_has("no team `EGN`");
}

#[test]
fn a_rate_limit_that_comes_as_a_bad_request_is_waited_for() {
    let (world, linear) = linear();
    let id = linear.add("feat: first", "Work.");
    linear.with(|it| it.limited = 2);
    assert_eq!(listed(&world, ""), [id]);
}

#[test]
fn a_watch_takes_up_a_new_task_but_not_one_that_a_guest_has_edited() {
    let (world, linear) = linear();
    world.configure("true", &format!("{PROVIDER}\n[ship]\napprovals = 0\npoll = 1"));
    world.publish();
    let edit = json!({"createdAt": "2026-01-02T00:00:00Z", "updatedAt": "2026-01-02T00:00:00Z", "updatedDescription": true, "actor": user("outsider")});
    linear.with(|it| it.add("ENG", "feat: edited", "Work.")["history"] = json!([edit]));
    let watch = world.start("run ship --label feature-plan --watch");
    wait_until("it polls", || linear.requests().concat().contains("Pulses"));
    linear.add("feat: new", "Work.");
    wait_until("the new task lands", || states(&linear)[1] == "Shipped");
    world.sh(&format!("kill -TERM {}", watch.id()));
    Outcome::from(watch).stderr_has("[ENG-1] blocked: ").stderr_has("outsider");
    assert_eq!(world.calls(), "ENG-2.implement ENG-2.review");
}
