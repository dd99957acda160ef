//! `init`, `update`, `deinit`, `check-config`, `shell-init` and `completion`.

use crate::support::World;

const WADE_YML: &str = "# Ours\nproject:\n  branch_prefix: work  # short\n  merge_strategy: direct\n\
    ai:\n  network_access:\n  colour: red\n  work: {tool: claude, network_access: true}\n\
    models:\n  claude:\n    easy: claude-haiku-4.5\n\
    hooks:\n  copy_to_worktree:\n    - .env  # secrets\n    - KNOWLEDGE.md\n";

fn without_config() -> World {
    let world = World::new();
    world.sh("git rm -q wade.toml");
    world.publish();
    world
}

#[test]
fn init_detects_the_project_and_deinit_undoes_it() {
    let world = without_config();
    world.write("package.json", r#"{"scripts": {"test": "vitest", "lint": "eslint ."}}"#);
    world.write("pnpm-lock.yaml", "");
    world.write("AGENTS.md", "## Git Workflow\n\nWe rebase.\n");
    world.write("../bin/claude", "#!/bin/sh\n");
    world.publish();
    world.wade("check-config").exits(1).stdout_has("CONFIG_NOT_FOUND");
    world.wade("init --ai cluade").exits(2).stderr_has("did you mean");
    world.wade("init").exits(0);
    let config = world.read("wade.toml");
    for line in [
        "main_branch = \"main\"",
        "default_tool = \"claude\"",
        "run = \"pnpm run test\"",
        "\n# Each check",
    ] {
        assert!(config.contains(line), "{config}");
    }
    assert!(world.read("wade-setup.sh").ends_with("\npnpm install --frozen-lockfile\n"));
    world.wade("check-config").exits(0).stdout_has("VALID_CONFIG\npath=");
    world.wade("init --yes").exits(0).stdout_has("nothing more");
    assert_eq!(world.sh("ls -A ../home"), ".gitconfig");

    world.wade("deinit").exits(1).stderr_has("wade deinit --force");
    world.wade("deinit --force").exits(0);
    assert_eq!(world.sh("git status --porcelain"), "");
    world.sh("wade init -y && echo make >> wade-setup.sh && wade deinit -f");
    assert_eq!(world.sh("git status --porcelain"), "?? wade-setup.sh");
    world.wade("init --yes").exits(0);
    assert!(world.read("wade.toml").contains("post_worktree_create = \"wade-setup.sh\""));
    assert!(world.read("wade-setup.sh").ends_with("\nmake\n"));
}

#[test]
fn init_opens_udp_for_gradle() {
    let world = without_config();
    world.write("gradlew", "#!/bin/sh\n");
    world.wade("init --yes").exits(0);
    assert!(world.read("wade.toml").contains("[sandbox]\nudp = true"));
}

#[test]
fn init_reads_a_remote_of_any_name() {
    let world = without_config();
    world.sh("git push -q origin main:trunk; git remote set-head origin trunk; rm ISSUES.md
              git remote rename origin company; git remote set-url company git@github.com:acme/demo.git");
    world.wade("init --yes").exits(0);
    assert!(world.read("wade.toml").contains("main_branch = \"trunk\""));
    assert!(!world.repo.join("ISSUES.md").exists());
}

#[test]
fn init_patches_a_config_and_leaves_a_broken_one() {
    let world = without_config();
    world.write("wade.toml", "[run]\njobs = 0\n");
    world.wade("init --yes").exits(2);
    assert_eq!(world.read("wade.toml"), "[run]\njobs = 0\n");
    let ours = "# Ours\n[project]\nmain_branch = 'trunk' # why\n";
    world.write("wade.toml", ours);
    world.wade("init --yes --ai claude").exits(0);
    let config = world.read("wade.toml");
    assert!(config.starts_with(ours) && config.contains("claude"), "{config}");
}

#[test]
fn init_converts_wade_cli_s_config_with_its_comments() {
    let world = without_config();
    world.write(".wade.yml", WADE_YML);
    world.wade("init --yes").exits(0).stderr_has("not carried over: unknown key `ai.colour`");
    let config = world.read("wade.toml");
    for part in
        ["# Ours\n[project]", "# short\nbranch_prefix = \"work\"", "[ai.implement]", "# secrets"]
    {
        assert!(config.contains(part), "{config}");
    }
    world.wade("check-config").exits(0).stdout_has("wade.toml");
    assert_eq!(world.read(".wade.yml"), WADE_YML);
}

#[test]
fn update_changes_only_what_is_out_of_date() {
    let world = without_config();
    world.write(".wade.yml", WADE_YML);
    world.write(
        "AGENTS.md",
        "Ours.\n<!-- wade:pointer:start -->\nOld.\n<!-- wade:pointer:end -->\n",
    );
    world.wade("update --skip-self-upgrade").exits(0);
    let config = world.read(".wade.yml");
    assert!(config.starts_with("# Ours\nproject:\n  branch_prefix: work  # short\n"), "{config}");
    assert!(config.contains("ai:\n  colour: red\n  work: {tool: claude}\n"), "{config}");
    assert!(
        config.contains("    very_complex: {model: claude-opus-5, effort: null}\n"),
        "{config}"
    );
    assert!(config.ends_with("    - .env  # secrets\nversion: 2\n"), "{config}");
    assert_eq!(world.read("AGENTS.md"), "Ours.\n");
    world.wade("update").exits(0).stderr_has("no installer owns");
    assert_eq!(world.read(".wade.yml"), config);
}

#[test]
fn update_runs_the_installer_and_then_the_new_binary() {
    let world = World::new();
    world.write("../cargo/.crates.toml", "[v1]\n'wade 0.1.0 (path+file:///source)' = ['wade']\n");
    world.write("../new", "#!/bin/sh\n[ $1 = --version ] && echo wade 9.0.0 || echo \"new: $*\"\n");
    world.write("../bin/cargo", "#!/bin/sh\necho \"cargo $*\"; mv ../new ../cargo/bin/wade\n");
    let out =
        world.sh("mkdir ../cargo/bin && cp ../bin/wade ../cargo/bin && ../cargo/bin/wade update");
    assert!(
        out.contains("--path /source\n")
            && out.ends_with("to 9.0.0.\nnew: update --skip-self-upgrade"),
        "{out}"
    );
}

#[test]
fn check_config_is_stricter_than_loading() {
    let world = without_config();
    for (text, code, message) in [
        ("ai: {network_access: true}", 0, "warning: "),
        ("project: {issue_label: 'plan '}", 0, "whitespace"),
        ("ai: {default_model: \"a\\u200bb\"}", 0, "U+200B"),
        ("project: {merge_strategy: direct}", 3, "only be `PR`"),
        ("ai: {default_tool: gemini}", 3, "antigravity-cli"),
        ("ai: {work: {}, implement: {}}", 3, "keep only one"),
        ("ai: {deps: {mode: headles}}", 3, "did you mean `headless`"),
        ("done: {require_sync: null}", 3, "has no value"),
        ("models: {}", 3, "is empty"),
    ] {
        world.write(".wade.yml", text);
        world.wade("check-config").exits(code).stdout_has(message);
        world.wade("status").exits(0);
    }
    for text in ["sessions: {plna: {}}", "knowledge: {path: /x.md}", "ai: ["] {
        world.write(".wade.yml", text);
        world.wade("check-config").exits(3).stdout_has("INVALID_CONFIG");
        world.wade("status").exits(2);
    }
}

#[test]
fn the_committed_schema_is_current() {
    let printed = World::new().wade("check-config --schema").exits(0).out;
    let committed = include_str!("../docs/wade.schema.json");
    assert!(printed == committed, "run `wade check-config --schema > docs/wade.schema.json`");
}

#[test]
fn the_shell_function_enters_only_what_cd_prints() {
    let world = World::new();
    world.write("../function", world.wade("shell-init --shell bash").exits(0).out);
    world.write("../fake/wade", "#!/bin/sh\n[ \"$2\" = bad ] && exit 7; echo \"$HOME\"\n");
    let script = r#"PATH=$PWD/../fake; . ../function; start=$PWD
        wade cd bad; [ $? = 7 ] && wade status && [ "$PWD" = "$start" ] && wade worktree cd 1 && pwd"#;
    let home = world.home.display();
    assert_eq!(world.sh(&format!("bash -c '{script}'")), format!("{home}\n{home}"));
    world.set_env("SHELL", "/usr/bin/fish");
    world.wade("shell-init").exits(0).stdout_has("function wade");
}

#[test]
fn completion_is_printed_or_installed_once() {
    let world = World::new();
    for shell in ["bash", "zsh", "fish"] {
        world.wade(&format!("completion {shell}")).exits(0).stdout_has("check-config");
    }
    world.sh("wade completion bash --install && wade completion bash --install");
    assert_eq!(world.read("../home/.bashrc"), "\neval \"$(wade completion bash)\"\n");
}

#[test]
fn init_takes_the_project_s_own_tool_where_no_other_is_installed() {
    let world = World::new();
    world.write("wade.toml", "[tools.mine]\ncommand = ['true']\n");
    world.wade("init").exits(0);
    assert!(world.read("wade.toml").contains("default_tool = \"mine\""));
}
