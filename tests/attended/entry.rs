//! `wade N` and `wade implement`, without a terminal.

use super::*;
use crate::server::Fault;

#[test]
fn every_spelling_starts_the_agent_and_none_waits() {
    let world = world("");
    world.script("implement", &["true"]);
    let spellings = ["42", "'#42'", "-v 42", "smart-start 42", "i 42", "implement '#42'"];
    for args in spellings {
        world
            .wade(args)
            .exits(0)
            .stderr_has("Starting scripted")
            .stderr_has("has not passed the gate");
    }
    assert_eq!(world.calls().matches("42.implement").count(), spellings.len());
    holds(&world.prompt("42.implement.0"), &["WORKFLOW.md", "Work on 42."]);
    world
        .wade("task read 42")
        .exits(0)
        .stdout_has("in_progress")
        .stdout_has("implemented-by:scripted");

    for (args, code, words) in [
        ("", 0, "Usage"),
        ("-V", 0, "wade 0."),
        ("task", 1, "wade task --help"),
        ("tasks list", 0, "add logout"),
        ("task create", 1, "needs a title"),
        ("worktree", 0, BRANCH),
        ("implement-batch", 1, "name the tasks"),
        ("implement 99", 1, "99"),
        ("implement missing.md", 1, "no plan file"),
        ("implement 43 --ai nothing", 1, "nothing"),
        ("implement 43 --base nowhere", 1, "nowhere"),
        ("implement 43 --effort huge", 2, "huge"),
        ("r 42", 1, "GitHub"),
    ] {
        let run = world.wade(args).exits(code);
        if code == 0 {
            run.stdout_has(words);
        } else {
            run.stderr_has(words);
        }
    }
    assert!(!world.wade("worktree list").out.contains("43"));
}

