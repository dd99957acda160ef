//! The hooks that fail open: Stop, session start and post-edit lint.

use serde_json::json;

use super::Guarded;

const STOP: &str = "stop --tool claude";
const COMMIT: &str = "echo more >> src/app.txt; git commit -qam 'feat: more'";

#[test]
fn work_without_a_gate_receipt_gets_one_nudge() {
    let guarded = Guarded::new();
    assert!(guarded.hook(STOP, "{}").is_null(), "the run's commit has passed");
    guarded
        .world
        .sh_in(&guarded.tree, "git reset -q --hard main; git commit -q --allow-empty -m scaffold");
    assert!(guarded.hook(STOP, "{}").is_null(), "a scaffold is no work");

    guarded.world.sh_in(&guarded.tree, COMMIT);
    assert!(guarded.hook(STOP, json!({"stop_hook_active": true})).is_null());
    assert!(guarded.hook("stop --tool claude --unattended", "{}").is_null());
    let nudge = guarded.hook(STOP, "{}");
    assert_eq!(nudge["decision"], "block");
    assert!(nudge["reason"].to_string().contains("`wade implementation-session done`"));
    assert!(guarded.hook(STOP, "{}").is_null());
}

#[test]
fn a_review_session_is_sent_to_its_own_done() {
    let guarded = Guarded::new();
    guarded.world.sh_in(&guarded.tree, COMMIT);
    let nudge = guarded.hook("stop --tool cursor --phase review", "{}");
    assert!(nudge["followup_message"].to_string().contains("wade review-pr-comments-session done"));
}

#[test]
fn a_planning_session_is_told_what_its_plan_lacks() {
    let guarded = Guarded::new();
    let (args, plan) =
        ("stop --tool antigravity-cli --phase plan", guarded.tree.join(".wade/plans/PLAN.md"));
    guarded.world.write(&plan, "# feat: add login\n## Complexity\neasy\n");
    assert_eq!(guarded.hook(args, "{}"), json!({}));
    guarded.world.write(&plan, "# Add login\n## Complexity\neasy\n");
    let nudge = guarded.hook(args, "{}");
    assert_eq!(nudge["decision"], "continue");
    assert!(nudge["reason"].to_string().contains("`PLAN.md`: its title `Add login`"));
}

#[test]
fn a_session_starts_with_its_task_and_how_far_behind_it_is() {
    let guarded = Guarded::new();
    let context = || {
        let reply = guarded.hook("session-start --tool codex", "{}");
        assert_eq!(reply["hookSpecificOutput"]["hookEventName"], "SessionStart");
        reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap().to_owned()
    };
    assert!(context().starts_with("[wade] Issue #42 — feat: add login\n"));
    assert_eq!(guarded.hook("session_start --tool copilot", "")["additionalContext"], context());

    guarded.world.sh_in(&guarded.tree, "rm escape");
    guarded.world.teammate("main", "echo new > new.txt");
    guarded.world.implement("42").exits(0);
    guarded.world.sh_in(&guarded.tree, "git reset -q --hard HEAD^");
    assert!(
        context().starts_with("[wade] Warning: this branch is 1 commit behind"),
        "{}",
        context()
    );
}

#[test]
fn the_linter_s_complaints_come_back_after_an_edit() {
    let guarded = Guarded::new();
    let world = &guarded.world;
    let edit = |flags: &str, path: &str| {
        let call = json!({"tool_name": "Edit", "tool_input": {"file_path": path}});
        guarded.hook(&format!("post-tool-use --tool cursor {flags}"), call)["additional_context"]
            .to_string()
    };
    world.write("lint.sh", "#!/bin/sh\n! grep -n \"$1\" \"$2\"");
    world.write(guarded.tree.join("a $b.txt"), "TODO later\n");
    let lint = "[hooks.post_tool_use]\nlint_cmd = './lint.sh TODO'\n";
    world.write("wade.toml", lint);
    assert_eq!(edit("", "a $b.txt"), "null");
    world.write("wade.toml", format!("{lint}enabled = true"));
    assert!(edit("", "a $b.txt").contains("1:TODO later"));
    assert_eq!(edit("", "src/app.txt"), "null");
    assert_eq!(edit("--safe", "a $b.txt"), "null");

    world.write(
        "wade.toml",
        "[hooks]\npost_tool_use.enabled = true\npre_commit.lint = 'echo $# paths; false'",
    );
    assert!(edit("", "src/app.txt").contains("0 paths"));
}

#[test]
fn advice_that_cannot_be_given_blocks_nothing() {
    let guarded = Guarded::new();
    guarded.world.sh_in(&guarded.tree, COMMIT);
    for args in
        ["stop", "stop --tool claude --what", "nap --tool claude", "post-tool-use --tool claude"]
    {
        assert!(guarded.hook(args, "{}").is_null(), "{args}");
    }
    assert!(guarded.hook(STOP, "{").is_null());
    guarded.world.write("wade.toml", "= broken");
    assert!(guarded.hook(STOP, "{}").is_null());
    assert!(guarded.hook("session-start --tool claude", "{}").is_null());
}
