//! The analysis ends, with absolute paths or an error, on any line. No line is ever run.

use super::effects;
use crate::mutation::fuzz;

#[test]
fn fuzzed_lines_give_absolute_paths() {
    let lists = [
        include_str!("../../../tests/guard/commands.txt"),
        include_str!("../../../tests/guard/programs.txt"),
        include_str!("../../../tests/guard/syntax.txt"),
        "9999999999>file\n,{9999999999999999999}",
    ];
    let directory = tempfile::tempdir().unwrap();
    fuzz(&Vec::from_iter(lists.into_iter().flat_map(str::lines)), |line| {
        let writes = effects(line, directory.path()).map(|it| it.writes).unwrap_or_default();
        assert!(writes.iter().all(|write| write.path.is_absolute()), "{writes:?}");
    });
}
