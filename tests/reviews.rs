//! What a verdict binds to, and what a reviewer is told.

use crate::support::{APPROVE, World, reject};

const NO_FIXES: &str = "[run]\nfix_rounds = 0";

#[test]
fn a_rejection_binds_to_the_patch_until_a_person_speaks() {
    let world = World::new();
    world.write("long.txt", String::from_iter((0..100).map(|line| format!("{line}\n"))));
    world.configure("true", NO_FIXES);
    world.publish();
    world.script("implement", &["sed 's/^50$/fifty/' long.txt > new; mv new long.txt"]);
    world.script("review", &[&reject("Wrong."), APPROVE]);
    world.implement("42").exits(1);
    world.teammate("main", "{ echo first; cat long.txt; } > new; mv new long.txt");
    world.set_env("WADE_EFFORT", "high");
    for command in [
        "implement 42",
        "review 42 --effort low",
        "review 42 --model other",
        "review 42 --redo review",
    ] {
        world.wade(&format!("run {command}")).exits(1).stderr_has("Wrong.");
    }
    assert_eq!(world.calls(), "42.implement 42.review");
    world.wade("task update 42 --comment 'It is meant so.'").exits(0);
    for _ in 0..2 {
        world.implement("42").exits(0);
    }
    assert_eq!(world.calls(), "42.implement 42.review 42.review");
    assert!(world.prompt("42.review.1").contains("It is meant so."));
}

#[test]
fn all_source_is_shown_and_the_rest_summarised() {
    let world = World::new();
    world.write(".gitattributes", "*.sql -diff\n");
    world.write("old.txt", "OBSOLETE\n");
    world.write("moved.txt", String::from_iter((0..50).map(|line| format!("STAYS {line}\n"))));
    world.publish();
    let agent = r#"printf 'a = "\0"; // NUL\n' > a.js; printf '\377\376W\0I\0D\0E\0' > b.ps1; printf 'B\0A\0R\0E\0' > c.cfg
        echo HIDDEN > d.sql; echo '*.js binary' >> .gitattributes; printf '\0\1\2\3PIXELS\4\377' > e.png
        echo '"LOCKED": "https://elsewhere.test/a.tgz"' > package-lock.json; rm old.txt; mv moved.txt there.txt; echo TAIL >> there.txt"#;
    world.script("implement", &[agent]);
    world.implement("42").exits(0);
    let prompt = world.prompt("42.review.0");
    for shown in
        ["NUL", "WIDE", "BARE", "HIDDEN", "+TAIL", "e.png", "old.txt", "https://elsewhere.test"]
    {
        assert!(prompt.contains(shown), "{shown} is not in {prompt}");
    }
    for spared in ["PIXELS", "LOCKED", "OBSOLETE", "STAYS 7", "\0"] {
        assert!(!prompt.contains(spared), "{spared} is in {prompt}");
    }
}

#[test]
fn the_reviewer_gets_the_base_s_rules_and_only_the_rounds_since_the_last_approval() {
    let world = World::new();
    world.write("AGENTS.md", "Root rule.\n");
    world.write("docs/AGENTS.md", "Docs rule.\n");
    world.publish();
    world.script("review", &[&reject("No lock."), APPROVE]);
    world.script("fix", &[r#"work; echo '{"summary": "The caller locks."}'"#]);
    let worktree = world.implement("42").exits(0).task("42", "worktree");
    let second = world.prompt("42.review.1");
    assert!(second.contains("Root rule.") && !second.contains("Docs rule."));
    assert!(second.contains("No lock.") && second.contains("The caller locks."));
    world.sh_in(worktree, "echo more >> docs/guide.txt; git commit -qam 'docs: more'");
    world.implement("42").exits(0);
    let third = world.prompt("42.review.2");
    assert!(third.contains("Docs rule.") && !third.contains("No lock."));
}

#[test]
fn further_reviewers_are_each_cached_and_part_of_the_policy() {
    let config = "[reviews.security]\nprompt = 'Look for injection.'\n[reviews.docs]\nprompt = 'Docs.'\ninputs = ['docs']";
    let world = World::with(config);
    let script = format!(
        r#"if [ "$WADE_REVIEW" = security ] && [ ! -e quoted ]; then {}; else {APPROVE}; fi"#,
        reject("Quote it.")
    );
    world.script("review", &[&script]);
    world.script("fix", &["touch quoted"]);
    let worktree = world.implement("42").exits(0).task("42", "worktree");
    assert!(world.prompt("42.fix.0").contains("Quote it."));
    world.configure("true", &config.replace("injection", "leaks"));
    world.sh_in(&worktree, "! git push -q origin HEAD:other");
    world.implement("42").exits(0);
    assert_eq!(world.calls().matches("review").count(), 2 + 2 + 1);
    world.configure("true", "[reviews.empty]");
    world.implement("42").exits(2).stderr_has("has no `prompt`");
}

#[test]
fn tests_are_tried_on_the_other_side_s_code_only_for_a_review() {
    let world = World::new();
    world.write("tests/old.sh", "grep -q two src/app.txt\n");
    world.configure("for test in tests/*.sh; do sh $test; done", "tests = ['tests']");
    world.publish();
    world.script(
        "42.implement",
        &["echo four >> src/app.txt; echo 'grep -q four src/app.txt' > tests/new.sh"],
    );
    world.script("43.implement", &["echo four >> src/app.txt; echo true > tests/new.sh"]);
    world.script(
        "44.implement",
        &["echo other > src/app.txt; echo 'grep -q other src/app.txt' > tests/old.sh"],
    );
    world.implement("42 43 44").exits(0);
    let says = |phrase| {
        ["42", "43", "44"].map(|id| world.prompt(&format!("{id}.review.0")).contains(phrase))
    };
    assert_eq!(
        (says("pass without"), says("fail with")),
        ([false, true, false], [false, false, true])
    );
    let runs = world.checks_run();
    world.implement("42 43 44 --redo review").exits(0);
    assert_eq!((world.checks_run(), runs), (runs, 3 + 4));
}
