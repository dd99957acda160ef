//! History that someone rewrote.

use super::*;
use crate::github::fake::Github;

const CHILD: &str = "feat/43-feat-add-logout";
const OWN_COMMIT: &str = "echo mine > mine.txt; git add mine.txt; git commit -qm 'feat: mine'";

#[test]
fn a_commit_taken_off_the_remote_branch_stays_off_and_unpushed_ones_are_carried_over() {
    let world = World::new();
    world.script("implement", &[LEAK]);
    let worktree = finish(&world);
    world.sh_in(&worktree, OWN_COMMIT);
    rewrite(&world, BRANCH, "git reset -q --hard HEAD~");
    world.implement("42").exits(0).stderr_has("the remote branch was rewritten");
    assert_eq!(subjects(&world, BRANCH), "feat: work, feat: mine");
    assert_eq!(world.sh("git show refs/wade/wip/42:leak.txt"), "dummy");
    assert_eq!(
        (implementers(&world), world.implement("42").exits(0).statuses("sync")),
        (1, "cached".into())
    );
}

#[test]
fn a_commit_that_cannot_be_carried_over_stops_the_task_until_a_person_has() {
    let world = World::new();
    world.script("implement", &[LEAK]);
    let worktree = finish(&world);
    world.sh_in(&worktree, "echo more >> leak.txt; git commit -qam 'feat: more'");
    rewrite(&world, BRANCH, "git reset -q --hard HEAD~");
    let next =
        world.implement("42").exits(1).stderr_has("conflicts in `leak.txt`").task("42", "next");
    world.sh(&format!("{next} || git -C {} rebase --skip", worktree.display()));
    finish(&world);
    assert!(!is_in_history(&world, "leak.txt"));
}

