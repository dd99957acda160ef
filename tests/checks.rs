//! `wade run check`: what is in a check's key, and what counts as a pass.

use crate::support::World;

/// Runs the checks, and says whether the counted one really ran.
pub fn reruns(world: &World) -> bool {
    let before = world.checks_run();
    world.wade("run check").exits(0);
    world.checks_run() > before
}

#[test]
fn every_kind_of_change_to_an_input_counts_and_nothing_else() {
    let world = World::new();
    world.configure("true", "inputs = ['src']");
    assert!(reruns(&world));
    for change in [
        "echo x >> docs/guide.txt",
        "touch src/app.txt",
        "git commit -qam words",
        "echo '*.o' > .gitignore; touch src/a.o",
    ] {
        world.sh(change);
        assert!(!reruns(&world), "{change}");
    }
    for change in [
        "printf 'one\\ntwo\\nthre3\\n' > src/app.txt",
        "chmod +x src/app.txt",
        "git mv src/app.txt src/main.txt",
        "ln -s a src/link",
        "ln -sf b src/link",
        "touch 'src/a b\"é'",
        "rm src/main.txt",
    ] {
        world.sh(change);
        assert!(reruns(&world), "{change}");
        world.sh("git add -A && git commit -qm next");
        assert!(!reruns(&world), "committing after {change}");
    }
}

#[test]
fn the_index_is_left_alone() {
    let world = World::new();
    world.sh(
        "echo staged > docs/guide.txt && git add docs && echo loose > docs/guide.txt && touch new",
    );
    let index = std::fs::read(world.repo.join(".git/index")).unwrap();
    assert!(reruns(&world));
    assert_eq!(std::fs::read(world.repo.join(".git/index")).unwrap(), index);
}

#[test]
fn an_edit_counts_beside_a_split_index() {
    let world = World::new();
    world.sh("git config core.splitIndex true; git update-index --split-index; touch a b c d e");
    assert!(reruns(&world) && !reruns(&world));
    world.sh("echo more >> src/app.txt");
    assert!(reruns(&world));
    world.sh("git add -A && git commit -qm next");
    assert!(!reruns(&world));
}

#[test]
fn a_check_sees_only_what_it_declares() {
    let world = World::new();
    world.configure(
        r#"test -z "$OTHER$GH_TOKEN" && test -n "$DB_URL""#,
        "env = ['MODE']\npass_env = ['DB_*', 'GH_*']",
    );
    for name in ["OTHER", "GH_TOKEN", "DB_URL"] {
        world.set_env(name, "a");
    }
    assert!(reruns(&world));
    world.set_env("DB_URL", "b");
    assert!(!reruns(&world));
    world.set_env("MODE", "");
    assert!(reruns(&world), "empty is not unset");
    world.configure("echo 'OTHER is not set'; false", "");
    world.wade("run check").exits(1).stderr_has("cannot see `OTHER`");
}

#[test]
fn the_fingerprint_and_copied_files_are_inputs() {
    let world = World::new();
    world.configure("true", "fingerprint = 'cat ../version'\n[hooks]\ncopy_to_worktree = ['.env']");
    world.wade("run check").exits(1).stderr_has("the fingerprint of check `test`");
    for change in
        ["echo 1 > ../version", "echo 2 > ../version", "echo A=1 > .env", "echo A=2 > .env"]
    {
        world.sh(change);
        assert!(reruns(&world) && !reruns(&world), "{change}");
    }
}

#[test]
fn what_a_check_creates_is_not_keyed_until_someone_edits_it() {
    let world = World::new();
    world.configure("test -e report.xml || date > report.xml", "");
    assert!(reruns(&world) && !reruns(&world));
    world.write("report.xml", "mine now");
    assert!(reruns(&world));
}

#[test]
fn a_check_that_fails_times_out_or_edits_has_not_passed() {
    let world = World::new();
    for (check, says) in [
        ("false", "exited with status 1"),
        ("sleep 600", "timed out"),
        ("echo x >> src/app.txt", "changed tracked files"),
    ] {
        world.configure(check, "timeout = 2");
        world.wade("run check").exits(1).stderr_has(says);
        assert_eq!(world.wade("run check --dry-run --json").statuses("check"), "planned");
    }
}

#[test]
fn a_failure_under_redo_withdraws_the_old_pass() {
    let world = World::new();
    world.configure(r#"test ! -e "$CTL/broken""#, "");
    assert!(reruns(&world));
    world.write(world.ctl.join("broken"), "");
    world.wade("run check --redo check").exits(1);
    world.wade("run check").exits(1);
}

#[test]
fn names_bring_what_they_need() {
    let world = World::new();
    world.configure(
        "true",
        "needs = ['lint']\n[checks.lint]\nrun = 'false'\n[checks.other]\nrun = 'true'",
    );
    let run = world.wade("run check test --json").exits(1);
    assert_eq!((run.json()["nodes"].as_array().unwrap().len(), world.checks_run()), (2, 0));
    assert_eq!(world.wade("run check --json").exits(1).statuses("check"), "failed ran");
    world.wade("run check lnit").exits(2).stderr_has("did you mean `lint`?");
    world.write("wade.toml", "");
    world.wade("run check").exits(2).stderr_has("no checks are configured");
}

#[test]
fn a_damaged_or_foreign_receipt_is_a_miss() {
    let world = World::new();
    world.configure("echo output", "");
    assert!(reruns(&world));
    world.wade("cache verify").exits(0).stdout_has("1 receipt, 1 blob");
    world.sh("for file in .git/wade/v1/receipts/*/*; do echo junk >> $file; done");
    world.wade("cache verify").exits(1).stdout_has("damaged");
    assert!(reruns(&world));

    let key = world.wade("cache key").exits(0).out;
    world.set_env("WADE_SIGNING_KEY", &format!("ed25519-secret:{}", "07".repeat(32)));
    assert_eq!(world.wade("run check --dry-run --json").statuses("check"), "planned");
    assert_ne!(world.wade("cache key").exits(0).out, key);
    world.wade("cache gc --keep-days 0").exits(0).stdout_has("Deleted");
    world.wade("cache verify").exits(0).stdout_has("0 receipts, 0 blobs");
}
