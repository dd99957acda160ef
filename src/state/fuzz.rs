//! A damaged receipt or journal entry is never read as another.

use wade_cache::Receipt;

use super::Work;
use crate::mutation::fuzz;

#[test]
fn fuzzed_entries_are_refused_or_unchanged() {
    let lines = Vec::from_iter(
        include_str!("../../tests/fixtures/v1/tasks/42/journal").split_inclusive('\n'),
    );
    let sound = Vec::from_iter(lines.iter().map(|line| Receipt::unseal(line.as_bytes()).unwrap()));
    assert!(Work::of(&sound[0].0).is_some());
    fuzz(&lines, |line| {
        if let Ok(opened) = Receipt::unseal(line.as_bytes()) {
            assert!(sound.contains(&opened));
        }
    });
}
