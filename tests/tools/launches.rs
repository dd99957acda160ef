//! Which tool starts, and what it is given.

use super::{HEADLESS, argv, install, launches, work, world};
use crate::support::World;

#[test]
fn every_tool_implements_a_task_behind_the_guard() {
    for (tool, program) in HEADLESS {
        let world = world(tool, "scripted", "");
        let hooks = r#"cat "$CTL/argv.0" .cursor/hooks.json .agents/hooks.json \
            $(grep '/plugin$' "$CTL/argv.0")/hooks.json \
            $(echo "$OPENCODE_CONFIG_CONTENT" | grep -o '/[^/"][^"]*wade.js') > "$CTL/hooks""#;
        install(
            &world,
            program,
            &format!("{hooks}\ngit add -A && git status -s > \"$CTL/status\"\n{}", work(tool)),
        );
        let run = world.implement("42").exits(0);
        assert_eq!(world.pushed_files(&run.task("42", "branch")), "work.txt", "{tool}");
        assert_eq!(world.read("../ctl/status"), "", "{tool}");
        let hooks = world.read("../ctl/hooks").replace("\",\"", " ");
        assert!(hooks.contains(&format!("hook pre-tool-use --tool {tool} --root ")), "{hooks}");
        assert!(hooks.contains("--unattended") && !hooks.contains("hook stop"), "{hooks}");
    }
}

#[test]
fn a_tracked_hook_file_is_never_replaced() {
    let world = world("cursor", "scripted", "");
    world.write(".cursor/hooks.json", "{}");
    world.publish();
    install(&world, "cursor-agent", &work("cursor"));
    let run = world.implement("42").exits(1).stderr_has("the project tracks it");
    assert_eq!(
        world.read(world.inside(run.task("42", "worktree")).join(".cursor/hooks.json")),
        "{}"
    );
    assert_eq!(launches(&world), 0);
}

#[test]
fn an_editor_is_refused_before_anything_starts_and_is_no_default() {
    let world = World::new();
    install(&world, "antigravity", "");
    world.implement("42 --ai antigravity").exits(2).stderr_has("cannot run headless");
    assert!(!world.root.join(".worktrees").exists());

    install(&world, "opencode", "exit 1");
    install(&world, "codex", &work("codex"));
    world.write(
        "wade.toml",
        world.read("wade.toml").replace("default_tool =", "review_implementation.tool ="),
    );
    world.implement("42").exits(0);
    assert!(argv(&world, 0).starts_with("exec --json"));
}

#[test]
fn what_a_tool_lacks_steps_down_with_a_warning() {
    let world = world("opencode", "scripted", "");
    install(&world, "opencode", &work("opencode"));
    world
        .implement("42 --permission-mode auto --effort max --model a/b")
        .exits(0)
        .stderr_has("no auto tier")
        .stderr_has("opencode, model a/b, effort high, accept-edits, confined");
    assert_eq!(argv(&world, 0), "run --format json --variant high -m a/b ");
}

#[test]
fn safe_mode_overrules_the_config_and_leaves_the_repository_s_settings_out() {
    let world = world("claude", "scripted", "");
    let config = world.read("wade.toml");
    world.write("wade.toml", config.replace("[ai]\n", "[ai]\nyolo = true\nsandbox = false\n"));
    install(&world, "claude", &format!("touch ~/stray\n{}", work("claude")));
    let safe = format!("42 --safe --writable {}", world.ctl.display());
    world.implement(&safe).exits(0).stderr_has("rules out yolo");
    let argv = argv(&world, 0);
    assert!(argv.contains("--setting-sources user") && argv.contains("--unattended"), "{argv}");
    assert!(argv.contains(" --safe") && !argv.contains("dangerously"), "{argv}");
    assert!(!world.home.join("stray").exists());

    install(&world, "agy", "");
    world.implement("43 --safe --ai antigravity-cli").exits(2).stderr_has("repository's settings");
}

#[test]
fn an_agent_that_changes_the_user_s_hooks_fails() {
    let world = world("codex", "scripted", "");
    install(&world, "codex", &format!("echo '{{}}' > ~/.codex/hooks.json\n{}", work("codex")));
    world.implement("42").exits(1).stderr_has("hook settings");
}

#[test]
fn copilot_gets_no_forge_token_and_the_error_says_what_to_use() {
    let world = world("copilot", "scripted", "");
    world.set_env("GH_TOKEN", "secret");
    install(&world, "copilot", "echo 'No authentication information found.' >&2; exit 1");
    world.implement("42").exits(1).stderr_has("not logged in").stderr_has("COPILOT_GITHUB_TOKEN");
    assert!(!world.read("../ctl/env.0").contains("GH_TOKEN=secret"));
}
