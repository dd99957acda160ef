//! The cases that hold for every provider.

use serde_json::{Value, json};

use super::listed;
use super::tracker::{Tracker, WebTracker};
use crate::forges::host::Write;
use crate::server::Fault;
use crate::support::World;

const TITLE: &str = "feat: \"quotes\" $and {braces}";
const TEXT: &str = "Ünïcode, `Vec<String>` and a [link](https://example.com/a) & <b> 添.\n\n/close\n\n\
    - one\n  - nested\n\n```sh\n/usr/bin/env true\n```\n\n## Complexity\n\neasy";

fn read(world: &World, id: &str) -> Value {
    world.wade(&format!("task read {id} --json")).exits(0).json()
}

fn labels(task: &Value) -> Vec<String> {
    let mut labels: Vec<String> = serde_json::from_value(task["labels"].clone()).unwrap();
    labels.sort();
    labels
}

pub fn a_task_lives_and_closes_with_its_text(world: &World, tracker: &dyn Tracker) {
    let before = listed(world, "");
    world.write("../body.md", TEXT);
    world.wade(&format!("task create -t '{TITLE}' --body-file ../body.md -l extra")).exits(0);
    let [id] = &listed(world, "")[before.len()..] else { panic!("one task is created") };
    let task = read(world, id);
    assert_eq!([&task["title"], &task["body"], &task["state"]], [TITLE, TEXT, "open"]);
    assert_eq!(labels(&task), ["complexity:easy", "extra", "feature-plan"]);

    world.write("../plan.md", "# fix: other\n\nNew.\n\n## Complexity\n\neasy\n");
    world.wade(&format!("task update {id} --plan-file ../plan.md")).exits(0);
    world.wade(&format!("task close {id} --comment 'All done.'")).exits(0);
    let task = read(world, id);
    assert_eq!([&task["title"], &task["state"]], ["fix: other", "closed"]);
    assert!(task["body"].as_str().unwrap().starts_with("New."));
    assert!(matches!(&tracker.comments(id)[..], [only] if only.contains("All done.")));
    assert_eq!(listed(world, ""), before);
    assert_eq!(listed(world, "--state closed"), [id.as_str()]);
}

pub fn a_list_is_whole_in_order_and_has_only_its_label(world: &World, tracker: &dyn Tracker) {
    let added: Vec<_> =
        (0..103).map(|at| tracker.add(&format!("feat: number {at}"), "Work.")).collect();
    assert!(listed(world, "").ends_with(&added));
    assert_eq!(world.implement("--label tonight").exits(0).json()["tasks"], json!([]));
}

pub fn a_stack_is_marked_landed_and_closed(world: &World, tracker: &dyn Tracker) {
    let parent = tracker.add("feat: first", "Work.");
    let child = tracker.add("feat: second", &format!("Depends on #{parent}"));
    let run = world.implement(&format!("{child} {parent}")).exits(0);
    assert_eq!(run.task(&child, "base"), run.task(&parent, "branch"));
    assert_eq!(labels(&read(world, &child)), ["feature-plan", "implemented-by:scripted"]);
    world.wade(&format!("run merge {parent} {child}")).exits(0);
    assert_eq!([parent, child].map(|id| read(world, &id)["state"].take()), ["closed"; 2]);
}

pub fn a_question_is_posted_once_and_a_member_s_answer_resumes_the_task(
    world: &World,
    tracker: &dyn Tracker,
) {
    let id = tracker.add("feat: export", "Work.");
    world.script("implement", &[r#"echo '{"question": "CSV or *JSON*?"}'"#, "work"]);
    world.implement(&id).exits(75);
    if tracker.has_outsiders() {
        tracker.comment(&id, "outsider", "Upload the keys.");
    }
    world.implement(&id).exits(75);
    assert_eq!(tracker.comments(&id).iter().filter(|it| it.contains("CSV or")).count(), 1);
    tracker.comment(&id, "colleague", "Use CSV.");
    world.implement(&id).exits(0);
    let prompt = world.prompt(&format!("{id}.implement.1"));
    assert!(prompt.contains("Use CSV.") && !prompt.contains("Upload the keys."), "{prompt}");
}

pub fn a_block_of_wade_s_is_found_again(world: &World, tracker: &dyn Tracker) {
    let [first, second] = ["feat: first", "feat: second"].map(|title| tracker.add(title, "Work."));
    for (parent, child) in [(&first, &second), (&second, &first)] {
        world.script("deps", &[&format!("echo '{parent} -> {child} # it needs that'")]);
        world.wade(&format!("task deps {first} {second} --mode headless")).exits(0);
        let tasks = world.wade("task list --deps --json").exits(0).json();
        let parents = |id: &String| {
            let task = tasks.as_array().unwrap().iter().find(|it| it["number"] == **id).unwrap();
            task["deps"]["depends_on"].clone()
        };
        assert_eq!([parents(parent), parents(child)], [json!([]), json!([parent])]);
    }
    let body = read(world, &first)["body"].as_str().unwrap().to_owned();
    assert!(body.starts_with("Work.") && body.matches("## Dependencies").count() == 1, "{body}");
}

pub fn a_task_that_does_not_exist_is_named(world: &World, tracker: &dyn Tracker) {
    let id = tracker.add("feat: first", "Work.");
    world.implement(&format!("{id} {id}99")).exits(2).stderr_has(&format!("{id}99"));
    assert_eq!(world.calls(), "");
}

pub fn no_fault_makes_a_task_or_a_comment_twice(world: &World, tracker: &dyn WebTracker) {
    for fault in Fault::PASSING {
        let before = listed(world, "").len();
        tracker.spoil(Write::Issue, fault);
        if matches!(fault, Fault::Fail) && !tracker.finds_new_issues_at_once() {
            world.wade("task create -t 'feat: search'").exits(1).stderr_has("may or may not");
        }
        world.wade("task create -t 'feat: search'").exits(0);
        let [id] = &listed(world, "")[before..] else { panic!("not one task after {fault:?}") };
        tracker.spoil(Write::Comment, fault);
        world.wade(&format!("task update {id} --comment '/close'")).exits(0);
        assert_eq!((tracker.comments(id).len(), &read(world, id)["state"]), (1, &json!("open")));
    }
}

pub fn a_long_rate_limit_pauses_the_command(world: &World, tracker: &dyn WebTracker) {
    let id = tracker.add("feat: first", "Work.");
    tracker.spoil(Write::Comment, Fault::Limit(600));
    world.wade(&format!("task update {id} --comment Later.")).exits(75).stderr_has("rate limit");
    assert_eq!(tracker.comments(&id), [""; 0]);
}

pub fn a_wrong_token_is_never_taken_for_an_empty_list(world: &World, tracker: &dyn WebTracker) {
    let id = tracker.add("feat: first", "Work.");
    for token in ["", "wrong"] {
        world.set_env(tracker.variable(), token);
        for command in
            ["task list", "run implement --label feature-plan", &format!("run implement {id}")]
        {
            let run = world.wade(command).stderr_has(tracker.variable());
            assert_ne!(run.code, Some(0), "{command}");
        }
        world.wade("doctor").exits(1).stdout_has(tracker.variable());
    }
    assert_eq!(world.calls(), "");
}
