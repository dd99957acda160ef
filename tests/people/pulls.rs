//! Pull requests, and what people did to them.

use serde_json::{Value, json};

use super::*;
use crate::github::fake::{Github, nodes, text};
use crate::server::Server;
use crate::support::{Outcome, reject, wait_until};

const PULL: u64 = 45;

fn opened() -> (World, Server<Github>) {
    let world = World::new();
    let github = Github::serve(&world);
    finish(&world);
    (world, github)
}

fn field(github: &Server<Github>, name: &str) -> Value {
    github.with(|it| it.item(PULL)[name].clone())
}

fn set_ci(github: &Server<Github>, conclusion: Option<&str>) {
    let contexts = nodes([json!({"name": "ci", "conclusion": conclusion})]);
    let commits = nodes([json!({"commit": {"statusCheckRollup": {"contexts": contexts}}})]);
    github.with(|it| it.rules = json!({"commits": commits}));
}

/// Starts a merge, and returns once it has looked twice and so is waiting.
fn waiting_merge(world: &World, github: &Server<Github>) -> std::process::Child {
    github.requests();
    let (run, mut looks) = (world.start("run merge 42"), 0);
    wait_until("it waits", || {
        looks += github.requests().concat().matches("mergeStateStatus").count();
        looks > 1
    });
    run
}

#[test]
fn a_draft_that_a_person_made_stays_one_and_is_never_merged() {
    let (world, github) = opened();
    github.with(|it| it.item(PULL)["isDraft"] = json!(true));
    world.implement("42").exits(0).stderr_has("stays a draft");
    world.wade("run merge 42 --override").exits(1).stderr_has("is a draft");
    assert_eq!([field(&github, "isDraft"), field(&github, "state")], [json!(true), json!("OPEN")]);
}

#[test]
fn a_plan_s_draft_becomes_ready_once() {
    let world = World::new();
    let github = Github::serve(&world);
    world.wade("implement 42 --cd").exits(0);
    finish(&world);
    assert_eq!(field(&github, "isDraft"), false);
    github.with(|it| {
        it.item(PULL)["isDraft"] = json!(true);
        it.item(PULL)["madeDraft"] = nodes([json!({})]);
    });
    finish(&world);
    assert_eq!(field(&github, "isDraft"), true);
}

#[test]
fn work_that_is_still_being_written_is_not_merged_by_its_label() {
    for has_forge in [true, false] {
        let world = World::new();
        let _github = has_forge.then(|| Github::serve(&world));
        let worktree = world.wade("implement 42 --cd").exits(0).out;
        world.sh_in(
            worktree.trim(),
            "touch half.txt; git add half.txt; git commit -qm 'feat: half'",
        );
        let run = world.wade("run merge --label feature-plan --json").exits(1);
        assert_eq!(run.task("42", "status"), "blocked");
        assert!(!is_in_history(&world, "half.txt") && world.calls().is_empty());
    }
}

#[test]
fn a_title_follows_the_task_until_a_person_edits_it() {
    let (world, github) = opened();
    github.with(|it| it.item(42)["title"] = json!("feat: add sign-in"));
    finish(&world);
    assert_eq!(field(&github, "title"), "feat: add sign-in");
    github.with(|it| it.item(PULL)["title"] = json!("feat(auth)!: no passwords, fixes #44"));
    let theirs = "git config user.name Mate; git config user.email mate@example.com";
    world.teammate(BRANCH, &format!("{theirs}; touch a; git add a; git commit -qm 'feat: a' -m 'Co-authored-by: Pair <pair@example.com>'; touch b"));
    world.wade("run merge 42").exits(0);
    let sent = field(&github, "squash").to_string();
    for words in [
        "feat(auth)!: no passwords, fixes issue 44 (#45)",
        "Mate <mate@example.com>",
        "Pair <pair@example.com>",
    ] {
        assert!(sent.contains(words), "{words}");
    }
}

#[test]
fn a_squash_without_a_forge_keeps_its_type_and_its_co_authors() {
    let world = World::new();
    world.tasks(&[("42", "The page crashes", "It does.")]);
    world.script("implement", &["touch a; git add a; git commit -qm 'fix: a' -m 'Co-authored-by: Pair <pair@example.com>'; touch b"]);
    finish(&world);
    world.wade("run merge 42").exits(0);
    let message = world.sh_in(&world.origin, "git log -1 --format=%B main");
    assert_eq!(
        message,
        "fix: The page crashes\n\nTask: 42\nCo-authored-by: Pair <pair@example.com>"
    );
}

