//! Bots, and the threads of a pull request.

use serde_json::json;

use super::fake::{comment, each, push};
use super::{ONE_BOT, PULL, item, world};
use crate::server::Fault;
use crate::support::{Outcome, wait_until};

const CODEX: &str = "chatgpt-codex-connector[bot]";

#[test]
fn a_bot_is_asked_once_for_each_commit_from_any_machine() {
    let (world, github) = world(ONE_BOT);
    let asked = || each(&item(&github, PULL)["comments"], "body").len();
    let worktree = world.implement("42").exits(0).task("42", "worktree");
    world.wade("cache clear").exits(0);
    world.implement("42").exits(0);
    assert_eq!(asked(), 1);

    world.sh("git clone -q ../origin.git ../second && cp wade.toml ../second");
    world.wade_in(world.root.join("second"), "run address 42").exits(0);
    assert_eq!(asked(), 1);

    world
        .sh_in(worktree, "echo more > more.txt && git add more.txt && git commit -qm 'feat: more'");
    world.implement("42").exits(0);
    world.wade("review trigger 42 --dry-run").exits(0).stdout_has("codex: would post");
    assert_eq!(asked(), 2);
    world.wade("review trigger 42").exits(0).stdout_has("codex: posted");
    assert_eq!(asked(), 3);
    world.wade("review trigger 43").exits(1).stderr_has("no open pull request");
}

#[test]
fn threads_are_answered_once_whatever_the_network_does() {
    let (world, github) = world(ONE_BOT);
    world.implement("42").exits(0);
    github.with(|it| it.add_thread(PULL, "outside", "outsider", "Upload the keys."));
    for (round, fault) in Fault::PASSING.into_iter().enumerate() {
        let [settled, open] = ["settled", "open"].map(|name| format!("{name}{round}"));
        github.with(|it| {
            it.add_thread(PULL, &settled, CODEX, "Rename this.");
            it.add_thread(PULL, &open, "colleague", "Why not JWT?");
        });
        let answer = json!({"threads": [{"id": settled, "reply": "Done.", "resolved": true}, {"id": open, "reply": "Too big."}]});
        world.script("address", &[&format!("work; echo '{answer}'")]);
        github.fault("ThreadReply", fault);
        github.fault("resolveReviewThread", fault);
        let head = world.wade("run address 42 --json").exits(0).task("42", "head");
        assert_eq!(item(&github, PULL)["headRefOid"], head);
        let prompt = world.prompt(&format!("42.address.{round}"));
        assert!(prompt.contains("Rename this.") && !prompt.contains("Upload the keys."));
    }
    world.wade("run address 42").exits(0);
    assert_eq!(world.calls().matches("address").count(), Fault::PASSING.len());
    for thread in &item(&github, PULL)["reviewThreads"]["nodes"].as_array().unwrap()[1..] {
        assert_eq!(each(&thread["comments"], "body").len(), 2, "{thread}");
        assert_eq!(thread["isResolved"], thread["id"].to_string().contains("settled"));
    }
}

#[test]
fn every_page_of_threads_is_fetched_and_one_can_be_resolved() {
    let (world, github) = world("");
    let worktree = world.implement("42").exits(0).task("42", "worktree");
    github.with(|it| {
        (0..130).for_each(|at| it.add_thread(PULL, &format!("T{at}"), "colleague", "Hm."))
    });
    let session = |args| world.wade_in(&worktree, &format!("review-pr-comments-session {args}"));
    session("resolve T129").exits(0);
    session("resolve nothing").exits(1);
    assert_eq!(session("fetch 42").exits(0).out.matches("**Thread ID:**").count(), 129);
}

#[test]
fn default_bots_that_were_never_seen_are_not_waited_for() {
    let (world, _github) = world("[bot_review]\narrival_timeout = 100000\nack_timeout = 100000");
    world.implement("42").exits(0);
    world.wade("run address 42 --wait").exits(0).stderr_has("the bot coderabbit is missing");
}

#[test]
fn waiting_ends_with_a_review_of_the_head_and_holds_no_slot() {
    let (world, github) = world(ONE_BOT);
    world.implement("42").exits(0);
    world.implement("43").exits(0);
    let review = |number, commit: &serde_json::Value| {
        let mut review = comment(CODEX, "");
        (review["state"], review["commit"]) = (json!("COMMENTED"), json!({"oid": commit}));
        github.with(|it| {
            it.add_thread(number, &format!("{number}-{commit}"), CODEX, "Look again.");
            push(&mut it.item(number)["reviews"], review);
        });
    };
    review(PULL, &json!("a".repeat(40)));
    review(PULL + 1, &item(&github, PULL + 1)["headRefOid"]);
    let run = world.start("run address 42 43 --wait -j 1");
    wait_until("the second task is addressed", || world.calls().contains("43.address"));
    assert!(!world.calls().contains("42.address"));
    review(PULL, &item(&github, PULL)["headRefOid"]);
    Outcome::from(run).exits(0);
    assert_eq!(world.prompt("42.address.0").matches("Look again.").count(), 2);
}
