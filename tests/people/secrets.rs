//! What is published holds no secret, and nothing that was refused.

use super::*;
use crate::github::fake::{Github, TOKEN, text};
use crate::support::{APPROVE, reject};

const SCANNER: &str = "! git grep 'DUMMY[_]KEY'";
const VALUE: &str = "dummy-0123456789abcdef";
const COPIED: &str = "[hooks]\ncopy_to_worktree = ['.env']";

/// Made here, so that this file holds no token.
fn token() -> String {
    let mut rng = fastrand::Rng::with_seed(3);
    format!("ghp_{}", String::from_iter(std::iter::repeat_with(|| rng.alphanumeric()).take(36)))
}

/// Whether any object of the remote has `words`, under whichever ref.
fn remote_holds(world: &World, words: &str) -> bool {
    world.sh_in(&world.origin, "git cat-file --batch-all-objects --batch").contains(words)
}

fn with_env_file(check: &str, extra: &str) -> World {
    let world = World::new();
    world.write(".gitignore", ".env\n");
    world.write(".env", format!("PORT=1\nAPI_KEY={VALUE}\n"));
    world.configure(check, &format!("{COPIED}\n{extra}"));
    world.publish();
    world
}

#[test]
fn what_a_check_or_the_reviewer_refused_is_not_in_the_history() {
    for check in [SCANNER, "true"] {
        let world = World::new();
        world.configure(check, "");
        if check != SCANNER {
            world.script("review", &[&reject("A key."), APPROVE]);
        }
        world.script("implement", &["work; echo DUMMY_KEY > creds.txt"]);
        world.script("fix", &["echo none > creds.txt"]);
        finish(&world);
        assert!(!remote_holds(&world, "DUMMY_KEY"));
        let calls = world.calls();
        finish(&world);
        assert_eq!(world.calls(), calls);
    }
}

#[test]
fn a_fold_keeps_the_base_and_a_person_s_unrelated_commit() {
    let world = World::new();
    world.configure(SCANNER, "[run]\nfix_rounds = 0");
    world.script("implement", &["work; echo DUMMY_KEY > creds.txt"]);
    let worktree = world.implement("42").exits(1).task("42", "worktree");
    world.sh_in(worktree, "touch mine; git add mine; git commit -qm 'docs: mine'; git rm -q creds.txt; git commit -qm 'fix: no key'");
    world.teammate("main", "touch other.txt");
    finish(&world);
    assert_eq!(subjects(&world, BRANCH), "feat: work, docs: mine");
    assert_eq!(world.pushed_files(BRANCH), "mine task-42.txt");
    assert!(!remote_holds(&world, "DUMMY_KEY"));
}

#[test]
fn a_fix_that_takes_nothing_out_leaves_the_commits_alone() {
    let world = World::new();
    world.script("review", &[&reject("More."), APPROVE]);
    finish(&world);
    assert_eq!(subjects(&world, BRANCH), "feat: work, feat: work");
}

#[test]
fn refused_work_travels_encrypted_and_is_folded_once() {
    let world = World::new();
    world.configure(SCANNER, "[run]\nfix_rounds = 0\n[cache]\nremote = 'origin'");
    world.script("implement", &["work; echo DUMMY_KEY > creds.txt"]);
    world.implement("42").exits(1);
    assert!(!remote_holds(&world, "DUMMY_KEY"));
    world.configure(SCANNER, "[cache]\nremote = 'origin'");
    world.script("fix", &["rm creds.txt"]);
    world.wade_in(second_clone(&world), "run implement 42").exits(0);
    assert!(!remote_holds(&world, "DUMMY_KEY") && implementers(&world) == 1);
    // The first clone still has the commit that was folded away.
    finish(&world);
    assert!(!remote_holds(&world, "DUMMY_KEY"));
    assert_eq!(world.calls().matches(".fix").count(), 1);
}

