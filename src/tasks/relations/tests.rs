//! Dependencies and tracking lists as people write them. The expected readings are model-labelled.

use super::Items;
use crate::mutation::fuzz;
use crate::tasks::{Task, TaskId};
use crate::text;

const ISSUES: &str = "https://github.com/acme/demo/issues";

fn task(title: &str, body: &str) -> Task {
    Task {
        title: title.into(),
        body: body.replace("ISSUES", ISSUES),
        url: Some(format!("{ISSUES}/9")),
        ..Task::new("9".parse().unwrap())
    }
}

/// The ids, and a `?` for each warning.
fn reading(ids: Vec<TaskId>, task: &Task) -> String {
    let warnings = task.warnings().into_iter().map(|_| "?".to_owned());
    text::join(ids.iter().map(TaskId::to_string).chain(warnings), " ")
}

#[rustfmt::skip]
const DEPENDENCIES: &[(&str, &str)] = &[
    ("Depends on #1", "1"),
    ("**Depends on:** #1, #2\n**Blocks:** #3", "1 2"),
    ("## Dependencies\n\n**Blocks:** #3\n**Depends on:** #1", "1"),
    ("- blocked by: #1 and #2, like #3 was\r\n", "1 2"),
    ("Add it. This depends on #DEV-1.", "DEV-1"),
    ("## Blocked by\n\n- #1\n- [ ] #2 the parser\n\nSee #3.\n- #4", "1 2"),
    ("Depends on ISSUES/1 and <ISSUES/2#issuecomment-5>.", "1 2"),
    ("Depends on [the schema](ISSUES/1), [#2](ISSUES/2) and [docs](https://example.com/#3)", "1 2"),
    ("Depends on [the schema][s]\n\n[s]: ISSUES/1", "1"),
    ("Blocked by Acme/Demo#1, GH-2, issue 3 and PR#4", "1 2 3 4"),
    ("- **Depends on:** #1 (the schema, see #7), #2 [API]", "1 2"),
    ("Depends on #1 for the schema and #2 for the API", "1 2"),
    ("Depends on the schema (#1) and the API (#2, #3).", "1 2 3"),
    ("Depends on: the schema in #1", "1"),
    ("Depends on:\n\n1. #1 — replaces #7\n2. Schema work: #2\n   - as noted by #8's author\n\nThen #3.", "1 2 ?"),
    ("- Depends on:\n  - #1\n- #5 is similar", "1"),
    ("Depends on #1,\n#2 and\n#3\nOther words, #4.", "1 2 3"),
    ("### Blocked by\r\n\r\n#1\r\n\r\n### Notes\r\n\r\n#2", "1"),
    ("### Depends on (optional)\n\n_No response_\n\n#2", ""),
    ("Dependencies\n---\n\nThese come first:\n\n* #1\n* serde 1.0\n* 2 new crates\n\n## Notes\n* #3", "1"),
    ("**Prerequisites**\n- #1", "1"),
    ("Depends\u{a0}on\u{a0}#1,&nbsp;`#2`", "1 2"),
    ("⚠️ Blocked on ＃1 / #2/#3", "1 2 3"),
    ("Depends on: 1, 2", "1 2"),
    ("Requires #1. Waiting for #2.\nAfter: #3", "1 2 3"),
    ("| Key | Value |\n|---|---|\n| Depends on | #1 |\n| Blocks | #2 |", "1"),
    ("<details><summary>More</summary>\nDepends on <b>#1</b>\n</details>", "1"),
    ("> Note: this issue is blocked by #1<br>Blocks #2", "1"),
    ("The form (depends on #1) and #2", "1"),
    ("Depends on ~~#1~~ #2\n~~Blocked by #3~~", "2"),
    ("Depends on #1, not yet merged, and #2", "1 2"),
    ("Depends on #1, but not #2. Blocks #3.", "1"),
    // Mentions.
    ("It no longer depends on #1. Nothing is blocked by #2. It doesn't depend on #3.", ""),
    ("```\nDepends on #1\n```\n\n    Depends on #2\n\nWrite `Depends on #3`.", ""),
    ("Depends on: none. First of a series (#1, then #2).", ""),
    ("Depends on: N/A, #1 comes later", ""),
    ("<!--\nList blockers like this:\n\nBlocked by #1\n-->\nWork. <!-- Depends on #2 -->", ""),
    ("## Dependencies\n\nNone. It must land before #1.\n\n- #2", ""),
    ("## Dependencies\n\nIt must land before #1.", ""),
    ("Update dependencies, as #1 did. After #2, it broke. Needs tests like those of #3.", ""),
    ("It depends on UTF-8 input and 3 flags. Requires 2. Depends on #general.", ""),
    // Doubts.
    ("Depends on acme/other#1", "?"),
    ("Depends on https://github.com/acme/other/issues/1, #2", "2 ?"),
    ("Depends on DEV-12", "?"),
    ("Depends on #1 or #2", "1 ?"),
    ("Depends on #1–#4", "1 ?"),
    ("Depends on #1, and #2 will follow", "1 ?"),
    ("The importer depends on #1.", "?"),
    ("It depends on the browser that #1 names.", "?"),
];

