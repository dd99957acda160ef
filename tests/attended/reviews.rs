//! `wade review plan`, `implementation`, `pr-comments` and `trigger`.

use super::*;
use crate::server::Fault;
use crate::support::{APPROVE, reject};

#[test]
fn a_plan_is_reviewed_in_each_mode() {
    let world = world("");
    world.write("plan.md", PLAN);
    world.write("method/SKILL.md", "---\nname: method\ndescription: Ours.\n---\nDoubt it.\n");
    let method = "[delegations.plan_review.skills]\nwork = ['path:method']";
    for (config, reviewer, flags, code, words) in [
        ("", "", "", 2, "Index them."),
        ("", "", "--skill path:method", 2, "Doubt it."),
        (method, "", "", 2, "Doubt it."),
        ("enabled = false", "", "", 0, "switched off"),
        ("mode = 'headless'\nmodel = 'big'", "echo \"Vague, says $WADE_MODEL\"", "", 0, "says big"),
        ("mode = 'interactive'", "echo No terminal.", "", 0, "No terminal."),
        ("", &reject("Too vague."), "--mode headless --effort high", 0, "Too vague."),
        ("", "true", "--mode headless", 1, "no answer"),
        ("timeout = 1", "echo So far; sleep 600", "--mode headless", 1, "So far"),
        ("", "touch src/x || echo Read only.", "--mode headless", 0, "Read only."),
        ("", "echo Fine. > \"$WADE_ANSWER_FILE\"", "--mode interactive", 0, "Fine."),
        ("", "true", "--mode interactive", 1, "wrote no answer"),
    ] {
        world.configure("true", &format!("[ai.review_plan]\n{config}"));
        world.script("review", &[reviewer]);
        let run = world.wade(&format!("review plan plan.md {flags}")).exits(code);
        if code != 1 {
            run.stdout_has(words);
        } else {
            run.stderr_has(words);
        }
    }
    world.wade("review plan missing.md").exits(1).stderr_has("no file");
}

#[test]
fn a_review_covers_what_it_saw_and_no_more() {
    let world = world("");
    let tree = Tree::enter(&world, "42");
    let review = |flags: &str| tree.wade(&format!("review implementation --mode headless {flags}"));
    review("").exits(0).stdout_has("no change to review");
    tree.sh("echo Done. > PR-SUMMARY.md; echo first > a.txt; echo second > b.txt");
    review("--staged").exits(1).stderr_has("nothing is staged");
    tree.sh("git add a.txt");
    review("--staged").exits(0);
    assert!(!world.prompt("42.review.0").contains("second"));
    review("--ack-self-review").exits(2);

    tree.sh("git add b.txt && git commit -qm 'feat: both'");
    tree.session("docs --updated").exits(0);
    for reviewer in ["true", "echo Looks good.", &format!("{APPROVE}; exit 1")] {
        world.script("review", &[reviewer]);
        review("").exits(1);
        tree.session("done").exits(1).stderr_has("has not been reviewed");
    }

    tree.sh("echo third > c.txt");
    world.script("review", &[&format!("{APPROVE} > \"$WADE_ANSWER_FILE\"")]);
    tree.wade("review implementation --mode interactive").exits(0).stdout_has("approved");
    tree.wade("review implementation --ack-self-review")
        .exits(0)
        .stdout_has("approved this change");
    tree.sh("git add c.txt && git commit -qm 'feat: third'");
    tree.session("docs --updated").exits(0);
    tree.session("done").exits(0);
}

#[test]
fn a_branch_that_is_no_task_s_is_reviewed_without_a_record() {
    let world = world("");
    world.wade("review implementation").exits(0).stdout_has("no change to review");
    world.sh("echo edited >> src/app.txt");
    world.wade("review implementation").exits(2).stdout_has("+edited");
    world.wade("review implementation --staged").exits(0).stdout_has("no change to review");
    world.wade("review implementation --mode headless").exits(0).stdout_has("No findings.");
    world.wade("review implementation --ack-self-review").exits(1);
}

#[test]
fn comments_start_a_session_whose_done_wants_every_thread_resolved() {
    let config = "[ai.implement]\nmodel = 'big'\n[ai.review_pr_comments]\neffort = 'high'";
    let (world, github) = on_github(config);
    world.wade("r 42").exits(1).stderr_has("no open pull request");
    world.implement("42").exits(0);
    world
        .wade("address-reviews 42")
        .exits(0)
        .stdout_has("no open comments")
        .stdout_has("codex: missing");
    world.wade("worktree remove 42 --force").exits(0);

    github.with(|it| it.add_thread(PULL, "T1", "colleague", "Rename it."));
    let script = r#"session='wade review-pr-comments-session'
        echo "profile=$WADE_MODEL/$WADE_MODEL_EFFORT."
        $session fetch 42 && work && echo Renamed. > PR-SUMMARY.md && $session docs --updated
        $session done --skip-review || echo "open $?""#;
    world.script(
        "address",
        &[script, script, &format!("wade review-pr-comments-session resolve T1\n{script}")],
    );
    let run = world.wade("review pr-comments 42").exits(0).stderr_has("1 review thread unresolved");
    holds(&run.out, &["profile=/high.", "Rename it.", "open 1"]);

    world.configure("true", &format!("{config}\n[done]\nrequire_resolved_threads = false"));
    let run = world.wade("r 42 --effort none").exits(0).stdout_has("SESSION COMPLETE");
    assert!(run.out.contains("profile=/.") && !run.err.contains("high"), "{run:?}");
    world.configure("true", config);
    world.wade("r 42 --sandbox").exits(0).stdout_has("SESSION COMPLETE");
    holds(&field(&github, PULL, "body"), &["Renamed.", "Token Usage (Review)"]);
    holds(&field(&github, 42, "labels"), &["review-addressed-by:scripted"]);
}

#[test]
fn a_trigger_says_what_became_of_each_bot() {
    let bots =
        "[{ name = 'on', trigger = '@on' }, { name = 'off', trigger = '@off', enabled = false }]";
    let (world, github) = on_github(&format!("[bot_review]\nbots = {bots}"));
    Tree::enter(&world, "42");
    let trigger = |flags: &str| world.wade(&format!("review trigger 42 {flags}"));
    assert_eq!(trigger("").exits(0).out, "on: posted\noff: skipped (disabled)\n");
    assert_eq!(trigger("--bot off").exits(0).out, "off: posted\n");
    trigger("--bot of").exits(1).stderr_has("no bot `of`");
    github.fault("addComment", Fault::Limit(3600));
    trigger("").exits(1).stdout_has("on: failed: ");
}