#[test]
fn a_merge_waits_for_ci_and_is_blocked_by_its_failure_unless_overridden() {
    let (world, github) = opened();
    set_ci(&github, None);
    let run = waiting_merge(&world, &github);
    set_ci(&github, Some("FAILURE"));
    Outcome::from(run).exits(1).stderr_has("the check `ci` failed");
    assert_eq!(field(&github, "state"), "OPEN");
    world.wade("run merge 42 --override").exits(0).stderr_has("although the check `ci` failed");
}

#[test]
fn no_check_yet_is_not_green_where_there_is_a_workflow() {
    let world = World::new();
    world.write(".github/workflows/test.yml", "on: [pull_request]\njobs: {}\n");
    world.publish();
    let github = Github::serve(&world);
    finish(&world);
    let run = waiting_merge(&world, &github);
    set_ci(&github, Some("SUCCESS"));
    Outcome::from(run).exits(0);
}

#[test]
fn only_a_member_s_open_thread_blocks_a_merge() {
    let (world, github) = opened();
    github.with(|it| {
        it.add_thread(PULL, "T1", "outsider", "No.");
        it.add_thread(PULL, "T2", "member", "This drops the table.");
    });
    world.wade("run merge 42").exits(1).stderr_has("a thread on `src/app.txt` is open");
    github.with(|it| it.thread("T2").unwrap()["isResolved"] = json!(true));
    world.wade("run merge 42").exits(0);
}

#[test]
fn a_branch_is_adopted_only_on_evidence() {
    for (body, is_adopted) in [("Mine.", false), ("Closes #42", true)] {
        let world = World::new();
        let github = Github::serve(&world);
        world.teammate(
            "main",
            "git switch -qc feat/42-page; git config push.default current; touch page",
        );
        github.with(|it| it.add_pull("feat/42-page", body));
        let branch = world.implement("42").exits(0).task("42", "branch");
        assert_eq!(branch == "feat/42-page", is_adopted);
        assert_eq!(text(&field(&github, "body")) == body, !is_adopted);
        assert_eq!(field(&github, "title"), "feat: old");
    }
}

#[test]
fn a_task_that_is_closed_during_the_run_gets_no_pull_request() {
    let world = World::new();
    let github = Github::serve(&world);
    world.script("implement", &[r#"echo yes > "$CTL/began"; await closed; work"#]);
    let run = world.start("run implement 42");
    world.signalled("began");
    github.with(|it| it.item(42)["state"] = json!("CLOSED"));
    world.write("../ctl/closed", "");
    Outcome::from(run).exits(1).stderr_has("closed during the run");
    assert!(github.with(Github::pulls).is_empty());
}

#[test]
fn an_epic_is_not_implemented_beside_its_parts_or_in_their_place() {
    let world = World::new();
    let github = Github::serve(&world);
    let part = json!({"number": 43, "state": "OPEN", "repository": {"id": "R"}});
    github.with(|it| {
        it.item(42)["subIssues"] = nodes([part]);
        it.item(44)["body"] = json!("- [ ] #43 Logout");
    });
    world.implement("42").exits(1).stderr_has("wade run implement 43");
    world.implement("--label feature-plan").exits(0).stderr_has("task 44 is left out");
    assert_eq!(world.calls(), "43.implement 43.review");
}

#[test]
fn what_a_person_let_through_is_merged_without_a_fixer() {
    let world = World::with("[run]\nfix_rounds = 1");
    world.script("review", &[&reject("Use tabs.")]);
    let worktree = world.implement("42").exits(1).task("42", "worktree");
    let done = "echo Adds it. > PR-SUMMARY.md; wade implementation-session docs --not-needed none
        wade implementation-session done --skip-review";
    world.sh_in(worktree, done);
    let calls = world.calls();
    world.wade("run merge 42").exits(0);
    assert_eq!(world.calls(), calls);
}

#[test]
fn without_a_terminal_a_finished_task_starts_no_agent() {
    let (world, _github) = opened();
    world.wade("42").exits(0).stderr_has("wade run merge 42");
    assert_eq!(implementers(&world), 1);
}