#[test]
fn dependencies() {
    let misread = DEPENDENCIES.iter().filter_map(|(body, expected)| {
        let task = task("feat: work", body);
        let found = reading(task.dependencies(), &task);
        (found != *expected).then(|| format!("{body:?}: {found:?}, not {expected:?}"))
    });
    assert_eq!(text::join(misread, "\n"), "");
}

#[test]
fn a_tracker_s_keys_are_tasks_beside_a_task_that_has_one() {
    let body = "Depends on DEV-1 for the schema, OPS-2, #86a1, https://app.clickup.com/t/5/DEV-3 \
                and UTF-8 input";
    let task = Task { body: body.into(), ..Task::new("DEV-9".parse().unwrap()) };
    assert_eq!(reading(task.dependencies(), &task), "DEV-1 OPS-2 86a1 DEV-3");
}

#[test]
fn a_warning_names_the_line() {
    let warnings = task("feat: work", "Work.\r\n\r\nDepends on #1 or #2").warnings();
    assert!(warnings[0].starts_with("task 9, line 3: cannot tell which tasks `Depends on #1 or"));
}

#[rustfmt::skip]
const TRACKED: &[(&str, &str)] = &[
    ("See #7.\n\n- [ ] #1 — after #8\n- [x] #2\n  - [ ] `#3`\n- [ ] 4\n\n```\n- [ ] #8\n```", "1 3 4"),
    ("Do #1, then ISSUES/2; not a/b#3 or #9. <!-- #4 -->", "1 2"),
    ("1. [ ] ISSUES/1\n2. [ ] [Logout](ISSUES/2)\n3. [ ] acme/demo#3, #4", "1 2 3 4"),
    ("- [ ] Add logout (#1)\n- [ ] Expire sessions: #2\n- [ ] Issue #3 and more", "1 2 3"),
    ("- [ ] 44 screenshots to retake\n- [ ] 1,000 rows\n- [ ] 5 — the form\n- [ ] Write docs", "5"),
    ("Plan:\n\n    - [ ] #1\n    - [x] #2", "1"),
    ("- [ ] ~~#1~~ dropped\n<!--\n- [ ] #2\n-->\n- [ ]\u{a0}#3", "3"),
    ("- [ ] #1\n- [ ] Test what #2 adds\n- [ ] acme/other#3\n- #4", "1 ? ? ?"),
];

#[test]
fn tracking_lists() {
    let misread = TRACKED.iter().filter_map(|(body, expected)| {
        let task = task("Tracking: work", body);
        let found = reading(task.tracked(Items::Unticked), &task);
        (found != *expected).then(|| format!("{body:?}: {found:?}, not {expected:?}"))
    });
    assert_eq!(text::join(misread, "\n"), "");
    assert_eq!(
        text::join(task("Tracking: work", TRACKED[0].0).tracked(Items::All), " "),
        "1 2 3 4"
    );
}

#[test]
fn fuzzed_texts_read_the_same_from_windows_and_say_nothing_in_a_comment_or_a_fence() {
    let samples: Vec<_> = DEPENDENCIES.iter().chain(TRACKED).map(|(body, _)| *body).collect();
    let read = |body: &str| {
        let (plain, tracking) = (task("feat: work", body), task("Tracking: work", body));
        [reading(plain.dependencies(), &plain), reading(tracking.tracked(Items::All), &tracking)]
    };
    fuzz(&samples, |text| {
        let text = text.replace('\r', "");
        let found = read(&text);
        // Markup may stand inside a name, and an entity for a letter of it.
        let written = |c: char| text.contains(c) || text.contains('&') || " ?".contains(c);
        assert!(found.concat().chars().all(written));
        assert_eq!(read(&text.replace('\n', "\r\n")), found);
        assert_eq!(read(&format!("<!--\n{}\n-->", text.replace('>', ""))), ["", ""]);
        assert_eq!(read(&format!("~~~~\n{}\n~~~~", text.replace('~', ""))), ["", ""]);
    });
}