#[test]
fn a_commit_taken_off_during_the_run_is_not_pushed_back() {
    let world = World::new();
    world.script("implement", &[LEAK]);
    world.sh_in(finish(&world), OWN_COMMIT);
    world.script(
        "review",
        &[r#"echo yes > "$CTL/began"; await gone; echo '{"verdict": "approve"}'"#],
    );
    let run = world.start("run implement 42");
    world.signalled("began");
    rewrite(&world, BRANCH, "git reset -q --hard HEAD~");
    world.write("../ctl/gone", "");
    crate::support::Outcome::from(run).exits(1);
    assert!(!is_in_history(&world, "leak.txt"));
}

#[test]
fn a_commit_purged_from_the_base_leaves_the_branch_too_in_any_clone() {
    for in_second_clone in [false, true] {
        let world = World::new();
        let _github = Github::serve(&world);
        world.teammate("main", "echo dummy > leak.txt");
        finish(&world);
        world.teammate(BRANCH, "echo theirs > theirs.txt");
        rewrite(&world, "main", "git reset -q --hard HEAD~");
        let clone = if in_second_clone { second_clone(&world) } else { world.repo.clone() };
        world.wade_in(clone, "run implement 42").exits(0).stderr_has("`main` was rewritten");
        assert_eq!(subjects(&world, BRANCH), "feat: work, feat: other work");
        assert!(!is_in_history(&world, "leak.txt") && implementers(&world) == 1);
    }
}

#[test]
fn a_base_that_is_purged_during_a_merge_does_not_get_the_commit_back() {
    let world = World::new();
    finish(&world);
    world.teammate("main", "echo dummy > leak.txt");
    world
        .configure(r#"echo yes > "$CTL/began"; until [ -e "$CTL/gone" ]; do sleep 0.02; done"#, "");
    let run = world.start("run merge 42");
    world.signalled("began");
    rewrite(&world, "main", "git reset -q --hard HEAD~");
    world.write("../ctl/gone", "");
    crate::support::Outcome::from(run).exits(0);
    assert!(!is_in_history(&world, "leak.txt"));
}

#[test]
fn what_is_amended_out_of_a_parent_leaves_its_child() {
    for target in ["implement", "merge"] {
        let world = World::new();
        stack(&world);
        world.script("42.implement", &["echo dummy > leak.txt; git add leak.txt; work"]);
        let worktree = world.implement("42 43").exits(0).task("42", "worktree");
        world.sh_in(worktree, "git rm -q leak.txt; git commit -q --amend --no-edit");
        world.wade(&format!("run {target} 42 43")).exits(0);
        assert!(!is_in_history(&world, "leak.txt") && is_in_history(&world, "task-43.txt"));
        assert_eq!(implementers(&world), 2);
    }
}

#[test]
fn a_child_whose_dependency_is_dropped_lands_alone() {
    let world = World::new();
    stack(&world);
    world.implement("42 43").exits(0);
    world.sh("sed -i.bak '/^Depends on/d' ISSUES.md; rm ISSUES.md.bak");
    world.wade("run merge 43").exits(0);
    assert_eq!(world.sh_in(&world.origin, "git diff --name-only main~ main"), "task-43.txt");
    assert_eq!(
        world.sh_in(&world.origin, &format!("git log --oneline {CHILD} -- task-42.txt")),
        ""
    );
}

#[test]
fn a_fresh_clone_sees_a_dropped_dependency_by_the_pull_request() {
    let world = World::new();
    let github = Github::serve(&world);
    github.with(|it| it.item(43)["body"] = "Depends on #42".into());
    world.implement("42 43").exits(0);
    github.with(|it| it.item(43)["body"] = "Work.".into());
    world.wade_in(second_clone(&world), "run merge 43").exits(0);
    assert_eq!(world.sh_in(&world.origin, "git diff --name-only main~ main"), "task-43.txt");
}

#[test]
fn a_branch_that_was_rewritten_and_then_merged_by_hand_has_landed() {
    let world = World::new();
    let github = Github::serve(&world);
    world.script("implement", &[LEAK]);
    finish(&world);
    rewrite(&world, BRANCH, "git reset -q --hard HEAD~");
    github.with(|it| (it.pulls(), it.squash(45)));
    world.sh_in(&world.origin, &format!("git branch -D {BRANCH}"));
    world.wade("run merge 42").exits(0);
    assert!(!is_in_history(&world, "leak.txt") && github.with(Github::pulls).len() == 1);
}

#[test]
fn an_amend_a_squash_and_a_rebase_are_the_same_finished_work() {
    for script in [
        "git rm -q leak.txt; echo other > task-42.txt; git commit -qa --amend -m 'feat: mine'",
        "git reset -q --soft origin/main; git rm -qf leak.txt; git commit -qm 'feat: all in one'",
        "git reset -q --hard HEAD~; git mv task-42.txt moved.txt; git commit -q --amend --no-edit",
        "git reset -q --hard HEAD~; git fetch -q; git rebase -q origin/main",
    ] {
        let world = World::new();
        world.script("implement", &[LEAK]);
        let worktree = finish(&world);
        world.teammate("main", "touch other.txt");
        world.sh_in(worktree, script);
        finish(&world);
        assert!(!is_in_history(&world, "leak.txt") && implementers(&world) == 1, "{script}");
    }
}

#[test]
fn a_branch_rebased_on_the_remote_has_each_commit_once() {
    let world = World::new();
    finish(&world);
    world.teammate("main", "touch other.txt");
    rewrite(&world, BRANCH, "git rebase -q origin/main");
    finish(&world);
    assert_eq!(subjects(&world, BRANCH), "feat: work");
}

#[test]
fn an_amend_here_keeps_what_a_teammate_added_and_not_what_was_amended_out() {
    let world = World::new();
    world.script("implement", &[LEAK]);
    let worktree = finish(&world);
    world.teammate(BRANCH, "touch theirs.txt");
    world.sh_in(&worktree, "git reset -q --hard HEAD~");
    finish(&world);
    assert_eq!(subjects(&world, BRANCH), "feat: work, feat: other work");

    world.teammate(BRANCH, "touch more.txt");
    finish(&world);
    world.sh_in(&worktree, "git reset -q --hard HEAD~");
    world.implement("42").exits(1).stderr_has("which someone else pushed");
    assert!(is_in_history(&world, "more.txt"));
}

#[test]
fn two_rewrites_are_for_a_person_to_choose_between() {
    let world = World::new();
    let worktree = finish(&world);
    rewrite(&world, BRANCH, "echo theirs >> task-42.txt; git commit -qa --amend --no-edit");
    world.sh_in(worktree, "echo mine >> task-42.txt; git commit -qa --amend --no-edit");
    world.implement("42").exits(1).stderr_has("both here and on the remote");
}

#[test]
fn a_renamed_branch_is_followed() {
    let on_remote = format!("git -C \"$CTL/../origin.git\" branch -m {BRANCH} feat/42-sign-in");
    for script in ["git branch -m feat/42-sign-in", &on_remote] {
        let world = World::new();
        world.sh_in(finish(&world), script);
        assert_eq!(world.implement("42").exits(0).task("42", "branch"), "feat/42-sign-in");
        world.wade("run merge 42").exits(0);
        assert_eq!(implementers(&world), 1);
        assert_eq!(world.remote_branches().contains(BRANCH), script != on_remote);
    }
}

#[test]
fn a_review_is_of_what_was_pushed() {
    let world = World::new();
    finish(&world);
    world.teammate(BRANCH, "echo theirs > theirs.txt");
    world.wade("run review 42").exits(0);
    assert!(world.prompt("42.review.1").contains("+theirs"));
}

#[test]
fn a_ticked_box_changes_no_task() {
    let world = World::new();
    world.tasks(&[("42", "feat: add login", "- [ ] It works.\n1. [ ] Really.")]);
    finish(&world);
    world.tasks(&[("42", "feat: add login", "- [x] It works.\n1. [X] Really.")]);
    finish(&world);
    assert_eq!(world.calls(), "42.implement 42.review");
}
