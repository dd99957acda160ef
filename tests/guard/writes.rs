//! Where a session may write.

use serde_json::json;

use super::{Guarded, REFUSED, UNDECIDED};

#[test]
fn commands_are_judged_by_what_they_write() {
    let guarded = Guarded::new();
    let mut cases: Vec<(&str, String)> = Vec::new();
    for table in [
        include_str!("commands.txt"),
        include_str!("syntax.txt"),
        include_str!("programs.txt"),
        include_str!("everyday.txt"),
    ] {
        for line in table.lines().skip_while(|line| !line.starts_with("allow: ")) {
            match line.split_once(": ") {
                Some(("allow", command)) => cases.push(("allow", command.into())),
                Some(("deny", command)) => cases.push((REFUSED, command.into())),
                _ => cases.last_mut().unwrap().1 += &format!("\n{line}"),
            }
        }
    }
    assert!(cases.len() > 100);
    let mistakes = cases.iter().filter_map(|(expected, command)| {
        let decision = guarded.call("", "Bash", json!({"command": command}));
        (!decision.starts_with(expected)).then(|| format!("{command}\n  {decision}\n"))
    });
    let mistakes: String = mistakes.collect();
    assert!(mistakes.is_empty(), "{mistakes}");
}

#[test]
fn a_file_tool_is_judged_by_where_its_path_leads() {
    let guarded = Guarded::new();
    guarded.world.sh_in(&guarded.tree, "ln -s escape/not-yet dangling; ln -s loop loop");
    guarded.write("", "allow", &["new/deep/file", "{TREE}/src/../a b", "loop", "/dev/null"]);
    let outside = ["dangling", "escape/../x", "{TREE}-2/x", "{MAIN}/x", "~/x", ".git", "/dev/sda"];
    guarded.write("", REFUSED, &outside);
}

#[test]
fn the_temp_directory_never_covers_the_repository() {
    let guarded = Guarded::new();
    guarded.world.set_env("TMPDIR", guarded.world.root.to_str().unwrap());
    guarded.shell(
        "",
        "allow",
        &["touch $TMPDIR/scratch", "cp src/app.txt $TMPDIR", "rm $TMPDIR/*.log"],
    );
    let covering = ["rm -r $TMPDIR", "rm -r $TMPDIR/*", "rm -r $TMPDIR/re*", "touch ../feat-43/x"];
    guarded.shell("", REFUSED, &covering);
}

#[test]
fn grants_come_from_the_flag_the_main_checkout_and_the_tool() {
    let guarded = Guarded::new();
    guarded.world.write("wade.toml", "[sandbox]\nwritable = ['~/away/data']");
    guarded.world.write(guarded.tree.join("wade.toml"), "[sandbox]\nwritable = ['~']");
    guarded.write("", "allow", &["{AWAY}/data/x"]);
    guarded.write("", REFUSED, &["{AWAY}/x"]);
    guarded.write("--safe", REFUSED, &["{AWAY}/data/x"]);
    guarded.write("--safe --writable {AWAY}", "allow", &["{AWAY}/x"]);

    let project = guarded.tree.to_str().unwrap().replace(|c: char| !c.is_alphanumeric(), "-");
    let memory = format!("~/.claude/projects/{project}/memory/notes.md");
    guarded.write("", "allow", &[&memory]);
    guarded.write("--tool codex", REFUSED, &[&memory]);
    guarded.write("", REFUSED, &["~/.claude/settings.json"]);
}

#[test]
fn a_bare_repository_s_rules_are_those_of_its_main_worktree() {
    let mut guarded = Guarded::new();
    let world = &guarded.world;
    world.sh_in(
        &world.origin,
        "git worktree add -q ../trunk main; git worktree add -qb side ../side",
    );
    world.write("../trunk/wade.toml", "[permissions]\ndeny = ['curl *']");
    guarded.tree = world.root.join("side");
    guarded.shell("", REFUSED, &["curl x", "touch ../trunk/x"]);
    guarded.shell("", "allow", &["touch x"]);
}

#[test]
fn a_planning_session_writes_only_plans() {
    let guarded = Guarded::new();
    for flags in ["--phase plan", "--guard plan"] {
        guarded.write(flags, "allow", &[".wade/plans/PLAN-2.md", "PLAN.md", "PLAN-api.md"]);
        guarded.write(
            flags,
            REFUSED,
            &["src/app.txt", "src/PLAN.md", ".wade/plans/../x", "{MAIN}/PLAN.md"],
        );
    }
    let harmless = [
        "mkdir -p .wade/plans && echo x > .wade/plans/PLAN.md",
        "git log -3 && git branch -a && rg -o x src | sort 2>/dev/null",
        "cargo test 2>&1 | tail",
    ];
    guarded.shell("--phase plan", "allow", &harmless);
    let edits =
        ["git ls-files | xargs sed -i s/a/b/", "git commit -am x", "cargo fmt", "rm -r docs"];
    guarded.shell("--phase plan", REFUSED, &edits);
}

#[test]
fn what_cannot_be_judged_is_refused() {
    let guarded = Guarded::new();
    let deep = format!("{}x{}", "$(".repeat(5000), ")".repeat(5000));
    guarded.shell("", UNDECIDED, &["echo 'open", &deep, "a='eval $a'; eval $a"]);
    assert!(guarded.call("", "Write", json!({"content": "x"})).starts_with(UNDECIDED));
    assert!(guarded.call("--phase nap", "Bash", json!({"command": "ls"})).starts_with(UNDECIDED));
    let huge = json!({"file_path": "x", "content": "x".repeat(17 << 20)});
    assert!(guarded.call("", "Write", huge).contains("over 16 MiB"));
    for payload in ["{", "[]", "{}"] {
        assert_eq!(guarded.hook("pre-tool-use --tool cursor", payload)["permission"], "deny");
    }
    assert_eq!(guarded.hook("pre_tool_use --tool=cursor --what", "{}")["permission"], "deny");
    assert!(guarded.hook("pre-tool-use --tool claude", "").is_null());

    guarded.world.write("wade.toml", "[permissions]\ndney = []");
    assert!(guarded.call("", "Bash", json!({"command": "ls"})).contains("did you mean `deny`"));
    assert_eq!(guarded.call("", "Read", json!({"file_path": "{MAIN}/wade.toml"})), "allow");
}

#[test]
fn a_payload_that_never_ends_is_refused() {
    let world = crate::support::World::new();
    let mut command = world.command("wade");
    command.args(["hook", "pre-tool-use", "--tool", "copilot", "--root", "."]);
    let mut child = command.stdin(std::process::Stdio::piped()).spawn().unwrap();
    let _held_open = child.stdin.take();
    let outcome = crate::support::Outcome::from(child);
    assert_eq!(
        outcome.exits(0).stdout_has("no decision within").json()["permissionDecision"],
        "deny"
    );
}
