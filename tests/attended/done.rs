//! `done` lists every unmet point, and passes nothing that is not proved.

use super::*;
use crate::github::fake::each;
use crate::server::Fault;
use crate::support::reject;

const TITLE: &str = "is not conventional";
const SUMMARY: &str = "`PR-SUMMARY.md` is missing";
const REVIEW: &str = "has not been reviewed";

#[test]
fn every_unmet_point_is_listed_at_once() {
    let world = world("[knowledge]\nenabled = true");
    world.tasks(&[("42", "Add login", "Work.")]);
    let tree = Tree::enter(&world, "42");
    tree.sh("echo '<<<<<<< ours' > KNOWLEDGE.md; git add -f PLAN.md KNOWLEDGE.md; git commit -qm x
             echo '[Optional: fill in]' > PR-SUMMARY.md; mkdir new; touch new/loose.txt");
    let run = tree.session("done").exits(1);
    let files = ["`new/loose.txt`", "committed: `PLAN.md`", "KNOWLEDGE.md"];
    holds(&run.err, &[&files[..], &[TITLE, SUMMARY, "no docs decision", REVIEW]].concat());
    assert_eq!((world.remote_branches().as_str(), world.checks_run()), ("main", 0));
}

#[test]
fn each_requirement_has_its_key_in_the_main_checkout_only() {
    let world = world("");
    world.tasks(&[("42", "Add login", "Work.")]);
    let tree = Tree::enter(&world, "42");
    let keys = ["require_conventional_title", "require_pr_summary", "require_review"];
    let off =
        |count| keys.iter().take(count).map(|key| format!("{key} = false\n")).collect::<String>();
    tree.sh(&format!("echo '[done]\n{}' >> wade.toml", off(3)));
    tree.sh("git add wade.toml");
    tree.commit("login.txt");
    for count in 0..3 {
        world.configure("true", &format!("[done]\n{}", off(count)));
        let listed = tree.session("done").exits(1).err;
        assert_eq!(
            [TITLE, SUMMARY, REVIEW].map(|it| listed.contains(it)),
            [0, 1, 2].map(|at| at >= count)
        );
    }
    world.configure("true", &format!("[done]\nrequire_sync = false\n{}", off(3)));
    world.teammate("main", "echo x > theirs.txt");
    tree.session("done").exits(0).stdout_has("SESSION COMPLETE");
    assert!(!tree.root.join("theirs.txt").exists());
}

#[test]
fn a_new_commit_needs_new_proof_and_done_s_own_merge_does_not() {
    let world = world("");
    let tree = Tree::with_work(&world);
    tree.wade("review implementation --mode headless").exits(0);
    world.teammate("main", "echo x > theirs.txt");
    tree.session("done").exits(0);
    tree.session("done").exits(0);
    assert_eq!((world.calls().as_str(), world.checks_run()), ("42.review", 1));
    assert_eq!(tree.sh("git status --short; cat theirs.txt"), "x");

    tree.sh("echo x > late.txt && git add late.txt && git commit -qm 'feat: late'");
    tree.session("done").exits(1).stderr_has(REVIEW).stderr_has("no docs decision");
    tree.sh("! git push -q origin HEAD");
    assert_eq!(world.pushed_files(BRANCH), "login.txt");
}

#[test]
fn an_approval_lapses_with_the_task_s_text_and_with_the_reviewer() {
    let world = world("");
    let tree = Tree::with_work(&world);
    let changes: [&dyn Fn(); 2] =
        [&|| world.tasks(&[("42", "feat: add login", "Something else.")]), &|| {
            world.configure("true", "[ai.review_implementation]\nmodel = 'stricter'")
        }];
    for change in changes {
        tree.wade("review implementation --mode headless").exits(0);
        change();
        tree.session("done").exits(1).stderr_has(REVIEW);
    }
}

#[test]
fn no_flag_gets_past_a_check_a_conflict_or_an_empty_branch() {
    let world = world("");
    world.configure("test ! -e broken.txt || { echo It broke.; exit 1; }", "");
    world.publish();
    let tree = Tree::enter(&world, "42");
    tree.sh("echo Done. > PR-SUMMARY.md");
    tree.session("docs --updated").exits(0);
    tree.session("done --skip-review").exits(1).stderr_has("does not differ");
    tree.commit("broken.txt");
    tree.session("done --skip-review --draft").exits(1).stderr_has("It broke.");
    tree.sh("git rm -q broken.txt");
    tree.commit("src/app.txt");
    world.teammate("main", "echo theirs >> src/app.txt");
    tree.session("done --skip-review").exits(1).stderr_has("conflicts in `src/app.txt`");
    tree.session("done --skip-review").exits(1);
    assert_eq!(world.remote_branches(), "main");
}

#[test]
fn the_review_status_says_how_the_work_got_through() {
    let (world, github) = on_github("");
    let tree = Tree::with_work(&world);
    let finish = |flags: &str, status: &str| {
        tree.session(&format!("done {flags}")).exits(0);
        holds(&field(&github, PULL, "body"), &[status, "It works now.", "wade:plan:start"]);
        tree.commit("login.txt");
    };
    finish("--skip-review", "skipped");

    tree.wade("review implementation --ack-self-review").exits(1).stderr_has("no review prompt");
    tree.wade("review implementation").exits(2).stdout_has("+more");
    tree.session("done").exits(1).stderr_has(REVIEW);
    tree.wade("review implementation --ack-self-review").exits(0);
    finish("", "self-review");

    world.configure("true", "[ai.review_implementation]\nmode = 'headless'");
    finish("", "✅");

    world.configure("true", "[done]\nmax_review_passes = 3");
    world.script("review", &[&reject("Too slow.")]);
    for pass in 1..=3 {
        tree.commit("login.txt");
        tree.wade("review implementation --mode headless").exits(1).stderr_has("Too slow.");
        if pass < 3 {
            tree.session("done").exits(1).stderr_has("Too slow.");
        }
    }
    finish("", "3");

    world.configure("true", "[ai.review_implementation]\nenabled = false");
    tree.wade("review implementation").exits(0).stdout_has("switched off");
    finish("", "ℹ️");
}

#[test]
fn verify_accepts_an_approval_and_no_other_way_through() {
    let world = world("");
    let key = world.wade("cache key").exits(0).out;
    world.configure("true", &format!("[cache]\ntrusted_keys = ['{}']", key.trim()));
    world.publish();
    let tree = Tree::with_work(&world);
    tree.session("done --skip-review").exits(0);
    tree.wade("verify").exits(1).stderr_has("skipped");
    tree.wade("review implementation").exits(2);
    tree.wade("review implementation --ack-self-review").exits(0);
    tree.session("done").exits(0);
    tree.wade("verify").exits(1).stderr_has("self-review");
    tree.wade("review implementation --mode headless").exits(0);
    tree.session("done").exits(0);
    tree.wade("verify").exits(0);
}

#[test]
fn flags_decide_the_draft_the_closing_line_and_the_bots() {
    let (world, github) =
        on_github("[bot_review]\nbots = [{ name = 'codex', trigger = '@codex' }]");
    let tree = Tree::with_work(&world);
    for (flags, is_draft, first_line, is_offered, asked) in [
        ("--draft --no-close", "true", "Implements #42", false, 0),
        ("", "false", "Closes #42", true, 0),
        ("--no-trigger-bots", "false", "Closes #42", false, 0),
        ("--trigger-bots", "false", "Closes #42", false, 1),
        ("--trigger-bots", "false", "Closes #42", false, 1),
    ] {
        let run = tree.session(&format!("done --skip-review {flags}")).exits(0);
        assert_eq!(run.err.contains("wade review trigger 42"), is_offered, "{flags}");
        assert_eq!(field(&github, PULL, "isDraft"), is_draft, "{flags}");
        assert_eq!(field(&github, PULL, "body").lines().next(), Some(first_line));
        assert_eq!(github.with(|it| each(&it.item(PULL)["comments"], "body")).len(), asked);
    }
    assert!(!field(&github, 42, "labels").contains("in-progress"));

    tree.commit("login.txt");
    let mut terminal =
        terminal::Terminal::start(&world, "implementation-session done 42 --skip-review");
    terminal.answer("Ask the review bots?", "").exits(0);
    assert_eq!(github.with(|it| each(&it.item(PULL)["comments"], "body")).len(), 2);
    world.configure("true", "[bot_review]\noffer_on_done = false");
    assert!(!tree.session("done --skip-review").exits(0).err.contains("review trigger"));

    github.with(|it| it.item(PULL)["state"] = "CLOSED".into());
    tree.session("done --skip-review").exits(1).stderr_has("closed without merging");
    github.with(|it| it.squash(PULL));
    tree.session("done --skip-review").exits(1).stderr_has("finished already");
}

#[test]
fn a_forge_that_does_not_answer_is_no_pass() {
    let (world, github) = on_github("");
    let tree = Tree::with_work(&world);
    github.fault("markPullRequestReadyForReview", Fault::Limit(3600));
    assert!(!tree.session("done --skip-review").exits(75).out.contains("SESSION COMPLETE"));

    tree.wade("review-pr-comments-session docs --updated").exits(0);
    github.fault("reviewThreads", Fault::Limit(3600));
    tree.wade("review-pr-comments-session done --skip-review").exits(75);
    assert_eq!(field(&github, PULL, "isDraft"), "true");
    holds(&field(&github, PULL, "body"), &["wade:plan:start"]);
}

#[test]
fn the_target_is_a_task_a_name_or_a_plan() {
    let world = world("");
    Tree::with_work(&world);
    world.write("../login.md", PLAN.replace("search", "login"));
    world.write("../search.md", PLAN);
    for (target, code) in [
        ("42", 0),
        ("login", 0),
        ("--plan ../login.md", 0),
        ("43", 1),
        ("--plan ../search.md", 1),
        ("", 1),
    ] {
        world.wade(&format!("implementation-session done --skip-review {target}")).exits(code);
    }

    world.sh("git worktree add -q -b search ../search");
    let tree = Tree { world: &world, root: world.root.join("search") };
    tree.sh("echo x > search.txt && git add . && git commit -qm 'feat: x'");
    tree.sh("echo Done. > PR-SUMMARY.md");
    tree.session("done ../search.md --skip-review").exits(1).stderr_has("no docs decision");
    tree.session("docs --updated").exits(0);
    tree.session("done ../search.md --skip-review").exits(0);
    assert_eq!(world.read("ISSUES.md").matches("feat: add search").count(), 1);
    assert_eq!(world.pushed_files("search"), "search.txt");
}
