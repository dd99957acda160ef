//! `sync` and `catchup`: their events and exit codes, and that no edit is lost.

use super::*;

/// Each event's name, or its reason, joined by spaces.
fn events(run: &Outcome) -> String {
    let name = |line: &str| {
        let event: Value = serde_json::from_str(line).unwrap();
        event.get("reason").unwrap_or(&event["event"]).as_str().unwrap().to_owned()
    };
    run.out.lines().map(name).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_state_of_the_worktree_has_its_events_and_its_code() {
    const EDIT: &str = "echo mine >> docs/guide.txt";
    const CLASH: &str = "echo mine >> src/app.txt && git commit -qam 'feat: mine'";
    let world = world("");
    let tree = Tree::enter(&world, "42");
    tree.sh("git tag start");
    assert_eq!(events(&tree.session("sync --json").exits(0)), "preflight_ok up_to_date done");
    world.teammate("main", "echo theirs >> src/app.txt; echo theirs > new.txt");
    let both = &format!("{CLASH}; {EDIT}");
    for (state, args, code, expected, status) in [
        ("", "sync --dry-run", 0, "preflight_ok dry_run", ""),
        ("", "catchup", 0, "preflight_ok merged done", ""),
        ("", "sync --main-branch nowhere", 4, "no_main_branch", ""),
        ("", "sync --main-branch feat/42-feat-add-login", 4, "on_main_branch", ""),
        (EDIT, "sync --no-stash", 4, "dirty_worktree", "M docs/guide.txt"),
        (
            EDIT,
            "sync",
            0,
            "preflight_ok autostashed merged done stash_restored",
            "M docs/guide.txt",
        ),
        ("echo mine > new.txt", "sync", 1, "preflight_ok untracked_conflict", "?? new.txt"),
        (CLASH, "catchup", 2, "preflight_ok conflict", ""),
        (CLASH, "sync", 2, "preflight_ok conflict conflict_diff", "A  new.txt\nUU src/app.txt"),
        (both, "sync", 2, "preflight_ok autostashed conflict stash_restored", "M docs/guide.txt"),
        (
            "git add -f PLAN.md && git commit -qm 'docs: plan'",
            "sync --dry-run",
            0,
            "tracked_session_files_warning preflight_ok dry_run",
            "",
        ),
        ("git checkout -q --detach", "sync", 4, "detached_head", ""),
    ] {
        tree.sh(&format!("git reset -q --hard start; rm -f new.txt; {state}"));
        let run = tree.session(&format!("{args} --json")).exits(code);
        assert_eq!(events(&run), expected, "{state}; {args}");
        assert_eq!(tree.sh("git status --short; git stash list"), status, "{state}; {args}");
    }
    assert_eq!(
        events(&world.wade("implementation-session sync --json").exits(4)),
        "in_main_checkout"
    );
}

#[test]
fn edits_that_do_not_fit_stay_on_the_stash_beside_other_people_s() {
    let world = world("");
    let tree = Tree::enter(&world, "42");
    world.sh("echo other >> docs/guide.txt && git stash -q");
    world.teammate("main", "echo theirs >> src/app.txt");
    tree.sh("echo mine >> src/app.txt");
    assert!(events(&tree.session("sync --json").exits(1)).ends_with("stash_left_behind"));
    holds(&tree.sh("git stash list -p"), &["wade-autostash/implementation/", "+mine", "+other"]);
}

#[test]
fn a_stash_that_fails_changes_nothing() {
    let world = world("");
    let tree = Tree::enter(&world, "42");
    world.teammate("main", "echo theirs > new.txt");
    tree.sh("echo mine >> src/app.txt");
    world.sh("mkdir -p .git/refs/stash.lock");
    assert_eq!(events(&tree.session("sync --json").exits(1)), "preflight_ok stash_failed");
    assert_eq!(tree.sh("git status --short; tail -n 1 src/app.txt"), "M src/app.txt\nmine");
}

#[test]
fn what_others_pushed_and_a_named_base_are_merged() {
    let (world, _github) = on_github("");
    let tree = Tree::enter(&world, "42");
    world.sh("git push -q origin main:develop");
    world.teammate("develop", "echo x > develop.txt");
    world.teammate(BRANCH, "echo x > theirs.txt");
    tree.wade("review-pr-comments-session sync").exits(0).stdout_has("Merged 1 commit");
    tree.session("sync --main-branch develop").exits(0);
    tree.sh("test -e theirs.txt && test -e develop.txt");
}

#[test]
fn a_fetch_that_fails_is_not_up_to_date() {
    let world = world("");
    let tree = Tree::with_work(&world);
    world.sh("mv ../origin.git ../away.git");
    assert!(!tree.session("sync").exits(1).out.contains("up to date"));
    tree.session("done --skip-review").exits(1);
}