#[test]
fn a_token_or_a_known_value_goes_to_a_fixer_unless_its_path_is_allowed() {
    let world = with_env_file("true", "[secrets]\nallow = ['fixtures/**']");
    let token = token();
    world.script("implement", &[&format!("work; echo {token} > a.py; grep KEY .env > b.py; mkdir fixtures; echo {token}x > fixtures/t")]);
    world.script("fix", &["rm a.py b.py"]);
    finish(&world);
    let prompt = world.prompt("42.fix.0");
    assert!(
        prompt.contains("`a.py` has a GitHub token")
            && prompt.contains("`b.py` has a value from `.env`")
    );
    assert!(!remote_holds(&world, &format!("{token}\n")) && !remote_holds(&world, VALUE));
    assert_eq!(
        [world.calls(), world.pushed_files(BRANCH)],
        ["42.implement 42.fix 42.review", "fixtures/t task-42.txt"]
    );
}

#[test]
fn a_value_that_the_project_has_already_is_no_secret() {
    let world = with_env_file("true", "");
    world.sh("cp .env .env.example");
    world.publish();
    world.script("implement", &["grep KEY .env > docs/keys.txt"]);
    finish(&world);
    assert_eq!(world.calls(), "42.implement 42.review");
}

#[test]
fn a_token_in_the_history_alone_is_folded_away_or_left_to_its_person() {
    let (world, token) = (World::new(), token());
    let script = format!(
        "echo {token} > t; git add t; git commit -qm 'feat: t'; git rm -q t; git commit -qm 'feat: with {token}'"
    );
    world.script("implement", &[&format!("{script}; work")]);
    let worktree = finish(&world);
    world.sh_in(
        worktree,
        &format!(
            "{}; touch more; git add more; git commit -qm 'feat: more'",
            script.replace("feat:", "fix:")
        ),
    );
    world.implement("42").exits(1).stderr_has("wade does not rewrite a person's commits");
    assert!(!remote_holds(&world, &token));
}

#[test]
fn a_backup_of_a_copied_file_is_not_committed() {
    let world = with_env_file("true", "");
    world.script(
        "implement",
        &["work; sed -i.bak s/PORT=1/PORT=2/ .env; echo PORT=1 > .env.example"],
    );
    world.implement("42").exits(0).stderr_has("`.env.bak` is a backup of `.env`");
    assert_eq!(world.pushed_files(BRANCH), ".env.example task-42.txt");
}

#[test]
fn known_values_are_masked_in_pull_requests_journals_and_logs() {
    let world = with_env_file("cat .env", "[cache]\nremote = 'origin'");
    let github = Github::serve(&world);
    for script in [
        format!("echo \"Tried {VALUE} and {TOKEN}\""),
        format!("echo \"Tried {VALUE}\" > PR-SUMMARY.md"),
    ] {
        world.script("implement", &[&format!("work; {script}")]);
        world.implement("42 --redo launch").exits(0);
        let body = github.with(|it| text(&it.item(45)["body"]).to_owned());
        assert!(body.contains("Tried ***") && !body.contains(TOKEN), "{body}");
    }
    assert!(!remote_holds(&world, VALUE) && !remote_holds(&world, TOKEN));
    assert_eq!(world.sh(&format!("grep -rl -e {VALUE} -e {TOKEN} .git/wade || true")), "");
}

#[test]
fn a_hook_s_refusal_stands_whatever_it_advises_unless_its_own_stash_failed() {
    for (hook, code) in [
        ("echo 'A key! Remove it or git stash it.'; exit 1", 1),
        ("git stash store $(git stash create) || exit 1", 0),
    ] {
        let world = World::with("[run]\nfix_rounds = 0");
        world.write(".git/hooks/pre-commit", format!("#!/bin/sh\n{hook}\n"));
        world.script("implement", &["echo DUMMY_KEY > creds.txt"]);
        world.implement("42").exits(code);
    }
}
