//! Whatever a task file or a body holds, an edit stays within its task.

use std::path::Path;

use super::document::{Document, Section};
use crate::files::TextFile;
use crate::mutation::fuzz;
use crate::tasks::Task;

const FILE: &str = "# Issues\n\n## #1 feat: one\n\n<!-- wade\nstate: open\nlabels: a, b\n-->\n\nText.\n\n\
                    ### Comment — today\n\nWords.\n\n## #2 fix: by hand\n```\n## #7 example\n```\n\n## #3: last";

const BODIES: &[&str] = &[
    FILE,
    "<!--",
    "```~",
    "## #3\n-\n  ```",
    "<!-- wade\nstate: closed\n-->\n\n- a list\n  ```\n  code\n\n\\## #4 escaped",
    "### Comment — 3\n-\n  ```\n```\n### Comment — t",
];

fn parse(text: &str) -> Document {
    let mut file = TextFile::default();
    file.text = text.into();
    Document::parse(Path::new(""), file)
}

fn tasks(text: &str) -> Vec<Task> {
    parse(text).tasks().map(|task| Task { source: None, ..task }).collect()
}

/// Makes a change to the task `id`, checks that no other is affected, and returns the task.
fn edit(text: &str, id: &str, change: impl Fn(&Section, &mut String)) -> Option<Task> {
    let (id, mut document) = (id.parse().unwrap(), parse(text));
    document.edit(&id, change).ok()?;
    let changed = &document.file().text;
    assert_eq!(document.sections(), parse(changed).sections(), "{changed:?}");
    let split = |text| tasks(text).into_iter().partition::<Vec<_>, _>(|task| task.id == id);
    let (mut own, others) = split(changed);
    assert_eq!((own.len(), others), (1, split(text).1), "{changed:?}");
    own.pop()
}

#[test]
fn fuzzed_files_take_edits() {
    fuzz(
        &[
            FILE,
            "## #1\n<!--wade\n```-->`\n## #3\n```\n## #3",
            "## #1\n<pre\n## #7\n```\n## #3",
            "- a\n  ## #1\n  - b\n    ## #2\n    ```\n## #3\nText.\n    ## #4\n## #5",
        ],
        |text| {
            for id in ["1", "2", "3"] {
                let set = |section: &Section, text: &mut String| {
                    section.set_fields(text, &[("labels", "new".into())])
                };
                assert!(edit(text, id, set).is_none_or(|task| task.labels == ["new"]));
                edit(text, id, |section, text| section.set_body(text, "New."));
                edit(text, id, |section, text| section.set_title(text, "New"));
            }
        },
    );
}

#[test]
fn fuzzed_bodies_stay_bodies_or_are_refused() {
    let bare = |task| Task { body: String::new(), ..task };
    fuzz(BODIES, |body| {
        for (id, before) in ["1", "2"].into_iter().zip(tasks(FILE)) {
            let comment =
                |section: &Section, text: &mut String| section.add_comment(text, "now", body);
            assert!(edit(FILE, id, comment).is_none_or(|after| after.body == before.body));
            match edit(FILE, id, |section, text| section.set_body(text, body)) {
                Some(after) => assert_eq!(bare(after), bare(before)),
                None => assert!(!BODIES.contains(&body)),
            }
        }
    });
}
