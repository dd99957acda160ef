//! What a worktree holds: nothing is lost, and nothing is committed that is no finished work.

use super::*;

const SETUP: &str = "[hooks]\npost_worktree_create = 'setup.sh'";

fn set_aside(world: &World) -> String {
    world
        .sh("cd .git/wade/v1/tasks/42/set-aside 2>/dev/null || exit 0; find . -type f | sort")
        .replace('\n', " ")
}

#[test]
fn removal_keeps_the_ignored_files_that_neither_setup_nor_a_build_made() {
    for command in ["run merge 42", "worktree remove 42 --force"] {
        let world = World::new();
        world.write(".gitignore", "lib/\ncache/\nnode_modules/\n*.pyc\n");
        world
            .write("setup.sh", "#!/bin/sh\nmkdir -p cache/m; touch cache/m/f; chmod 555 cache/m\n");
        world.configure("true", SETUP);
        world.publish();
        world.script("implement", &["mkdir src/lib node_modules; touch src/lib/util.py src/lib/util.pyc node_modules/x; work"]);
        let worktree = finish(&world);
        world.sh_in(&worktree, "touch cache/notes");
        world.wade(command).exits(0).stderr_has("now has the only copy");
        assert_eq!(set_aside(&world), "./ignored/cache/notes ./ignored/src/lib/util.py");
        assert!(!worktree.exists() && !worktree.with_added_extension("wade-removing").exists());
    }
}

#[test]
fn removal_keeps_no_build_directory_that_the_config_names() {
    let world = World::new();
    world.write(".gitignore", "site/\nwarm/\n");
    world.configure("mkdir -p site; touch site/page", "outputs = ['site']\n[run]\nkeep = ['warm']");
    world.publish();
    world.script("implement", &["mkdir -p site warm; touch site/page warm/object; work"]);
    finish(&world);
    world.wade("run merge 42").exits(0);
    assert_eq!(set_aside(&world), "");
}

#[test]
fn a_nested_repository_goes_back_to_the_agent() {
    let world = World::new();
    world.script("implement", &["git init -q app; touch app/index.js; git -C app add .; git -C app commit -qm init; git add -A; git commit -qm 'feat: app'"]);
    world.script("fix", &["git rm -q --cached app; rm -rf app/.git"]);
    finish(&world);
    assert!(world.prompt("42.fix.0").contains("`app` is a repository of its own"));
    assert_eq!(world.pushed_files(BRANCH), "app/index.js");
}

#[test]
fn a_submodule_s_unpushed_commit_is_neither_linked_to_nor_deleted() {
    let world = World::new();
    world.sh("git config --global protocol.file.allow always; git clone -q --bare . ../lib.git; git submodule -q add \"$CTL/../lib.git\" lib");
    world.publish();
    let worktree = finish(&world);
    world.sh_in(&worktree, "cd lib; git switch -qc mine; git commit -q --allow-empty -m mine; git switch -q --detach HEAD~");
    world.wade("worktree remove 42 --force").exits(1).stderr_has("unpushed commits in `lib`");
    world.sh_in(&worktree, "git -C lib switch -q mine; git commit -qam 'feat: newer lib'");
    world.implement("42").exits(1).stderr_has("`lib`");
    assert_eq!(world.pushed_files(BRANCH), "task-42.txt");
    world.sh_in(&worktree, "git -C lib push -q origin mine");
    finish(&world);
}

#[test]
fn an_agent_s_own_conflict_is_pushed_only_once_it_is_resolved() {
    for command in [
        "git merge origin/other",
        "git cherry-pick origin/other; git add -A",
        "git rebase origin/other",
        "git merge origin/other; git commit -qam 'Merge it'",
        "git cherry-pick origin/other; git commit -qam 'feat: picked'",
        "git -c core.abbrev=6 cherry-pick origin/other; git commit -qam 'feat: picked'",
    ] {
        let world = World::with("[run]\nfix_rounds = 1");
        world.teammate(
            "main",
            "git switch -qc other; git config push.default current; echo left > src/app.txt",
        );
        world.sh("git fetch -q");
        world.script(
            "implement",
            &[&format!("echo right > src/app.txt; git commit -qam 'feat: right'; {command}; true")],
        );
        world.script("fix", &["true"]);
        world.implement("42").exits(1).stderr_has("`src/app.txt`");
        assert_eq!(world.remote_branches(), "main other", "{command}");
    }
}

