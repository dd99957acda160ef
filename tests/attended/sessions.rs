//! Readiness, and the commands that an agent hands to the wade that launched it.

use super::*;

#[test]
fn readiness_gives_a_token_a_code_and_a_reason() {
    let (world, _github) = on_github("[knowledge]\nenabled = true");
    let tree = Tree::enter(&world, "42");
    let check = |place: &PathBuf, group: &str, code, token: &str| {
        let run = world.wade_in(place, &format!("{group}-session check")).exits(code);
        assert_eq!(run.out.lines().next(), Some(token));
        run
    };
    for group in ["implementation", "review-pr-comments", "address-reviews", "plan", "deps"] {
        check(&tree.root, group, 0, "IN_WORKTREE").stdout_has(&format!("branch={BRANCH}"));
        check(&world.repo, group, 2, "IN_MAIN_CHECKOUT").stdout_has("hint:");
        check(&world.home, group, 1, "NOT_IN_GIT_REPO");
    }
    for args in ["fetch 42", "resolve T1", "done", "docs --updated"] {
        world.wade(&format!("review-pr-comments-session {args}")).exits(1);
    }
    world.set_env("WADE_PLAN_DIR", world.ctl.to_str().unwrap());
    check(&world.home, "plan", 0, "PLAN_DIR_ONLY").stdout_has("plandir=");
    world.set_env("WADE_PLAN_DIR", world.ctl.join("calls").to_str().unwrap());
    check(&world.home, "plan", 8, "PLAN_DIR_BLOCKED").stdout_has("reason=plan_output_write");
    tree.sh("rm -r .wade && touch .wade");
    check(&tree.root, "deps", 7, "KNOWLEDGE_STAGING_BLOCKED");
    world.set_env("GH_TOKEN", "expired");
    check(&tree.root, "implementation", 5, "GITHUB_AUTH_BLOCKED");
    // A server of the test's own that never answers.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    world.set_env("GITHUB_API_URL", &format!("http://{}", silent.local_addr().unwrap()));
    check(&tree.root, "implementation", 6, "GITHUB_API_BLOCKED");
}

#[test]
fn a_confined_reviewer_is_told_that_git_is_blocked() {
    let world = world("");
    let tree = Tree::with_work(&world);
    let check = r#"wade implementation-session check > "$CTL/status"; echo $? >> "$CTL/status""#;
    world.script("review", &[&format!("{check}; {}", crate::support::APPROVE)]);
    tree.wade("review implementation --mode headless").exits(0);
    holds(&world.signalled("status"), &["WORKTREE_GIT_BLOCKED", "blocked=", "\n3"]);
}

#[test]
fn the_docs_decision_is_one_of_two_and_names_its_commit() {
    let world = world("");
    let tree = Tree::enter(&world, "42");
    for args in ["docs", "docs --updated --not-needed why", "docs --not-needed ''"] {
        tree.session(args).exits(2);
    }
    let commit = tree.sh("git rev-parse HEAD");
    let line = format!("documentation=not-needed session=implementation commit={commit}\n");
    assert_eq!(tree.session("docs --not-needed internal").exits(0).out, line);
}

#[test]
fn a_confined_agent_finishes_without_a_token_and_its_reviewer_is_independent() {
    let (world, github) = on_github("");
    let script = format!(
        "echo \"token=$GH_TOKEN.\"
         echo Later. | wade task create -t 'fix: later' --body-file -
         {FINISH}"
    );
    world.script("implement", &[&script]);
    world.wade("42 --sandbox").exits(0).stdout_has("token=.").stdout_has("SESSION COMPLETE");
    holds(&world.prompt("42.implement.0"), &["packed-refs.lock"]);
    holds(&field(&github, PULL, "body"), &["Closes #42", "independent `scripted` reviewer"]);
    assert_eq!(field(&github, 46, "body"), "Later.\n");
}

#[test]
fn a_confined_agent_syncs_with_edits_and_adds_knowledge() {
    let world = world("[knowledge]\nenabled = true");
    let script = r#"echo > "$CTL/started"; await moved; echo mine >> docs/guide.txt
        wade implementation-session sync && echo A fact. | wade knowledge add -s implementation"#;
    world.script("implement", &[script]);
    let session = world.start("42 --sandbox");
    world.signalled("started");
    world.teammate("main", "echo theirs > new.txt");
    world.write("../ctl/moved", "");
    Outcome::from(session).exits(0).stdout_has("back in place");
    let files = Tree::enter(&world, "42").sh("cat new.txt docs/guide.txt KNOWLEDGE.md");
    holds(&files, &["theirs", "mine", "A fact."]);
}

#[test]
fn the_relay_lends_a_confined_agent_nothing_more() {
    let world = world("");
    let outside = world.repo.join("escaped");
    world.configure(&format!("touch '{}'", outside.display()), "[ai.implement]\nsandbox = false");
    world.publish();
    let script = r#"work; echo Done. > PR-SUMMARY.md; wade implementation-session docs --updated
        for args in 'run check' 'implementation-session done --skip-review' 'run check --no-sandbox' \
            'knowledge enable' 43 plan 'implement-batch 43' 'task deps 42 43' 'run implement 43'; do
            wade $args; printf '%s ' $? >> "$CTL/codes"
        done"#;
    world.script("implement", &[script]);
    world.wade("42 --sandbox").exits(0);
    assert_eq!(world.read(world.ctl.join("codes")), "1 1 2 1 2 2 2 2 2 ");
    assert!(!outside.exists() && !world.read("wade.toml").contains("knowledge"));
}

#[test]
fn a_session_keeps_others_off_its_task() {
    let world = world("");
    world.script("implement", &[r#"echo > "$CTL/started"; await end"#]);
    let session = world.start("42");
    world.signalled("started");
    for args in ["42", "run implement 42", "worktree remove 42 --force"] {
        world.wade(args).exits(1);
    }
    world.wade("status 42").exits(0).stdout_has("attended");
    world.write("../ctl/end", "");
    Outcome::from(session).exits(0);
    assert_eq!(world.calls(), "42.implement");
}

#[test]
fn an_unattended_agent_leaves_the_tail_to_its_run() {
    let world = world("");
    world.script("implement", &[&format!("wade implementation-session sync && {FINISH}")]);
    world.implement("42").exits(0);
    assert_eq!((world.calls().as_str(), world.checks_run()), ("42.implement 42.review", 1));
}
