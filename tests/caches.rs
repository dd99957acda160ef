//! Ways in which a cache could pass what was never checked or reviewed.

use rustix::process::{Pid, Signal, kill_process};

use crate::checks::reruns;
use crate::support::{APPROVE, HANG, Outcome, World};

#[test]
fn changes_that_git_could_hide_count() {
    let submodule = "git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add \"$PWD/../lib\" lib";
    let same_tick = "touch -r src/app.txt ../then; printf 'ONE\\ntwo\\nthree\\n' > src/app.txt; touch -r ../then src/app.txt .git/index";
    let mut hidden = Vec::new();
    for (before, change) in [
        (submodule, "git -C lib commit -qm next --allow-empty"),
        (submodule, "echo more >> lib/src/app.txt"),
        (
            &format!("{submodule}; git config submodule.lib.ignore all"),
            "git -C lib commit -qm next --allow-empty",
        ),
        ("git config core.trustCtime false", same_tick),
        ("git config core.autocrlf true", "printf 'one\\r\\ntwo\\r\\nfour\\r\\n' > src/app.txt"),
        ("true", "echo '*.txt text eol=crlf' > .gitattributes"),
        ("git config status.showUntrackedFiles no", "touch src/new"),
        ("git update-index --assume-unchanged src/app.txt", "echo more >> src/app.txt"),
        ("git update-index --split-index --skip-worktree src/app.txt", "echo more >> src/app.txt"),
    ] {
        let world = World::new();
        world.sh(&format!("{before}; git commit -qam before --allow-empty"));
        assert!(reruns(&world) && !reruns(&world), "{before}");
        world.sh(change);
        hidden.extend((!reruns(&world)).then(|| format!("{before}; {change}")));
    }
    assert_eq!(hidden, [""; 0]);
}

#[test]
fn a_file_that_changes_during_a_check_is_not_covered_by_it() {
    for path in ["src/app.txt", "untracked"] {
        let world = World::new();
        world.configure(r#"echo up > "$CTL/up"; until test -e "$CTL/go"; do sleep 0.01; done"#, "");
        world.write(path, "before");
        let mut run = world.start("run check");
        world.signalled("up");
        world.write(path, "during");
        world.write("../ctl/go", "");
        run.wait().unwrap();
        assert!(reruns(&world), "{path}");
        world.write(path, "before");
        assert!(reruns(&world), "{path}");
    }
}

#[test]
fn an_interrupted_check_has_not_passed_whatever_it_exits_with() {
    for signal in [Signal::INT, Signal::KILL] {
        let world = World::new();
        world
            .configure(&format!("trap 'exit 0' TERM; test -e \"$CTL/child\" || {{ {HANG}; }}"), "");
        let run = world.start("run check");
        world.signalled("child");
        kill_process(Pid::from_child(&run), signal).unwrap();
        assert_ne!(Outcome::from(run).code, Some(0));
        assert!(reruns(&world));
    }
}

#[test]
fn a_damaged_or_missing_blob_is_a_miss() {
    let world = World::new();
    world.configure("echo output", "");
    world.implement("42").exits(0);
    for damage in ["echo junk >", "rm"] {
        world.sh(&format!("for blob in .git/wade/v1/blobs/*/*; do {damage} $blob; done"));
        world.sh("rm -rf .git/wade/v1/tasks/42/logs");
        world.wade("cache verify").exits(1).stdout_has("blob");
        assert!(!world.wade("logs 42 check:test").out.contains("junk"));
        assert_eq!(world.implement("42").exits(0).statuses("check"), "ran");
        world.wade("cache verify").exits(0);
    }
    assert_eq!(world.calls(), "42.implement 42.review");
}

#[test]
fn a_commit_made_during_a_review_is_not_covered_by_it() {
    let (world, branch) = (World::new(), "feat/42-feat-add-login");
    world.script("review", &[&format!(r#"pwd > "$CTL/up"; await go; {APPROVE}"#)]);
    let mut run = world.start("run implement 42");
    world.signalled("up");
    world.sh(
        "cd ../.worktrees/repo/feat-42-*; touch late; git add late; git commit -qm 'feat: late'",
    );
    world.write("../ctl/go", "");
    run.wait().unwrap();
    assert_eq!(world.sh_in(&world.origin, "git log --all --format=%s -- late"), "");
    world.implement("42").exits(0);
    assert_eq!(world.calls(), "42.implement 42.review 42.review");
    assert_eq!(world.pushed_files(branch), "late task-42.txt");
}

#[test]
fn options_for_java_reach_a_confined_check_only_as_part_of_its_key() {
    let world = World::new();
    world.set_env("MAVEN_OPTS", "-DskipTests");
    world.set_env("JAVA_TOOL_OPTIONS", "-DskipTests");
    for (declared, count) in [("", "0"), ("env = ['MAVEN_OPTS', 'JAVA_TOOL_OPTIONS']", "2")] {
        world.configure(r#"env | grep -c '=-DskipTest[s]' > "$CTL/count" || true"#, declared);
        world.wade("run check --sandbox").exits(0);
        assert_eq!(world.read(world.ctl.join("count")).trim(), count);
    }
}
