//! Files as people save them, text that must stay text, and sizes.

use crate::support::{World, reject};

/// The ways in which editors and people save the same text.
fn savings(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        ("a byte order mark", format!("\u{feff}{text}")),
        ("CRLF", text.replace('\n', "\r\n")),
        ("CR", text.replace('\n', "\r")),
        ("spaces at line ends", text.replace('\n', " \t\n")),
        ("blank lines", format!("\n\n{}\n\n", text.replace("\n\n", "\n\n\n"))),
        ("no last line end", text.trim_end().to_owned()),
        ("a title on top", format!("# Notes for March\n\n{text}")),
        ("tabs", text.replace("# ", "#\t").replace(" = ", "\t=\t")),
    ];
    texts.into_iter().map(|(how, text)| (how, text.into())).chain([("UTF-16", utf16)]).collect()
}

/// Checks that `command` prints the same words, `expected` among them, however `path` is saved.
#[track_caller]
fn reads_alike(
    world: &World,
    path: &str,
    [clean, others @ ..]: [&str; 2],
    command: &str,
    expected: &str,
) {
    let read = |content: &[u8]| {
        world.write(path, content);
        Vec::from_iter(world.sh(command).split_whitespace()).join(" ")
    };
    let wanted = read(clean.as_bytes());
    assert!(wanted.contains(expected), "{wanted}");
    for (how, content) in savings(clean).into_iter().chain(others.map(|it| (it, it.into()))) {
        assert_eq!(read(&content), wanted, "{path} with {how}");
    }
}

