//! From an issue to a ready pull request.

use serde_json::json;

use super::fake::{Github, TOKEN, each, nodes, text};
use super::{ONE_BOT, PULL, item, of_pulls, world};
use crate::server::{Fault, Server};
use crate::support::World;

const PLAN: &str = "<!-- wade:plan:start -->\n\nUse passkeys.\n\n<!-- wade:plan:end -->";

fn plan_with_wade_cli(world: &World, github: &Server<Github>) {
    world.sh("git push -q origin \"$(git commit-tree -p HEAD -m scaffold 'HEAD^{tree}'):refs/heads/feat/42-old\"");
    github.with(|it| it.add_pull("feat/42-old", &format!("Implements #42\n\n{PLAN}")));
}

#[test]
fn a_task_takes_nine_requests_at_most_or_ten_if_adopted() {
    for is_adopted in [false, true] {
        let (world, github) = world(ONE_BOT);
        if is_adopted {
            plan_with_wade_cli(&world, &github);
        }
        let head = world.implement("42").exits(0).task("42", "head");
        let (requests, pull) = (github.requests(), item(&github, PULL));
        assert!(requests.len() <= 9 + usize::from(is_adopted), "{requests:#?}");
        let body = text(&pull["body"]);
        assert!(body.starts_with("Closes #42\n") && body.contains(&head[..7]), "{body}");
        assert_eq!(body.contains(PLAN), is_adopted);
        assert_eq!(world.prompt("42.implement.0").contains("Use passkeys."), is_adopted);
        assert_eq!((&pull["isDraft"], each(&pull["comments"], "body").len()), (&json!(false), 1));
        assert_eq!(
            each(&item(&github, 42)["labels"], "name"),
            ["feature-plan", "implemented-by:scripted"]
        );
        assert_eq!(github.with(|it| it.labels["in-progress"].clone()), "FBCA04");
    }
}

#[test]
fn a_rerun_reads_twice_at_most_and_writes_nothing() {
    let (world, github) = world(ONE_BOT);
    github.with(|it| it.add_issue("feat: on top", "Depends on #42"));
    github.with(|it| it.add_issue("Tracking: #42, #45", "- [ ] #42\n- [ ] #45"));
    world.implement("--label feature-plan").exits(0);
    for tasks in ["42 43 44 45", "45", "--label feature-plan", "46 --no-trigger-bots"] {
        github.requests();
        world.implement(tasks).exits(0);
        let requests = github.requests();
        assert!(
            requests.len() <= 2 && !requests.concat().contains("mutation"),
            "{tasks}: {requests:#?}"
        );
    }
    assert_eq!(world.calls().split(' ').count(), 8);
}

#[test]
fn no_fault_doubles_a_pull_request_or_a_trigger() {
    for fault in Fault::PASSING {
        let (world, github) = world(ONE_BOT);
        plan_with_wade_cli(&world, &github);
        for write in ["createLabel", "createPullRequest", "ReadyForReview", "addComment"] {
            github.fault(write, fault);
        }
        world.implement("42 43").exits(0);
        let pulls = github.with(Github::pulls);
        let states: Vec<_> = pulls
            .iter()
            .map(|it| (it["isDraft"] == true, each(&it["comments"], "body").len()))
            .collect();
        assert_eq!((states, github.has_faults_left()), (vec![(false, 1); 2], false), "{fault:?}");
    }
}

#[test]
fn a_long_limit_pauses_the_run_and_the_same_command_finishes_it() {
    let (world, github) = world("");
    github.fault("createPullRequest", Fault::Limit(3000));
    assert_eq!(
        world.implement("42").exits(75).stderr_has("rate limit").task("42", "status"),
        "paused"
    );
    world.implement("42").exits(0);
    assert_eq!([of_pulls(&github, "state"), world.calls()], ["OPEN", "42.implement 42.review"]);
}

#[test]
fn people_s_text_survives_and_a_body_that_was_not_read_is_not_written() {
    let (world, github) = world("");
    let worktree = world.implement("42").exits(0).task("42", "worktree");
    let edited = format!("{}\n## Summary\n\nQA: see me.", text(&item(&github, PULL)["body"]));
    github.with(|it| it.item(PULL)["body"] = json!(edited));
    world.sh_in(
        &worktree,
        "echo more > more.txt && git add more.txt && git commit -qm 'feat: more'",
    );
    (0..30).for_each(|_| github.fault("pullRequest(number", Fault::Fail));
    world.implement("42").exits(1).stderr_has("502");
    assert_eq!(item(&github, PULL)["body"], edited);
    github.recover();
    let head = world.implement("42").exits(0).task("42", "head");
    let body = item(&github, PULL)["body"].to_string();
    assert!(body.contains("QA: see me.") && body.contains(&head[..7]), "{body}");
}

#[test]
fn an_agent_gets_no_token_and_its_text_has_no_powers() {
    let (world, github) = world("");
    let forged = ["_fixes #43_", "@octocat", "<!-- wade:plan:start -->", "## Review Status"];
    let summary = format!("printf '%s\\n' '{}' > PR-SUMMARY.md", forged.join("' '"));
    world.script("implement", &[&format!("work; env > \"$CTL/env\"; {summary}")]);
    world.implement("42").exits(0);
    let pull = item(&github, PULL);
    let (summary, _) = text(&pull["body"]).split_once("<!-- wade:summary:end -->").unwrap();
    for line in forged {
        assert!(
            !summary.contains(line) && summary.replace('\u{200b}', "").contains(line),
            "{summary}"
        );
    }
    assert_eq!(world.sh(&format!("grep -rl {TOKEN} .. || true")), "");
}

