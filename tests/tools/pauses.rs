//! Quota and budget, and taking a conversation up again.

use serde_json::json;

use super::{argv, install, launches, print, work, world};

/// Shell with which Claude leaves some work and stops at its cap, having spent $2.
fn stop_at_the_cap() -> String {
    let result = json!({"type": "result", "subtype": "error_max_budget_usd", "is_error": true, "session_id": "s1", "total_cost_usd": 2});
    format!("echo half > work.txt\n{}\nexit 1", print(&[result]))
}

#[test]
fn a_budget_stop_pauses_and_the_conversation_continues_without_counting_twice() {
    let world = world("claude", "scripted", "");
    let done =
        json!({"type": "result", "is_error": false, "session_id": "s1", "total_cost_usd": 2.5});
    install(
        &world,
        "claude",
        &format!("if [ $turn = 0 ]; then {}; fi\n{}", stop_at_the_cap(), print(&[done])),
    );
    let run = world.implement("42 --budget-usd 2").exits(75).stderr_has("budget");
    assert_eq!(run.json()["cost"]["usd"], 2.0);
    assert!(argv(&world, 0).contains("--max-budget-usd 2.0"));

    assert_eq!(world.implement("42").exits(0).json()["cost"]["usd"], 0.5);
    assert!(argv(&world, 1).contains("--resume s1") && !argv(&world, 1).contains("--max-budget"));
}

#[test]
fn a_conversation_that_the_tool_has_lost_starts_afresh() {
    let world = world("claude", "scripted", "");
    let turns =
        format!("case $turn in 0) {};; 1) exit 1;; esac\n{}", stop_at_the_cap(), work("claude"));
    install(&world, "claude", &turns);
    world.implement("42 --budget-usd 2").exits(75);
    world.implement("42").exits(0);
    assert!(argv(&world, 1).contains("--resume s1") && argv(&world, 2).contains("--session-id"));
}

#[test]
fn a_conversation_outlives_a_wade_that_is_killed() {
    let world = world("codex", "scripted", "");
    let started = print(&[json!({"type": "thread.started", "thread_id": "t1"})]);
    let first = format!("echo half > work.txt; {started}; sleep 600");
    install(&world, "codex", &format!("if [ $turn = 0 ]; then {first}; fi\n{}", work("codex")));
    let mut wade = world.start("run implement 42");
    let record = world.repo.join(".git/wade/v1/tasks/42/record.json");
    crate::support::wait_until("the conversation is noted", || {
        std::fs::read_to_string(&record).is_ok_and(|record| record.contains("\"t1\""))
    });
    wade.kill().unwrap();
    wade.wait().unwrap();
    world.implement("42").exits(0);
    assert!(argv(&world, 1).ends_with("resume t1 - "));
}

#[test]
fn the_first_sign_of_exhausted_quota_stops_the_tool_for_every_task() {
    let world = world("codex", "scripted", "");
    let sign = print(&[json!({"type": "error", "message": "Quota exceeded."})]);
    install(&world, "codex", &format!("{sign}; sleep 600"));
    let run = world.implement("42 43 -j 1").exits(75).stderr_has("out of quota");
    assert_eq!((run.task("43", "status").as_str(), launches(&world)), ("paused", 1));
}
