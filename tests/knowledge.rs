//! `wade knowledge`.

use crate::support::World;

const ENTRIES: &str = "# Project Knowledge\n\n\
    ## aaa | 2026-01-31 | plan | tags: git | kind: fact | key: stash | Issue #7\n\nStash by SHA.\n\n\
    ```\n## bbb | 2026-01-01 | plan\n```\n\n---\n\n\
    ## ccc | 2026-02-01 | implementation [+9/-9]\n\nPorts come in tens.\n\n---\n\n## By hand\n\nHooks chain.\n";

fn world() -> World {
    let world = World::new();
    world.configure("true", "[knowledge]\nenabled = true");
    world.write("KNOWLEDGE.md", ENTRIES);
    world.publish();
    world
}

/// The first word of each heading that `get` prints, the fenced example aside.
fn found(world: &World, flags: &str) -> String {
    let out = world.wade(&format!("knowledge get {flags}")).exits(0).out;
    let ids = out.lines().filter_map(|line| line.strip_prefix("## ")?.split(' ').next());
    ids.filter(|id| *id != "bbb").collect::<Vec<_>>().join(" ")
}

#[test]
fn searches_and_tags_select_entries() {
    let world = world();
    for (flags, expected) in [
        ("", "aaa ccc By"),
        ("--search 'STASH sha'", "aaa"),
        ("--search 'hooks OR ports AND NOT tens'", "By"),
        ("--search 'NOT (hooks OR \"in tens\")'", "aaa"),
        ("--search ports --tag git", "aaa ccc"),
        ("--tag none", ""),
    ] {
        assert_eq!(found(&world, flags), expected, "{flags}");
    }
    world.wade("knowledge get --search '(a'").exits(2).stderr_has("not closed");
}

#[test]
fn votes_hide_stale_and_poor_entries() {
    let world = world();
    for vote in ["aaa stale", "aaa stale", "ccc down"] {
        world.wade(&format!("knowledge rate {vote}")).exits(0);
    }
    assert_eq!(found(&world, ""), "ccc By");
    assert_eq!(found(&world, "--min-score 0"), "By");
    assert_eq!(found(&world, "--min-score -1"), "ccc By");
    world
        .wade("knowledge get --no-filter")
        .stdout_has("[+0/-0/stale:2]")
        .stdout_has("implementation [+0/-1]");
    world.wade("knowledge rate bbb up").exits(1).stderr_has("no knowledge entry");

    let scores = [("a", 9, 0), ("b", 8, 0), ("c", 0, 5), ("d", 0, 4)];
    let entry = |(id, ..): (&str, u32, u32)| format!("## {id} | 2026-01-01 | plan\n");
    let seed =
        |(id, up, down)| format!("{{\"seed\":true,\"id\":\"{id}\",\"up\":{up},\"down\":{down}}}\n");
    world.write("KNOWLEDGE.md", scores.map(entry).concat());
    world.write("KNOWLEDGE.ratings.jsonl", scores.map(seed).concat());
    assert_eq!(found(&world, ""), "a b d");
}

#[test]
fn legacy_totals_become_seeds_and_unknown_lines_stay() {
    let world = world();
    world.write("KNOWLEDGE.ratings.yml", "aaa: {up: 3, down: 1}\n");
    world.wade("knowledge status").exits(0).stdout_has("pending migration");
    world.wade("knowledge get").stdout_has("[+3/-1]");
    world.wade("knowledge rate aaa up").exits(0);
    let newer = r#"{"schema_version": 1, "entry_id": "aaa", "type": "utility"}"#;
    let merged = format!("{}broken\n{newer}", world.read("KNOWLEDGE.ratings.jsonl").repeat(2));
    world.write("KNOWLEDGE.ratings.jsonl", &merged);
    world.wade("knowledge rate aaa up").exits(0);
    world.wade("knowledge get").stdout_has("[+5/-1]");
    assert!(
        world.read("KNOWLEDGE.ratings.jsonl").starts_with(&format!("{merged}\n{{\"dir\": \"up\""))
    );
    world.wade("knowledge status").stdout_has("uncommitted: KNOWLEDGE.ratings.jsonl");
}

