//! Jira's fake as a [`Tracker`], and what is particular to Jira.

mod fake;

use serde_json::{Value, json};

use self::fake::{Jira, comment_on, document, list, status, user};
use super::listed;
use super::tracker::{Tracker, WebTracker};
use crate::forges::host::Write;
use crate::github::fake::text;
use crate::server::{Fault, Server};
use crate::support::{Outcome, World, wait_until};

const PROVIDER: &str = "[provider]\nname = 'jira'\nproject = 'ENG'";

pub fn start(world: &World) -> Option<Server<Jira>> {
    let server = Server::start(Jira::default());
    world.set_env("JIRA_BASE_URL", &format!("{}/jira/your-work", server.url));
    world.set_env("JIRA_EMAIL", "me@example.com");
    world.set_env("JIRA_API_TOKEN", "jira-secret");
    world.configure("true", PROVIDER);
    Some(server)
}

impl Tracker for Server<Jira> {
    fn add(&self, title: &str, body: &str) -> String {
        self.with(|it| text(&it.add(title, body)["key"]).into())
    }

    fn comments(&self, task: &str) -> Vec<String> {
        self.with(|it| {
            list(&mut it.issue(task).unwrap()["comments"]).iter().map(Value::to_string).collect()
        })
    }

    fn comment(&self, task: &str, author: &str, body: &str) {
        self.with(|it| {
            comment_on(it.issue(task).unwrap(), author, json!({"body": document(body)}))
        });
    }
}

impl WebTracker for Server<Jira> {
    fn variable(&self) -> &'static str {
        "JIRA_API_TOKEN"
    }

    fn spoil(&self, write: Write, fault: Fault) {
        self.fault(
            if matches!(write, Write::Issue) { "POST /rest/api/3/issue " } else { "POST*/comment" },
            fault,
        );
    }

    fn finds_new_issues_at_once(&self) -> bool {
        false
    }
}

fn jira() -> (World, Server<Jira>) {
    let world = World::new();
    let server = start(&world).unwrap();
    (world, server)
}

fn each(jira: &Server<Jira>, field: &str) -> Vec<Value> {
    jira.with(|it| it.issues.iter().map(|issue| issue["fields"][field]["name"].clone()).collect())
}

#[test]
fn a_blocked_issue_is_stacked_and_both_move_through_the_workflow() {
    let (world, jira) = jira();
    let link = |end: &str, key: &str| json!([{"type": {"name": "Blocks"}, end: {"id": "", "key": key, "fields": {}}}]);
    jira.with(|it| {
        it.add("feat: first", "Work.")["fields"]["issuelinks"] = link("outwardIssue", "ENG-2");
        it.add("feat: second", "Work.")["fields"]["issuelinks"] = link("inwardIssue", "ENG-1");
    });
    world.script("implement", &["test -z \"$JIRA_API_TOKEN\" && work"]);
    let run = world.implement("eng-2 1 --model 'Big One'").exits(0).warns_of_nothing();
    assert_eq!(run.task("ENG-2", "base"), "feat/ENG-1-feat-first");
    assert_eq!(each(&jira, "status"), ["In Progress"; 2]);
    jira.fault("POST*/transitions", Fault::FailAfterEffect);
    world.wade("run merge ENG-1 ENG-2").exits(0);
    assert_eq!([each(&jira, "status"), each(&jira, "resolution")], [["Done"; 2]; 2]);
}

#[test]
fn finished_work_never_ends_as_given_up() {
    let (world, jira) = jira();
    jira.add("feat: first", "Work.");
    jira.with(|it| it.add("feat: held", "Work.")["fields"]["status"] = status("On Hold"));
    world.wade("task close ENG-1").exits(0);
    world.wade("task close ENG-2").exits(1).stderr_has("it offers `To Do`");
    assert_eq!(each(&jira, "status"), ["Done", "On Hold"]);
}