#[test]
fn a_conflict_without_markers_takes_a_decision() {
    let world = World::new();
    world.script("implement", &["echo more >> docs/guide.txt; work"]);
    finish(&world);
    world.teammate("main", "git rm -q docs/guide.txt");
    world.script("resolve", &["true", "git add docs/guide.txt"]);
    world.implement("42").exits(1).stderr_has("still has conflicts in `docs/guide.txt`");
    finish(&world);
}

#[test]
fn what_setup_rewrote_is_no_work_of_the_agent_s() {
    let world = World::new();
    world.write("setup.sh", "#!/bin/sh\necho >> docs/guide.txt\n");
    world.configure("true", SETUP);
    world.publish();
    world.script("implement", &["true"]);
    world.implement("42").exits(1).stderr_has("changed nothing");
    assert_eq!(world.remote_branches(), "main");
}

#[test]
fn a_huge_file_is_set_aside_or_goes_back_to_the_agent() {
    let world = World::new();
    std::fs::File::create(world.ctl.join("dump")).unwrap().set_len(101 << 20).unwrap();
    world.script("42.implement", &[r#"work; cp "$CTL/dump" core"#]);
    world.implement("42").exits(0).stderr_has("`core` has 101 MiB");
    assert_eq!([set_aside(&world), world.pushed_files(BRANCH)], ["./core", "task-42.txt"]);
    world.script("43.implement", &[r#"cp "$CTL/dump" core; git add core; work"#]);
    world.script("fix", &["rm core"]);
    world.implement("43").exits(0);
    assert!(!is_in_history(&world, "core"));
}

#[test]
fn unfinished_files_move_with_the_projects_folder() {
    let world = World::new();
    world.sh("mkdir ../old; git clone -q ../origin.git ../old/app; git -C ../old/app remote set-url origin \"$CTL/../origin.git\"");
    world.script("implement", &["echo half > half.txt; exit 1", "work"]);
    world.wade_in(world.root.join("old/app"), "run implement 42").exits(1);
    world.sh("mv ../old ../new");
    world.wade_in(world.root.join("new/app"), "run implement 42").exits(0);
    assert_eq!(world.pushed_files(BRANCH), "half.txt task-42.txt");
    assert!(!world.root.join("old").exists());
}

#[test]
fn a_person_s_branch_that_an_agent_moved_is_put_back_or_named() {
    let world = World::new();
    let mine = world.sh("git commit -q --allow-empty -m mine; git branch feat/mine; git branch feat/other; git reset -q --hard HEAD~; git rev-parse feat/mine");
    world.script("implement", &["work; git branch -f feat/mine HEAD; rm \"$(git rev-parse --git-common-dir)/refs/heads/feat/other\""]);
    world
        .implement("42")
        .exits(0)
        .stderr_has("wade put it back")
        .stderr_has("git branch -f feat/other");
    assert_eq!(world.sh("git rev-parse feat/mine"), mine);
}

#[test]
fn a_worktree_made_by_hand_is_listed_and_syncs_without_a_tracker() {
    let world = World::new();
    world.sh("git rm -q ISSUES.md");
    world.publish();
    world.sh("git worktree add -q -b feat/20-search ../search; cd ../search; touch x; git add x; git commit -qm 'feat: x'");
    world.teammate("main", "touch theirs.txt");
    assert_eq!(world.wade("worktree list --json").exits(0).json()[0]["branch"], "feat/20-search");
    let github = crate::github::fake::Github::serve(&world);
    world.wade_in(world.root.join("search"), "implementation-session sync").exits(0);
    assert_eq!(
        world.sh("cd ../search; git status --porcelain --ignored; ls theirs.txt"),
        "theirs.txt"
    );
    assert!(github.requests().is_empty());
}

#[test]
#[cfg(target_os = "linux")]
fn a_daemon_that_has_dropped_its_environment_ends_with_the_agent() {
    let world = World::new();
    world.script("implement", &[r#"env -i "$(command -v setsid)" "$(command -v sh)" -c "echo \$\$ > $CTL/pid; exec $(command -v sleep) 60" >/dev/null 2>&1 &
        await pid; work"#]);
    finish(&world);
    assert!(!crate::support::is_alive(&world.signalled("pid")));
}
