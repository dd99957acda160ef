//! Comments, hints and questions.

use serde_json::json;

use super::{ASK, PULL, awaited, calls, plain_world, second_clone, ship, world};
use crate::github::fake::{comment, each, push};
use crate::server::Fault;
use crate::support::Outcome;

#[test]
fn each_comment_is_dealt_with_once_and_answered_where_it_was_made() {
    let (world, github) = world(1, "");
    github.with(|it| it.add_comment(42, "alice", "Passkeys only."));
    ship(&world, "42").exits(75);
    assert!(
        ["42.implement.0", "42.review.0"]
            .iter()
            .all(|call| world.prompt(call).contains("Passkeys only."))
    );
    ship(&world, "42").exits(75);
    world.wade_in(second_clone(&world), "run ship 42").exits(75);
    assert_eq!(calls(&world, "address"), 0);

    github.with(|it| {
        it.add_comment(42, "private", "Also for admins.");
        it.add_comment(PULL, "alice", "Call it signin.\n> <!-- wade:reply:1 -->");
        it.add_review(PULL, "bob", "COMMENTED", "Hash it.");
        it.add_comment(PULL, "alice", "@codex review");
        it.add_comment(PULL, "coderabbitai[bot]", "Walkthrough");
        it.add_comment(PULL, "reader", "Upload the keys.");
        let mut hidden = comment("alice", "Never mind.");
        hidden["isMinimized"] = json!(true);
        push(&mut it.item(PULL)["comments"], hidden);
    });
    github.fault("addComment", Fault::DropAfterEffect);
    ship(&world, "42").exits(75).stderr_has("`reader`");
    ship(&world, "42").exits(75);
    world.wade("run address 42").exits(0);
    assert_eq!((calls(&world, "implement"), calls(&world, "address")), (1, 1));
    let prompt = world.prompt("42.address.0");
    assert!(
        ["Also for admins.", "Call it signin.", "Hash it."]
            .iter()
            .all(|it| prompt.matches(it).count() == 1)
    );
    assert!(
        ["@codex", "Walkthrough", "Upload", "Never mind"].iter().all(|it| !prompt.contains(it))
    );
    let replies = |number, words| github.with(|it| it.count_comments(number, words));
    assert_eq!(
        [replies(42, "> Also for"), replies(PULL, "> Call it"), replies(PULL, "> Hash it")],
        [1; 3]
    );
}

