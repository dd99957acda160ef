//! Text that goes into Jira and comes out again.

use serde_json::{Value, json};

use super::{document, markdown};
use crate::mutation::fuzz;

const SAMPLES: &[&str] = &[
    "# A title\n\nTwo\nlines, with `Vec<String>`, Vec<String>, snake_case and 2 * 3 < 7.",
    "**Bold with *both* in it**, ~~struck~~, [a `link`](https://example.com/a) and ![a picture](a.png) in [a.md](a.md).",
    "- one\n  - nested\n    1. deeper\n- two\n\n  ```rust\n  let a = 1;\n\n  ```\n\n3. three\n4. four",
    "- [ ] #42 to do\n  - [x] done\n- [x] also\n\n---\n\n1. [ ] numbered\n2. plain",
    "> A quote\n>\n> - [ ] with a box",
    "| Key | Value |\n| --- | --- |\n| `a` | b \\| c |",
    "````md\n```\ninner\n```\n````\n\n`` a`b ``",
    "\\# Not a heading, \\*no emphasis\\*\n\n1\\. No list",
    "Mine.\n\n<!-- wade:deps:start -->\n\n## Dependencies\n\n**Depends on:** #ENG-1\n\n<!-- wade:deps:end -->",
    "<details>\n<summary>More</summary>\n\nÜnïcode 登录 https://example.com/a_b_c\n\n</details>",
];

#[test]
fn markdown_comes_back_as_it_went_in() {
    for sample in SAMPLES {
        assert_eq!(markdown(&document(sample, &Value::Null)), *sample);
    }
}

#[test]
fn an_edit_keeps_what_markdown_cannot_hold() {
    let words =
        |words: &str| json!({"type": "paragraph", "content": [{"type": "text", "text": words}]});
    let stored = [
        json!({"type": "panel", "attrs": {"panelType": "warning"}, "content": [words("Careful.")]}),
        json!({"type": "paragraph"}),
        words("Old."),
        json!({"type": "paragraph", "content": [{"type": "mention", "attrs": {"id": "1", "text": "@Ada"}}]}),
        json!({"type": "mediaSingle", "content": [{"type": "media", "attrs": {"alt": "form.png"}}]}),
    ];
    let old = json!({"content": stored});
    let text = markdown(&old);
    assert_eq!(text, "> Careful.\n\nOld.\n\n@Ada\n\n(attachment: form.png)");
    let mut expected = [&stored[..], &[words("More.")]].concat();
    expected[2] = words("New.");
    let edited = format!("{}\n\nMore.\n", text.replace("Old", "New"));
    assert_eq!(document(&edited, &old)["content"], json!(expected));
}

/// The rules of the format that a converter is apt to break.
fn check(node: &Value, parent: &str) {
    let kind = node["type"].as_str().unwrap();
    let marks: Vec<_> =
        node["marks"].as_array().into_iter().flatten().map(|it| &it["type"]).collect();
    assert!(
        node["text"] != ""
            && (!marks.contains(&&json!("code"))
                || marks.iter().all(|it| *it == "code" || *it == "link"))
    );
    assert!(parent == "doc" || !["heading", "blockquote", "table", "rule"].contains(&kind));
    let children = super::read::children(node);
    assert!(
        !children.is_empty()
            || !(kind.ends_with("List") || ["listItem", "blockquote"].contains(&kind))
    );
    children.iter().for_each(|child| check(child, kind));
}

#[test]
fn fuzzed_markdown_gives_a_valid_document() {
    let nested = "> - # a\n>   > **`b`**\n>\n>   | c |\n>   |---|\n>   | d |\n> - \n> ***";
    fuzz(&[SAMPLES, &[nested, &">".repeat(500)]].concat(), |text| {
        let made = document(text, &Value::Null);
        check(&made, "");
        let read = markdown(&made);
        check(&document(&read, &made), "");
    });
}
