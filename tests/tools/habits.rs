//! What real tools do that their manuals do not say.

use serde_json::json;

use super::{argv, finish, install, launches, print, work, world};

#[test]
fn a_version_that_would_skip_the_guard_is_not_started() {
    let world = world("codex", "scripted", "");
    install(&world, "codex", &work("codex"));
    world.write("../ctl/version", "codex-cli 0.172.9");
    world.implement("42").exits(1).stderr_has("update codex to 0.173.0");
    assert_eq!(launches(&world), 0);
    world.wade("doctor").exits(1).stdout_has("0.172.9");
    world.write("../ctl/version", "codex-cli 0.173.0");
    world.implement("42").exits(0);
}

#[test]
fn a_tool_that_ran_commands_and_never_the_guard_fails() {
    let world = world("claude", "scripted", "");
    let call = json!({"type": "tool_use", "name": "Bash", "input": {"command": "make"}});
    let called = print(&[json!({"type": "assistant", "message": {"content": [call]}})]);
    let guard = r#"[ $turn = 0 ] || wade hook pre-tool-use --tool claude --root "$PWD" \
        $(grep -o -e '--mark [^" ]*' "$CTL/argv.$turn" | head -n 1) </dev/null >/dev/null"#;
    install(&world, "claude", &format!("{guard}\n{called}\n{}", work("claude")));
    world.implement("42").exits(1).stderr_has("without running wade's guard");
    world.implement("42").exits(0);
}

#[test]
fn what_claude_itself_refused_is_in_the_summary() {
    let world = world("claude", "scripted", "");
    let denial = json!({"tool_name": "Write", "tool_input": {"file_path": ".npmrc"}});
    let result = json!({"type": "result", "result": "Done.", "permission_denials": [denial]});
    install(&world, "claude", &format!("touch work\n{}", print(&[result])));
    world.wade("run implement 42").exits(0).stdout_has("was not allowed `Write .npmrc`");
    assert!(argv(&world, 0).contains("PermissionRequest"));
    world.implement("43 --no-sandbox").exits(0);
    assert!(!argv(&world, 1).contains("PermissionRequest"));
}

#[test]
fn a_limit_in_place_of_an_answer_pauses_the_task_and_pushes_nothing() {
    let world = world("claude", "scripted", "");
    let limit = finish("claude", "You've hit your weekly limit · resets Monday");
    install(&world, "claude", &format!("touch half\n{limit}"));
    world.implement("42").exits(75).stderr_has("out of quota");
    assert_eq!(world.remote_branches(), "main");
}

#[test]
fn opencode_starts_again_once_if_it_fails_before_it_acts() {
    let world = world("opencode", "scripted", "");
    let script = format!(
        "[ $turn -gt 2 ] || {{ echo 'database is locked' >&2; exit 1; }}\n{}",
        work("opencode")
    );
    install(&world, "opencode", &script);
    world.implement("42").exits(1).stderr_has("database is locked");
    assert_eq!(launches(&world), 2);
    world.implement("42").exits(0);
    assert_eq!(launches(&world), 4);
}

#[test]
fn antigravity_is_told_where_the_worktree_is() {
    let world = world("antigravity-cli", "scripted", "");
    install(&world, "agy", &work("antigravity-cli"));
    let worktree = world.implement("42").exits(0).task("42", "worktree");
    assert!(argv(&world, 0).contains(&format!("--add-dir {worktree} ")));
}

#[test]
fn a_tool_keeps_its_own_variables_and_those_that_its_settings_name() {
    let world = world("codex", "scripted", "");
    world.write("../home/.codex/config.toml", "[model_providers.mine]\nenv_key = 'MINE_API_KEY'\n");
    for name in ["OPENAI_API_KEY", "MINE_API_KEY", "ANTHROPIC_API_KEY"] {
        world.set_env(name, &format!("dummy-{name}"));
    }
    install(&world, "codex", &work("codex"));
    world.implement("42").exits(0);
    let seen = world.sh("echo $(grep dummy $CTL/env.0 | cut -d= -f1 | sort)");
    assert_eq!(seen, "MINE_API_KEY OPENAI_API_KEY");
}

#[test]
fn rules_that_cannot_bind_a_custom_tool_are_named() {
    let world = world("scripted", "scripted", "[permissions]\ndeny = ['make *']");
    world.implement("42").exits(0).stderr_has("do not bind it");
    world.wade("doctor").stdout_has("do not bind it");
}
