//! Keys and variables of wade-cli's, each seen to take effect.

use serde_json::json;

use super::*;

/// A world with only a `.wade.yml`, whose `ai` table goes on with `ai`.
fn configure(world: &World, ai: &str) {
    let tool = json!(["sh", world.root.join("agent.sh"), world.ctl]);
    let common = format!(
        "tools: {{scripted: {{command: {tool}}}}}\nsandbox: {{writable: [{}]}}",
        json!(world.ctl)
    );
    world.sh("rm -f wade.toml");
    world.write(".wade.yml", format!("{common}\nai: {{default_tool: scripted, {ai}}}\n"));
}

#[test]
fn each_command_has_a_profile_of_its_own() {
    let world = world("");
    let report = r#"(echo > "$HOME/probe") && limit=free || limit=confined
        echo "$WADE_MODEL/$WADE_MODEL_EFFORT/$WADE_PERMISSION_MODE/$limit" > "$CTL/profile""#;
    for role in ["implement", "plan", "deps", "review"] {
        world.script(role, &[report]);
    }
    world.sh("echo edited >> src/app.txt");
    let review = "review implementation";
    for (ai, args, expected) in [
        ("", "42", "//default/free"),
        ("default_model: a, effort: low, yolo: true, sandbox: true", "42", "a/low/yolo/confined"),
        ("sandbox: true", "42 --no-sandbox", "//default/free"),
        ("yolo: true, permission_mode: AUTO", "42", "//auto/free"),
        ("permission_mode: auto, implement: {yolo: false}", "42", "//default/free"),
        ("default_model: a, work: {model: b}", "42", "b//default/free"),
        ("implement: {model: b}, plan: {model: c, sandbox: true}", "plan", "c//default/confined"),
        ("plan: {effort: max, permission_mode: auto}", "plan", "/max/auto/free"),
        ("yolo: true, deps: {model: d}", "task deps 42 43", "d//default/confined"),
        ("", "task deps 42 43 --mode interactive", "//default/free"),
        ("review_implementation: {mode: headless, model: e}", review, "e//default/confined"),
    ] {
        configure(&world, ai);
        world.sh("rm -f ../ctl/profile");
        world.wade(args);
        assert_eq!(world.read("../ctl/profile").trim(), expected, "{ai}; {args}");
    }

    configure(&world, "deps: {mode: prompt}");
    world.wade("task deps 42 43").exits(0).stdout_has("Work on 43.");
    configure(&world, "implement: {effort: low}");
    world.set_env("WADE_EFFORT", "high");
    world.wade("42").exits(0).stderr_has("high");
    world.wade("42 --effort max").exits(0).stderr_has("max");
    install_claude(&world, "");
    configure(&world, "plan: {tool: claude}");
    world.wade("plan").exits(1);
    holds(&last_claude(&world), &["--permission-mode=plan"]);
}

#[test]
fn each_question_and_session_has_methods_of_its_own() {
    let world = world("");
    world.write("ours/SKILL.md", "---\nname: ours\ndescription: Ours.\n---\nOur method.\n");
    world.tasks(&[("42", "feat: a", "A."), ("43", "feat: b", "B."), ("50", "Tracking: a", "#42")]);
    world.publish();
    world.implement("42").exits(0);
    for (table, args) in [
        ("delegations.dependency_analysis", "task deps 42 43 --mode prompt"),
        ("delegations.batch_review", "review batch 50 --mode prompt"),
    ] {
        world.configure("true", &format!("[{table}.skills]\nwork = ['path:ours']"));
        world.wade(args).stdout_has("Our method.");
    }
    world.script("plan", &["wade review plan ours/SKILL.md | grep 'ref=.path:ours'"]);
    world.wade("plan --skill path:ours --review-skill path:ours").exits(1).stdout_has("<method");
    holds(&world.prompt(".plan.0"), &["skills/project/ours-"]);
}

#[test]
fn the_main_branch_and_the_issue_label_are_the_project_s() {
    let (world, github) = on_github("[project]\nmain_branch = 'trunk'\nissue_label = 'agent'");
    world.sh("git push -q origin main:trunk");
    world.wade("task create -t 'feat: ours' -l extra").exits(0);
    let listed = world.wade("task list --json").exits(0).json();
    assert_eq!(listed.as_array().unwrap().len(), 1);
    holds(&listed[0]["labels"].to_string(), &["agent", "extra"]);
    Tree::enter(&world, "45");
    assert_eq!(field(&github, 46, "baseRefName"), "trunk");
}

#[test]
fn the_clickup_token_comes_from_the_variable_that_is_named() {
    let settings = "settings = { list_id = '7', team_id = '9', space_id = '3' }";
    let world = world(&format!("[provider]\nname = 'clickup'\napi_token_env = 'OURS'\n{settings}"));
    world.wade("task list").exits(1).stderr_has("set `OURS`");
}

#[test]
fn a_named_host_is_taken_for_github() {
    let world = world("");
    world.sh("git remote set-url origin https://code.invalid/acme/demo.git");
    world.wade("task list").exits(0).stdout_has("add login");
    world.set_env("GH_HOST", "code.invalid");
    world.wade("task list").exits(1).stderr_has("token");
}

#[test]
fn a_tool_s_memory_moves_with_its_home() {
    let world = world("");
    let tree = Tree::enter(&world, "42");
    for (tool, variable, place) in
        [("claude", "CLAUDE_CONFIG_DIR", "plans"), ("codex", "CODEX_HOME", "sessions")]
    {
        let home = world.home.join("moved");
        let call =
            json!({"tool_name": "Write", "tool_input": {"file_path": home.join(place).join("a")}});
        let guard = format!("echo '{call}' | wade hook pre-tool-use --tool {tool} --root \"$PWD\"");
        assert!(tree.sh(&guard).contains("deny"));
        world.set_env(variable, home.to_str().unwrap());
        assert_eq!(tree.sh(&guard), "");
    }
}

#[test]
fn the_root_flags_print_completion_and_each_program() {
    let world = world("");
    world.set_env("SHELL", "/bin/zsh");
    world.wade("--show-completion").exits(0).stdout_has("#compdef wade");
    world.wade("--install-completion").exits(0);
    holds(&world.read("../home/.zshrc"), &["wade completion zsh"]);
    world.wade("--verbose cd 42").exits(0).stderr_has("+ git");
}
