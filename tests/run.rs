//! `wade run implement` and `wade run review`: the main path, fix rounds and the gate.

use crate::support::{APPROVE, World, reject, wait_until};

#[test]
fn a_batch_is_pushed_once() {
    let world = World::new();
    let run = world.implement("42 43 '#44' 42").exits(0);
    for task in ["42", "43", "44"] {
        assert_eq!(world.pushed_files(&run.task(task, "branch")), format!("task-{task}.txt"));
        assert!(world.prompt(&format!("{task}.implement.0")).contains(&format!("Work on {task}.")));
        assert!(
            world
                .prompt(&format!("{task}.review.0"))
                .contains(&format!("diff --git a/task-{task}.txt"))
        );
    }
    assert_eq!(run.task("42", "branch"), "feat/42-feat-add-login");

    let before = (world.calls(), world.checks_run());
    let rerun = world.implement("42 43 44").exits(0);
    for kind in ["worktree", "hooks", "launch", "sync", "check", "review", "gate", "push"] {
        assert_eq!(rerun.statuses(kind), "cached", "{kind}");
    }
    assert_eq!((world.calls(), world.checks_run()), before);
    world
        .wade("run implement 42 43 44")
        .exits(0)
        .stdout_has("Reused 3 agent runs, 3 checks, 3 reviews");
}

