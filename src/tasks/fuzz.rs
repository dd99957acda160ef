//! Managed blocks and names, on any text.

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
fn fuzzed_titles_give_a_valid_branch_and_subject() {
    fuzz(&["Tracking: #1, #2\nand more", "Feat(ui)!: Añadir 登录"], |text| {
        let task =
            Task { title: text.into(), body: text.into(), ..Task::new("9".parse().unwrap()) };
        assert!(git2::Branch::name_is_valid(&naming::branch("feat", &task)).unwrap());
        assert!(!naming::subject(&task).contains(char::is_control));
    });
}
