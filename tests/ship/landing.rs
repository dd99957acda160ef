//! What `ship` merges, and what it leaves to a person.

use serde_json::json;

use super::{PULL, awaited, calls, plain_world, ship, states, world};
use crate::github::fake::text;

#[test]
fn a_stack_lands_in_one_pass_and_ticks_its_tracking_issue() {
    let world = plain_world(0, "");
    world.tasks(&[
        ("1", "Tracking: accounts", "- [ ] #42 first\n- [ ] #43\n- [ ] #44"),
        ("42", "feat: a", "Work."),
        ("43", "feat: b", "Depends on #42"),
        ("44", "feat: c", "Depends on #42 and #45"),
        ("45", "feat: d", "Work."),
    ]);
    world.publish();
    ship(&world, "42 43").exits(0);
    assert!(world.read("ISSUES.md").contains("- [x] #42 first\n- [x] #43\n- [ ] #44"));
    ship(&world, "44 45").exits(0);
    world.wade("task read 1").exits(0).stdout_has("closed");
    let before = (world.calls(), world.checks_run(), world.sh("git ls-remote origin"));
    ship(&world, "42 43 44 45").exits(0);
    assert_eq!((world.calls(), world.checks_run(), world.sh("git ls-remote origin")), before);
    assert_eq!(calls(&world, "implement"), 4);
}

#[test]
fn a_task_with_two_parents_starts_once_they_have_landed() {
    let world = plain_world(0, "");
    world.tasks(&[
        ("42", "feat: a", "A."),
        ("43", "feat: b", "B."),
        ("44", "feat: c", "Depends on #42, #43"),
    ]);
    world.publish();
    assert_eq!(ship(&world, "42 43 44").exits(0).task("44", "status"), "done");
}

#[test]
fn with_no_forge_only_a_person_s_merge_approves() {
    let world = plain_world(1, "");
    assert_eq!(ship(&world, "42").exits(75).task("42", "next"), "wade run merge 42");
    world.wade("run merge 42").exits(0);
    ship(&world, "42").exits(0);
}

#[test]
fn only_people_who_may_push_approve_and_a_child_waits_with_its_parent() {
    let (world, github) = world(2, "");
    github.with(|it| it.item(43)["body"] = json!("Depends on #42"));
    ship(&world, "42 43").exits(75);
    for who in ["outsider", "reader", "coderabbitai[bot]", "alice", "alice"] {
        github.with(|it| it.add_review(PULL, who, "APPROVED", "Fine, but rename it some day."));
    }
    github.with(|it| ["alice", "bob"].map(|who| it.add_review(PULL + 1, who, "APPROVED", "")));
    let run = ship(&world, "42 43").exits(75).stderr_has("1 of 2 approvals");
    assert_eq!(run.task("43", "waits_for"), "approval");
    github.with(|it| it.add_review(PULL, "private", "APPROVED", ""));
    ship(&world, "42 43").exits(0);
    assert_eq!((states(&github).as_str(), world.calls().split(' ').count()), ("MERGED MERGED", 4));
}

#[test]
fn an_approval_lasts_through_a_clean_sync_and_no_other_commit() {
    let (world, github) = world(1, "");
    let branch = ship(&world, "42").exits(75).task("42", "branch");
    let approve = || github.with(|it| it.add_review(PULL, "alice", "APPROVED", ""));
    approve();
    world.teammate(&branch, "echo sly > sly.txt");
    ship(&world, "42").exits(75).stderr_has("no longer the one that was approved");

    approve();
    world.teammate("main", "echo theirs > task-42.txt");
    world.script("resolve", &["echo both > task-42.txt"]);
    assert_eq!(awaited(&world), "approval");
    assert_eq!(calls(&world, "resolve"), 1);

    approve();
    world.teammate("main", "echo other > other.txt");
    world.implement("42").exits(0);
    ship(&world, "42").exits(0);
}

#[test]
fn a_merge_that_smuggles_a_change_is_no_clean_sync() {
    let (world, github) = world(1, "");
    let branch = ship(&world, "42").exits(75).task("42", "branch");
    github.with(|it| it.add_review(PULL, "alice", "APPROVED", ""));
    world.teammate("main", "echo other > other.txt");
    world.teammate(&branch, "git merge -q --no-commit origin/main && echo sly > sly.txt");
    assert_eq!(awaited(&world), "approval");
}

#[test]
fn a_fix_that_the_merge_needs_asks_for_a_new_approval() {
    let (world, github) = world(1, "");
    world.configure("test ! -e other.txt || test -e adapted", "");
    world.publish();
    ship(&world, "42").exits(75);
    github.with(|it| it.add_review(PULL, "alice", "APPROVED", ""));
    world.teammate("main", "echo other > other.txt");
    world.script("fix", &["touch adapted"]);
    assert_eq!((awaited(&world).as_str(), calls(&world, "fix")), ("approval", 1));
}

