//! Repositories as people have them. Each works, or says why not before an agent is paid.

use std::path::{Path, PathBuf};

use crate::support::{Outcome, World};

/// Where a script that starts in the clone leaves its shell.
fn prepared(world: &World, script: &str) -> PathBuf {
    let output = world.sh(&format!("ROOT=$(dirname \"$PWD\")\n{script}\npwd"));
    world.inside(output.lines().last().unwrap())
}

/// Implements task 42 from `start`, and checks that exactly its work reached the remote.
#[track_caller]
fn implement(world: &World, start: &Path) -> Outcome {
    let run = world.wade_in(start, "run implement 42 --json").exits(0);
    let range = format!("{}...{}", run.task("42", "base"), run.task("42", "branch"));
    assert_eq!(world.sh_in(&world.origin, &format!("git diff --name-only {range}")), "task-42.txt");
    run
}

/// Takes task 42 all the way, past a base that moves, and pays each agent once.
#[track_caller]
fn land(world: &World, start: &Path) {
    let run = implement(world, start);
    let base = run.task("42", "base");
    world.wade_in(run.task("42", "worktree"), "task read 42").exits(0).stdout_has("add login");
    world.teammate(&base, "echo other > other.txt");
    world.wade_in(start, "run merge 42").exits(0);
    world.sh_in(
        &world.origin,
        &format!("git show {base}:task-42.txt {base}:other.txt {base}:src/app.txt"),
    );
    assert_eq!(world.calls(), "42.implement 42.review");
    assert!(!Path::new(&run.task("42", "worktree")).exists());
}

/// A test for each script, which leaves its shell where wade is to start.
macro_rules! layouts {
    ($($name:ident: $script:expr,)*) => {$(
        #[test]
        fn $name() {
            let world = World::new();
            land(&world, &prepared(&world, $script));
        }
    )*};
}

