//! Managed blocks, relations and names, on any text.

use super::{Task, naming};
use crate::markdown::blocks;
use crate::mutation::fuzz;

#[test]
fn fuzzed_bodies_take_a_block_once_or_refuse_it() {
    let sample = "Mine.\n\n<!-- wade:plan:start -->\nA plan.\n<!-- wade:plan:end -->\n\n```\ncode\n```\n\n\
                  <!-- wade:summary:start -->\nOld.\n<!-- wade:summary:end -->\n\nMine too.";
    fuzz(&[sample, "Only mine.\n- a list"], |text| {
        assert!(blocks::strip(text).len() <= text.len());
        let Ok(changed) = blocks::set(text, "summary", "New.", &[]) else { return };
        assert_eq!(blocks::get(&changed, "summary"), Some("New."));
        assert_eq!(blocks::set(&changed, "summary", "New.", &[]).unwrap(), changed);
    });
}

#[test]
fn fuzzed_tasks_name_only_what_they_mention_and_get_a_valid_branch() {
    let sample = "Tracking: all\nDepends on #1, #2 and #DEV-3.\n## Blocked by\n- [ ] #4\n  - [x] `#5`\nSee #6.";
    fuzz(&[sample, "Feat(ui)!: Añadir 登录"], |text| {
        let task =
            Task { title: text.into(), body: text.into(), ..Task::new("9".parse().unwrap()) };
        let tracked = if task.is_tracking() { task.tracked(true) } else { Vec::new() };
        assert!(task.dependencies().iter().chain(&tracked).all(|id| text.contains(id.as_str())));
        assert!(git2::Branch::name_is_valid(&naming::branch("feat", &task)).unwrap());
        assert!(!naming::subject(&task).contains(char::is_control));
    });
}
