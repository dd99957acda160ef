//! GitHub as it really answers.

use serde_json::json;

use super::{PULL, awaited, ship, states, world};
use crate::github::fake::{TOKEN, checks, job, nodes};
use crate::support::{Outcome, wait_until};

#[test]
fn each_check_counts_by_its_latest_run_and_a_ruleset_s_check_is_waited_for() {
    let (world, github) = world(0, "");
    let rule = json!({"parameters": {"requiredStatusChecks": [{"context": "last"}]}});
    let mut own = job("wake", 11, None);
    own["checkSuite"]["workflowRun"]["event"] = json!("pull_request_review");
    let mut rules = checks([job("e2e", 9, Some("SUCCESS")), job("e2e", 8, Some("CANCELLED")), own]);
    rules["ruled"] = json!({"rules": nodes([rule])});
    github.with(|it| it.rules = rules);
    ship(&world, "42").exits(75).stderr_has(": `last` has not ended");
    github.with(|it| {
        it.rules = checks([job("last", 10, Some("SUCCESS")), job("last", 3, Some("FAILURE"))])
    });
    ship(&world, "42").exits(0);
}

#[test]
fn ci_that_never_appears_is_given_up_after_ten_minutes() {
    let (world, github) = world(0, "");
    world.write(".github/workflows/ci.yml", "on:\n  push:\n    tags: ['*']\n");
    world.publish();
    assert_eq!(awaited(&world), "ci");
    github.with(|it| it.item(PULL)["updatedAt"] = json!("2020-01-01T00:00:00Z"));
    ship(&world, "42").exits(0).stderr_has("no check has appeared");
}

#[test]
fn a_request_that_is_too_heavy_is_halved_and_the_size_remembered() {
    let (world, github) = world(0, "");
    let ids: Vec<_> =
        (0..40).map(|_| github.with(|it| it.add_issue("feat: x", "Work.")).to_string()).collect();
    github.with(|it| it.most_operations = Some(10));
    world.implement(&format!("{} --dry-run", ids.join(" "))).exits(0);
    let sizes: Vec<_> = github.requests().iter().map(|it| it.lines().count() - 2).collect();
    assert_eq!(sizes, [41, 20, 10, 10, 10, 10, 1]);
}

#[test]
fn an_alias_of_ssh_is_github_and_an_expired_token_is_asked_for_again() {
    let (world, github) = world(0, "");
    world.set_env("GH_REPO", "");
    world.set_env("GH_TOKEN", "");
    world.write("../ctl/token", TOKEN);
    world.write("../bin/gh", format!("#!/bin/sh\ncat '{}/token'\n", world.ctl.display()));
    let ssh = r#"[ "$1" = -G ] && exec echo hostname github.com; for last; do :; done; service=${last%% *}"#;
    world.write(
        "../bin/ssh",
        format!("#!/bin/sh\n{ssh}\nexec git \"${{service#git-}}\" '{}'\n", world.origin.display()),
    );
    world.sh("git remote set-url origin git@work:acme/demo.git && git config ssh.variant simple");
    world.script("implement", &[r#"echo up > "$CTL/up"; await go; work"#]);
    let run = world.start("run implement 42");
    world.signalled("up");
    wait_until("it is marked", || github.requests().concat().contains("addLabels"));
    world.write("../ctl/token", "renewed");
    github.with(|it| it.token = Some("renewed"));
    world.write("../ctl/go", "");
    Outcome::from(run).exits(0);
    assert_eq!(states(&github), "OPEN");
}
