//! Red CI, and the rounds that it gets.

use serde_json::json;

use super::{PULL, awaited, calls, second_clone, ship, states, world};
use crate::github::fake::{Ci, checks, job, nodes};

const BREAK: &str = "work; touch broken-1";

#[test]
fn a_log_a_comment_and_a_conflict_reach_one_agent() {
    let (world, github) = world(0, "");
    github.with(|it| it.ci = Ci::On);
    world.script("implement", &[BREAK]);
    assert_eq!(awaited(&world), "ci");
    github.with(|it| it.add_comment(PULL, "alice", "Call it signin."));
    world.teammate("main", "echo theirs > task-42.txt");
    world.script("address", &["rm broken-1; echo both > task-42.txt"]);
    ship(&world, "42").exits(0);
    assert_eq!(world.calls(), "42.implement 42.review 42.address 42.review");
    let prompt = world.prompt("42.address.0");
    for wanted in [
        "Run ./e2e\nthe button is missing\n",
        "src/app.txt:2: no label",
        "Call it signin.",
        "## The conflicts",
    ] {
        assert!(prompt.contains(wanted), "no {wanted:?} in {prompt}");
    }
    assert!(!prompt.contains("Runner started"));
}

#[test]
fn rounds_run_out_until_a_person_speaks() {
    let (world, github) = world(0, "rounds = 2");
    github.with(|it| it.ci = Ci::On);
    world.script("implement", &[BREAK]);
    for _ in 0..2 {
        ship(&world, "42 --watch").exits(1).stderr_has("after 2 agent rounds");
        github.with(|it| it.add_comment(PULL, "outsider", "Try harder."));
    }
    assert_eq!(
        (calls(&world, "address"), github.with(|it| it.count_comments(PULL, "`e2e`"))),
        (2, 1)
    );
    github.with(|it| it.add_comment(PULL, "alice", "Remove the file."));
    world.script("address", &["work", "work", "work", "rm broken-1"]);
    ship(&world, "42 --watch").exits(0);
    assert_eq!(calls(&world, "address"), 4);
}

#[test]
fn an_agent_that_changes_nothing_for_red_ci_is_not_asked_again() {
    let (world, github) = world(0, "");
    github.with(|it| it.ci = Ci::On);
    world.script("implement", &[BREAK]);
    world.script("address", &["true"]);
    world.implement("42").exits(0);
    for target in ["address", "address", "ship"] {
        world.wade(&format!("run {target} 42")).exits(1).stderr_has("the agent changed nothing");
    }
    github.with(|it| it.rules = checks([job("e2e", 8, Some("SUCCESS"))]));
    ship(&world, "42").exits(0);
    assert_eq!(calls(&world, "address"), 1);
}

#[test]
fn what_says_nothing_of_the_code_starts_no_agent() {
    let (world, github) = world(0, "");
    world.write(".github/workflows/ci.yml", "on: [pull_request]\n");
    world.publish();
    ship(&world, "42").exits(75).stderr_has("CI has not started");
    let set = |rules| github.with(|it| it.rules = rules);
    set(checks([job("e2e", 1, Some("FAILURE")), job("lint", 2, None)]));
    ship(&world, "42").exits(75).stderr_has("`lint` has not ended");
    set(checks([job("e2e", 1, Some("CANCELLED"))]));
    ship(&world, "42").exits(75).stderr_has("`e2e` was cancelled");

    let mut red = checks([job("e2e", 1, Some("FAILURE"))]);
    let rollup = red["commits"]["nodes"][0]["commit"]["statusCheckRollup"].clone();
    red["baseRef"] = json!({"target": {"statusCheckRollup": rollup}});
    set(red);
    ship(&world, "42").exits(1).stderr_has("fails on the base too");

    let suite =
        json!({"conclusion": "STARTUP_FAILURE", "workflowRun": {"workflow": {"name": "CI"}}});
    let commit = json!({"commit": {"checkSuites": nodes([suite])}});
    set(json!({"commits": nodes([commit]), "updatedAt": "2020-01-01T00:00:00Z"}));
    ship(&world, "42").exits(75).stderr_has("`CI` failed to start");
    assert_eq!((calls(&world, "address"), states(&github).as_str()), (0, "OPEN"));
}

#[test]
fn a_partial_clone_fetches_the_template_and_the_workflows() {
    for filter in ["blob:none", "tree:0"] {
        let (world, github) = world(0, "");
        world.write(".github/PULL_REQUEST_TEMPLATE.md", "## Rollback plan\n");
        world.publish();
        // Being sparse, neither the clone nor its worktrees check the template out.
        world.sh(&format!(
            "git -C ../origin.git config uploadpack.allowFilter true
             git clone -q --sparse --filter={filter} \"file://$PWD/../origin.git\" ../partial/repo"
        ));
        let clone = world.root.join("partial/repo");
        world.wade_in(&clone, "run implement 42").exits(0);
        assert!(world.prompt("42.implement.0").contains("## Rollback plan"), "{filter}");

        world
            .teammate("main", "mkdir .github/workflows; echo 'on: push' > .github/workflows/a.yml");
        world.wade_in(&clone, "run ship 42").exits(75).stderr_has("CI has not started");
        assert_eq!(states(&github), "OPEN");
    }
}

#[test]
fn an_agent_that_failed_is_not_paid_again_until_something_changes() {
    let (world, github) = world(0, "");
    world.script("implement", &["echo token > /dev/stderr; exit 3", "work"]);
    for _ in 0..2 {
        ship(&world, "42").exits(1).stderr_has("exited with status 3");
    }
    let told = |words| github.with(|it| it.count_comments(42, words));
    assert_eq!(
        (
            calls(&world, "implement"),
            told("status 3"),
            told("wade run implement 42"),
            told("token")
        ),
        (1, 1, 1, 0)
    );
    github.with(|it| it.add_comment(42, "alice", "The disk was full."));
    ship(&world, "42").exits(0);
}

#[test]
fn in_ci_the_rounds_and_the_daily_budget_last_through_the_remote() {
    let (world, github) = world(0, "");
    world.set_env("CI", "true");
    ship(&world, "42").exits(2).stderr_has("cache.remote");
    assert_eq!(world.calls(), "");

    world.configure(
        "true",
        "[ship]\napprovals = 0\nrounds = 1\ndaily_budget_usd = 5\n[cache]\nremote = 'origin'",
    );
    world.publish();
    github.with(|it| it.ci = Ci::On);
    world.script("implement", &[&format!(r#"{BREAK}; echo '{{"cost_usd": 3}}'"#)]);
    let on_a_fresh_runner = |args: &str| {
        world.sh("rm -rf ../second");
        world.wade_in(second_clone(&world), &format!("run ship {args}"))
    };
    on_a_fresh_runner("42").exits(75);
    on_a_fresh_runner("42").exits(1).stderr_has("after 1 agent round");
    on_a_fresh_runner("42").exits(1).stderr_has("after 1 agent round");
    on_a_fresh_runner("43").exits(75).stderr_has("the daily budget of $5.00 is spent");
    on_a_fresh_runner("44").exits(75).stderr_has("the daily budget");
    assert_eq!((calls(&world, "address"), calls(&world, "implement")), (1, 2));
    world.implement("44").exits(0);
}
