//! `--matrix`, and what wade adds under GitHub Actions.

use std::collections::BTreeSet;

use super::*;

fn under_actions(world: &World) {
    world.set_env("GITHUB_ACTIONS", "true");
    world.set_env("GITHUB_OUTPUT", world.root.join("output").to_str().unwrap());
    world.set_env("GITHUB_STEP_SUMMARY", world.root.join("summary").to_str().unwrap());
}

/// The lines that a runner would take for workflow commands.
fn commands(outcome: &Outcome) -> Vec<&str> {
    let lines = [&outcome.out, &outcome.err].into_iter().flat_map(|it| it.split(['\n', '\r']));
    lines.filter(|line| line.trim_start().starts_with("::") || line.contains("##[")).collect()
}

#[test]
fn the_matrix_keeps_groups_whole_within_256_jobs() {
    let world = World::new();
    let ids = Vec::from_iter((1..=600).map(|id| id.to_string()));
    let bodies = Vec::from_iter((1..=600).map(|id| match id {
        301.. => format!("Depends on #{}", id - 300),
        _ => "Work.".into(),
    }));
    let tasks = ids.iter().zip(&bodies).map(|(id, body)| (id.as_str(), "feat: it", body.as_str()));
    world.tasks(&Vec::from_iter(tasks));
    under_actions(&world);
    let matrix = world.wade(&format!("run implement {} --matrix", ids.join(" "))).exits(0);
    assert!(world.read("../output").contains(&format!("matrix={}", matrix.out)));

    let (matrix, mut all) = (matrix.json(), Vec::new());
    assert_eq!(matrix["include"].as_array().unwrap().len(), 256);
    for job in matrix["include"].as_array().unwrap() {
        let job: Vec<u32> =
            job["tasks"].as_str().unwrap().split(' ').map(|id| id.parse().unwrap()).collect();
        assert!(job.len() <= 4 && job.iter().all(|&id| id <= 300 || job.contains(&(id - 300))));
        all.extend(job);
    }
    all.sort();
    assert_eq!((all, world.calls()), (Vec::from_iter(1..=600), String::new()));
}

#[test]
fn a_run_has_groups_annotations_outputs_and_a_summary() {
    let world = World::new();
    world.configure("true", "[run]\nfix_rounds = 0");
    let finding = r#"{"message": "50% wrong\nand more", "path": "a,b.rs", "line": 3}"#;
    world.script(
        "43.review",
        &[&format!(r#"printf '%s\n' '{{"verdict": "changes", "findings": [{finding}]}}'"#)],
    );
    under_actions(&world);
    let run = world
        .implement("42 43")
        .exits(1)
        .stderr_has("::group::42/launch\n")
        .stderr_has("::endgroup::");
    let run = run
        .stderr_has("::error file=a%2Cb.rs,line=3,title=Task 43 failed::50%25 wrong%0Aand more\n");
    assert_eq!(run.task("42", "status"), "done");
    let (output, summary) = (world.read("../output"), world.read("../summary"));
    assert!(output.starts_with("done=42\nunfinished=43\n") && output.ends_with("exit-code=1\n"));
    assert!(
        summary.contains("| 42 | feat: add login | done |")
            && summary.contains("```mermaid\ngantt")
    );
    // The same lines, but that `status` puts what needs a person first.
    let lines = |text: &str| BTreeSet::from_iter(text.trim().lines().map(str::to_owned));
    assert_eq!(lines(&world.wade("status --format markdown").exits(0).out), lines(&summary));
}

#[test]
fn checks_alone_have_groups_and_a_table() {
    let world = World::new();
    world.configure("echo said-$((6 * 7))", "");
    assert_eq!(commands(&world.wade("run check").exits(0)), [""; 0]);
    under_actions(&world);
    world
        .wade("run check --redo check")
        .exits(0)
        .stderr_has("::group::check:test\n")
        .stderr_has("said-42");
    assert!(world.read("../summary").contains("| test | ran |"));
}

#[test]
fn nobodys_text_becomes_a_command_or_breaks_the_summary() {
    let world = World::new();
    let shout = r"printf '::evil::a\n  ::evil::b\nx\r::evil::c\n\033[0m::evil::d\nx ##[evil]e\n'";
    world.tasks(&[("42", "feat: ::evil:: ##[evil] | <b> ```", "::evil::body")]);
    world.configure(shout, "[checks.'a-b_c']\nrun = 'true'\n[run]\nfix_rounds = 0");
    world.publish();
    world.script("implement", &[&format!("{shout}; {shout} >&2; work")]);
    let finding = r#"{"message": "x\n::evil::f ##[evil]", "path": "a\n::evil::g"}"#;
    world.script(
        "review",
        &[&format!(r#"printf '%s\n' '{{"verdict": "changes", "findings": [{finding}]}}'"#)],
    );
    under_actions(&world);
    for args in [
        "run implement 42",
        "run implement 42 --json",
        "run check",
        "status",
        "logs 42",
        "explain 42",
    ] {
        let outcome = world.wade(args);
        assert!(matches!(outcome.code, Some(0 | 1)), "{outcome:?}");
        for line in commands(&outcome) {
            let is_own =
                ["::group::", "::endgroup::", "::error "].iter().any(|it| line.starts_with(it));
            assert!(is_own && !line.contains("##["), "`{args}` printed {line:?}");
        }
    }
    let summary = world.read("../summary");
    assert!(summary.contains(r"\| \<b\> \`\`\`"), "{summary}");
    let chart = summary.split("section Task 42\n").nth(1).unwrap().split("```").next().unwrap();
    assert!(chart.lines().all(|line| line.matches(':').count() == 1 && !line.contains(['#', ';'])));
}