#[test]
fn edits_keep_the_mark_the_line_endings_and_other_fields() {
    let world = world();
    let (clean, original) =
        (world.wade("knowledge get").out, format!("\u{feff}{}", ENTRIES.replace('\n', "\r\n")));
    world.write("KNOWLEDGE.md", &original);
    assert_eq!(world.wade("knowledge get").out, clean);
    world.wade("knowledge tag add aaa new-tag").exits(0);
    world.wade("knowledge tag remove aaa git").exits(0);
    world.wade("knowledge tag add aaa Bad_Tag").exits(1);
    let retagged = original.replace("tags: git", "tags: new-tag");
    assert_eq!(world.read("KNOWLEDGE.md"), retagged);

    world.sh(
        "echo 'Use ports.' | wade knowledge add -s plan -i 42 --tag x --tag y --supersedes ccc",
    );
    let added = world.read("KNOWLEDGE.md").strip_prefix(&retagged).unwrap().to_owned();
    assert!(
        added.ends_with(" | plan | tags: x, y | Issue #42\r\n\r\nUse ports.\r\n\r\n---\r\n"),
        "{added}"
    );
    assert!(
        world.read("KNOWLEDGE.ratings.jsonl").starts_with(r#"{"id": "ccc", "superseded_by": "#)
    );
    assert_eq!(world.wade("knowledge tag list").out, "new-tag\nx\ny\n");
    assert_eq!(world.wade("knowledge tag list aaa").out, "new-tag\n");
}

#[test]
fn entries_added_at_once_all_arrive_and_broken_ones_do_not() {
    let world = world();
    world.sh("for text in '' '## Title' '```'; do echo \"$text\" | wade knowledge add -s plan && exit 1; done; true");
    assert_eq!(world.read("KNOWLEDGE.md"), ENTRIES);
    world.sh("for n in $(seq 8); do echo \"Fact $n.\" | wade knowledge add -s plan & done; wait");
    assert_eq!(world.read("KNOWLEDGE.md").matches("Fact ").count(), 8);
}

#[test]
fn a_throwaway_worktree_stages_votes_and_takes_no_edits() {
    let world = world();
    world.sh("git worktree add -q --detach ../plan");
    let plan = world.root.join("plan");
    world.wade_in(&plan, "knowledge tag add aaa x").exits(1).stderr_has("no branch");
    world.write("../plan/.wade/throwaway-session", "");
    world.wade_in(&plan, "knowledge rate aaa up").exits(0);
    world.wade_in(&plan, "knowledge get").stdout_has("[+1/-0]");
    assert!(!plan.join("KNOWLEDGE.ratings.jsonl").exists());
    world.wade("knowledge status").stdout_has("staged: 1 vote");
}

#[test]
fn enabling_edits_only_its_keys_and_merges_by_union() {
    let world = World::new();
    world.sh("rm wade.toml");
    world.write(".wade.yml", "# Ours\nversion: 2  # stays\n");
    world.wade("knowledge get").exits(1).stderr_has("wade knowledge enable");
    world.wade("knowledge enable --path ../out.md").exits(2);
    world.wade("knowledge enable --path 'docs/our notes.md'").exits(0);
    assert!(world.read("docs/our notes.md").starts_with("# Project Knowledge"));
    assert!(world.sh("git check-attr merge 'docs/our notes.ratings.jsonl'").ends_with("union"));
    world.wade("knowledge disable").exits(0);
    let expected = "# Ours\nversion: 2  # stays\nknowledge:\n  enabled: false\n  path: \"docs/our notes.md\"\n";
    assert_eq!(world.read(".wade.yml"), expected);
    assert_eq!(world.read(".git/info/attributes"), "");
}
