//! Knowledge files, entries and searches, on any text.

use super::document::entries;
use super::{Draft, Query};
use crate::mutation::fuzz;

const FILE: &str = "# Knowledge\n\n- A note.\n\n## aaa | 2026-01-31 | plan | tags: git, ci | Issue #7 [+1/-0]\n\nText.\n\n\
                    ```\n## example\n```\n\n---\n\n## By hand\n\nMore.\n";

#[test]
fn fuzzed_files_are_retagged_in_place() {
    fuzz(&[FILE, "## a|2026-01-31|[|]"], |text| {
        let before = entries(text);
        assert!(super::notes::notes(text).iter().all(|note| text.contains(note.text)));
        for (at, entry) in before.iter().enumerate().filter(|(_, entry)| entry.id.is_some()) {
            let mut changed = text.to_owned();
            changed.replace_range(entry.heading_range.clone(), &entry.heading_with(&["new"]));
            let after = entries(&changed);
            assert!(after[at].tags().eq(["new"]) && after[at].id == entry.id);
            assert!(after.iter().map(|it| it.body).eq(before.iter().map(|it| it.body)));
        }
    });
}

#[test]
fn fuzzed_drafts_are_one_entry_or_refused() {
    fuzz(&["Text.\n\n### Part\n\n```\n## example\n```\n", "<!--"], |body| {
        let draft = Draft { session: "plan", task: None, tags: &[], body };
        if let Ok(entry) = draft.render("bbb", "2026-02-01") {
            assert_eq!(entries(&format!("{entry}\n{FILE}")).len(), 3);
        }
    });
}

#[test]
fn fuzzed_searches_can_be_negated() {
    fuzz(&["(hooks OR \"in tens\") AND NOT ports git"], |text| {
        if let (Ok(query), Ok(not)) =
            (text.parse::<Query>(), format!("NOT ({text})").parse::<Query>())
        {
            assert_ne!(query.matches("git hooks"), not.matches("git hooks"));
        }
    });
}