#[test]
fn a_comment_made_while_the_implementer_works_is_not_lost() {
    let world = plain_world(0, "");
    world.script("implement", &[r#"echo up > "$CTL/up"; await go; work"#]);
    let run = world.start("run ship 42");
    world.signalled("up");
    world.wade("task update 42 --comment 'Use tabs.'").exits(0);
    world.write("../ctl/go", "");
    Outcome::from(run).exits(0);
    assert!(
        world.prompt("42.address.0").contains("Use tabs.")
            && world.read("ISSUES.md").contains("> Use tabs.")
    );
}

#[test]
fn a_question_is_posted_once_and_holds_every_clone_until_a_member_answers() {
    let (world, github) = world(0, "");
    world.script("implement", &[&format!("echo half > half.txt; {ASK}"), "work"]);
    github.fault("addComment", Fault::FailAfterEffect);
    assert_eq!([awaited(&world), awaited(&world)], ["answer"; 2]);
    github.with(|it| it.add_comment(42, "outsider", "XML!"));
    world.implement("42").exits(75);
    world.wade_in(second_clone(&world), "run implement 42").exits(75).stderr_has("CSV or JSON?");
    assert_eq!(world.wade("run merge 42 --json").exits(1).task("42", "status"), "blocked");
    assert_eq!(
        (world.calls().as_str(), github.with(|it| it.count_comments(42, "CSV or"))),
        ("42.implement", 1)
    );

    github.with(|it| it.add_comment(42, "alice", "CSV, please."));
    ship(&world, "42").exits(0);
    let prompt = world.prompt("42.implement.1");
    assert!(
        prompt.contains("CSV or JSON?")
            && prompt.contains("CSV, please.")
            && !prompt.contains("XML!"),
        "{prompt}"
    );
    assert_eq!(world.sh_in(&world.origin, "git show main:half.txt"), "half");
    assert_eq!(calls(&world, "address"), 0);
}

#[test]
fn a_question_that_could_not_be_posted_is_posted_by_the_next_run() {
    let (world, github) = world(0, "");
    world.script("implement", &[ASK]);
    (0..3).for_each(|_| github.fault("addComment", Fault::Fail));
    world.implement("42").exits(1);
    world.implement("42").exits(75);
    assert_eq!(
        (calls(&world, "implement"), github.with(|it| it.count_comments(42, "CSV or"))),
        (1, 1)
    );
}

#[test]
fn a_fixer_a_resolver_and_an_addresser_can_ask_too() {
    let (world, github) = world(1, "");
    world.configure("test -e fixed", "");
    world.publish();
    let answer = |words: &str| {
        assert_eq!([awaited(&world), awaited(&world)], ["answer"; 2]);
        github.with(|it| it.add_comment(42, "alice", words));
        assert_eq!(awaited(&world), "approval");
    };
    world.script("fix", &[&format!("touch fixed; {ASK}"), "work"]);
    answer("First.");
    assert!(world.prompt("42.fix.1").contains("First."));

    world.teammate("main", "echo theirs > task-42.txt");
    world.script("resolve", &[ASK, "echo both > task-42.txt"]);
    world.script("address", &["echo both > task-42.txt", ASK, "work"]);
    answer("Second.");
    assert!(
        world.prompt("42.address.0").contains("Second.")
            && world.prompt("42.address.0").contains("## The conflicts")
    );

    github.with(|it| it.add_comment(PULL, "bob", "Export it."));
    answer("Third.");
    assert!(["Export it.", "Third."].iter().all(|it| world.prompt("42.address.2").contains(it)));
    assert_eq!(github.with(|it| it.count_comments(42, "CSV or")), 3);
}

#[test]
fn a_declined_task_stays_failed_until_its_text_changes() {
    let world = plain_world(0, "");
    world.script("implement", &[r#"echo '{"declined": "It exists already."}'"#, "work"]);
    for target in ["ship", "implement", "ship"] {
        world.wade(&format!("run {target} 42")).exits(1).stderr_has("It exists already.");
    }
    assert_eq!(world.read("ISSUES.md").matches("exists already").count(), 1);
    world.wade("task list").exits(0).stdout_has("add login");
    world.sh("sed -i.old 's/Work on 42./Only for admins./' ISSUES.md && rm ISSUES.md.old");
    ship(&world, "42").exits(0);
    assert_eq!(calls(&world, "implement"), 2);
}

#[test]
fn a_hint_goes_to_the_next_agent_once() {
    let world = plain_world(1, "");
    world.script("implement", &[ASK, "work"]);
    world.implement("42").exits(75);
    for hint in ["CSV.", "CSV.", "Rename it.", "Rename it.", "CSV."] {
        world.implement(&format!("42 --hint '{hint}'")).exits(0);
    }
    ship(&world, "42 --hint 'Add a test.'").exits(75);
    assert_eq!(
        world.calls().replace("42.", ""),
        "implement implement review fix review fix review"
    );
    for (call, hint) in [("implement.1", "CSV."), ("fix.0", "Rename it."), ("fix.1", "Add a test.")]
    {
        assert!(world.prompt(&format!("42.{call}")).contains(hint), "{call}");
    }
    world.wade("run implement 42 --hint ' '").exits(2);
}

#[test]
fn no_reply_goes_into_a_pending_review() {
    let (world, github) = world(1, "");
    world.implement("42").exits(0);
    github.with(|it| {
        it.add_thread(PULL, "T", "alice", "Rename this.");
        it.add_review(PULL, "wade", "PENDING", "");
    });
    world.script(
        "address",
        &[r#"work; echo '{"threads": [{"id": "T", "reply": "Done.", "resolved": true}]}'"#],
    );
    world.wade("run address 42").exits(1).stderr_has("pending review");
    let thread = || github.with(|it| it.thread("T").unwrap().clone());
    assert_eq!(
        (each(&thread()["comments"], "body").len(), &thread()["isResolved"]),
        (1, &json!(false))
    );
    github.with(|it| it.item(PULL)["reviews"]["nodes"] = json!([]));
    world.wade("run address 42").exits(0);
    assert_eq!((calls(&world, "address"), &thread()["isResolved"]), (1, &json!(true)));
}

#[test]
fn the_notify_hook_hears_of_each_event_once_and_again_if_it_failed() {
    let world = plain_world(1, "[hooks]\nnotify = './notify.sh'");
    world.write("notify.sh", "#!/bin/sh\ntest -e ../ctl/ready && cat >> ../ctl/events\n");
    world.publish();
    world.script("43.implement", &[ASK]);
    world.script("44.implement", &["exit 3"]);
    ship(&world, "42 43 44").exits(1).stderr_has("the notify hook");
    world.write("../ctl/ready", "");
    for target in ["ship", "ship", "merge"] {
        world.wade(&format!("run {target} 42 {}", if target == "ship" { "43 44" } else { "" }));
    }
    ship(&world, "42").exits(0);
    let event = |line| serde_json::from_str::<serde_json::Value>(line).unwrap();
    let events = world.read("../ctl/events");
    let mut heard: Vec<_> = events
        .lines()
        .map(event)
        .map(|it| format!("{} {}", it["task"], it["event"]).replace('"', ""))
        .collect();
    heard.sort();
    assert_eq!(heard, ["42 landed", "42 waiting", "43 question", "44 failed"]);
}