#[test]
fn bad_input_is_named_before_an_agent_starts() {
    let (world, github) = world("");
    plan_with_wade_cli(&world, &github);
    github.with(|it| it.item(43)["state"] = json!("CLOSED"));
    world.implement("45").exits(2).stderr_has("is a pull request");
    world.implement("43").exits(2).stderr_has("reopen it");
    world.implement("44 99").exits(2).stderr_has("no issue #99");
    world.set_env("GH_REPO", "acme/private");
    world.implement("44").exits(2).stderr_has("the token cannot see it");
    world.set_env("GH_TOKEN", "expired");
    world.implement("44").exits(2).stderr_has("Bad credentials");
    world.set_env("GH_TOKEN", "");
    world.implement("44").exits(2).stderr_has("GH_TOKEN");
    assert_eq!(world.calls(), "");
}

#[test]
fn a_service_that_hangs_is_not_taken_for_an_empty_one() {
    let (world, github) = world("");
    world.set_env("WADE_HTTP_TIMEOUT", "1");
    (0..6).for_each(|_| github.fault("query", Fault::Hang));
    world.wade("task list").exits(1).stderr_has("did not answer").stderr_has("check the network");
}

#[test]
fn an_issue_moves_on_its_board_and_a_failed_move_leaves_no_label() {
    let (world, github) = world("");
    let field = json!({"id": "F", "options": [{"id": "O1", "name": "Todo"}, {"id": "O2", "name": "In Progress"}]});
    let board =
        json!({"totalCount": 1, "nodes": [{"id": "I", "project": {"id": "P", "field": field}}]});
    github.with(|it| {
        (it.item(42)["projectItems"], it.item(43)["projectItems"]) = (board.clone(), board)
    });
    world.implement("42").exits(0);
    let moved = json!({"projectId": "P", "itemId": "I", "fieldId": "F", "value": {"singleSelectOptionId": "O2"}});
    assert_eq!(github.with(|it| it.moves.clone()), [moved]);

    github.with(|it| it.lacks.push("ProjectV2SingleSelectField"));
    world.implement("43").exits(0).stderr_has("may not show as in progress");
    assert!(!each(&item(&github, 43)["labels"], "name").contains(&"in-progress".into()));
}

#[test]
fn an_older_enterprise_server_is_asked_only_what_it_has() {
    let (world, github) = world("");
    world.set_env("GH_REPO", "git.acme.test/acme/demo");
    world.set_env("GITHUB_API_URL", &format!("{}/api/v3", github.url));
    world.set_env("GH_ENTERPRISE_TOKEN", TOKEN);
    world.set_env("GH_TOKEN", "for-github-com");
    github.with(|it| {
        it.lacks = vec![
            "subIssues",
            "closedByPullRequestsReferences",
            "isMergeQueueEnabled",
            "isInMergeQueue",
        ];
        let blocker =
            json!({"number": 42, "repository": {"id": "R", "nameWithOwner": "acme/renamed"}});
        it.item(43)["blockedBy"] = nodes([blocker]);
    });
    let run = world.implement("42 43").exits(0);
    assert_eq!(run.task("43", "base"), run.task("42", "branch"));
    world.wade("run merge 42 43").exits(0);
    assert_eq!(of_pulls(&github, "state"), "MERGED MERGED");
    assert!(github.requests().iter().all(|request| request.starts_with("POST /api/graphql ")));
}

#[test]
fn a_fork_gets_its_own_pull_request_and_not_a_stranger_s() {
    let (world, github) = world("");
    world.sh("git config \"url.$(git remote get-url origin).insteadOf\" git@github.com:me/demo.git
              git remote set-url origin git@github.com:me/demo.git; git push -q origin main:refs/heads/feat/42-feat-add-login");
    github.with(|it| {
        let pull = it.add_pull("feat/42-feat-add-login", "Implements #42\n");
        it.item(pull)["isCrossRepository"] = json!(true);
        it.item(pull)["headRepositoryOwner"] = json!({"login": "stranger"});
    });
    for _ in 0..2 {
        assert_eq!(world.implement("42").exits(0).json()["tasks"][0]["pr"]["number"], PULL + 1);
    }
    assert_eq!(item(&github, PULL + 1)["headRepositoryOwner"]["login"], "me");
    assert_eq!(
        (of_pulls(&github, "state"), &item(&github, PULL)["isDraft"]),
        ("OPEN OPEN".into(), &json!(true))
    );
}

#[test]
fn the_login_of_gh_serves_where_no_variable_is_set() {
    let (world, _github) = world("");
    world.set_env("GH_TOKEN", "");
    let gh =
        format!("#!/bin/sh\ntest \"$*\" = 'auth token --hostname github.com' && echo {TOKEN}\n");
    world.write(world.bin.join("gh"), gh);
    world.wade("task read 42").exits(0).stdout_has("feat: add login");
}

#[test]
fn the_doctor_examines_the_token() {
    let (world, github) = world("");
    world.wade("doctor").exits(0).stdout_has("acme/demo on github.com");
    github.with(|it| it.is_read_only = true);
    world.wade("doctor").exits(1).stdout_has("can only read");
    world.set_env("GH_TOKEN", "");
    world.wade("doctor").exits(1).stdout_has("GH_TOKEN");
}

#[test]
fn a_parent_that_has_only_its_scaffold_is_not_finished() {
    let (world, github) = world("");
    github.with(|it| it.add_issue("feat: on top", "Depends on #42"));
    world.wade("implement 42 --cd").exits(0);
    assert!(world.remote_branches().contains("feat/42"));
    let run = world.implement("45").exits(1);
    assert!(run.task("45", "reason").contains("task 42, which is not finished"));
    assert_eq!(world.calls(), "");
}
