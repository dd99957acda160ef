//! Built-in tools as reviewers.

use serde_json::json;

use super::{HEADLESS, finish, install, launches, print, world};

#[test]
fn every_tool_reviews_apart_from_the_branch_and_only_a_verdict_counts() {
    for (tool, program) in HEADLESS {
        let world = world("scripted", tool, "");
        let example = "An approval would be:\n{\"verdict\": \"approve\"}";
        install(&world, program, &finish(tool, example));
        world.implement("42").exits(1).stderr_has("gave no verdict");

        install(&world, program, &finish(tool, "All good.\n{\"verdict\": \"approve\"}"));
        let worktree = world.implement("42").exits(0).task("42", "worktree");
        let in_worktree = world.read("../ctl/env.1").contains(&format!("PWD={worktree}\n"));
        let ignores_it = super::argv(&world, 1).contains("--setting-sources user");
        assert!(!in_worktree || ignores_it, "{tool}");
    }
}

#[test]
fn a_request_that_was_too_long_is_not_sent_again() {
    let world = world("scripted", "claude", "");
    let refusal = json!({"type": "result", "is_error": true, "result": "Prompt is too long"});
    install(&world, "claude", &format!("{}; exit 1", print(&[refusal])));
    for _ in 0..2 {
        world.implement("42").exits(1).stderr_has("split the task");
    }
    assert_eq!(launches(&world), 1);
    world.wade("run review 42 --model opus").exits(1);
    assert_eq!(launches(&world), 2);
}

#[test]
fn what_a_reviewer_said_before_it_crashed_is_kept() {
    let world = world("scripted", "codex", "");
    let said = json!({"type": "item.completed", "item": {"type": "agent_message", "text": "Line 3 leaks."}});
    install(&world, "codex", &format!("{}; exit 3", print(&[said])));
    world.implement("42").exits(1).stderr_has("status 3").stderr_has("Line 3 leaks.");
    world.wade("logs 42 review").exits(0).stdout_has("Line 3 leaks.");
}
