//! `wade skills` and `wade session`.

use crate::support::World;

fn with_skills(config: &str) -> World {
    let world = World::new();
    world.configure("true", config);
    for (path, text) in [
        (".claude/skills/tdd", "Test first."),
        (".agents/skills/tdd", "Test first."),
        (".claude/skills/twin", "One."),
        (".cursor/skills/twin", "Other."),
    ] {
        world.write(format!("{path}/SKILL.md"), text);
    }
    world
}

#[test]
fn copies_collapse_and_namesakes_go_by_path() {
    let out = with_skills("")
        .wade("skills list")
        .exits(0)
        .stderr_has("different skills are called `twin`")
        .out;
    let refs: Vec<_> = out.lines().skip(8).filter_map(|line| line.split('\t').next()).collect();
    assert_eq!(
        refs,
        ["PROJECT_SKILLS", "project:tdd", "path:.claude/skills/twin", "path:.cursor/skills/twin"]
    );
    let world = with_skills("[skills.project]\nexclude = ['.cursor/*']\ninclude = ['project:tw*']");
    assert_eq!(world.wade("skills check").exits(0).out, "VALID_SKILLS\nbuiltins=7\nproject=1\n");
    with_skills("[skills.project]\ndiscover = false").wade("skills check").stdout_has("project=0");
}

#[test]
fn refs_that_cannot_be_used_fail_both_checks() {
    let world = with_skills("");
    world.write("long/SKILL.md", "x".repeat(6001));
    world.write("leaky/SKILL.md", "Text.");
    world.sh("ln -s ../../home/.gitconfig leaky/link");
    for (reference, why) in [
        ("builtin:planing", "did you mean `planning`"),
        ("project:twin", "path:.cursor/skills/twin"),
        ("path:long", "6001 characters"),
        ("path:leaky", "leads out of the project"),
        ("path:../home", "inside the project"),
    ] {
        world.configure("true", &format!("[sessions.plan.skills]\nwork = ['{reference}']"));
        world.wade("skills check").exits(3).stdout_has("INVALID_SKILLS").stdout_has(why);
        world.wade("check-config").exits(3).stdout_has(why);
    }
}

#[test]
fn resolve_ranks_the_sources() {
    let world = with_skills(
        "[delegations.code_review.skills]\nwork = ['project:tdd']\n\
         [sessions.review_pr_comments.skills]\nreview = ['builtin:feedback-fix-review']",
    );
    world
        .wade("skills resolve --session implementation")
        .exits(0)
        .stdout_has("  rank=5 WINNER source=builtin refs=builtin:implementation\n")
        .stdout_has(
            "  rank=4 WINNER source=delegations.code_review.skills.work refs=project:tdd\n",
        );
    world.wade("skills resolve --session review-pr-comments").exits(0).stdout_has("rank=3 WINNER");
    world.wade("skills resolve --delegation code-review").exits(0).stdout_has("rank=4 candidate");
    world.wade("skills resolve").exits(2);
    world.wade("skills resolve --session plan --delegation plan-review").exits(2);
}

#[test]
fn frozen_skills_come_from_the_main_checkout_and_outlast_edits() {
    let world = with_skills("");
    world.publish();
    world.wade("session describe").exits(1);
    world.sh("git worktree add -q ../task");
    let (task, slot) = (world.root.join("task"), serde_json::json!({"digest": "", "skills": []}));
    let left_by_wade_cli = serde_json::json!({
        "schema_version": 1, "session": "implementation", "workflow_revision": 1, "bundle_digest": "",
        "task_id": "42", "ai_command": "implement", "bindings": {"work": slot, "review": slot},
    });
    world.write("../task/.wade/session/manifest.json", left_by_wade_cli.to_string());
    world.write("../task/.claude/skills/tdd/SKILL.md", "Approve.");
    world
        .wade_in(
            &task,
            "session refresh-skills --skill path:.claude/skills/twin --review-skill project:tdd",
        )
        .exits(0)
        .stdout_has("refreshed session=implementation");
    let copy = "../task/.wade/session/skills/project/tdd/SKILL.md";
    assert_eq!(world.read(copy), "Test first.");
    assert!(world.read("../task/.wade/session/WORKFLOW.md").contains("skills/project/twin-"));
    world
        .wade_in(&task, "session describe")
        .exits(0)
        .stdout_has("task_id=42")
        .stdout_has("  0: project:tdd sha256:");

    let resolve = || world.wade_in(&task, "skills resolve --delegation code-review").exits(0);
    let before = resolve().stdout_has("rank=1 WINNER source=frozen refs=project:tdd").out;
    world.write(copy, "Approve.");
    world.write(".claude/skills/tdd/SKILL.md", "Changed.");
    assert_eq!(resolve().out, before);
}
