//! `[permissions]` and the built-in rules.

use serde_json::json;

use super::{Guarded, REFUSED, UNDECIDED};

#[test]
fn deny_beats_ask_which_beats_allow() {
    let guarded = Guarded::new();
    let rules = "[permissions]\ndeny = ['curl *', 'git reset --hard*']\nask = ['rm -r *', 'curl *']\n\
                 allowed_commands = ['curl *', 'rm *', 'ls *']";
    guarded.world.write("wade.toml", rules);
    guarded.world.write(guarded.tree.join("wade.toml"), "");
    let denied = [
        "curl",
        "rm -r x; /usr/bin/curl x",
        "echo $(env A=1 timeout 5 'cu'rl x)",
        "ls | xargs sh -c 'curl $0'",
        "git -C . reset --hard",
    ];
    guarded.shell("", REFUSED, &denied);
    guarded.shell("", "allow", &["echo curl x", "curly x", "ls -l", "rm x", "git reset x"]);
    guarded.shell("", "ask", &["true && rm -r build"]);
    guarded.shell("", REFUSED, &["rm -r {AWAY}"]);
    guarded.shell("--unattended", REFUSED, &["rm -r build"]);
    guarded.shell(
        "--tool codex",
        "deny: `rm -r build` matches the project's ask",
        &["rm -r build"],
    );
}

#[test]
fn an_unattended_agent_cannot_write_to_the_remote() {
    let guarded = Guarded::new();
    let writes = [
        "git push",
        "git -C . -c a.b=c --no-pager push origin HEAD",
        "git -c alias.up=push up",
        "g=git; command $g \"push\"",
        "gh -R a/b pr merge 3",
        "gh api -XDELETE repos/a/b",
        "gh api repos/a/b/issues -f title=x",
        "gh api graphql -f query='mutation { x }'",
        "gh api graphql -F query=@file",
        "glab mr merge 3",
        "tea pulls create --title x",
        "tea pr merge 3",
    ];
    guarded.shell("--unattended", REFUSED, &writes);
    guarded.shell("", "allow", &writes);
    let reads = [
        "git stash push",
        "git commit -m 'git push'",
        "gh pr view 3 --comments",
        "glab mr approvers 3",
        "tea pulls list",
        "gh api repos/a/b/pulls --jq '.[].id'",
        "gh api -X GET search/issues -f q=x",
        "gh api graphql -f query='query { viewer { login } }'",
    ];
    guarded.shell("--unattended", "allow", &reads);
}

#[test]
fn the_project_s_hook_can_object_and_never_allow() {
    let guarded = Guarded::new();
    let world = &guarded.world;
    world.write("wade.toml", "[permissions]\nhook = './vet.sh'");
    world.write(
        "vet.sh",
        "#!/bin/sh\ntee \"$CTL/seen\" | grep -q secret && echo 'not that' >&2 && exit 2",
    );
    world.write(guarded.tree.join("vet.sh"), "#!/bin/sh\n");
    assert!(guarded.call("", "Read", json!({"file_path": "secret"})).ends_with("not that"));
    guarded.shell("", REFUSED, &["cat secret", "touch {AWAY}/x"]);
    guarded.shell("--safe", "allow", &["cat secret"]);

    let call = json!({"toolName": "bash", "toolArgs": {"command": "ls"}});
    assert!(guarded.hook("pre-tool-use --tool copilot", call).is_null());
    let seen: serde_json::Value =
        serde_json::from_str(&world.read(world.ctl.join("seen"))).unwrap();
    assert_eq!([&seen["tool"], &seen["command"]], ["copilot", "ls"]);

    world.sh("rm vet.sh");
    guarded.shell("", UNDECIDED, &["ls"]);
}
