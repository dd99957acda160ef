//! `ship --watch`.

use serde_json::json;

use super::{PULL, calls, interrupt, plain_world, ship, states, world};
use crate::github::fake::{Ci, Github, nodes};
use crate::server::{Fault, Server};
use crate::support::{HANG, Outcome, is_alive, wait_until};

fn label(github: &Server<Github>, number: u64, name: &str) {
    github.with(|it| it.item(number)["labels"] = nodes([json!({"id": name, "name": name})]));
}

/// Waits until this many polls in a row have asked nothing else.
fn await_idle(github: &Server<Github>, polls: usize) {
    let mut quiet = 0;
    wait_until("the watch is idle", || {
        for request in github.requests() {
            let is_poll = request.contains("updatedAt }") && !request.contains("body");
            quiet = if is_poll { quiet + 1 } else { 0 };
        }
        quiet >= polls
    });
}

#[test]
fn tasks_come_and_go_while_another_is_at_work() {
    let (world, github) = world(1, "");
    world.script("42.implement", &[HANG]);
    label(&github, 42, "tonight");
    let watch = world.start("run ship --label tonight --watch --json");
    let child = world.signalled("child");
    label(&github, 43, "tonight");
    wait_until("43 has a pull request", || states(&github) == "OPEN");
    github.with(|it| it.add_review(PULL, "alice", "APPROVED", ""));
    wait_until("43 has landed", || states(&github) == "MERGED");
    wait_until("it is tidied up", || world.sh("wade status 43 --offline").contains("merged"));

    github.with(|it| it.item(42)["state"] = json!("CLOSED"));
    wait_until("the agent of 42 is stopped", || !is_alive(&child));
    await_idle(&github, 2);
    let run = interrupt(watch).exits(130);
    assert_eq!(run.task("43", "status"), "done");
    assert_eq!(world.calls(), "42.implement 43.implement 43.review");
}

#[test]
fn an_idle_poll_asks_once_writes_nothing_and_starts_only_a_fetch() {
    let (world, github) = world(1, "");
    let git = which::which("git").unwrap();
    std::fs::remove_file(world.bin.join("git")).unwrap();
    let (log, git) = (world.ctl.join("git"), git.display());
    world.write(
        world.bin.join("git"),
        format!("#!/bin/sh\necho \"$*\" >> '{}'\nexec {git} \"$@\"\n", log.display()),
    );
    github.with(|it| it.ci = Ci::Running);
    let watch = world.start("run ship --label feature-plan --watch");
    wait_until("all have pull requests", || states(&github) == "OPEN OPEN OPEN");
    await_idle(&github, 3);
    world.write(&log, "");
    await_idle(&github, 2);
    let started = world.read(&log);
    assert!(
        started.lines().all(|line| line.contains(" fetch "))
            && (1..=3).contains(&started.lines().count()),
        "{started}"
    );

    // Only a task that the new base conflicts with is looked at.
    world.script("resolve", &["echo both > task-43.txt"]);
    world.teammate("main", "echo theirs > task-43.txt");
    wait_until("the conflict is resolved", || calls(&world, "43.review") == 2);
    await_idle(&github, 2);
    interrupt(watch).exits(130);
    assert_eq!(world.checks_run(), 4);
}

#[test]
fn a_watch_outlasts_a_forge_and_a_remote_that_are_down() {
    let (world, github) = world(0, "");
    (0..8).for_each(|_| github.fault("query", Fault::Fail));
    github.with(|it| it.ci = Ci::Running);
    let watch = world.start("run ship 42 --watch");
    wait_until("it has a pull request", || states(&github) == "OPEN");
    await_idle(&github, 1);
    (0..8).for_each(|_| github.fault("query", Fault::Fail));
    wait_until("the forge is back", || !github.has_faults_left());
    world.sh("git remote set-url origin ../nowhere");
    github.with(|it| it.ci = Ci::On);
    await_idle(&github, 2);
    world.sh("git remote set-url origin \"$(dirname \"$PWD\")/origin.git\"");
    Outcome::from(watch).exits(0).stderr_has("the watch keeps trying");
    assert_eq!(
        (world.calls().as_str(), github.with(|it| it.count_comments(PULL, ""))),
        ("42.implement 42.review", 0)
    );
}

#[test]
fn a_watch_waits_for_a_quota_s_reset_and_an_answer_continues_the_conversation() {
    let world = plain_world(0, "");
    let config = world.read("wade.toml").replace(
        "default_tool = 'scripted'",
        "default_tool = 'claude'\n[ai.review_implementation]\ntool = 'scripted'",
    );
    world.write("wade.toml", config);
    world.publish();
    world.write(world.bin.join("claude"), format!(r#"#!/bin/sh
[ "$1" = --version ] && exec echo '2.1.358 (Claude Code)'
log='{}/claude'
cat > /dev/null
echo "$(date +%s) $*" | tr -d '\n' >> "$log"; echo >> "$log"
result='"type": "result", "subtype": "success", "session_id": "s1"'
case $(wc -l < "$log" | tr -d ' ') in
1) echo '{{"type": "rate_limit_event", "rate_limit_info": {{"status": "rejected", "resetsAt": '$(($(date +%s) + 3))'}}}}'
   echo "{{$result, \"is_error\": true, \"api_error_status\": 429, \"result\": \"usage limit\"}}"; exit 1 ;;
2) echo "{{$result, \"structured_output\": {{\"question\": \"CSV or JSON?\"}}}}" ;;
*) echo csv > export.txt; echo "{{$result, \"structured_output\": {{\"summary\": \"Done.\"}}}}" ;;
esac
"#, world.ctl.display()));
    let watch = world.start("run ship 42 --watch");
    wait_until("it asks", || world.read("ISSUES.md").contains("CSV or JSON?"));
    world.wade("task update 42 --comment CSV").exits(0);
    Outcome::from(watch).exits(0).stderr_has("paused");
    let log = world.read("../ctl/claude");
    let calls: Vec<_> = log.lines().map(|line| line.split_once(' ').unwrap()).collect();
    let [(first, _), (second, _), (_, third)] = calls[..] else { panic!("{log}") };
    assert!(second.parse::<u64>().unwrap() >= first.parse::<u64>().unwrap() + 3, "{log}");
    assert!(third.contains("--resume") && third.contains("--json-schema"), "{log}");
}

#[test]
fn a_watch_stops_a_silent_agent() {
    let world = plain_world(0, "silence = 1");
    world.script("implement", &[HANG]);
    ship(&world, "42 --watch").exits(1).stderr_has("no sign of life");
    assert!(!is_alive(&world.signalled("child")));
}

#[test]
fn a_test_that_fails_leaves_no_watch_running() {
    let mut watch = None;
    let test = std::panic::AssertUnwindSafe(|| {
        let world = plain_world(0, "");
        watch = Some(world.start("run ship --label tonight --watch"));
        panic!("on purpose");
    });
    assert!(std::panic::catch_unwind(test).is_err());
    assert_eq!(Outcome::from(watch.unwrap()).code, None);
}