#[test]
fn a_branch_that_is_merely_behind_is_left_alone() {
    let (world, _github) = world(1, "");
    let head = ship(&world, "42").exits(75).task("42", "head");
    world.teammate("main", "echo other > other.txt");
    assert_eq!((ship(&world, "42").exits(75).task("42", "head"), world.checks_run()), (head, 1));
}

#[test]
fn a_change_to_the_rules_needs_a_person() {
    for (path, code) in
        [("wade.toml", 75), ("ci/check.sh", 75), (".gitlab-ci.yml", 75), ("docs/guide.txt", 0)]
    {
        let world = plain_world(0, "");
        world.write("ci/check.sh", "true\n");
        world.configure("sh ./ci/check.sh docs/guide.txt", "[ship]\napprovals = 0");
        world.publish();
        world.script("implement", &[&format!("echo '# more' >> {path}")]);
        let run = ship(&world, "42").exits(code);
        assert_eq!(run.task("42", "reason").contains(path), code == 75, "{path}");
    }
}

#[test]
fn a_draft_a_thread_and_an_objection_each_hold_it_in_their_order() {
    let (world, github) = world(0, "");
    world.implement("42").exits(0);
    github.with(|it| {
        it.item(PULL)["isDraft"] = json!(true);
        it.add_thread(PULL, "T", "alice", "Why?");
        it.add_thread(PULL, "S", "outsider", "Stop!");
        it.add_review(PULL, "bob", "CHANGES_REQUESTED", "");
    });
    assert_eq!((awaited(&world).as_str(), calls(&world, "address")), ("draft", 0));
    github.with(|it| it.item(PULL)["isDraft"] = json!(false));
    world.script("address", &[r#"echo '{"threads": [{"id": "T", "reply": "Because."}]}'"#]);
    assert_eq!([awaited(&world), awaited(&world)], ["threads"; 2]);
    github.with(|it| it.thread("T").unwrap()["isResolved"] = json!(true));
    assert_eq!(awaited(&world), "approval");
    github.with(|it| it.add_review(PULL, "bob", "APPROVED", ""));
    ship(&world, "42").exits(0);
    assert_eq!(calls(&world, "address"), 1);
}

#[test]
fn a_task_that_a_stranger_rewrote_after_its_label_is_not_started() {
    let (world, github) = world(0, "");
    let at = |minute: u32| format!("2027-01-04T10:{minute:02}:00Z");
    let edit = |who, minute| json!({"editedAt": at(minute), "editor": {"__typename": "User", "login": who}});
    let label =
        |minute| json!({"nodes": [{"createdAt": at(minute), "label": {"name": "feature-plan"}}]});
    github.with(|it| {
        let edits = [edit("alice", 30), edit("outsider", 20), edit("outsider", 0)];
        it.item(42)["userContentEdits"] = json!({"nodes": edits});
        it.item(42)["events"] = label(10);
    });
    assert_eq!(ship(&world, "42").exits(1).stderr_has("outsider").task("42", "status"), "blocked");
    assert_eq!(world.calls(), "");
    github.with(|it| it.item(42)["events"] = label(25));
    ship(&world, "42").exits(0);
}

#[test]
fn the_pull_request_follows_the_template_and_folds_its_tables() {
    let (world, github) = world(1, "");
    world.write(".github/PULL_REQUEST_TEMPLATE.md", "## Rollback plan\n");
    world.publish();
    ship(&world, "42").exits(75);
    let prompt = world.prompt("42.implement.0");
    assert!(
        ["## Rollback plan", "120 minutes", "`question`", "`declined`"]
            .iter()
            .all(|it| prompt.contains(it))
    );
    let body = github.with(|it| text(&it.item(PULL)["body"]).to_owned());
    let places = ["## Summary", "## Review Status", "<details>", "| Metric", "</details>"]
        .map(|it| body.find(it).unwrap());
    assert!(places.is_sorted(), "{body}");
}

#[test]
fn a_dry_run_changes_nothing() {
    let (world, github) = world(0, "");
    world.implement("42").exits(0);
    let before = (world.calls(), world.sh("git ls-remote origin"));
    let run = ship(&world, "42 43 --dry-run").exits(0);
    assert_eq!(
        [run.task("42", "status"), run.task("43", "status"), run.statuses("merge")],
        ["planned"; 3]
    );
    assert_eq!((world.calls(), world.sh("git ls-remote origin")), before);
    assert_eq!(states(&github), "OPEN");
}