#[test]
fn an_epic_waits_for_its_issues_and_a_dropped_one_holds_its_dependents() {
    let (world, jira) = jira();
    jira.with(|it| {
        it.add("feat: all of it", "Work.")["fields"]["issuetype"] = json!({"hierarchyLevel": 1});
        it.add("feat: dropped", "Work.")["fields"]["status"] = status("Won't Do");
        let part = it.add("feat: a part", &format!("Depends on {}/browse/ENG-2", jira.url));
        part["fields"]["parent"] = json!({"id": "1001", "key": "ENG-1", "fields": {}});
        part["formerly"] = json!("OPS-7");
    });
    world.implement("ENG-1").exits(1).stderr_has("wade run implement ENG-3");
    world.implement("OPS-7").exits(1).stderr_has("task ENG-2, which was closed as not planned");
}

#[test]
fn a_new_issue_whose_reply_is_lost_is_found_once_the_search_has_caught_up() {
    let (world, jira) = jira();
    jira.with(|it| it.lag = 2);
    jira.spoil(Write::Issue, Fault::DropAfterEffect);
    world.wade("task create -t 'feat: search'").exits(0).stdout_has("ENG-1");
    assert_eq!(listed(&world, ""), ["ENG-1"]);
    assert_eq!(jira.with(|it| it.issues[0]["fields"]["issuetype"]["id"].clone()), "Story");
}

#[test]
fn an_edit_keeps_a_panel_and_a_comment_stays_internal() {
    let (world, jira) = jira();
    let panel = json!({"type": "panel", "attrs": {"panelType": "info"}, "content": document("Mind this.")["content"]});
    jira.add("feat: first", "Work.");
    jira.with(|it| it.add("feat: second", "")["fields"]["description"]["content"] = json!([panel]));
    world.script("deps", &["echo 'ENG-1 -> ENG-2 # it needs that'"]);
    world.wade("task deps ENG-1 ENG-2 --mode headless").exits(0);
    let description = jira.with(|it| it.issues[1]["fields"]["description"].clone());
    assert!(description["content"][0] == panel && description.to_string().contains("Depends on"));
    world.wade("task update ENG-1 --comment Hello.").exits(0);
    assert!(jira.comments("ENG-1")[0].contains(r#""internal":true"#));
}

#[test]
fn an_unknown_project_or_a_token_that_may_not_write_is_named_before_any_agent() {
    let (world, jira) = jira();
    let id = jira.add("feat: first", "Work.");
    world.wade("doctor").exits(0).stdout_has("`Engineering`");
    jira.with(|it| it.is_read_only = true);
    world.implement(&id).exits(1).stderr_has("EDIT_ISSUES");
    world.configure("true", &PROVIDER.replace("ENG", "EGN"));
    world.implement("--label feature-plan").exits(2).stderr_has("no project `EGN`");
    world.set_env("JIRA_BASE_URL", "");
    world.implement(&id).exits(2).stderr_has("JIRA_BASE_URL");
    assert_eq!(world.calls(), "");
}

#[test]
fn a_watch_takes_up_a_new_task_but_not_one_that_a_customer_has_edited() {
    let (world, jira) = jira();
    world.configure("true", &format!("{PROVIDER}\n[ship]\napprovals = 0\npoll = 1"));
    world.publish();
    let labelled = json!({"author": user("colleague"), "items": [{"field": "labels", "toString": "a feature-plan"}]});
    let edited = json!({"author": user("outsider"), "items": [{"field": "description"}]});
    jira.with(|it| {
        it.add("feat: edited", "Work.")["changelog"] = json!([labelled, labelled, edited])
    });
    let watch = world.start("run ship --label feature-plan --watch");
    wait_until("it has looked", || jira.requests().concat().contains("changelog"));
    jira.with(|it| it.add("feat: new", "Work.")["changelog"] = json!([edited, labelled]));
    wait_until("the new task lands", || each(&jira, "status")[1] == "Done");
    world.sh(&format!("kill -TERM {}", watch.id()));
    Outcome::from(watch).stderr_has("outsider");
    assert_eq!(world.calls(), "ENG-2.implement ENG-2.review");
}
