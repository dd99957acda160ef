//! `wade task`, on each of the three providers.

mod clickup;
mod fake;
mod markdown;

use fake::Clickup;
use serde_json::json;

use crate::github::fake::{Github, each};
use crate::server::Fault;
use crate::support::World;

/// The ids that `wade task list` gives.
fn listed(world: &World, flags: &str) -> Vec<String> {
    let tasks = world.wade(&format!("task list --json {flags}")).exits(0).json();
    tasks.as_array().unwrap().iter().map(|it| it["number"].as_str().unwrap().to_owned()).collect()
}

/// Creates, reads, updates and closes a task, with one comment, and returns its id.
fn life_of_a_task(world: &World) -> String {
    let (title, body) = ("feat: \"quotes\" $and {braces}", "Ünïcode.\n\n## Complexity\n\neasy");
    let before = listed(world, "");
    world.write("../body.md", body);
    world.wade(&format!("task create -t '{title}' --body-file ../body.md -l extra")).exits(0);
    let [id] = &listed(world, "")[before.len()..] else { panic!("one task is created") };
    let read = || world.wade(&format!("task read {id} --json")).exits(0).json();
    let task = read();
    assert_eq!([&task["title"], &task["body"], &task["state"]], [title, body, "open"]);
    assert_eq!(task["labels"], json!(["feature-plan", "extra", "complexity:easy"]));

    world.write("../plan.md", "# fix: other\n\nNew.\n\n## Complexity\n\neasy\n");
    world.wade(&format!("task update {id} --plan-file ../plan.md")).exits(0);
    world.wade(&format!("task close {id} --comment 'All done.'")).exits(0);
    let task = read();
    assert_eq!([&task["title"], &task["state"]], ["fix: other", "closed"]);
    assert!(task["body"].as_str().unwrap().starts_with("New."));
    assert_eq!(listed(world, ""), before);
    assert!(listed(world, "--state closed").contains(id));
    id.clone()
}

#[test]
fn a_markdown_task_lives_and_closes() {
    let world = World::new();
    let id = life_of_a_task(&world);
    world.wade(&format!("task read {id}")).exits(0).stdout_has("All done.");
    world.wade("task create -t 'no type'").exits(1).stderr_has("conventional");
    world.wade("task read 99").exits(1).stderr_has("no task 99");
}

#[test]
fn an_issue_is_made_and_commented_once_whatever_the_network_does() {
    let world = World::new();
    let github = Github::serve(&world);
    for fault in Fault::PASSING {
        for write in ["createIssue", "updateIssue", "addComment", "closeIssue"] {
            github.fault(write, fault);
        }
        let number = life_of_a_task(&world).parse().unwrap();
        assert_eq!(github.with(|it| each(&it.item(number)["comments"], "body").len()), 1);
        assert!(!github.has_faults_left());
    }
}

#[test]
fn a_clickup_task_is_made_and_commented_once_whatever_the_network_does() {
    let world = World::new();
    let clickup = Clickup::serve(&world);
    for (at, fault) in Fault::PASSING.into_iter().enumerate() {
        for write in ["POST /list", "PUT /task", "POST /task"] {
            clickup.fault(write, fault);
        }
        assert_eq!(life_of_a_task(&world), format!("DEV-{}", at + 1));
        assert_eq!(clickup.with(|it| it.tasks[at]["comments"].as_array().unwrap().len()), 1);
        assert!(!clickup.has_faults_left());
    }
}

#[test]
fn every_page_of_issues_is_listed_and_an_oversized_one_is_not_sent() {
    let world = World::new();
    let github = Github::serve(&world);
    github.with(|it| (0..230).map(|_| it.add_issue("feat: more", "")).max());
    assert_eq!(listed(&world, "").len(), 233);
    world.write("../body.md", "x".repeat(70_000));
    world.wade("task create -t 'feat: big' --body-file ../body.md").exits(1).stderr_has("65536");
    assert!(!github.requests().concat().contains("mutation"));
}
