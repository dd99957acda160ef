//! `status`, `logs`, `explain`, `graph` and dry runs.

use std::io::{BufRead, BufReader};

use crate::support::{Outcome, World};

#[test]
fn a_dry_run_says_why_and_changes_nothing() {
    let world = World::new();
    let run = world.implement("42 --dry-run").exits(0);
    assert_eq!(
        [run.task("42", "status"), run.statuses("launch"), run.statuses("push")],
        ["planned"; 3]
    );
    assert_eq!(
        world.sh("git status --porcelain; git branch --format='%(refname:short)'; ls .git/wade/v1"),
        "main\nlock"
    );

    world.implement("42").exits(0);
    world
        .wade("run implement 42 --dry-run")
        .exits(0)
        .stdout_has("Would start no agent and no check.");
    world.configure("true; true", "");
    world
        .wade("run implement 42 --dry-run")
        .exits(0)
        .stdout_has("`run` changed")
        .stdout_has("Would start 1 check.");
    assert_eq!(world.checks_run(), 1);
}

#[test]
fn the_graph_has_four_formats() {
    let world = World::new();
    world.configure("true", "[checks.'a\"]b']\nrun = 'true'");
    world.wade("graph implement 42 43").exits(0).stdout_has("43/launch");
    world
        .wade("graph implement 42 --format mermaid")
        .exits(0)
        .stdout_has("42/check:a#34;#93;b<br>planned")
        .stdout_has("n0 --> n2");
    world
        .wade("graph implement 42 --format dot")
        .exits(0)
        .stdout_has(r#"42/check:a\"]b"#)
        .stdout_has("n1 -> n2;");
    let graph = world.wade("graph check --format json").exits(0).json();
    assert_eq!(graph["nodes"][0]["id"], "check:test");
}

#[test]
fn explain_names_fields_and_files_but_no_value() {
    let world = World::new();
    world.configure("true", "env = ['FLAVOUR']");
    world.implement("42").exits(0);
    world.set_env("FLAVOUR", "s3cret");
    world.implement("42").exits(0);
    let explained = world
        .wade("explain 42")
        .exits(0)
        .stdout_has("env:FLAVOUR: added")
        .stdout_has("42/launch was reused");
    assert!(!explained.out.contains("s3cret"));
    world.teammate("main", "echo more >> docs/guide.txt");
    world.implement("42").exits(0);
    world
        .wade("explain 42 test")
        .exits(0)
        .stdout_has("42/check:test ran because `docs/guide.txt` changed");
    world.wade("explain 42 lanuch").exits(2).stderr_has("did you mean `launch`?");
    world.wade("explain 43").exits(2);
}

#[test]
fn status_follows_a_task() {
    let world = World::new();
    let status = |id: &str| world.wade(&format!("status {id} --json")).exits(0).task(id, "status");
    assert_eq!(status("42"), "new");
    world.script("implement", &["exit 1", r#"work; echo '{"cost_usd": 1.5}'"#]);
    world.implement("42").exits(1);
    world.wade("status").exits(0).stdout_has("failed").stdout_has("next: wade run implement 42");
    let worktree = world.implement("42").exits(0).task("42", "worktree");
    world.wade("status").exits(0).stdout_has("done").stdout_has("$1.50+?");
    world.sh_in(worktree, "git commit -q --allow-empty -m 'feat: more'");
    assert_eq!(status("42"), "changed");
    world.wade("status 99").exits(2);
}

#[test]
fn logs_can_be_followed_and_picked() {
    let world = World::new();
    world.configure("echo checking", "");
    world.script("implement", &[r#"echo first; echo up > "$CTL/up"; await go; echo second; work"#]);
    let mut run = world.start("run implement 42");
    world.signalled("up");
    let mut follow = world.start("logs 42 --follow");
    let mut lines = BufReader::new(follow.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line == "first"));
    world.write(world.ctl.join("go"), "");
    let rest: Vec<_> = lines.collect();
    assert!(rest.contains(&"second".into()) && rest.contains(&"checking".into()), "{rest:?}");
    assert!(run.wait().unwrap().success());
    Outcome::from(follow).exits(0);
    assert!(!world.wade("logs 42 check").exits(0).stdout_has("checking").out.contains("first"));
    world.wade("logs 42 nonesuch").exits(2);
}
