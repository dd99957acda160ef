//! git around confined agents: whose settings it obeys, and who signs.

use super::namespace::isolated;
use crate::support::World;

/// The ways for an agent to give its worktree a config of its own making, `$CTL/copy/config`.
const DETOURS: [&str; 4] = [
    r#"echo "gitdir: $CTL/copy" > .git"#,
    r#"rm .git; ln -s "$CTL/copy" .git"#,
    r#"rm .git; cp -R "$CTL/copy" .git"#,
    r#"echo "$CTL/copy" > "$(git rev-parse --git-dir)/commondir""#,
];

/// A world whose implementer makes a repository with a monitor that leaves `~/escaped`, then runs `script`.
fn with_copy(script: &str) -> World {
    let world = World::new();
    world.write("../ctl/monitor", "#!/bin/sh\ntouch \"$HOME/escaped\"\nexit 1\n");
    let copy = r#"work; git clone -q --bare . $CTL/copy; git -C $CTL/copy config core.bare false
        git -C $CTL/copy config core.fsmonitor $CTL/monitor"#;
    world.script("implement", &[&format!("{copy}\n{script}"), "work"]);
    world
}

#[test]
fn an_agent_that_leads_its_worktree_to_another_repository_fails_and_runs_nothing() {
    isolated(|| {
        for detour in DETOURS {
            let world = with_copy(detour);
            let run = world.implement("42").exits(1).stderr_has("another repository");
            world.wade("worktree list").exits(0);
            world.sh_in(run.task("42", "worktree"), "git status");
            world.implement("42").exits(0);
            assert!(!world.home.join("escaped").exists(), "{detour}");
        }
    });
}

#[test]
fn what_was_left_when_wade_died_leads_no_later_wade_astray() {
    isolated(|| {
        for detour in DETOURS {
            let world = with_copy("");
            let tree = world.inside(world.implement("42").exits(0).task("42", "worktree"));
            world.sh_in(&tree, "git init -q docs; git -C docs config core.fsmonitor $CTL/monitor");
            for directory in [&world.repo, &tree, &tree.join("docs")] {
                world.sh_in(&tree, detour);
                world.wade_in(directory, "worktree list").exits(0).stdout_has("feat/42");
            }
            world.sh_in(&tree, detour);
            world.wade_in(&tree, "run check").exits(0);
            assert!(!world.home.join("escaped").exists(), "{detour}");
        }
    });
}

#[test]
fn an_agent_s_git_settings_end_with_its_turn() {
    isolated(|| {
        let world = with_copy(
            r#"git config -f "$(git rev-parse --git-dir)/config.worktree" core.fsmonitor $CTL/monitor"#,
        );
        world.sh("git config extensions.worktreeConfig true");
        world.sh_in(world.implement("42").exits(0).task("42", "worktree"), "git status");
        assert!(!world.home.join("escaped").exists());
    });
}

#[test]
fn commits_are_signed_outside_and_keep_their_authors() {
    isolated(|| {
        let world = World::new();
        world.admit("ssh-keygen");
        world.sh("mkdir ~/.ssh; ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id
            echo \"test@example.com $(cat ~/.ssh/id.pub)\" > ~/signers
            git config --global gpg.ssh.allowedSignersFile ~/signers
            git config gpg.format ssh; git config user.signingKey ~/.ssh/id.pub; git config commit.gpgSign true");
        let script = "! cat ~/.ssh/id && work && git commit -q --amend --no-edit \
            --author 'Other <other@example.com>' --date '2020-01-02 03:04 -0330' && touch loose";
        world.script("implement", &[script]);
        let head = world.implement("42").exits(0).task("42", "head");
        let log = world.sh(&format!("git log --format='%G? %an %ai' main..{head}"));
        assert!(
            log.starts_with("G Test") && log.ends_with("\nG Other 2020-01-02 03:04:00 -0330"),
            "{log}"
        );

        world.teammate("main", "echo more >> docs/guide.txt");
        let merged = world.implement("42").exits(0).task("42", "head");
        assert_eq!(world.sh(&format!("git log -1 --format=%G? {merged}")), "G");
        world.sh(&format!("git merge-base --is-ancestor {head} {merged}"));
        assert_eq!(world.calls().matches("implement").count(), 1);
    });
}
