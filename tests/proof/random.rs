//! After any mix of edits, ignored files, dependency changes and earlier tasks, a gated commit
//! passes in a fresh clone.

use super::with_setup;

/// Installs only add, and generated files are never removed, as with many real tools.
const SETUP: &str = "mkdir -p node_modules gen
    for name in $(cat package.json); do touch node_modules/$name; done
    for file in parts/*; do cp $file gen/; done";
const BUILD: &str = "mkdir -p dist; cp parts/* dist/";
/// Each file of `uses/` names a path that must exist.
const TEST: &str =
    "for file in uses/*; do test -e \"$(cat $file)\"; done; mkdir -p cache; touch cache/left";

/// `N` is a name that tasks share.
#[rustfmt::skip]
const MOVES: &[&str] = &[
    "echo N >> package.json", "grep -vx N package.json > new; mv new package.json", "touch node_modules/N",
    "echo x > parts/N", "rm -f parts/N", "mkdir -p cache; touch cache/N", "mkdir -p dist; touch dist/N", "mkdir -p N",
    "echo node_modules/N > uses/$WADE_TASK", "echo gen/N > uses/$WADE_TASK", "echo dist/N > uses/$WADE_TASK",
    "echo N >> package.json; echo node_modules/N > uses/$WADE_TASK", "echo x > parts/N; echo dist/N > uses/$WADE_TASK",
    "echo x > parts/N; echo gen/N > uses/$WADE_TASK", "echo cache/left > uses/$WADE_TASK", "echo N > uses/$WADE_TASK",
];

#[test]
fn a_commit_is_gated_exactly_when_it_passes_in_a_fresh_clone() {
    let (mut passed, mut failed) = (0, 0);
    for seed in 0..3 {
        let mut random = fastrand::Rng::with_seed(seed);
        let outputs = ["outputs = ['dist']", "", "outputs = ['dist/*']"][seed as usize];
        let narrow = ["", "setup_inputs = ['parts']"][random.usize(..2)];
        let config = format!(
            "needs = ['build']\n[checks.build]\nrun = '{BUILD}'\ninputs = ['parts']\n{outputs}\n\
             [run]\nfix_rounds = 0\ncheck_jobs = {}\n[hooks]\n{narrow}",
            random.usize(1..=2)
        );
        let world = with_setup(
            TEST,
            &config,
            "node_modules/ gen/ dist/ cache/",
            "cd \"$(dirname \"$0\")/..\"",
        );
        world.sh(&format!(
            "mkdir parts uses; touch parts/base; echo base > package.json; echo . > uses/base
                           cat >> bin/setup <<'END'\n{SETUP}\nEND"
        ));
        let ids = Vec::from_iter((1..=6).map(|id| id.to_string()));
        world.tasks(&Vec::from_iter(ids.iter().map(|id| (id.as_str(), "feat: thing", "Work."))));
        world.publish();
        for id in &ids {
            let name = ["a", "b"][random.usize(..2)];
            let moves = [0; 3].map(|_| MOVES[random.usize(..MOVES.len())].replace('N', name));
            world.script("implement", &[&format!("{}; work", moves.join("; "))]);
            let run = world.implement(id);
            let verdict = world.sh(&format!(
                "rm -rf ../fresh; git clone -q -b {} . ../fresh; cd ../fresh
                 bash -ec 'bin/setup; {BUILD}; {TEST}' && echo done || echo failed",
                run.task(id, "branch")
            ));
            assert_eq!(
                run.task(id, "status"),
                verdict,
                "seed {seed}, task {id}: {moves:?}\n{}",
                run.err
            );
            *(if verdict == "done" { &mut passed } else { &mut failed }) += 1;
            if verdict == "done" && random.bool() {
                world.wade(&format!("run merge {id}")).exits(0);
            }
        }
    }
    assert!(passed >= 3 && failed >= 3, "{passed} passed and {failed} failed, which shows little");
}
