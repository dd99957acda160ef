//! `wade worktree list` and `remove`.

use super::*;

fn listed(world: &World, name: &str) -> String {
    let all = world.wade("worktree list --json").exits(0).json();
    let text = |it: &Value| it[name].to_string().replace('"', "");
    all.as_array().unwrap().iter().map(text).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_list_shows_work_and_only_with_all_what_is_not_wade_s() {
    let world = world("");
    let tree = Tree::with_work(&world);
    tree.sh("touch a b");
    world.sh("git worktree add -q -b mine/43-thing ../mine");
    let fields = ["issue", "issue_state", "issue_title", "staleness", "commits_ahead", "changes"];
    assert_eq!(
        fields.map(|name| listed(&world, name)),
        ["42", "in_progress", "feat: add login", "active", "1", "2"]
    );
    world.wade("worktree list --all").exits(0).stdout_has("mine/43-thing");
    for target in ["43", "mine", "4", ""] {
        world.wade(&format!("worktree remove {target} --force")).exits(1);
    }
    assert!(tree.root.exists() && world.root.join("mine").exists());
}

#[test]
fn the_list_asks_git_again_after_any_change_and_not_otherwise() {
    let world = world("");
    world.write(".gitignore", "*.log\nbuild/\n");
    world.publish();
    let tree = Tree::enter(&world, "42");
    tree.sh("mkdir -p empty/deep logs build; touch logs/a.log");
    // Twice, since what changed in the same tick as a status may be newer than it.
    let settled = || [(); 2].map(|()| listed(&world, "changes"))[1].clone();
    for (change, count) in [
        (":", "0"),
        ("touch empty/deep/new", "1"),
        ("touch logs/new.txt", "2"),
        ("echo x >> src/app.txt", "3"),
        ("git commit -qam 'feat: x'", "2"),
        ("git reset -q --soft HEAD~", "3"),
        ("echo new.txt >> .gitignore", "3"),
        ("rm docs/guide.txt", "4"),
    ] {
        tree.sh(change);
        assert_eq!([listed(&world, "changes"), settled()], [count; 2], "{change}");
    }
    wait_until("git is not asked", || {
        tree.sh("date > build/out; date > logs/a.log");
        !world.wade("-v worktree list").exits(0).err.contains(" status ")
    });
}

#[test]
fn removal_names_what_it_would_lose() {
    let world = world("[hooks]\ncopy_to_worktree = ['.env']");
    world.write(".env", "A=1\n");
    let tree = Tree::enter(&world, "42");
    world.wade("worktree remove 42").exits(1).stderr_has("--force");
    for (work, words, undo) in [
        ("echo x >> src/app.txt", "src/app.txt", "git checkout -q ."),
        ("touch new.txt", "new.txt", "rm new.txt"),
        ("echo B=2 >> .env", ".env", "echo A=1 > .env"),
        (
            "echo x >> src/app.txt && git commit -qam 'feat: x'",
            "1 commit on no remote",
            "touch loose",
        ),
    ] {
        tree.sh(work);
        world.wade("worktree remove 42 --force").exits(1).stderr_has(words);
        tree.sh(undo);
    }
    world.wade("worktree remove login --force --discard-dirty").exits(0);
    assert!(!tree.root.exists());
    world.sh(&format!(
        "git cat-file -e refs/wade/wip/42:loose && ! git rev-parse -q --verify {BRANCH}"
    ));
}

#[test]
fn stale_worktrees_are_those_of_closed_tasks_with_nothing_to_lose() {
    let world = world("");
    let merged = Tree::with_work(&world);
    merged.commit("second.txt");
    merged.session("done --skip-review").exits(0);
    world.teammate("main", &format!("git merge -q --squash origin/{BRANCH}"));
    let [empty, open] = ["43", "44"].map(|id| Tree::enter(&world, id));
    for id in ["42", "43"] {
        world.wade(&format!("task close {id}")).exits(0);
    }
    world.wade("worktree remove --stale").exits(0).stderr_has("2 stale worktrees");
    assert_eq!(listed(&world, "staleness"), "stale_merged stale_empty active");
    world.wade("worktree remove --all --force").exits(0);
    assert_eq!([&merged, &empty, &open].map(|tree| tree.root.exists()), [false, false, true]);
}

#[test]
fn work_whose_remote_branch_is_gone_is_stale_and_still_kept() {
    let world = world("");
    let tree = Tree::with_work(&world);
    tree.session("done --skip-review").exits(0);
    world.sh_in(&world.origin, &format!("git branch -qD {BRANCH}"));
    world.wade("task close 42").exits(0);
    world.wade("worktree remove --stale --force").exits(1).stderr_has("on no remote");
    assert_eq!(listed(&world, "staleness"), "stale_remote_gone");
}

#[test]
fn commits_are_protected_when_the_base_is_gone() {
    let world = world("");
    world.sh("git push -q origin main:release");
    let root = world.inside(world.wade("implement 42 --cd --base release").exits(0).out.trim());
    world.sh_in(&root, "touch mine; git add mine; git commit -qm 'feat: mine'");
    world.sh("git push -q origin :release");
    world.wade("worktree remove 42 --force").exits(1).stderr_has("on no remote");
    assert!(root.join("mine").exists());
}