#[test]
fn the_profile_comes_from_flags_then_the_command_then_the_tier() {
    let tiers = "[models.claude]\neasy = { model = 'claude-haiku-4.5', effort = 'low' }\n";
    let own = "[ai.implement]\nmodel = 'opus'\neffort = 'high'\npermission_mode = 'accept_edits'";
    let rules = "[permissions]\nallowed_commands = ['make *']\ndeny = ['curl *']";
    let world = world("");
    world.tasks(&[("42", "feat: add login", "## Complexity\neasy")]);
    install_claude(&world, "");
    for (config, flags, expected) in [
        ("", "", &["--model claude-haiku-4-5 --effort low --permission-mode=manual"][..]),
        (own, "", &["--model opus --effort high --permission-mode=acceptEdits"]),
        (
            own,
            "--model sonnet --effort max --permission-mode auto",
            &["sonnet --effort max --permission-mode=auto"],
        ),
        (rules, "--ai scripted", &["Bash(wade *)", "Bash(make *)", r#""deny":["Bash(curl *)"]"#]),
    ] {
        world.configure("true", &format!("{tiers}{config}"));
        world.wade(&format!("42 --ai claude {flags}")).exits(0);
        holds(&last_claude(&world), expected);
    }
    world.script("implement", &[r#"echo "as $WADE_PERMISSION_MODE""#]);
    world.wade("42 --yolo").exits(0).stdout_has("as yolo");
}

#[test]
fn a_conversation_is_resumed_here_and_from_the_pull_request_elsewhere() {
    let (world, github) = on_github("");
    install_claude(&world, "");
    world.wade("42 --resume --ai claude").exits(0).stderr_has("no conversation to continue");
    let launch = last_claude(&world);
    let session = &launch.split_once("--session-id ").unwrap().1[..36];
    holds(&field(&github, PULL, "body"), &["Implements #42", "wade:plan:start", session]);
    assert_eq!(field(&github, PULL, "isDraft"), "true");
    holds(&field(&github, 42, "labels"), &["in-progress", "implemented-by:claude"]);

    world.sh("git clone -q ../origin.git ../second");
    for clone in ["repo", "second"] {
        world.wade_in(world.root.join(clone), "42 --resume").exits(0);
        holds(&last_claude(&world), &[&format!("--resume {session}")]);
    }
}

#[test]
fn a_tool_that_fails_names_the_way_back() {
    let world = world("");
    world.script("implement", &["echo half > half.txt; exit 3"]);
    world.wade("42").exits(1).stderr_has("wade implement 42 --resume");
    assert_eq!(Tree::enter(&world, "42").sh("git status --short"), "?? half.txt");
}

#[test]
fn only_the_path_is_printed_with_cd_and_inside_a_tool() {
    let world = world("[project]\nbranch_prefix = 'work'\nworktrees_dir = '../trees'");
    let path = format!("{}/trees/repo/work-42-feat-add-login\n", world.root.display());
    for args in ["42 --cd", "implement 42 --cd", "cd 42", "worktree cd login"] {
        assert_eq!(world.wade(args).exits(0).out, path, "{args}");
    }
    let nested = world.wade_in(path.trim(), "cd 43").exits(0).out;
    assert_eq!(nested, path.replace("42-feat-add-login", "43-feat-add-logout"));
    world.set_env("CODEX_THREAD_ID", "1");
    assert_eq!(world.wade("42").exits(0).out, path);
    assert_eq!(world.calls(), "");
}

#[test]
fn an_editor_is_opened_and_its_prompt_printed() {
    let world = world("");
    world.write(world.bin.join("code"), "#!/bin/sh\necho \"$*\" > \"$CTL/code\"\n");
    world.wade("42 --ai vscode").exits(0).stdout_has("Implement task #42");
    assert!(world.signalled("code").ends_with("feat-42-feat-add-login"));
}

#[test]
fn a_launch_inside_a_sandbox_names_the_command_for_outside() {
    let world = world("");
    world.set_env("CODEX_SANDBOX_NETWORK_DISABLED", "1");
    for (value, is_inside) in [("", true), ("seatbelt", true), ("danger-full-access", false)] {
        world.set_env("CODEX_SANDBOX", value);
        assert_eq!(world.wade("42").exits(0).err.contains("--no-sandbox"), is_inside, "{value}");
    }
}

#[test]
fn a_plan_file_becomes_a_task_with_its_base() {
    let (world, github) = on_github("");
    world.sh("git push -q origin main:develop");
    world.write("../good.md", format!("{PLAN}\n## Base Branch\n`develop`\n"));
    world.write("../bad.md", "# No type\n");
    world.wade("implement ../bad.md").exits(1).stderr_has("not a valid plan");
    let tree = world.wade("implement ../good.md --cd").exits(0).stderr_has("Created task #45").out;
    holds(&world.read(world.inside(tree.trim()).join("PLAN.md")), &["# Issue #45", "Index them."]);
    assert_eq!(field(&github, 46, "baseRefName"), "develop");
    assert!(world.root.join("good.md").exists());
}

#[test]
fn a_scaffold_moves_to_another_base_and_work_does_not_unasked() {
    let (world, github) = on_github("");
    world.sh("git push -q origin main:develop");
    world.teammate("main", "echo x > only-main.txt");
    let tree = Tree::enter(&world, "42");
    let scaffold = field(&github, PULL, "headRefOid");
    github.fault("updatePullRequest", Fault::Limit(3600));
    world.wade("implement 42 --cd --base develop").exits(75);
    assert_eq!(field(&github, PULL, "headRefOid"), scaffold);
    world.wade("implement 42 --cd --base develop").exits(0);
    assert_eq!(field(&github, PULL, "baseRefName"), "develop");
    assert_eq!(field(&github, PULL, "headRefOid"), tree.sh("git rev-parse HEAD"));
    assert!(!tree.root.join("only-main.txt").exists());

    tree.commit("login.txt");
    for flags in ["", "--yolo"] {
        world
            .wade(&format!("implement 42 --cd --base main {flags}"))
            .exits(1)
            .stderr_has("has work");
    }
    assert_eq!(field(&github, PULL, "baseRefName"), "develop");
    let mut terminal = terminal::Terminal::start(&world, "implement 42 --cd --base main");
    terminal.answer("Task 42: its branch has work", "y").exits(0);
    assert_eq!(field(&github, PULL, "baseRefName"), "main");
}

#[test]
fn a_draft_that_cannot_be_opened_is_a_warning_and_done_opens_it() {
    let (world, github) = on_github("");
    github.fault("createPullRequest", Fault::Limit(3600));
    world.wade("cd 42").exits(0).stderr_has("no draft pull request was opened");
    assert!(github.with(Github::pulls).is_empty());
    Tree::with_work(&world).session("done --skip-review").exits(0);
    holds(&field(&github, PULL, "body"), &["Closes #42", "It works now."]);
}

#[test]
fn a_closed_draft_is_replaced_and_keeps_its_plan() {
    let (world, github) = on_github("");
    world.write("../plan.md", PLAN);
    world.wade("implement ../plan.md --cd").exits(0);
    github.with(|it| it.item(46)["state"] = "CLOSED".into());
    world.wade("45").exits(0);
    holds(&field(&github, 47, "body"), &["Implements #45", "Index them."]);
}

#[test]
fn a_task_that_was_only_entered_is_no_finished_parent() {
    let (world, github) = on_github("");
    github.with(|it| it.item(43)["body"] = "Depends on #42".into());
    Tree::enter(&world, "42");
    assert_eq!(world.implement("43").exits(1).task("43", "status"), "blocked");
    world.implement("42").exits(0);
    assert_eq!(world.calls(), "42.implement 42.review");
}

#[test]
fn a_chain_goes_on_only_through_the_gate() {
    let world = world("");
    world.script("implement", &[FINISH]);
    world.script("43.implement", &["work"]);
    let again = "wade implement 44 --base feat/43-feat-add-logout";
    world.wade("implement 42 --chain 43,44").exits(0).stderr_has(again);
    assert_eq!(world.calls(), "42.implement 42.review 43.implement");
    assert!(Tree::enter(&world, "43").root.join("task-42.txt").exists());
}

#[test]
fn a_catchup_that_conflicts_is_said_first_and_stops_nothing() {
    let world = world("");
    let tree = Tree::enter(&world, "42");
    tree.commit("src/app.txt");
    world.teammate("main", "echo theirs >> src/app.txt");
    world.script("implement", &["true"]);
    world.wade("42").exits(0).stderr_has("still behind");
    assert!(world.prompt("42.implement.0").starts_with("Warning: this branch is behind"));
    assert_eq!(tree.sh("git status --short"), "");
}

#[test]
fn skills_are_frozen_until_they_are_refreshed() {
    let world = world("");
    world.write(".claude/skills/tdd/SKILL.md", "---\nname: tdd\ndescription: Tests.\n---\nTest.\n");
    world.publish();
    let tree = Tree::enter(&world, "42");
    let flags = "--skill project:tdd --review-skill project:tdd";
    world.wade(&format!("42 {flags}")).exits(1).stderr_has("--refresh-skills");
    world.wade(&format!("42 {flags} --refresh-skills")).exits(0);
    holds(&world.prompt("42.implement.0"), &["tdd/SKILL.md"]);
    tree.wade("review implementation").exits(2).stdout_has("Test.");
    tree.wade("review implementation --skill builtin:code-review").exits(1);
}