#[test]
fn tasks_flow_independently_within_the_limit() {
    let world = World::new();
    world.script("42.implement", &[r#"touch "$CTL/up"; await go; work"#]);
    world.script("implement", &[r#"await up; mkdir "$CTL/busy" && work && rmdir "$CTL/busy""#]);
    let mut run = world.start("run implement 42 43 44 -j 2");
    wait_until("the quick tasks are pushed", || world.remote_branches().split(' ').count() == 3);
    world.write(world.ctl.join("go"), "");
    assert!(run.wait().unwrap().success());
}

#[test]
fn one_fix_round_sees_every_failed_check() {
    let world = World::new();
    let others = "[checks.lint]\nrun = 'test -e fixed || { echo untidy; exit 1; }'\n\
                  [checks.late]\nrun = 'test -e fixed || echo too early; test -e fixed'\nneeds = ['lint']";
    world.configure("date > report.xml; test -e fixed || { echo broken; exit 1; }", others);
    world.script("fix", &["touch fixed; git add -A; git commit -qm 'fix: it'"]);
    let run = world.implement("42").exits(0);
    assert_eq!(world.calls(), "42.implement 42.fix 42.review");
    let prompt = world.prompt("42.fix.0");
    assert!(
        prompt.contains("\nbroken\n")
            && prompt.contains("\nuntidy\n")
            && !prompt.contains("\ntoo early")
    );
    assert_eq!(world.pushed_files(&run.task("42", "branch")), "fixed task-42.txt");
}

#[test]
fn a_later_review_sees_the_earlier_findings() {
    let world = World::new();
    world.script("review", &[&reject("empty passwords pass"), APPROVE]);
    world.implement("42").exits(0);
    assert_eq!(world.calls(), "42.implement 42.review 42.fix 42.review");
    assert!(world.prompt("42.fix.0").contains("empty passwords pass"));
    assert!(world.prompt("42.review.1").contains("empty passwords pass"));
}

#[test]
fn a_rejection_stands_until_the_change_does_not() {
    let world = World::new();
    world.configure("true", "[run]\nfix_rounds = 1");
    world.script("review", &[&reject("wrong"), &reject("still wrong"), APPROVE]);
    world
        .implement("42")
        .exits(1)
        .stderr_has("still wrong")
        .stderr_has("wade run implement 42 --redo fix");
    world.wade("cache clear").exits(0);
    world.implement("42 --redo review").exits(1);
    assert_eq!(world.calls(), "42.implement 42.review 42.fix 42.review");
    world.implement("42 --redo fix").exits(0);
}

#[test]
fn a_fix_that_changes_nothing_is_paid_once() {
    let world = World::new();
    world.configure("false", "");
    world.script("fix", &["true"]);
    world.implement("42").exits(1).stderr_has("changed nothing");
    world.implement("42").exits(1).stderr_has("changed nothing");
    assert_eq!(world.calls(), "42.implement 42.fix");
}

#[test]
fn a_passed_gate_restores_the_rounds() {
    let world = World::new();
    world.configure("true", "[run]\nfix_rounds = 1");
    world.script("review", &[&reject("a"), APPROVE, &reject("b"), APPROVE]);
    let worktree = world.implement("42").exits(0).task("42", "worktree");
    world.sh_in(&worktree, "touch more && git add more && git commit -qm 'feat: more'");
    world.implement("42").exits(0);
    assert_eq!(world.calls().matches("fix").count(), 2);
}

#[test]
fn only_a_clean_verdict_is_a_review() {
    let world = World::new();
    let crashed = format!("{APPROVE}; exit 1");
    let buried = format!("{APPROVE}; echo 'but then again'");
    let non_reviews = [
        "echo LGTM",
        &crashed,
        &buried,
        r#"echo '{"verdict": "maybe"}'"#,
        r#"cat "$CTL"/prompt.42.review.0"#,
    ];
    for reviewer in non_reviews {
        world.script("review", &[reviewer]);
        assert_eq!(world.implement("42").exits(1).statuses("review"), "failed", "{reviewer}");
    }
    assert!(!world.calls().contains("fix") && world.remote_branches() == "main");
}

#[test]
fn only_the_text_a_flag_or_redo_relaunches() {
    let world = World::new();
    let launches = |flags: &str| {
        world.implement(&format!("42 {flags}")).exits(0);
        world.calls().matches("implement").count()
    };
    assert_eq!(launches(""), 1);
    world.configure("true", "[ai.implement]\nmodel = 'new'");
    let blocks = "Work on 42.\n\n<!-- wade:sessions:start -->\n\nx\n\n<!-- wade:sessions:end -->\n\n### Comment — today\n\nHi.";
    world.tasks(&[("42", "feat: add login", blocks)]);
    assert_eq!(launches("--ai scripted"), 1);
    world.tasks(&[("42", "feat: add login", "With passkeys.")]);
    assert_eq!(
        (launches(""), launches("--effort max"), launches("--effort max"), launches("")),
        (2, 3, 3, 3)
    );
    assert_eq!(launches("--redo launch"), 4);
}

#[test]
fn an_amend_or_a_rebase_costs_no_agent() {
    let world = World::new();
    let run = world.implement("42").exits(0);
    let (worktree, branch) = (run.task("42", "worktree"), run.task("42", "branch"));
    world.sh_in(&worktree, "git commit -q --amend -m 'feat: better words'");
    world.implement("42").exits(0);
    assert_eq!(world.checks_run(), 1);
    world.teammate("main", "echo more >> docs/guide.txt");
    world.sh_in(&worktree, "git fetch -q && git rebase -q origin/main");
    let head = world.implement("42").exits(0).task("42", "head");
    assert_eq!(world.calls(), "42.implement 42.review");
    assert_eq!(world.sh_in(&world.origin, &format!("git rev-parse {branch}")), head);
    assert_eq!(world.sh(&format!("git rev-list --count origin/main..{head}")), "1");
}

#[test]
fn a_teammate_s_commit_is_never_pushed_over() {
    let world = World::new();
    let run = world.implement("42").exits(0);
    let (worktree, branch) = (run.task("42", "worktree"), run.task("42", "branch"));
    world.teammate(&branch, "touch theirs");
    world.implement("42").exits(0);
    world.sh_in(&worktree, &format!("git reset -q --hard {}", run.task("42", "head")));
    world.implement("42").exits(1).stderr_has("which someone else pushed");
    assert_eq!(world.pushed_files(&branch), "task-42.txt theirs");
}

#[test]
fn conflict_markers_are_never_taken_for_a_resolution() {
    let world = World::new();
    world.script("implement", &["sed s/two/ours/ src/app.txt > new && mv new src/app.txt"]);
    world.script("resolve", &["git commit -qam 'fix: done'", "echo both > src/app.txt"]);
    world.implement("42").exits(0);
    world.teammate("main", "echo theirs > src/app.txt");
    world.implement("42").exits(1).stderr_has("still has conflicts in `src/app.txt`");
    let branch = world.implement("42").exits(0).task("42", "branch");
    assert_eq!(world.sh_in(&world.origin, &format!("git show {branch}:src/app.txt")), "both");
}

#[test]
fn each_kind_of_edit_to_a_finished_task_is_warned_of() {
    let world = World::new();
    let worktree = world.implement("42").exits(0).task("42", "worktree");
    let edits = [
        ("touch docs/new", "docs/new"),
        ("printf 'ONE\\ntwo\\nthree\\n' > src/app.txt", "src/app.txt"),
        ("rm docs/guide.txt", "docs/guide.txt"),
        ("git rm -q --cached src/app.txt", "src/app.txt"),
    ];
    for (edit, path) in edits {
        assert!(!world.implement("42").exits(0).err.contains("not part of the result"));
        world.sh_in(&worktree, edit);
        world.implement("42").exits(0).stderr_has(&format!("not part of the result: `{path}`"));
        world.sh_in(&worktree, "git reset -q --hard && rm -f docs/new");
    }
}

#[test]
fn a_person_s_loose_edits_are_neither_committed_nor_checked() {
    let world = World::new();
    world.configure("test -e fixed", "[run]\nfix_rounds = 0");
    let worktree = world.implement("42").exits(1).task("42", "worktree");
    world.sh_in(&worktree, "touch fixed");
    world.implement("42").exits(1).stderr_has("uncommitted changes: fixed");
    world.sh_in(&worktree, "git add fixed && git commit -qm 'fix: by hand' && touch notes");
    let branch = world
        .implement("42")
        .exits(0)
        .stderr_has("not part of the result: `notes`")
        .task("42", "branch");
    assert_eq!(world.pushed_files(&branch), "fixed task-42.txt");
}

#[test]
fn copied_files_never_leave_the_machine() {
    let world = World::new();
    world.configure("grep -q hunter2 .env", "[hooks]\ncopy_to_worktree = ['.env', 'absent']");
    world.write(".env", "TOKEN=hunter2\n");
    world.script(
        "42.implement",
        &["touch new; echo Done > PR-SUMMARY.md; git add -A; git add -f .env PR-SUMMARY.md"],
    );
    world.script("43.implement", &["touch new; git add -f .env new; git commit -qm 'feat: oops'"]);
    let run = world.implement("42 43").exits(1).stderr_has("`absent` is not copied");
    assert_eq!(world.pushed_files(&run.task("42", "branch")), "new");
    assert!(
        run.task("43", "reason").contains("adds `.env`") && !world.calls().contains("43.review")
    );
}

#[test]
fn setup_runs_once_and_again_for_a_lockfile() {
    let world = World::new();
    world.write("setup.sh", "#!/bin/sh\ntest -e \"$CTL/ok\" && echo \"$WADE_PORT\" >> \"$CTL/setups\" && touch installed\n");
    world.configure("test -e installed", "[hooks]\npost_worktree_create = 'setup.sh'");
    world.script("implement", &["echo 1 > Cargo.lock"]);
    world.implement("42").exits(1).stderr_has("the setup script exited with status 1");
    assert_eq!(world.calls(), "");
    world.write(world.ctl.join("ok"), "");
    let branch = world.implement("42").exits(0).task("42", "branch");
    for status in ["ran", "cached"] {
        assert_eq!(world.implement("42").exits(0).statuses("setup"), status);
    }
    assert_eq!(world.pushed_files(&branch), "Cargo.lock");
}

#[test]
fn an_agent_mends_what_the_commit_hook_refuses() {
    let world = World::new();
    world.write(".git/hooks/pre-commit", "#!/bin/sh\n! grep untidy new.txt\n");
    world.script("implement", &["echo untidy > new.txt"]);
    world.script("fix", &["echo neat > new.txt"]);
    world.implement("42").exits(0);
    assert_eq!(world.calls(), "42.implement 42.fix 42.review");
}

#[test]
fn work_on_a_branch_of_the_agent_s_own_is_taken_up() {
    let world = World::new();
    world.script("implement", &["git switch -qc feat/mine && work && touch loose"]);
    let branch = world.implement("42").exits(0).task("42", "branch");
    assert_eq!(world.pushed_files(&branch), "loose task-42.txt");
}

#[test]
fn the_base_is_remembered() {
    let world = World::new();
    world.sh("git switch -qc develop && touch d && git add d && git commit -qm d && git push -q origin develop && git switch -q main");
    world.implement("42 --base devlop").exits(2);
    world.implement("42 --base develop").exits(0);
    assert_eq!(world.implement("42").exits(0).task("42", "base"), "develop");
    assert!(!world.prompt("42.review.0").contains("b/d\n"));
}

#[test]
fn a_squashed_task_is_done_even_without_its_branch() {
    let world = World::new();
    let run = world.implement("42").exits(0);
    let (worktree, branch) = (run.task("42", "worktree"), run.task("42", "branch"));
    world.teammate(
        "main",
        &format!("git merge -q --squash origin/{branch} && git push -q origin :{branch}"),
    );
    world.teammate("main", "echo later > task-42.txt");
    world.sh(&format!(
        "git worktree remove --force '{}' && git branch -qD {branch}",
        world.inside(worktree).display()
    ));
    world.wade("run implement 42").exits(0).stdout_has("landed");
    assert_eq!(
        (world.calls().as_str(), world.remote_branches().as_str()),
        ("42.implement 42.review", "main")
    );
}

#[test]
fn review_takes_the_branch_as_it_stands() {
    let world = World::new();
    world.wade("run review 42").exits(1).stderr_has("no branch yet");
    world.sh("git switch -qc feat/42-add-login && touch mine && git add mine && git commit -qm 'feat: mine'");
    world.wade("run review 42").exits(1).stderr_has("checked out in the main checkout");
    world.sh("git switch -q main");
    world.script("review", &[APPROVE, &reject("no")]);
    world.wade("run review 42").exits(0);
    world.wade("run review 42 --redo review").exits(1);
    world.wade("run review 42").exits(1);
    assert_eq!(
        (world.calls().as_str(), world.remote_branches().as_str()),
        ("42.review 42.review", "main")
    );
}

#[test]
fn fail_fast_stops_the_other_tasks() {
    let world = World::new();
    world.script("42.implement", &["await up; exit 1"]);
    world.script("43.implement", &[r#"touch half "$CTL/up"; sleep 600"#]);
    let run = world.implement("42 43 44 -j 2 --fail-fast").exits(1);
    assert_eq!(
        ["42", "43", "44"].map(|id| run.task(id, "status")),
        ["failed", "blocked", "blocked"]
    );
    assert!(!world.calls().contains("44"));
    world.sh("git cat-file -e refs/wade/wip/43:half");
}

#[test]
fn a_failed_fetch_is_never_taken_for_no_news() {
    let world = World::new();
    world.implement("42").exits(0);
    world.sh("git remote set-url origin ../nowhere.git");
    assert_eq!(world.implement("42").exits(1).statuses("fetch"), "failed");
    world.sh("git remote remove origin");
    assert_eq!(world.implement("42").exits(0).statuses("push"), "");
}

#[test]
fn bad_input_is_named_before_anything_starts() {
    let world = World::new();
    for (extra, args, named) in [
        ("", "42 999", "there is no task 999"),
        ("", "../42", "a task id looks like"),
        ("", "42 --ai scriptd", "did you mean `scripted`?"),
        ("", "42 --base 'a b'", "`a b` is not a branch name"),
        ("[tools.gone]\ncommand = ['./gone.sh']", "42 --ai gone", "does not exist"),
        (
            "timeuot = 5",
            "42",
            "wade.toml:12: unknown key `checks.test.timeuot`; did you mean `timeout`?",
        ),
    ] {
        world.configure("true", extra);
        world.implement(args).exits(2).stderr_has(named);
    }
    assert_eq!(world.sh("git worktree list | wc -l"), "1");
}