#[test]
fn task_files() {
    let clean = "## #1 feat: café\n\n<!-- wade\nstate: open\nlabels: feature-plan\n-->\n\nText.\n\n## #2 fix: two\n\nDepends on #1\n";
    let loose = "```\n## #9 example\n```\n ##  #1: feat: café\n<!--WADE\n\tState:OPEN\nLabels : feature-plan, -->\nText.\n## #2 — fix: two\nDEPENDS ON #1";
    let command = "wade task list --deps --json; wade task read 1 --json";
    reads_alike(&World::new(), "ISSUES.md", [clean, loose], command, r#""depends_on": [ "1" ]"#);
}

#[test]
fn plan_files() {
    let clean = "# feat: café\n\n## Complexity\n\ncomplex\n\n## Tasks\n\n- one\n";
    let loose = "```\n# fix: example\n```\n#\u{a0}Feat:\u{a0}café\n## COMPLEXITY\n**Complex**\n## tasks\n- one";
    let command = "wade plan-session done plans > /dev/null; wade task update 42 --plan-file plans/PLAN.md; grep '#42' ISSUES.md";
    reads_alike(&World::new(), "plans/PLAN.md", [clean, loose], command, "## #42 feat: café");
}

#[test]
fn knowledge_files() {
    let world = World::new();
    world.configure("true", "[knowledge]\nenabled = true");
    let clean = "## aaa | 2026-01-31 | plan | tags: git, ci\n\nText.\n\n---\n\n## bbb | 2026-02-01 | plan\n\nMore.\n";
    let loose = "```\n## ccc | 2026-01-01 | plan | tags: no\n```\n ## aaa|2026-01-31|plan|Tags:git,ci\nText.\n## bbb | 2026-02-01\nMore.";
    let command =
        "wade knowledge tag list; wade knowledge get --tag git | tail -n +2 | grep -v '^---'";
    reads_alike(&world, "KNOWLEDGE.md", [clean, loose], command, "ci git Text.");
}

#[test]
fn config_files() {
    let world = World::new();
    let toml = [
        "[checks.lint]\nrun = 'true'\n\n[checks.unit]\nrun = 'true'\n",
        "checks.lint.run='true' # ok\nchecks . unit = {run = \"true\"}",
    ];
    let yaml = [
        "version: 2\n\nchecks:\n  lint:\n    run: exit\n  unit:\n    run: exit\n",
        "---\nversion: 2\nchecks: {lint: {run: exit}, unit: {run: exit}}",
    ];
    for (path, texts) in [("wade.toml", toml), (".wade.yml", yaml)] {
        reads_alike(
            &world,
            path,
            texts,
            "wade run check --dry-run --json | grep name",
            r#""lint", "name": "unit""#,
        );
        world.sh(&format!("rm {path}"));
    }
}

#[test]
fn what_is_ambiguous_is_refused_by_its_line() {
    for (path, content) in [
        ("ISSUES.md", &b"## #42 feat: one\n\n## #42 feat: two\n"[..]),
        ("ISSUES.md", b"## #42 feat: one\n\n```\n## #43 feat: two\n"),
        ("ISSUES.md", b"# Issues\n\n### #42 feat: one\n"),
        ("ISSUES.md", b"## #42 feat: one\n\ncaf\xe9\n"),
        ("wade.toml", b"[ai]\n\nDefault_Tool = 'scripted'\n"),
        (".wade.yml", b"version: 2\nai:\n\tdefault_tool: scripted\n"),
    ] {
        let world = World::new();
        if path == ".wade.yml" {
            world.sh("rm wade.toml");
        }
        world.write(path, content);
        world.implement("42").exits(2).stderr_has(&format!("{path}:3"));
    }
}

#[test]
fn a_write_changes_only_its_own_part() {
    let (world, text) = (
        World::new(),
        "## #1 feat: one\n\n<!-- wade\nstate: open\nlabels: a\n-->\n\nText.\n\n## #2 by hand\n",
    );
    for ((how, before), (_, after)) in
        savings(text).into_iter().zip(savings(&text.replace("open", "closed")))
    {
        // The metadata comment is written afresh.
        if how == "spaces at line ends" {
            continue;
        }
        world.write("ISSUES.md", before);
        world.wade("task close 1").exits(0);
        assert_eq!(std::fs::read(world.repo.join("ISSUES.md")).unwrap(), after, "{how}");
    }
}

#[test]
fn a_new_task_file_is_as_readable_as_any_other() {
    let listing = World::new()
        .sh("rm ISSUES.md; umask 022; wade task create --title 'feat: one'; ls -l ISSUES.md");
    assert!(listing.contains("-rw-r--r--"), "{listing}");
}

#[test]
fn titles_in_any_script_make_distinct_branches() {
    let (world, titles) =
        (World::new(), ["添加登录", "修复登录", "Вход", "إصلاح", "🎨", "../..lock @{u}"]);
    let ids = ["1", "2", "3", "4", "5", "6"];
    world.tasks(&Vec::from_iter(ids.into_iter().zip(titles).map(|(id, title)| (id, title, ""))));
    world.implement(&ids.join(" ")).exits(0);
    assert_eq!(world.remote_branches().split(' ').count(), 7);
}

#[test]
fn text_stays_text() {
    let world = World::new();
    let text = "--exec=x $(touch $CTL/ran) `touch $CTL/ran` \u{1b}]0;x\u{7} \u{9b}2J \"]; ##[error]x %0A::error::x";
    world.tasks(&[("42", text, &format!("{text}\n::error::x"))]);
    world.write("../ctl/text", format!("{text}\n::error::x\n"));
    let files = r#"cat "$CTL/text"; touch -- --force ':(top)x' '*' "$(cat "$CTL/text" | tr / _)""#;
    world.script("implement", &[files]);
    world.script(
        "review",
        &[
            &reject(r"\\u001b[2J\\n::error::x"),
            r#"cat "$CTL/text"; exit 1"#,
            crate::support::APPROVE,
        ],
    );
    world.set_env("GITHUB_ACTIONS", "true");
    for (command, code) in [
        ("run implement 42", 1),
        ("status", 0),
        ("logs 42", 0),
        ("explain 42", 0),
        ("task read 42", 0),
        ("task list --state all", 0),
        ("worktree list", 0),
        ("graph implement 42 --format mermaid", 0),
        ("run merge 42", 0),
    ] {
        let said = world.wade(command).exits(code);
        for line in said.out.lines().chain(said.err.lines()) {
            let is_command = line.trim_start().starts_with("::error::x") || line.contains("##[");
            assert!(
                !is_command && !line.contains(['\u{1b}', '\u{9b}', '\u{7}']),
                "{command}: {line:?}"
            );
        }
    }
    assert!(!world.ctl.join("ran").exists());
    assert_eq!(world.sh_in(&world.origin, "git diff --name-only main^ main | wc -l"), "5");
}

#[test]
fn what_is_too_large_is_refused_and_never_trimmed() {
    let world = World::new();
    let log = "A line of a pasted log.\n";
    world.tasks(&[
        ("42", "feat: big", &(log.repeat(40_000) + "THE END")),
        ("43", "feat: huge", &log.repeat(50_000)),
    ]);
    world.implement("43").exits(2).stderr_has("the limit is 1024 KiB");
    world.implement(&world.sh("seq 2001")).exits(2).stderr_has("2000 tasks at most");
    world.script("implement", &["seq 700000 > numbers"]);
    world.implement("42").exits(1).stderr_has("too much to review");
    assert!(world.prompt("42.implement.0").contains("THE END"));
    assert_eq!((world.calls(), world.remote_branches()), ("42.implement".into(), "main".into()));
}

#[test]
#[cfg(target_os = "linux")]
fn ten_times_the_output_takes_no_more_memory() {
    let peak_kib = |megabytes: u64| {
        let world = World::new();
        let flood =
            format!("yes 'a line of output' | head -c {megabytes}000000; echo; echo THE END");
        world.configure(&format!("test -e fixed || {{ {flood}; false; }}"), "");
        world.script("implement", &[&format!("{{ {flood}; }} >&2; work")]);
        world.script(
            "fix",
            &[r#"touch fixed; grep VmHWM /proc/$PPID/status | tr -dc 0-9 > "$CTL/peak""#],
        );
        world.implement("42").exits(0);
        let prompt = world.prompt("42.fix.0");
        assert!(prompt.contains("THE END") && prompt.len() < 32 << 10);
        let logged: u64 = world.sh("cat .git/wade/v1/tasks/42/logs/* | wc -c").parse().unwrap();
        assert!(logged > 2_000_000 * megabytes);
        world.read("../ctl/peak").parse::<u64>().unwrap()
    };
    assert!(peak_kib(40) < peak_kib(4) + 8192);
}
