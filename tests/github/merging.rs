//! Landing pull requests under the base's rules.

use serde_json::{Value, json};

use super::fake::{Github, nodes};
use super::{PULL, item, of_pulls, world};
use crate::server::{Fault, Server};
use crate::support::{Outcome, wait_until};

fn required_check(conclusion: Option<&str>) -> Value {
    let contexts = nodes([json!({"name": "ci", "conclusion": conclusion, "isRequired": true})]);
    json!({"commits": nodes([json!({"commit": {"statusCheckRollup": {"contexts": contexts}}})])})
}

fn await_request(github: &Server<Github>, words: &str) {
    wait_until(words, || github.requests().concat().contains(words));
}

#[test]
fn a_stack_lands_one_run_at_a_time_and_keeps_its_pull_requests() {
    let (world, github) = world("");
    github.with(|it| it.item(43)["body"] = json!("Depends on #42"));
    world.implement("42 43").exits(0);
    world.wade("run merge 43").exits(1).stderr_has("must land first");
    world.wade("run merge 42").exits(0);
    assert_eq!(
        [of_pulls(&github, "state"), of_pulls(&github, "baseRefName")],
        ["MERGED OPEN", "main main"]
    );
    world.wade("run merge 43").exits(0);
    assert_eq!([of_pulls(&github, "state"), world.remote_branches()], ["MERGED MERGED", "main"]);
    assert_eq!(
        [42, 43, 44].map(|number| item(&github, number)["state"].clone()),
        ["CLOSED", "CLOSED", "OPEN"]
    );
    assert_eq!(world.calls().split(' ').count(), 4);

    world.sh("git clone -q ../origin.git ../second && cp wade.toml ../second");
    world.wade_in(world.root.join("second"), "run implement 42 43").exits(0);
    assert_eq!(world.calls().split(' ').count(), 4);
}

#[test]
fn no_fault_merges_twice() {
    for fault in Fault::PASSING {
        let (world, github) = world("");
        world.implement("42").exits(0);
        github.fault("mergePullRequest", fault);
        github.fault("closeIssue", fault);
        world.wade("run merge 42").exits(0);
        assert_eq!(world.sh_in(&world.origin, "git rev-list --count main"), "2", "{fault:?}");
        assert_eq!(item(&github, 42)["state"], "CLOSED");
    }
}

#[test]
fn rules_are_respected_and_a_base_that_moves_meanwhile_is_checked() {
    let (world, github) = world("");
    world.implement("42").exits(0);
    github.with(|it| it.rules = json!({"reviewDecision": "REVIEW_REQUIRED"}));
    world.wade("run merge 42").exits(1).stderr_has("approving review");
    github.with(|it| {
        (it.rules, it.item(PULL)["reviewDecision"]) =
            (required_check(Some("FAILURE")), json!("APPROVED"))
    });
    world.wade("run merge 42").exits(1).stderr_has("`ci` failed");

    github.with(|it| it.rules = required_check(None));
    github.requests();
    let run = world.start("run merge 42");
    await_request(&github, "mergeStateStatus");
    world.teammate("main", "echo other > other.txt");
    wait_until("the new base is checked", || world.checks_run() == 2);
    assert_eq!(of_pulls(&github, "state"), "OPEN");
    github.with(|it| it.rules = required_check(Some("SUCCESS")));
    let run = Outcome::from(run).exits(0).stderr_has("another try");
    assert!(!run.err.contains("failed"), "{}", run.err);
    assert_eq!(of_pulls(&github, "state"), "MERGED");
}

#[test]
fn a_merge_queue_is_joined_and_waited_for() {
    let (world, github) = world("");
    world.implement("42").exits(0);
    github.with(|it| it.rules = json!({"isMergeQueueEnabled": true}));
    github.fault("enqueuePullRequest", Fault::DropAfterEffect);
    let run = world.start("run merge 42");
    await_request(&github, "enqueuePullRequest");
    // It leaves the queue before it shows as merged.
    github.with(|it| it.item(PULL)["isInMergeQueue"] = json!(false));
    (0..2).for_each(|_| await_request(&github, "mergeStateStatus"));
    github.with(|it| it.squash(PULL));
    Outcome::from(run).exits(0);
    assert!(!github.requests().concat().contains("PullRequest(input"));

    world.implement("43").exits(0);
    world.set_env("WADE_HTTP_TIMEOUT", "2");
    let run = world.start("run merge 43");
    await_request(&github, "enqueuePullRequest");
    github.with(|it| it.item(PULL + 1)["isInMergeQueue"] = json!(false));
    Outcome::from(run).exits(1).stderr_has("the merge queue dropped it");
    assert_eq!(item(&github, 43)["state"], "OPEN");
}

#[test]
fn a_run_killed_after_the_merge_is_tidied_by_the_next() {
    let (world, github) = world("");
    let worktree = world.inside(world.implement("42").exits(0).task("42", "worktree"));
    github.fault("closeIssue", Fault::Hang);
    let mut run = world.start("run merge 42");
    await_request(&github, "closeIssue");
    run.kill().unwrap();
    run.wait().unwrap();
    world.wade("run merge 42").exits(0);
    assert!(!github.requests().concat().contains("mergePullRequest") && !worktree.exists());
    assert_eq!(
        (&item(&github, 42)["state"], world.remote_branches()),
        (&json!("CLOSED"), "main".into())
    );
}

#[test]
fn remarks_and_evidence_reach_the_pull_request() {
    let (world, github) = world("tests = ['tests']");
    world.script("implement", &["mkdir tests; touch tests/new; git add tests; work"]);
    world.script(
        "review",
        &[r#"echo '{"verdict": "approve", "findings": ["Fixes #43 in passing."]}'"#],
    );
    for _ in 0..2 {
        world.implement("42").exits(0);
        let body = super::item(&github, super::PULL)["body"].to_string();
        assert!(body.contains("in passing") && body.contains("pass without"), "{body}");
        assert!(!body.contains("Fixes #43"), "{body}");
    }
}