layouts! {
    a_default_branch_with_a_slash: "git branch -m main release/next; git -C ../origin.git branch -m main release/next",
    a_default_branch_renamed_since_the_clone: "git remote set-head origin main; git -C ../origin.git branch -m main trunk",
    a_remote_with_another_name: "git remote rename origin company",
    a_fork_with_an_upstream: "git clone -q --bare . ../parent.git; git remote add upstream ../parent.git
        git fetch -q upstream; git branch -qu upstream/main",
    a_bare_clone_beside_its_worktrees: "cd ..; git clone -q --bare origin.git b/.bare; cd b
        echo 'gitdir: .bare' > .git; git worktree add -q main main",
    a_separate_git_directory: "cd ..; git clone -q --separate-git-dir=store origin.git apart; cd apart",
    a_shallow_clone: "git commit -qm two --allow-empty; git push -q; cd ..; git clone -q --depth=1 file://$ROOT/origin.git c; cd c",
    a_clone_without_blobs: "cd ..; git -C origin.git config uploadpack.allowFilter true
        git clone -q --filter=blob:none file://$ROOT/origin.git c; cd c",
    a_clone_without_trees: "cd ..; git -C origin.git config uploadpack.allowFilter true
        git clone -q --filter=tree:0 file://$ROOT/origin.git c; cd c",
    a_sparse_index: "git sparse-checkout set --sparse-index docs",
    a_split_index_for_many_files: "git config feature.manyFiles true; git update-index --split-index",
    borrowed_objects: "cd ..; git clone -q --shared origin.git c; cd c",
    sha_256: "rm -rf .git ../origin.git; export GIT_DEFAULT_HASH=sha256
        git init -qb main --bare ../origin.git; git init -qb main; git remote add origin $ROOT/origin.git
        git add -A; git commit -qm start; git push -qu origin main",
    spaces_and_accents: "cd ..; git clone -q origin.git \"Zoë's files/app (1) \\$x\"; cd Zo*/app*",
    a_path_through_a_link: "ln -s repo ../shortcut; cd ../shortcut/docs",
    tracked_links: "ln -s src/app.txt link; ln -s /nowhere dangling; git add -A; git commit -qm links; git push -q",
    another_worktree: "git worktree add -q -b spike ../spike; cd ../spike/src",
    a_detached_head: "git switch -q --detach",
    a_submodule_as_the_project: "cd ..; git init -q outer; cd outer
        git -c protocol.file.allow=always submodule -q add $ROOT/origin.git inner; cd inner",
    a_config_for_each_worktree: "git config extensions.worktreeConfig true",
    recorded_resolutions: "git config rerere.enabled true",
    a_filter_with_its_key_in_the_git_directory: r#"mkdir .git/git-crypt; touch .git/git-crypt/key
        for it in smudge clean; do
            git config filter.crypt.$it 'test -e "$(git rev-parse --git-dir)/git-crypt/key" && tr a-z n-za-m'
        done
        git config filter.crypt.required true; echo 'vault filter=crypt' > .gitattributes; echo hidden > vault
        git add -A; git commit -qm vault; git push -q"#,
    a_hook_that_allows_only_the_usual_subjects: r#"
        printf '#!/bin/sh\nhead -n 1 "$1" | grep -qE "^(Merge (remote-tracking )?branch |[a-z]+: )"\n' > .git/hooks/commit-msg
        chmod +x .git/hooks/commit-msg"#,
    opinionated_settings: "for it in core.autocrlf=true merge.ff=only pull.rebase=true color.ui=always \
        push.default=nothing status.showUntrackedFiles=no log.showSignature=true fetch.prune=true \
        submodule.recurse=true worktree.guessRemote=true safe.bareRepository=all diff.noprefix=true
        do git config ${it%=*} ${it#*=}; done",
}

#[test]
fn settings_count_wherever_git_finds_them() {
    let world = World::new();
    world.sh("git config --file ../system.config rerere.enabled true");
    world.set_env("GIT_CONFIG_NOSYSTEM", "0");
    world.set_env("GIT_CONFIG_SYSTEM", world.root.join("system.config").to_str().unwrap());
    land(&world, &world.repo);
}

#[test]
fn git_s_housekeeping_follows_a_run_unless_it_is_switched_off() {
    let world = World::new();
    world.sh(
        "git repack -q; touch more; git add more; git commit -qm more; git push -q; git repack -q
        git config gc.autoPackLimit 1; git config gc.autoDetach false",
    );
    let packs = || world.sh("ls .git/objects/pack");
    let before = packs();
    world.sh("git config maintenance.auto false");
    world.implement("42").exits(0);
    world.sh("git config --unset maintenance.auto");
    world.implement("42").exits(0);
    world.implement("43 --dry-run").exits(0);
    assert_eq!(packs(), before);
    world.wade("run merge 42").exits(0);
    assert_ne!(packs(), before);
}

#[test]
fn reftable_works_or_is_named() {
    let world = World::new();
    let clone = ["clone", "-q", "--ref-format=reftable", "../origin.git", "../c"];
    if world.command("git").args(clone).output().unwrap().status.success() {
        let clone = world.root.join("c");
        land(&world, &clone);
        let worktree = world.wade_in(&clone, "cd 43").exits(0).out;
        world
            .wade_in(worktree.trim(), "implementation-session check")
            .exits(0)
            .stdout_has("feat/43-");
        return;
    }
    // A git before 2.45 cannot make such a repository, and cannot work in one.
    world
        .sh("git config core.repositoryFormatVersion 1; git config extensions.refStorage reftable");
    world.implement("42").exits(2);
    assert_eq!(world.calls(), "");
}

#[test]
fn what_cannot_work_is_named_before_an_agent_is_paid() {
    let lfs_hook = "printf '#!/bin/sh\\ncommand -v git-lfs || exit 2\\n' > .git/hooks/pre-push; chmod +x .git/hooks/*";
    let lfs_filter = "echo 'src/* filter=lfs' > .gitattributes; git add -A; git commit -qm lfs; git push -q
        git config filter.lfs.process 'git-lfs filter-process'; git config filter.lfs.required true";
    for (script, code, cause) in [
        ("rm -rf .git; git init -q", 2, "no commit"),
        ("rm -rf .git", 2, "not in a git repository"),
        ("cd ..; git clone -q --bare origin.git b; cd b", 2, "git worktree add main main"),
        ("git config core.repositoryFormatVersion 1; git config extensions.novel true", 2, "novel"),
        ("git config commit.gpgSign true; git config gpg.program false", 1, "cannot sign"),
        ("git switch -qc feat/42-add-login", 1, "checked out in the main checkout"),
        ("git branch feat", 1, "refs/heads/feat"),
        ("git push -q origin main:feat", 1, "`feat`"),
        ("git remote set-url origin ../gone.git", 1, "gone.git"),
        (lfs_hook, 1, "git-lfs"),
        (lfs_filter, 1, "git-lfs"),
    ] {
        let world = World::new();
        world.wade_in(prepared(&world, script), "run implement 42").exits(code).stderr_has(cause);
        assert_eq!(world.calls(), "", "{script}");
    }
}

#[test]
fn a_git_hook_can_start_a_run() {
    let world = World::new();
    world.write(".git/hooks/post-commit", "#!/bin/sh\nrm \"$0\"; wade run implement 42\n");
    world.sh("echo mine >> src/app.txt; git commit -qam mine");
    assert_eq!(world.pushed_files("feat/42-feat-add-login"), "task-42.txt");
    assert_eq!(world.sh("git status --porcelain"), "M ISSUES.md");
}

#[test]
fn submodules_are_checked_out_and_follow_the_base() {
    let world = World::new();
    world.configure("test -e lib/src/app.txt", "");
    world.sh("git config --global protocol.file.allow always; git clone -q . ../lib
              git submodule -q add \"$PWD/../lib\" lib");
    world.publish();
    implement(&world, &world.repo);
    world.sh("git -C ../lib commit -qm next --allow-empty; git -C lib pull -q; git commit -qm bump lib; git push -q");
    land(&world, &world.repo);
}

#[test]
fn large_files_stay_pointers_in_git_and_whole_in_the_worktree() {
    let world = World::new();
    world.configure("grep -qx one src/app.txt", "");
    // Like Git LFS, this filter keeps contents in the shared `lfs` directory.
    let store = "\"$(git rev-parse --git-common-dir)/lfs\"";
    let clean = format!(
        "cat > {store}/$$; id=$(git hash-object --stdin < {store}/$$); mv {store}/$$ {store}/$id; echo $id"
    );
    world.write(
        "../bin/lfs",
        format!("#!/bin/sh\nif [ $1 = clean ]; then {clean}; else cat {store}/$(cat); fi\n"),
    );
    world.sh("mkdir .git/lfs; git config filter.lfs.clean 'lfs clean'; git config filter.lfs.smudge 'lfs smudge'
              git config filter.lfs.required true; printf 'src/* filter=lfs\\ntask-* filter=lfs\\n' > .gitattributes
              git add --renormalize .");
    world.publish();
    land(&world, &world.repo);
    assert_eq!(world.sh_in(&world.origin, "git cat-file -s main:task-42.txt"), "41");
}

#[test]
fn the_hooks_of_hook_managers_keep_running() {
    let hook = "#!/bin/sh\n. \"$(dirname \"$0\")/helper.sh\"\n";
    // husky keeps its hooks in an ignored directory; lefthook and pre-commit write into git's own.
    for directory in [".husky/_", ".git/hooks"] {
        let world = World::new();
        for name in ["pre-commit", "commit-msg", "pre-push"] {
            world.write(format!("{directory}/{name}"), hook);
        }
        let log = world.ctl.join("hooks");
        world.write(
            format!("{directory}/helper.sh"),
            format!("basename \"$0\" >> '{}'", log.display()),
        );
        world.write(format!("{directory}/.gitignore"), "*");
        if directory != ".git/hooks" {
            world.sh(&format!("git config core.hooksPath {directory}"));
        }
        implement(&world, &world.repo);
        assert_eq!(world.read(log), "pre-commit\ncommit-msg\npre-push\n");
    }
}

#[test]
fn every_commit_is_signed_where_commits_are() {
    let world = World::new();
    let armour = "-----BEGIN PGP SIGNATURE-----\\n\\nx\\n-----END PGP SIGNATURE-----\\n";
    world.write("../bin/gpg", format!("#!/bin/sh\ncat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; printf -- '{armour}'\n"));
    world.sh("git config commit.gpgSign true");
    world.script("implement", &["echo work > task-42.txt"]);
    implement(&world, &world.repo);
    world.teammate("main", "touch early.txt");
    land(&world, &world.repo);
    for commit in ["main", "feat/42-feat-add-login", "feat/42-feat-add-login^"] {
        assert!(
            world.sh_in(&world.origin, &format!("git cat-file commit {commit}")).contains("gpgsig"),
            "{commit}"
        );
    }
}

#[test]
fn a_branch_that_others_touch_loses_nothing_and_costs_no_second_launch() {
    let mate = "git clone -qb $B ../origin.git ../mate; cd ../mate; touch theirs; git add theirs";
    for (script, files) in [
        ("git push -q origin :$B".to_owned(), "task-42.txt"),
        ("git worktree remove --force $W; git branch -qD $B".into(), "task-42.txt"),
        ("git worktree move $W ../moved".into(), "task-42.txt"),
        (
            "rm -rf $W; git worktree prune; git worktree add -q ../elsewhere $B".into(),
            "task-42.txt",
        ),
        (format!("{mate}; git commit -qm more; git push -q"), "task-42.txt theirs"),
        (format!("{mate}; git commit -qm other --amend; git push -qf"), "task-42.txt theirs"),
    ] {
        let world = World::new();
        let run = implement(&world, &world.repo);
        let (branch, worktree) =
            (run.task("42", "branch"), world.inside(run.task("42", "worktree")));
        world.sh(&format!("B={branch} W={}; {script}", worktree.display()));
        world.implement("42").exits(0);
        assert_eq!(world.pushed_files(&branch), files, "{script}");
        assert_eq!(world.calls().matches("implement").count(), 1, "{script}");
    }
}

#[test]
fn the_project_s_own_plan_and_agent_files_are_left_alone() {
    let world = World::new();
    for path in ["PLAN.md", "AGENTS.md", "PR-SUMMARY.md", ".claude/settings.json", ".wade/notes"] {
        world.write(path, "{}\n");
    }
    world.publish();
    let worktree = implement(&world, &world.repo).task("42", "worktree");
    assert_eq!(world.sh_in(worktree, "git status --porcelain; cat PLAN.md"), "{}");
}

#[test]
fn a_worktree_has_settings_of_its_own_without_an_extension() {
    let world = World::new();
    world.sh("git config core.hooksPath .githooks");
    let worktree = world.implement("42").exits(0).task("42", "worktree");
    assert!(!world.sh("git config --local --list").contains("extensions."));
    assert_eq!(world.sh("git config core.hooksPath"), ".githooks");
    assert!(world.sh_in(worktree, "git config core.hooksPath").contains("/wade/v1/hooks/"));
}
