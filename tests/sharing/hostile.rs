//! Shared refs that somebody with push access has damaged.

use super::*;

/// Rewrites each file under `directory` in the first key's tree by running `edit` on `$file`.
pub fn tamper(world: &World, directory: &str, edit: &str) {
    let name = shared_ref(1);
    world.sh_in(&world.root, &format!(
        "rm -rf vandal; git init -q vandal; cd vandal; git fetch -q ../origin.git {name}; git checkout -q FETCH_HEAD
         for file in $(find {directory} -type f); do {edit}; done
         git add -A; git commit -qm edit; git push -q ../origin.git HEAD:{name}"
    ));
}

fn filter(program: &str) -> String {
    format!("{program} < $file > ../edited; mv ../edited $file")
}

/// A machine with the damaged key misses, passes and shares, so that the next one hits.
#[track_caller]
fn recovers(world: &World, reason: &str) {
    let before = world.checks_run();
    let first = Machine::new(world, 1).wade("run check").exits(0).stderr_has(reason);
    assert!(!first.err.contains("could not be pushed"), "{}", first.err);
    assert_eq!(world.checks_run(), before + 1, "{reason}");
    quiet(Machine::new(world, 2).wade("run check"));
    assert_eq!(world.checks_run(), before + 1, "{reason}");
}

#[test]
fn a_bad_receipt_is_a_miss_with_a_reason() {
    let world = sharing("true", "");
    world.wade("run check").exits(0);
    for (edit, reason) in [
        (filter("sed 's/\"duration_ms\":/&1/'"), "signature does not match"),
        (filter(&format!("sed 's/{}/{}/'", public(1), public(2))), "signature does not match"),
        (filter("head -c 300"), "cut short"),
        (filter("sed 's|receipt/1|receipt/2|'"), "has format 2"),
        ("head -c 9000000 /dev/zero >> $file".into(), "over 8 MiB"),
        ("rm $file; mkdir $file; echo x > $file/x".into(), "a tree where a blob belongs"),
        ("rm $file; ln -s ../../../../outside $file".into(), "cut short"),
        ("rm -r receipts; echo x > receipts".into(), "a blob where a tree belongs"),
    ] {
        tamper(&world, "receipts", &edit);
        recovers(&world, reason);
    }
}

#[test]
fn a_true_receipt_does_not_pass_for_another_tree() {
    let world = sharing("test ! -e bad", "");
    world.wade("run check").exits(0);
    world.write("bad", "");
    let key = world.wade("run check --json").exits(1).json()["nodes"][0]["key"].clone();
    let key = key.as_str().unwrap();
    let directory = format!("receipts/{}/{}", &key[..2], &key[2..4]);
    tamper(&world, "receipts", &format!("mkdir -p {directory}; cp $file {directory}/{key}"));
    world.wade("run check").exits(1).stderr_has("filed under another key");
}

#[test]
fn a_hostile_ref_is_a_miss_and_blocks_no_push() {
    let (world, name) = (sharing("true", ""), shared_ref(1));
    let odd = "printf '100644 blob %s\\t..\\n120000 blob %s\\t.git\\n160000 commit %s\\treceipts\\n' \
               $blob $blob $(git rev-parse main) | git mktree";
    for (script, reason) in [
        (format!("git update-ref {name} $blob"), "a blob where a commit belongs"),
        (
            format!("git update-ref {name} $(git commit-tree -m odd $({odd}))"),
            "a commit where a tree",
        ),
        (format!("git update-ref {name}/below $blob"), ""),
        ("git update-ref refs/wade/v1/receipts $blob".into(), ""),
        ("git update-ref refs/wade/v1 main".into(), ""),
    ] {
        world.sh_in(
            &world.origin,
            &format!(
                "git config receive.fsckObjects true; git update-ref -d {name}
             blob=$(echo x | git hash-object -w --stdin); {script}"
            ),
        );
        recovers(&world, reason);
    }
}

#[test]
fn objects_that_git_refuses_hold_up_no_other_key_and_no_push() {
    let huge = "(printf 'tree %s\\nauthor a <a> 1 +0000\\ncommitter a <a> 1 +0000\\n\\n' $(git mktree < /dev/null)
                 yes | head -c 270000000) | git -c core.compression=1 hash-object -t commit -w --stdin";
    let odd = "git commit-tree -m odd $(printf '040000 tree %s\\t..\\n' $(git rev-parse main:src) | git mktree)";
    let world = sharing("true", "");
    world.sh("git config --global fetch.fsckObjects true");
    for (at, commit) in [odd, huge].into_iter().enumerate() {
        world.write("src/app.txt", format!("theirs {at}"));
        world.publish();
        let (theirs, ours) = (Machine::new(&world, 3), Machine::new(&world, 1));
        theirs.wade("run check").exits(0);
        world.sh_in(&world.origin, &format!("git update-ref {} $( {commit} )", shared_ref(1)));
        ours.wade("run check").exits(0).stderr_has("is ignored");
        assert_eq!(world.checks_run(), 2 * at + 1);

        ours.sh(&format!("echo ours {at} > src/app.txt"));
        ours.wade("run check").exits(0);
        theirs.sh(&format!("echo ours {at} > src/app.txt"));
        quiet(theirs.wade("run check"));
        assert_eq!(world.checks_run(), 2 * at + 2);
    }
}

#[test]
fn a_forged_journal_is_ignored_with_a_reason() {
    let world = sharing("true", "");
    world.implement("42").exits(0);
    tamper(&world, "journals", &filter("sed 's/\"duration_ms\":/&1/'"));
    Machine::new(&world, 2)
        .wade("run implement 42")
        .exits(0)
        .stderr_has("shared journal is ignored");
    assert_eq!(world.calls().matches("42.implement").count(), 2);
}

#[test]
fn a_work_ref_is_not_believed_by_its_name_and_blocks_no_push() {
    let world = sharing("true", "");
    world.script("review", &["exit 1", crate::support::APPROVE]);
    world.sh_in(&world.origin, "git update-ref refs/wade/v1/work/42 main");
    world.implement("42").exits(1);
    let name = remote_refs(&world, "work");
    assert_eq!(
        name,
        format!("refs/wade/v1/work/42/{}", world.sh(&format!("git rev-parse {BRANCH}")))
    );

    world.sh_in(&world.origin, &format!("git update-ref {name} main"));
    Machine::new(&world, 2).wade("run implement 42").exits(0);
    assert_eq!(world.calls(), "42.implement 42.review 42.implement 42.review");
}
