//! An edit of a config file, however that is laid out, changes its key alone or nothing.

use serde_json::json;

use super::Editor;
use crate::mutation::fuzz;

#[test]
fn fuzzed_configs_take_an_edit_whole_or_refuse_it() {
    let yaml = "# top\nai:\n  default_tool: claude # why\n  plan: {model: 'a # b'}\nhooks:\n  copy_to_worktree:\n  - .env\n";
    let toml = "# top\n[ai]\ndefault_tool = 'claude' # why\nplan = { model = 'a # b' }\n[hooks]\ncopy_to_worktree = ['.env']\n";
    let directory = tempfile::tempdir().unwrap();
    let key = ["ai", "plan", "effort"];
    let other = ["hooks", "copy_to_worktree"];
    fuzz(&[yaml, toml], |text| {
        for name in [".wade.yml", "wade.toml"] {
            let mut editor = Editor::open(&directory.path().join(name)).unwrap();
            if editor.set_text(text).is_err() {
                continue;
            }
            let (before, untouched) = (editor.text().to_owned(), editor.get(&other).cloned());
            match editor.set(&key, "é: #1") {
                Ok(()) => assert_eq!(editor.get(&key), Some(&json!("é: #1"))),
                Err(_) => assert_eq!(editor.text(), before),
            }
            assert_eq!(editor.get(&other).cloned(), untouched);
            assert!(editor.remove(&other).is_err() || editor.get(&other).is_none());
            editor.load(&["claude"]).ok();
        }
    });
}
