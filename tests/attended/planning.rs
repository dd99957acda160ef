//! `wade plan` and `wade task deps`. No plan file is ever lost.

use super::*;
use crate::server::Fault;
use crate::support::HANG;

/// Has the planner write each of `files`, from the root of its worktree.
fn planner_writes(world: &World, files: &[(&str, &str)]) {
    let mut script = String::new();
    for (at, (path, text)) in files.iter().enumerate() {
        world.write(world.ctl.join(format!("file{at}")), text);
        script += &format!("mkdir -p \"$(dirname {path})\"; cp \"$CTL/file{at}\" {path}\n");
    }
    world.script("plan", &[&(script + "exit 1")]);
}

/// The text of every file that a run says it has kept.
fn kept(world: &World, run: &Outcome) -> String {
    let paths = run.err.lines().filter_map(|line| line.split_once("which is kept: "));
    paths.map(|(_, path)| world.read(world.inside(path))).collect()
}

fn second_plan() -> String {
    PLAN.replace("add search", "rank results").replace("easy", "medium")
}

#[test]
fn plans_become_short_tasks_with_drafts_and_an_order() {
    let (world, github) = on_github("[ai.plan]\nmodel = 'big'");
    planner_writes(
        &world,
        &[(".wade/plans/PLAN-1.md", PLAN), (".wade/plans/PLAN-2.md", &second_plan())],
    );
    world.script("deps", &[r#"echo "1. \`45 -> 47\` # by $WADE_MODEL"; echo '45 -> 99'"#]);
    world.wade("p").exits(0).stderr_has("wade implement-batch 45 47");

    let task = field(&github, 45, "body");
    holds(&task, &["Things get lost.", "**Full plan**: PR #46", "**Blocks:** #47", "(Planning)"]);
    assert!(!task.contains("Index them."));
    holds(
        &field(&github, 45, "labels"),
        &["complexity:easy", "planned-by:scripted", "planned-model:big"],
    );
    holds(&field(&github, 46, "body"), &["Implements #45", "Index them."]);
    holds(&field(&github, 47, "body"), &["**Depends on:** #45"]);
    assert_eq!(field(&github, 49, "title"), "Tracking: #45, #47");
    holds(&field(&github, 49, "body"), &["- [ ] #45", "45 -->|\"by big\"| 47"]);
    assert_eq!(world.sh("git worktree list | wc -l"), "1");
}

#[test]
fn whatever_became_no_task_is_kept() {
    let world = world("");
    world.write(".gitignore", "/PLAN*.md\n.claude/\n");
    world.publish();
    let stray = [
        (".wade/plans/PLAN-bad.md", "# No type\n"),
        (".wade/plans/notes/idea.md", "An idea.\n"),
        (".claude/plans/draft.md", "A draft.\n"),
    ];
    planner_writes(&world, &stray);
    let run = world.wade("plan").exits(1).stderr_has("no valid plan");
    holds(&kept(&world, &run), &stray.map(|(_, text)| text));

    planner_writes(&world, &[("PLAN.md", PLAN), stray[0]]);
    let run = world.wade("plan").exits(0).stdout_has("feat: add search");
    assert_eq!(kept(&world, &run), "# No type\n");
    assert_eq!(world.sh("git worktree list | wc -l"), "1");

    planner_writes(&world, &[(".wade/plans/PLAN.md", PLAN), ("src/new.txt", "Code.")]);
    world.wade("plan").exits(0).stderr_has("has changes to `src/new.txt`");
    assert_eq!(world.sh("cat ../.worktrees/repo/plan-*/src/new.txt"), "Code.");
}

#[test]
fn a_plan_outlives_an_interrupt_and_a_refusal() {
    let world = world("");
    world.write("../ctl/plan.md", PLAN);
    let copy = r#"cp "$CTL/plan.md" .wade/plans/PLAN.md"#;
    world.script(
        "plan",
        &[&format!("{copy}; {HANG}"), &format!("{copy}; touch .wade/plans/PLAN-2.md")],
    );
    let run = world.start("plan");
    world.signalled("child");
    world.sh(&format!("kill {}", run.id()));
    let run = Outcome::from(run).exits(130);
    assert_eq!(kept(&world, &run), PLAN);

    let mut terminal = terminal::Terminal::start(&world, "plan");
    terminal.answer("Ready to launch", "").answer("Go on with the 1 valid plan?", "n").exits(1);
    assert_eq!(world.sh("grep -rl 'Index them' .git/wade/v1/plans | wc -l"), "2");
    assert!(!world.read("ISSUES.md").contains("search"));
}

#[test]
fn the_plan_of_a_session_that_was_killed_is_named_by_the_next() {
    let world = world("");
    world.script("plan", &[&format!("echo '# Half' > .wade/plans/PLAN.md; {HANG}"), "true"]);
    let mut run = world.start("plan");
    world.signalled("child");
    run.kill().unwrap();
    run.wait().unwrap();
    let said = world.wade("plan").exits(1).err;
    let (_, path) = said.lines().find_map(|line| line.split_once("has this plan: ")).unwrap();
    assert_eq!(world.read(world.inside(path)), "# Half\n");
}

#[test]
fn a_plan_that_gets_no_pull_request_leaves_no_open_task() {
    let (world, github) = on_github("");
    let lost_base = format!("{PLAN}\n## Base Branch\nnowhere\n");
    planner_writes(&world, &[(".wade/plans/PLAN.md", &lost_base)]);
    assert_eq!(kept(&world, &world.wade("plan").exits(1).stderr_has("nowhere")), lost_base);

    world.write(world.origin.join("hooks/pre-receive"), "#!/bin/sh\nexit 1\n");
    planner_writes(&world, &[(".wade/plans/PLAN-1.md", PLAN), (".wade/plans/PLAN-2.md", PLAN)]);
    assert_eq!(kept(&world, &world.wade("plan -i 42").exits(1)), PLAN.repeat(2));
    assert_eq!([42, 45, 46].map(|it| field(&github, it, "state")), ["OPEN", "CLOSED", "CLOSED"]);
}

#[test]
fn planning_again_replaces_the_plan_in_the_same_pull_request() {
    let (world, github) = on_github("");
    planner_writes(&world, &[(".wade/plans/PLAN.md", PLAN)]);
    world
        .wade("plan --issue 42")
        .exits(0)
        .stdout_has("Planned task #42")
        .stderr_has("Next: wade 42");
    holds(&world.prompt("42.plan.0"), &["Plan task #42", "feat: add login"]);

    world.sh("git push -q origin main:develop");
    github.with(|it| it.item(42)["title"] = "feat: renamed".into());
    let again = second_plan().replace("Index", "Sort") + "\n## Base Branch\ndevelop\n";
    planner_writes(&world, &[(".wade/plans/PLAN.md", &again)]);
    github.fault("updatePullRequest", Fault::Fail);
    world.wade("plan -i 42").exits(0).stderr_has("wade implement 42 --base develop");
    let (body, labels) = (field(&github, PULL, "body"), field(&github, 42, "labels"));
    assert!(body.contains("Sort them.") && !body.contains("Index them."), "{body}");
    assert!(labels.contains("complexity:medium") && !labels.contains("easy"), "{labels}");
    assert_eq!(github.with(Github::pulls).len(), 1);
}

#[test]
fn two_plans_supersede_their_task_unless_a_third_is_invalid() {
    let world = world("");
    world.script("deps", &["echo '# No dependencies found'"]);
    let second = second_plan();
    let files = [("PLAN-1.md", PLAN), ("PLAN-2.md", &second), ("PLAN-3.md", "")];
    for (count, state) in [(3, "open"), (2, "closed")] {
        planner_writes(&world, &files[..count]);
        world.wade("plan -i 42").exits(0).stdout_has("No task depends on another");
        let task = world.wade("task read 42 --json").exits(0).json();
        assert_eq!(task["state"], state);
        assert_eq!(task["body"].to_string().contains("> **Superseded by #"), state == "closed");
    }
}

#[test]
fn the_planner_s_commands_work_confined_and_its_votes_come_home() {
    let world = world("[knowledge]\nenabled = true");
    world.write(
        "KNOWLEDGE.md",
        "# Project Knowledge\n\n## abc | 2026-01-31 | plan\n\nA fact.\n\n---\n",
    );
    world.publish();
    world.write("../ctl/plan.md", PLAN);
    let script = r#"wade plan-session check; wade deps-session check; wade knowledge rate abc up
        wade plan-session done .wade/plans || echo "empty $?"
        echo '# Bad' > .wade/plans/PLAN.md; wade plan-session done .wade/plans || echo "bad $?"
        cp "$CTL/plan.md" .wade/plans/PLAN.md; wade plan-session done .wade/plans"#;
    world.script("plan", &[script]);
    let run = world.wade("plan --sandbox").exits(0);
    holds(
        &run.out,
        &["IN_WORKTREE", "phase=plan", "phase=deps", "empty 1", "bad 1", "1 valid plan"],
    );
    world.wade("knowledge get").exits(0).stdout_has("[+1/-0]");
}

#[test]
fn a_repository_without_a_commit_is_planned_in_a_directory() {
    let world = world("");
    world.sh("rm -rf .git && git init -q -b main");
    world.write("../ctl/plan.md", PLAN);
    world.script(
        "plan",
        &[r#"wade plan-session check; cp "$CTL/plan.md" "$WADE_PLAN_DIR/PLAN.md""#],
    );
    world.wade("plan").exits(0).stdout_has("PLAN_DIR_ONLY").stdout_has("feat: add search");
}

#[test]
fn dependencies_are_written_once_and_a_bad_answer_writes_nothing() {
    let world = world("");
    let before = world.read("ISSUES.md");
    for (answer, args, code, words) in [
        ("", "42", 1, "at least two"),
        ("", "42 99", 1, "99"),
        ("", "42 43 --mode prompt", 0, "Work on 43."),
        ("", "42 43 --check", 0, "Every dependency"),
        ("true", "42 43", 1, "no answer"),
        ("echo Maybe.", "42 43", 1, "says nothing"),
        ("echo '42 -> 43'; echo '43 -> 42'", "42 43", 1, "cycle"),
        ("echo Oops >&2; exit 3", "42 43", 1, "Oops"),
        ("exit 75", "42 43", 75, "quota"),
    ] {
        world.script("deps", &[answer]);
        let run = world.wade(&format!("task deps {args}")).exits(code);
        if code == 0 {
            run.stdout_has(words);
        } else {
            run.stderr_has(words);
        }
    }
    assert_eq!(world.read("ISSUES.md"), before);

    world.script("deps", &[r#"echo '- #42 -> #43' > "${WADE_ANSWER_FILE:-/dev/stdout}""#]);
    world.wade("task deps 42 43 --mode interactive").exits(0);
    world.script("deps", &["echo '42 -> 43'"]);
    world.wade("task deps 42 43").exits(0);
    let tasks = world.read("ISSUES.md");
    assert_eq!(["Tracking:", "**Depends on:** #42"].map(|it| tasks.matches(it).count()), [1, 1]);
    world.wade("task deps 43 44 --check").exits(1).stderr_has("task 43 depends on task 42");
    world.wade("task list --deps --json").exits(0).stdout_has("depends_on");
}
