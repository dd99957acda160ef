//! The git hooks of a task's worktree: wade's own, and the project's behind them.

use std::path::{Path, PathBuf};

use crate::support::{Outcome, World};

const COMMIT: &str = "echo more >> src/app.txt; git commit -qam 'feat: more'";

/// Runs task 42 to its end, and returns its worktree.
fn worktree(world: &World) -> PathBuf {
    world.inside(world.implement("42").exits(0).task("42", "worktree"))
}

fn attempt(world: &World, tree: &Path, script: &str) -> Outcome {
    world.command("sh").args(["-ec", script]).current_dir(tree).output().unwrap().into()
}

#[test]
fn work_that_has_not_passed_the_gate_is_not_pushed_however_it_is_spelled() {
    let world = World::new();
    let tree = worktree(&world);
    world.sh_in(&tree, "git push -q origin HEAD:refs/heads/passed");
    world.sh_in(&tree, COMMIT);
    let remote = || world.sh_in(&world.origin, "git for-each-ref");
    let before = remote();
    for push in [
        "git push origin HEAD",
        "git push origin HEAD:main",
        "git push origin +$(git rev-parse HEAD):refs/heads/other",
        "git push origin 'HEAD^{/feat: more}:refs/heads/other'",
        "git branch copy; git push origin copy",
        "git tag -am v1 v1; git push origin v1",
        "git push --all origin",
        "cd src; git push \"$(git remote get-url origin)\" HEAD",
        "git checkout -q --detach; git push origin HEAD:refs/heads/other",
    ] {
        attempt(&world, &tree, push).exits(1).stderr_has("has not passed the gate");
    }
    assert_eq!(remote(), before);
    world.sh_in(&tree, "git push -q origin :passed main:refs/heads/of-main");
}

#[test]
fn the_backstop_leaves_the_main_checkout_alone_and_can_be_switched_off() {
    let world = World::new();
    let tree = worktree(&world);
    world.sh_in(&tree, COMMIT);
    world.configure("true", "[done]\npre_push_backstop = false");
    world.publish();
    world.sh_in(&tree, "git push -q origin HEAD:refs/heads/free");
    assert!(world.remote_branches().contains("free"));
}

#[test]
fn the_project_s_hooks_of_every_name_still_run() {
    let world = World::with("[hooks]\npre_commit.lint = 'true'\ncommit_msg.conventional = true");
    let names =
        ["pre-commit", "commit-msg", "post-commit", "reference-transaction", "post-index-change"];
    for name in names {
        world.write(
            format!(".git/hooks/{name}"),
            format!("#!/bin/sh\necho \"$@\" > \"$CTL/{name}\""),
        );
    }
    world.write(
        ".git/hooks/pre-push",
        "#!/bin/sh\n{ echo \"$1\"; cat; } > \"$CTL/pre-push\"; [ ! -e \"$CTL/veto\" ]",
    );
    let tree = worktree(&world);

    world.write(world.ctl.join("veto"), "");
    attempt(&world, &tree, "git push origin HEAD:refs/heads/other").exits(1);
    let seen = world.read(world.ctl.join("pre-push"));
    assert!(seen.starts_with("origin\nHEAD ") && seen.contains("refs/heads/other"), "{seen}");

    world.sh_in(&world.ctl, &format!("rm -f {}", names.join(" ")));
    world.sh_in(&tree, COMMIT);
    assert_eq!(names.map(|name| world.ctl.join(name).exists()), [true; 5]);
    assert!(world.read(world.ctl.join("commit-msg")).contains("COMMIT_EDITMSG"));
}

#[test]
fn a_commit_needs_the_linter_and_then_the_tests() {
    let world = World::with(
        "[hooks.pre_commit]\nlint = '! git diff --cached | grep ^+TODO'\n\
         test = 'test -z \"$GIT_INDEX_FILE\" && ! grep BUG src/app.txt'",
    );
    let tree = worktree(&world);
    let commit = |line: &str| {
        attempt(&world, &tree, &format!("echo {line} > src/app.txt; git commit -qam x"))
    };
    commit("TODO BUG").exits(1).stderr_has("+TODO").stderr_has("`hooks.pre_commit.lint`");
    commit("BUG").exits(1).stderr_has("`hooks.pre_commit.test`");
    commit("fine").exits(0);

    world.write(tree.join("wade.toml"), "");
    commit("BUG").exits(1);
    world.sh("echo BUG > src/app.txt; git commit -qam 'the main checkout has no such hook'");
}

#[test]
fn a_subject_must_be_conventional_unless_git_wrote_it() {
    let world = World::with("[hooks.commit_msg]\nconventional = true");
    let tree = worktree(&world);
    for subject in ["add login", "feat:add login", "feat: "] {
        let commit = format!("git commit --allow-empty -m '{subject}' -m 'fix: in the body'");
        attempt(&world, &tree, &commit).exits(1).stderr_has("is not conventional");
    }
    world.sh("echo new > new.txt; git add new.txt; git commit -qm anything");
    let script = "echo x > src/app.txt; git commit -qam 'fix(app)!: change it'
                  git revert -n HEAD; git commit -q --no-edit
                  git commit -q --allow-empty --fixup HEAD~1
                  git commit -q --allow-empty --squash HEAD~2 -m more
                  git merge -q --no-edit main; git log -5 --first-parent --format=%s | cut -d' ' -f1";
    assert_eq!(world.sh_in(&tree, script), "Merge\nsquash!\nfixup!\nRevert\nfix(app)!:");
}

#[test]
fn each_of_many_worktrees_reads_its_own_settings() {
    let world = World::new();
    let ids: Vec<_> = (1..=30).chain(100..=130).map(|id| id.to_string()).collect();
    world.tasks(&Vec::from_iter(ids.iter().map(|id| (id.as_str(), "feat: thing", "Work."))));
    world.publish();
    let strays = world.sh(&format!(
        r#"for id in {}; do wade cd $id > /dev/null; done
        for tree in ../.worktrees/repo/*; do
            git -C $tree config core.excludesFile | grep -q "/${{tree##*/}}/exclude" || echo $tree
        done"#,
        ids.join(" ")
    ));
    assert_eq!(strays, "");
    assert!(world.read(".git/wade/worktrees.config").matches("includeIf").count() < 10);
    let plan = world.wade("run implement 1 11 111 --dry-run --json").exits(0);
    assert!(!plan.statuses("hooks").contains("planned"), "{}", plan.statuses("hooks"));
}
